"""The trap game's rules written out case by case, on the file's own data, and some awkward games."""

import itertools

import numpy as np

OUTCOMES = ("caught", "quit", "reached", "false_alarm")


class Oracle:
    def __init__(self, game):
        self.game, self.nodes = game, {node["id"]: node for node in game["nodes"]}
        self.successors = {name: sorted({b for a, b in game["edges"] if a == name}) for name in self.nodes}
        self.states = list(itertools.product(range(len(game["stages"])), self.nodes))
        tables = (
            game["payoffs"] if isinstance(game["payoffs"], list) else [game["payoffs"]] * len(game["stages"])
        )
        self.tables = [{outcome: np.array(pair, float) for outcome, pair in one.items()} for one in tables]

    def matrices(self, stage, node, values):
        """[trap, move, player], with no trap and quitting last, given what each state is worth."""
        table = self.tables[stage]
        actions = [*self.successors[node], None]
        matrix = np.zeros((len(actions), len(actions), 2))
        for (row, trap), (column, move) in itertools.product(enumerate(actions), repeat=2):
            if move is None:
                paid = table["quit"]
            else:
                reached = move in self.game["stages"][stage]
                paid = reached * table["reached"] + values.get((stage + reached, move), 0)
                if trap == move:
                    paid = self.nodes[move]["fn"] * paid + (1 - self.nodes[move]["fn"]) * table["caught"]
                elif trap is not None:
                    fp = self.nodes[trap].get("fp", 0)
                    paid = (1 - fp) * paid + fp * table["false_alarm"]
            matrix[row, column] = paid - [0 if trap is None else self.nodes[trap].get("cost", 0), 0]
        return matrix

    def values(self, defender, attacker, replying=None, sweeps=400):
        """Each state's worth by value iteration. The player `replying`, if any, does the best it can."""
        values = {state: self.tables[state[0]]["quit"] for state in self.states}  # Circling is quitting.
        for _ in range(sweeps):
            before = dict(values)
            for stage, node in reversed(self.states):
                x, y = (self.mixed(strategy[stage], node) for strategy in (defender, attacker))
                matrix = self.matrices(stage, node, values)
                if replying is None:
                    values[stage, node] = np.einsum("i,j,ijp->p", x, y, matrix)
                else:
                    options = (
                        np.einsum("j,ijp->ip", y, matrix)
                        if replying == 0
                        else np.einsum("i,ijp->jp", x, matrix)
                    )
                    values[stage, node] = options[options[:, replying].argmax()]
            if all(np.abs(before[state] - values[state]).max() < 1e-11 for state in values):
                break
        return values

    def mixed(self, strategy, node):
        chances = [strategy[node][name] for name in self.successors[node]]
        assert min(chances, default=0) >= 0
        assert sum(chances) <= 1 + 1e-12
        return np.array([*chances, 1 - sum(chances)])


def awkward_game(seed, *, cyclic=False):
    """Ties, rates of 0 and 1, dead ends, and payoffs in any order. A cyclic one is zero-sum."""
    random = np.random.default_rng(seed)
    ids, tied = [f"n{i}" for i in range(random.integers(3, 10))], random.random() < 0.6
    fp_scale, cost_scale = random.choice([0, 0.2, 1]), random.choice([0, 0.1, 3]) * (not cyclic)

    def chance():
        return float(random.choice([0, 0.25, 0.5, 1]) if tied else random.random())

    def table():
        pairs = random.integers(-3, 4, (4, 2)) * 3.0 if tied else random.uniform(-10, 10, (4, 2))
        if random.random() < 0.7:
            pairs[2] = -abs(pairs[2, 0]) - 9, abs(pairs[2, 1]) + 9
        if cyclic:
            pairs[:, 1] = -pairs[:, 0]
        return dict(zip(OUTCOMES, pairs.tolist(), strict=True))

    pairs = itertools.product(ids, repeat=2) if cyclic else itertools.combinations(ids, 2)
    stages, before = [], ids[:2]
    for _ in range(random.integers(1, 4)):
        before = random.choice([i for i in ids if i not in before], random.integers(1, 3)).tolist()
        stages.append(before)
    return {
        "version": 1,
        "nodes": [
            {
                "id": i,
                "fn": chance() * (0.75 if cyclic else 1),
                "fp": chance() * float(fp_scale),
                "cost": chance() * float(cost_scale),
            }
            for i in ids
        ],
        "edges": [list(pair) for pair in pairs if random.random() < (0.35 if cyclic else 0.6)],
        "entries": ids[:2],
        "stages": stages,
        "payoffs": [table() for _ in stages],
    }
