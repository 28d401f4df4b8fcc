"""From samples to an estimate."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from feint.model.figures import Estimate


def mean_estimate(samples: ArrayLike) -> Estimate:
    """Student's interval, from two independent samples or more."""
    values = np.asarray(samples, float)
    mean = float(values.mean())
    margin = float(stdtrit(values.size - 1, 0.975) * values.std(ddof=1)) / math.sqrt(values.size)
    return Estimate(mean, mean - margin, mean + margin)


def count_estimate(hits: int, trials: int) -> Estimate:
    """Clopper and Pearson's interval for a share, which keeps a width at 0% and 100%."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1
    return Estimate(hits / trials, float(low), float(high))
