"""The pages of a trap plan and of a replay."""

from feint.model.alerts import clock_time
from feint.model.events import base_name
from feint.model.flow_graph import FlowGraph
from feint.model.trap_plan import Replay, TrapPlan
from feint.report.chart import Axis, Series, line_chart
from feint.report.flow_picture import flow_picture
from feint.report.page import render
from feint.report.timeline import timeline
from feint.text import number, percent


def trap_plan_page(plan: TrapPlan, graph: FlowGraph) -> str:
    budgets = [point.events_per_s for point in plan.curve]
    series = [
        Series("Best plan found", budgets, [point.risk for point in plan.curve], "steps"),
        Series("Proven bound", budgets, [point.lower_bound for point in plan.curve], "dots"),
        Series("This plan", [plan.budget_events_per_s], [plan.coverable_risk], "dots"),
    ]
    fits = bool(budgets) and plan.budget_events_per_s <= budgets[-1] * 1.001
    risk_axis = Axis("Chance of reaching a target unseen", tick_text=lambda risk: percent(risk / 100))
    return render(
        "traps.html",
        plan=plan,
        picture=flow_picture(graph, plan) if plan.targets else None,
        curve=line_chart(series[: 2 + fits], Axis("Budget, in events a second"), risk_axis)
        if budgets
        else None,
        traps=[(trap.name, trap.kind, number(trap.events_per_s)) for trap in plan.trap_details],
        unused=[(reason, f"{events:,}") for reason, events in plan.log.skipped.items()],
        feeders=[(feeder.name, number(feeder.events_per_s)) for feeder in plan.feeders],
        targets=[
            (name, percent(target.unseen_probability), " → ".join(target.weakest_route))
            for name, target in plan.targets.items()
        ],
    )


def replay_page(replay: Replay) -> str:
    return render(
        "trap_replay.html",
        replay=replay,
        timeline=timeline(replay.alerts),
        reached=[
            (
                clock_time(arrival.time_s),
                "none" if arrival.alerted_s is None else clock_time(arrival.alerted_s),
                " → ".join(arrival.chain),
            )
            for arrival in replay.reached.values()
        ],
        crossings=[(clock_time(c.time_s), base_name(c.trap), " → ".join(c.chain)) for c in replay.crossings],
    )
