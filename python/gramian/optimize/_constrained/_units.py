"""Choosing units, from the slopes at a point and a probe along each variable."""

import numpy as np

from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Scaled, largest
from gramian.optimize._differences import EPSILON, RELATIVE_STEPS, Differences


def choose_units(scaled: Scaled) -> None:
    """Move a problem from the user's units to those in which it is of size 1 at its start."""
    it = scaled.start
    slopes, levels = np.vstack([it.gradient, it.jacobian]), np.append(it.value, it.rows)
    sizes: Array = np.abs(it.u)
    if largest(it.gradient * sizes) < 1e-6 * abs(it.value):  # x may only mean "nearly zero"
        needed = np.minimum(np.abs(it.value / it.gradient), 1)
        sizes = np.maximum(sizes, np.where(it.gradient == 0, 0, needed))
    for attempt in range(6):
        lengths, bend = _lengths(scaled, slopes, levels, sizes)
        if not (lengths < (0.3 if attempt else 0.01) * sizes).any():
            break
        sizes = np.minimum(lengths, sizes)  # an offset has inflated the effects

    units = 2.0 ** np.round(np.log2(lengths))
    effects = np.abs(slopes * units).max(axis=1, initial=0)
    effects[0] = max(effects[0], bend)
    effects[1:] = np.where(effects[1:] < 1e-6 * np.abs(it.rows), 0, effects[1:])
    effects = np.where(effects > 0, effects, np.where(levels == 0, 1, np.abs(levels)))
    scaled.adopt(units, float(effects[0]), effects[1:])


def _lengths(scaled: Scaled, slopes: Array, levels: Array, sizes: Array) -> tuple[Array, float]:
    """How far each variable must move to matter as the others do, or before a function bends.

    Its size alone says little if it is near zero, or has an offset. Also returns the most that the
    objective bends over such a move.
    """
    it = scaled.start
    effects = np.maximum(np.abs(slopes * sizes).max(axis=1, initial=0), np.abs(levels))
    effects[0] = largest(it.gradient * sizes) or effects[0]
    effects = np.where(effects > 0, effects, np.inf)
    reaches = (effects[:, None] / np.abs(slopes)).min(axis=0)
    lengths = np.where(reaches < np.inf, np.maximum(sizes, reaches / 4), sizes)
    lengths = np.minimum(np.where(lengths > 0, lengths, 1), scaled.upper - scaled.lower)
    # At the origin, a function that is 0 there has no effect yet to compare its bends with.
    moved = np.abs(slopes * lengths).max(axis=1, initial=0)
    effects = np.where((effects == np.inf) & (moved > 0), moved, effects)
    # From near the objective's own minimum, the way to the constraints sets the scale.
    ways = scaled.violations(it.rows)[:, None] / np.abs(it.jacobian)
    ways, most = np.where(ways < np.inf, ways, 0).max(axis=0, initial=0), 0.0

    for j, (at, axis) in enumerate(zip(it.u, np.eye(len(sizes)), strict=True)):
        sign = 1 if scaled.upper[j] - at >= min(at - scaled.lower[j], lengths[j]) else -1
        for _ in range(30):
            probe = scaled.at(it.u + sign * lengths[j] / 2 * axis)
            bends = np.append(probe.value, probe.rows) - levels - slopes[:, j] * (probe.u[j] - at)
            if scaled.is_interior and probe.value == np.inf:
                bends[0] = 0
            is_on_way = lengths[j] <= ways[j] and np.isfinite(bends[0])
            excess = largest((bends / effects)[int(is_on_way) :])
            if excess <= 4 or lengths[j] <= 1e-9 * abs(at):
                break
            lengths[j] *= max(excess**-0.5, 1e-3) if excess < np.inf else 0.1
        if np.isfinite(bends[0]):
            most = max(most, abs(bends[0]))
    return lengths, most


def fit_differences(scheme: Differences, scaled: Scaled) -> bool:
    """Give its steps our units. True if those so far were much too long or too short."""
    x = scaled.start.point.x
    units, before = np.ones(len(x)), scheme.steps(x)
    units[scaled.free] = scaled.units
    offsets = np.maximum(np.abs(x) / (100 * units), 1)
    scheme.typical = units / 16
    scheme.relative_step = np.maximum(RELATIVE_STEPS[scheme.scheme] / offsets, 4 * EPSILON)
    return largest(np.log10(scheme.steps(x) / before)) > 3
