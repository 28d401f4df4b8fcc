"""The report of a network plan."""

from itertools import islice

from feint.model.plan import Plan
from feint.model.site import Site
from feint.report.answer import Answer
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.report.page import render
from feint.report.site_map import site_map
from feint.text import number, percent

_TARGETS_SHOWN = 15


def plan_page(plan: Plan, site: Site, template: str = "plan.html", **more: object) -> str:
    """`template` may be one that extends the plan's, and takes `more` values."""
    answer = Answer(plan, site)
    targets = [
        (
            answer.label(target),
            number(exposure.value),
            percent(answer.before(target)),
            percent(exposure.unseen_probability),
            answer.route(exposure.weakest_route, most=6),
        )
        for target, exposure in islice(plan.targets.items(), _TARGETS_SHOWN)
    ]
    return render(
        template,
        plan=plan,
        answer=answer,
        targets=targets,
        map=site_map(answer),
        sampling_chart=_sampling_chart(plan, answer),
        decoy_chart=_decoy_chart(plan),
        **more,
    )


def _sampling_chart(plan: Plan, answer: Answer) -> Chart | None:
    if not plan.curve:
        return None
    budgets = [point.samples_per_s for point in plan.curve]
    series = [
        Series("The least that any plan can have", budgets, [point.lower_bound for point in plan.curve]),
        Series("This plan", [plan.samples_per_s], [answer.exposure.risk], "dots"),
    ]
    if plan.today.samples_per_s <= 4 * budgets[-1]:  # Further out, it would squash the curve.
        risk = max(risk for target, risk in plan.today.target_risks.items() if target not in plan.remedies)
        series.append(Series(plan.today.label.capitalize(), [plan.today.samples_per_s], [risk], "dots"))
    return line_chart(series, Axis("Budget, in samples a second"), Axis("Risk"))


def _decoy_chart(plan: Plan) -> Chart | None:
    if not any(point.risk for point in plan.decoy_curve):
        return None
    decoys, risks = [p.decoys for p in plan.decoy_curve], [p.risk for p in plan.decoy_curve]
    series = [
        Series("The best placement found", decoys, risks),
        Series("This budget", [plan.decoy_budget], [risks[decoys.index(plan.decoy_budget)]], "dots"),
    ]
    return line_chart(series, Axis("Decoys", whole=True), Axis("Risk without sampling"))
