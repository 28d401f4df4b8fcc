"""From samples to an estimate."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from feint.model.figures import Estimate


def mean_estimate(samples: ArrayLike) -> Estimate:
    """Student's interval, from two independent samples or more."""
    values = np.asarray(samples, float)
    mean = float(values.mean())
    margin = float(stdtrit(values.size - 1, 0.975) * values.std(ddof=1)) / math.sqrt(values.size)
    return Estimate(mean, mean - margin, mean + margin)
