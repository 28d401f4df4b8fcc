"""The most probable weights of a mixture of soft-optimal intruders. A session is of one kind throughout."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from feint.intent.rewards import Linear
from feint.intent.soft import Dynamics, reward_gradient, soft_policy
from feint.intent.worlds import CHOICES

_TYPICAL_VARIANCE = 0.05  # Of a choice's indicator. It only scales the search.
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray  # [weight, kind]
    shares: np.ndarray
    log_policy: np.ndarray  # [choice, state, kind]

    def joint(self, counts: csr_array) -> np.ndarray:
        """[path, kind]: the log of the chance of both."""
        return counts @ self.log_policy.reshape(-1, len(self.shares)) + np.log(self.shares)

    def log_likelihoods(self, counts: csr_array) -> np.ndarray:
        """Of each path. That is the sum over its choices, each predicted from those before it alone."""
        return np.logaddexp.reduce(self.joint(counts), axis=1)

    def memberships(self, counts: csr_array) -> np.ndarray:
        return softmax(self.joint(counts), axis=1)


def fit_mixture(
    dynamics: Dynamics,
    reward: Linear,
    counts: csr_array,
    repeats: np.ndarray,
    first_weights: np.ndarray,
    steps: int,
    memberships: np.ndarray | None = None,
) -> Mixture:
    """By L-BFGS from `first_weights` [weight, kind], for paths with `counts`, each taken `repeats` times.

    A kind's weights are shared ones plus its own, so a rare kind borrows from the others.
    `memberships` [path, kind] says whose each path is, where that is already settled.
    """
    kinds, spreads = first_weights.shape[1], reward.spreads[:, None]
    # Of the normal prior on one weight's values across the kinds, with the shared part integrated out.
    precision = np.linalg.inv(1 + (kinds > 1) * np.eye(kinds))
    visits = (repeats @ counts).reshape(len(CHOICES), -1).sum(axis=0)
    scale = (_TYPICAL_VARIANCE * reward.exposure(visits)[:, None] / kinds + spreads**-2) ** -0.5
    share_scale, by_cell = (repeats.sum() / kinds) ** -0.5, counts.T.tocsr()
    values = None

    def mixture_at(point: np.ndarray) -> Mixture:
        nonlocal values
        weights = point[kinds:].reshape(-1, kinds) * scale
        log_policy, values = soft_policy(dynamics, reward.table(weights), values, _TOLERANCE)
        return Mixture(weights, softmax(point[:kinds] * share_scale), log_policy)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        mixture = mixture_at(point)
        joint = mixture.joint(counts)
        total = (
            np.logaddexp.reduce(joint, axis=1) if memberships is None else (memberships * joint).sum(axis=1)
        )
        members = repeats[:, None] * (np.exp(joint - total[:, None]) if memberships is None else memberships)
        seen = (by_cell @ members).reshape(mixture.log_policy.shape)
        slope = reward_gradient(dynamics, mixture.log_policy, seen, _TOLERANCE)
        pull = mixture.weights @ precision / spreads**2
        by_weights = reward.pull_back(mixture.weights, slope) - pull
        by_shares = members.sum(axis=0) + 1 - (repeats.sum() + kinds) * mixture.shares
        prior = np.log(mixture.shares).sum() - (pull * mixture.weights).sum() / 2
        gradient = np.concatenate([by_shares * share_scale, (by_weights * scale).ravel()])
        return -(repeats @ total + prior), -gradient

    start = np.concatenate([np.zeros(kinds), (first_weights / scale).ravel()])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps, "ftol": 1e-7})
    return mixture_at(found.x)
