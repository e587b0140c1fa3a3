"""The step detector: where a noisy series changes its level.

ruptures proposes the steps, on a series whose outliers are clipped. Each then has to pass a test
against its neighbours' own noise, so an old step cannot hide a new one.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Values = NDArray[np.float64]

SHORTEST_LEVEL = 4
"""A level of fewer points is treated as a burst of outliers."""
LEVEL_POINTS = 60
"""A level and its noise are estimated from at most this many of its points."""
_ASSUMED_POINTS = 3
_SMALLEST_STEP = 0.01
_MAX_P = 1e-6  # For one t test. It is small because a series has hundreds of places to test.
_MAX_STREAK_P = 1e-5
_CLIP = 2.5  # Outliers are clipped at this many standard deviations.
_NOISE_FLOOR = 1e-4  # Keeps a constant series from dividing by zero.
_REACH = 150  # A test sees this many points each side of a step; further out, drift dominates.
_WINDOW, _OVERLAP = 300, 60  # PELT is quadratic on a steady series, so it runs in windows.


@dataclass(frozen=True)
class LevelStep:
    at: int
    """The index of the first point of the new level."""
    before: float
    after: float


def median(values: Values) -> float:
    """On a short array, `np.median` takes ten times as long as this."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _robust_deviation(deviations: Values) -> float:
    """A robust standard deviation, from the smallest 90%. Unlike the median deviation it is not 0
    where most values are equal, as on a coarse clock."""
    kept = np.sort(np.abs(deviations))[: math.ceil(0.9 * len(deviations))]
    return math.sqrt(float(kept @ kept) / len(kept)) / 0.79


def relative_noise(values: Values, assumed: float) -> float:
    """The deviation of a level's latest points. A short history says little, so a few imaginary
    points with the `assumed` noise are pooled in."""
    logs = np.log(values[-LEVEL_POINTS:])
    own = (len(logs) - 1) * _robust_deviation(logs - median(logs)) ** 2
    return math.sqrt((own + _ASSUMED_POINTS * assumed**2) / (len(logs) - 1 + _ASSUMED_POINTS))


def _scaled(values: Values) -> Values:
    """Rescales the values so that a difference between two is a relative change."""
    if values.min() > 0:
        return np.log(values)
    return values / (float(np.abs(values / len(values)).sum()) or 1)


def _local_medians(values: Values, side: int) -> Values:
    side = min(side, (len(values) - 1) // 2)
    return np.pad(np.sort(sliding_window_view(values, 2 * side + 1))[:, side], side, mode="edge")


def _proposals(values: Values) -> list[int]:
    from ruptures import KernelCPD

    noise = max(_robust_deviation(np.diff(values)) / math.sqrt(2), _NOISE_FLOOR)
    local = _local_medians(values, SHORTEST_LEVEL - 1)
    clipped = local + np.clip(values - local, -_CLIP * noise, _CLIP * noise)
    search = KernelCPD("linear", min_size=SHORTEST_LEVEL).fit((clipped - local[0]) / noise)
    return [int(at) for at in search.predict(pen=2 * math.log(len(values)) + 2)[:-1]]


def _windowed_proposals(values: Values) -> list[int]:
    found: list[int] = []
    for start in range(0, len(values), _WINDOW):
        first = max(start - _OVERLAP, 0)
        for at in _proposals(values[first : start + _WINDOW + _OVERLAP]):
            apart = not found or first + at - found[-1] >= SHORTEST_LEVEL
            # Two windows may each place a step near their border on the other's side.
            if apart and start - _OVERLAP // 5 <= first + at < start + _WINDOW:
                found.append(first + at)
    return found


def _streak_p(left: Values, right: Values) -> float:
    """The probability that the shorter side is a chance streak in a series that flips between
    two levels."""
    from scipy.special import bdtrc

    short, long = sorted((left, right), key=len)
    rare, usual = median(short), median(long)
    rare_share = float(np.mean(np.abs(long - rare) < np.abs(long - usual)))
    streak = int(np.sum(np.abs(short - rare) < np.abs(short - usual)))
    return float(bdtrc(streak - 1, len(short), rare_share))


def _p_ratio(left: Values, right: Values) -> float:
    """The p-value as a multiple of its limit: below 1 if the two sides differ significantly."""
    from scipy.special import stdtr

    low, high = median(left), median(right)
    deviations = np.concatenate([left - low, right - high])
    limit = _CLIP * max(_robust_deviation(deviations), _NOISE_FLOOR)
    inside = float(np.mean(np.abs(deviations) <= limit))
    deviations = np.clip(deviations, -limit, limit)
    first, second = deviations[: len(left)], deviations[len(left) :]
    size = abs(high - low + float(second.mean() - first.mean()) / inside)
    first -= first.mean()
    second -= second.mean()

    # Huber's means under Welch's test, where no side may claim less noise than both together.
    power = float(deviations @ deviations)
    pooled = max(power / (len(deviations) - 2), _NOISE_FLOOR**2)
    variance = sum(
        max(pooled, float(side @ side) / (len(side) - 1)) / len(side) for side in (first, second)
    )
    # Autocorrelated noise lowers the effective number of points.
    correlation = min(max(float(deviations[1:] @ deviations[:-1]) / (power or 1), 0), 0.8)
    error = math.sqrt(variance * (1 + correlation) / (1 - correlation)) / inside
    p = 2 * float(stdtr(len(deviations) - 2, -size / error))

    ratio = p / _MAX_P
    if size > limit:
        ratio = max(ratio, _streak_p(left, right) / _MAX_STREAK_P)
    return ratio if size >= _SMALLEST_STEP else max(ratio, 1)


def _best_split(values: Values, start: int, at: int, end: int) -> int:
    """Moves the step `at` to where it best separates the levels between its two neighbours."""
    start, end = max(start, at - _REACH), min(end, at + _REACH)
    low, high = median(values[start:at]), median(values[at:end])
    deviations = np.concatenate([values[start:at] - low, values[at:end] - high])
    most = (_CLIP * max(_robust_deviation(deviations), _NOISE_FLOOR)) ** 2
    part = values[start:end]
    costs = np.cumsum(np.minimum((part - low) ** 2, most) - np.minimum((part - high) ** 2, most))
    return start + SHORTEST_LEVEL + int(np.argmin(costs[SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL]))


def find_steps(values: Values) -> list[LevelStep]:
    """The steps of finite values, oldest first, with the medians on either side."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    scaled = _scaled(values)
    bounds = [0, *_windowed_proposals(scaled), len(values)]

    def ratio_at(i: int) -> float:
        start, at, end = bounds[i - 1 : i + 2]
        return _p_ratio(scaled[max(start, at - _REACH) : at], scaled[at : min(end, at + _REACH)])

    ratios = [-1, *map(ratio_at, range(1, len(bounds) - 1)), -1]
    while ratios[worst := int(np.argmax(ratios))] >= 1:
        del bounds[worst], ratios[worst]
        for i in (worst - 1, worst):
            if 0 < i < len(bounds) - 1:
                bounds[i] = _best_split(scaled, *bounds[i - 1 : i + 2])
                ratios[i] = ratio_at(i)
    for i in range(1, len(bounds) - 1):
        bounds[i] = _best_split(scaled, *bounds[i - 1 : i + 2])
    return [
        LevelStep(at, median(values[max(start, at - _REACH) : at]), median(values[at:end][:_REACH]))
        for (start, at), (_, end) in pairwise(pairwise(bounds))
    ]
