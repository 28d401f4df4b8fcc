"""The route game as a linear or integer program, for HiGHS.

The question is always the same: the cheapest controls that give each target's routes a demanded weight.
There are too many routes to list, so the program holds those that the intruder's best reply has found,
and grows until the reply finds no more. If even those cost more than the budget, that is a proof.
"""

import enum
import warnings
from collections import Counter

import numpy as np
from scipy.sparse import block_array, csr_array, eye_array

from feint.routes.game import Floats, Indices, RouteGame
from feint.routes.goal import Clock
from feint.routes.ladders import Ladders
from feint.routes.reply import best_reply

_SLACK = 2e-8  # By how much a route may fall short of its demand: above HiGHS's tolerance.
_ROUTES_PER_REPLY = 200
_REPLIES_PER_ROUND = 20


class Refusal(enum.Enum):
    IMPOSSIBLE = enum.auto()
    UNDECIDED = enum.auto()


class Program:
    """It keeps the routes that it has met from one question to the next."""

    def __init__(self, game: RouteGame, ladders: Ladders, fixed: Floats, clock: Clock) -> None:
        self.game, self.ladders, self.fixed, self.clock = game, ladders, fixed, clock
        self.solves = 0
        self._rows: dict[tuple[int, ...], int] = {}  # The controls along a route, sorted.
        self._uses: dict[tuple[int, int], float] = {}  # (row, target): the least fixed weight along it.
        self._cells: list[tuple[int, int, int]] = []

    def route_weights(self, bought: Floats) -> Floats:
        return best_reply(self.game, self.fixed + self.ladders.node_weights(bought)).weights

    def meet(self, demands: Floats, branches: int | None = None, rounds: int = 10_000) -> Floats | Refusal:
        """Each control's weight. Integer solves, at most `rounds`, each give up after `branches`."""
        needs_branching = not self.ladders.divisible.all()
        whole = False
        while rounds and self.clock.left_s():
            answer = self._solve(demands, whole, branches)
            if isinstance(answer, Refusal):
                return answer
            rounds -= whole
            if not self._add_light_routes(answer, demands):
                if whole or not needs_branching:
                    return answer
                whole = True
        return Refusal.UNDECIDED

    def _add_light_routes(self, bought: Floats, demands: Floats) -> bool:
        """Add routes that fall short. Weighing each down before asking again makes the next ones differ."""
        weights, added = bought.copy(), False
        for _ in range(_REPLIES_PER_ROUND):
            reply = best_reply(self.game, self.fixed + self.ladders.node_weights(weights))
            shortfalls = demands - reply.weights
            short = np.flatnonzero(shortfalls > _SLACK * np.maximum(demands, 1))
            if not len(short):
                break
            raised = np.zeros(len(weights))
            for target in short[np.argsort(-shortfalls[short], kind="stable")[:_ROUTES_PER_REPLY]].tolist():
                route = reply.route(target)
                controls = self.ladders.control_of[route]
                controls = np.sort(controls[controls >= 0])
                added |= self._add(tuple(controls.tolist()), target, float(self.fixed[route].sum()))
                raised[controls] = np.maximum(raised[controls], shortfalls[target] / max(len(controls), 1))
            weights += raised
        return added

    def _add(self, controls: tuple[int, ...], target: int, fixed: float) -> bool:
        if controls not in self._rows:
            self._cells += [(len(self._rows), *cell) for cell in Counter(controls).items()]
            self._rows[controls] = len(self._rows)
        use = (self._rows[controls], target)
        is_new = fixed < self._uses.get(use, np.inf)
        if is_new:
            self._uses[use] = fixed
        return is_new

    def _solve(self, demands: Floats, whole: bool, branches: int | None) -> Floats | Refusal:
        bought = np.zeros(len(self.ladders.weights))
        needs = np.zeros(len(self._rows))
        row, target = np.array(list(self._uses), np.intp).reshape(-1, 2).T
        np.maximum.at(needs, row, demands[target] - np.fromiter(self._uses.values(), float))
        row, control, times = np.array(self._cells, np.intp).reshape(-1, 3).T
        live = needs > _SLACK
        if not live.any():
            return bought
        routes = csr_array((times.astype(float), (row, control)), shape=(len(needs), len(bought)))[live]
        if not np.diff(routes.indptr).all():
            return Refusal.IMPOSSIBLE
        enough = np.zeros(len(bought))
        np.maximum.at(enough, control, needs[row] / times)
        used = np.unique(routes.indices)
        self.solves += whole
        answer = _climb(self.ladders, used, enough, routes[:, used], needs[live], whole, branches, self.clock)
        if isinstance(answer, Refusal):
            return answer
        bought[used] = answer
        return bought


