"""The intruders' aims: one reward for them all, and one for each kind, with their uncertainty."""

import math
from dataclasses import dataclass

import numpy as np

from feint.intent import aims
from feint.intent.aims import WORLD
from feint.intent.fitting import Mixture, fit_mixture
from feint.intent.worlds import CHOICES, Visits
from feint.model.figures import Estimate

MOST_KINDS = 5
_LEAST_GAIN = 0.02  # Of the log loss, for one more kind. BIC alone would split a large log without end.
_STEPS, _FIRST_STEPS = 150, 15
_NUDGE = 1e-4
_Z = 1.959964


@dataclass(frozen=True)
class Kinds:
    memberships: np.ndarray  # [path, kind], the commonest kind first.
    rewards: list[dict[str, Estimate]]


class Aims:
    """The plain reward, fitted to some visits."""

    def __init__(self, visits: Visits) -> None:
        self._visits, self._repeats, walks = visits, visits.repeats, WORLD.walk(visits.paths)
        self._counts = walks.counts()
        self.results = WORLD.results(walks, self._repeats, WORLD.states)
        self._dynamics, self._reward = (
            WORLD.dynamics(self.results, aims.DISCOUNT),
            aims.aims_reward(self.results),
        )
        self.pooled = self._fit(np.zeros((len(aims.FEATURES), 1)), _STEPS)

    def reward(self) -> dict[str, Estimate]:
        return self._estimates(self.pooled.weights[:, 0], np.ones(len(self._repeats)))

    def kinds(self, wanted: int | None = None) -> Kinds:
        """Splits one kind in two while that pays, or until there are as many as `wanted`."""
        mixture = self.pooled
        price = (len(aims.FEATURES) + 1) / 2 * math.log(len(self._visits.path) + 1)
        while len(mixture.shares) < min(wanted or MOST_KINDS, len(self._repeats)):
            finer, loss = self._split(mixture), self._loss(mixture)
            if wanted is None and loss - self._loss(finer) < max(price, _LEAST_GAIN * loss):
                break
            mixture = finer
        members = mixture.memberships(self._counts)
        order = [kind for kind in np.argsort(-self._repeats @ members) if kind in members.argmax(axis=1)]
        rewards = [self._estimates(mixture.weights[:, kind], members[:, kind]) for kind in order]
        return Kinds(members[:, order] / members[:, order].sum(axis=1, keepdims=True), rewards)

    def _fit(self, weights: np.ndarray, steps: int, members: np.ndarray | None = None) -> Mixture:
        return fit_mixture(self._dynamics, self._reward, self._counts, self._repeats, weights, steps, members)

    def _loss(self, mixture: Mixture) -> float:
        return -float(self._repeats @ mixture.log_likelihoods(self._counts))

    def _split(self, mixture: Mixture) -> Mixture:
        """Divides the kind whose paths disagree most about its weights, along that disagreement."""
        members, candidates = mixture.memberships(self._counts), []
        for weights, own in zip(mixture.weights.T, members.T, strict=True):
            slopes, information = self._sensitivity(weights, own)
            pulls = np.linalg.solve(np.linalg.cholesky(information), (self._counts @ slopes).T).T
            sizes = np.sqrt(self._counts.sum(axis=1))[:, None]  # Or a single long session would decide.
            spreads, ways = np.linalg.eigh((pulls / sizes).T * (own * self._repeats) @ (pulls / sizes))
            candidates.append(
                (spreads[-1] * (own * self._repeats) @ sizes[:, 0] ** 2, pulls @ ways[:, -1] > 0)
            )
        kind = int(np.argmax([score for score, _ in candidates]))
        leaving = members[:, kind] * candidates[kind][1]
        members[:, kind] -= leaving
        weights = np.column_stack([mixture.weights, mixture.weights[:, kind]])
        return self._fit(
            self._fit(weights, _FIRST_STEPS, np.column_stack([members, leaving])).weights, _STEPS
        )

    def _sensitivity(self, weights: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope of each log π by each weight, and Fisher's information with the prior's."""
        nudged = weights[:, None] + _NUDGE * np.eye(len(weights), len(weights) + 1, 1)
        log_policy = aims.aims_policy(nudged, self.results).reshape(-1, len(weights) + 1)
        slopes = (log_policy[:, 1:] - log_policy[:, :1]) / _NUDGE
        visits = ((members * self._repeats) @ self._counts).reshape(len(CHOICES), -1).sum(axis=0)
        expected = np.exp(log_policy[:, 0]) * np.tile(visits, len(CHOICES))
        return slopes, slopes.T * expected @ slopes + np.eye(len(weights)) / aims.SPREAD**2

    def _estimates(self, weights: np.ndarray, members: np.ndarray) -> dict[str, Estimate]:
        """One source's sessions are not independent, so each interval is the wider of Laplace's and the
        sandwich over sources. Both take the dynamics and the memberships as known."""
        slopes, information = self._sensitivity(weights, members)
        covariance = np.linalg.inv(information)
        shifts = self._visits.by_source @ (members[:, None] * (self._counts @ slopes)) @ covariance
        sandwich = (shifts**2).sum(axis=0) + (covariance**2).sum(axis=0) / aims.SPREAD**2
        margins = _Z * np.sqrt(np.maximum(sandwich, covariance.diagonal()))
        return {
            name: Estimate(weight, weight - margin, weight + margin)
            for name, weight, margin in zip(aims.FEATURES, weights.tolist(), margins.tolist(), strict=True)
            if name != aims.BEGINNING
        }
