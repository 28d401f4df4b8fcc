"""The most probable weights of soft-optimal intruders, given the choices that each kind made."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from feint.intent.rewards import Linear
from feint.intent.soft import Dynamics, reward_gradient, soft_policy
from feint.intent.worlds import CHOICES

_TYPICAL_VARIANCE = 0.05  # Of a choice's indicator. It only scales the search.
_TOLERANCE = 1e-5


class Fit(NamedTuple):
    weights: np.ndarray  # [weight, kind]
    log_policy: np.ndarray  # [choice, state, kind]


def choices_made(counts: csr_array, sessions: np.ndarray) -> np.ndarray:
    """[choice, state, kind], from `Walks.counts` and how many `sessions` [path, kind] took each path."""
    return (counts.T @ sessions).reshape(len(CHOICES), -1, sessions.shape[1])


def path_scores(counts: csr_array, log_policy: np.ndarray) -> np.ndarray:
    """[path, kind]: the log of the chance of the path's choices."""
    return counts @ log_policy.reshape(-1, log_policy.shape[-1])


def fit_rewards(dynamics: Dynamics, reward: Linear, made: np.ndarray, first: np.ndarray, steps: int) -> Fit:
    """By L-BFGS, from the weights `first` [weight] for every kind.

    A kind's weights are shared ones plus its own, so a rare kind borrows from the others.
    """
    kinds, spreads = made.shape[-1], reward.spreads[:, None]
    # Of the normal prior on one weight's values across the kinds, with the shared part integrated out.
    precision = np.linalg.inv(1 + (kinds > 1) * np.eye(kinds))
    exposure = np.column_stack([reward.exposure(visits) for visits in made.sum(axis=0).T])
    scale, values = (_TYPICAL_VARIANCE * exposure + spreads**-2) ** -0.5, None

    def fit_at(point: np.ndarray) -> Fit:
        nonlocal values
        weights = point.reshape(-1, kinds) * scale
        log_policy, values = soft_policy(dynamics, reward.table(weights), values, _TOLERANCE)
        return Fit(weights, log_policy)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, log_policy = fit_at(point)
        pull = weights @ precision / spreads**2
        slope = reward.pull_back(weights, reward_gradient(dynamics, log_policy, made, _TOLERANCE))
        return (pull * weights).sum() / 2 - (made * log_policy).sum(), ((pull - slope) * scale).ravel()

    start, options = (first[:, None] / scale).ravel(), {"maxiter": steps, "ftol": 1e-7}
    return fit_at(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