def _climb(
    ladders: Ladders,
    used: Indices,
    enough: Floats,
    routes: csr_array,
    needs: Floats,
    whole: bool,
    branches: int | None,
    clock: Clock,
) -> Floats | Refusal:
    """One solve. Its variables are each used control's weight, then the share of each step climbed."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # A quarter of a small plan's time to import.

    gains, useful_gains, costs, owners = [], [], [], []
    for column, control in enumerate(used):
        rungs = ladders.weights[control]
        rungs = rungs[: np.searchsorted(rungs, enough[control]) + 1]
        gains.append(np.diff(rungs))
        clip = not (ladders.divisible[control] and len(rungs) == 2)
        useful_gains.append(np.diff(np.minimum(rungs, enough[control])) if clip else gains[-1])
        costs.append(np.diff(ladders.costs[control][: len(rungs)]))
        owners += [column] * len(gains[-1])
    owner, steps = np.array(owners, np.intp), np.arange(len(owners))
    later = np.diff(owner, prepend=-1) == 0
    is_whole = whole & (later | ~ladders.divisible[used][owner])
    purse = ladders.purse_of[used][owner]
    limited = np.isfinite(ladders.budgets) & (ladders.budgets > 0)
    cost = np.concatenate(costs)
    shares = cost / np.where(limited, ladders.budgets, cost.max(initial=0) or 1)[purse]
    allowed = np.where(limited, 1.0, ladders.budgets)
    to_weight = csr_array((np.concatenate(useful_gains), (owner, steps)), shape=(len(used), len(steps)))
    in_order = (eye_array(len(steps), k=-1) - eye_array(len(steps))).tocsr()[later]
    spending = csr_array((shares, (purse, steps)), shape=(len(allowed), len(steps)))
    rows = block_array(
        [[routes, None], [-eye_array(len(used)), to_weight], [None, in_order], [None, -spending]]
    )
    lows = np.concatenate([needs, np.zeros(len(used) + in_order.shape[0]), -allowed])
    options = {
        "time_limit": max(clock.left_s(), 0.01),
        "node_limit": branches,
        "mip_rel_gap": 1.0,  # Any plan within the budget answers the question.
        "mip_feasibility_tolerance": 1e-9,
        "primal_feasibility_tolerance": 1e-9,
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unrecognized options")  # SciPy passes them on to HiGHS.
        result = milp(
            np.concatenate([np.zeros(len(used)), shares / (shares.mean() or 1) if len(steps) else []]),
            integrality=np.concatenate([np.zeros(len(used)), is_whole]),
            bounds=Bounds(0, np.concatenate([enough[used], np.ones(len(steps))])),
            constraints=LinearConstraint(rows, lows, np.inf),
            options=options,
        )
    if result.x is None:
        clock.left_s()
        return Refusal.IMPOSSIBLE if result.status == 2 else Refusal.UNDECIDED
    climbed = np.clip(result.x[len(used) :], 0, 1)
    if not whole:
        return to_weight @ climbed
    return np.bincount(owner, np.where(is_whole, climbed.round(), climbed) * np.concatenate(gains), len(used))
