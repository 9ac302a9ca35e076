"""How far a measured figure can be trusted: standard errors and 95% intervals."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

Z = statistics.NormalDist().inv_cdf(0.975)


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    shrink = Z**2 / count
    centre = (rate + shrink / 2) / (1 + shrink)
    margin = Z * math.sqrt(rate * (1 - rate) / count + shrink / (4 * count)) / (1 + shrink)
    return max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin))


def clustered_error(values: np.ndarray, clusters: np.ndarray) -> float | None:
    """Return the standard error of the mean, where values of one cluster are not independent."""
    count = len(np.unique(clusters))
    if count < 2:
        return None
    residuals = np.bincount(clusters, values - values.mean())
    return math.sqrt(count / (count - 1) * float(residuals @ residuals)) / len(values)


def student_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the interval of the mean of a few independent values."""
    mean, error = statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values))
    margin = _student_quantile(len(values) - 1) * error
    return mean - margin, mean + margin


def _student_quantile(freedom: int) -> float:
    """Return the t that holds 95%. With t = sqrt(freedom) tan(angle), the density is a cosine's."""
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
