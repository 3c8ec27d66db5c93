"""The units that a network trains in, and the way between them and the user's.

Initial weights, learning rates, `alpha` and `tol` all presume numbers near 1. A column that is so
already is left as it is. Any other is centred and divided by a power of two, which is exact.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from gramian._arrays import Array

# The total weight, and each column's mean, deviation and share of entries that are not zero.
Moments: TypeAlias = tuple[float, Array, Array, Array]

BAND = 4.0  # Sizes within this factor of 1 are left alone.
_RARE = 0.02  # The share of the rows below which a column's entries count as few.
_CONSTANT = 2.0**-10  # The deviation that a constant target is given, beside its size.
_SURPRISE = 16.0  # Weights that were learned in units this far off say nothing about the new data.


def _unit_for(size: Array) -> Array:
    is_fine = (size == 0) | ((size >= 1 / BAND) & (size <= BAND))
    return np.where(is_fine, 1.0, np.ldexp(1.0, np.frexp(size * 0.5**0.5)[1]))


def centres_and_units(moments: Moments, rounding: float) -> tuple[Array, Array]:
    """Choose for each column, given the relative `rounding` of its entries."""
    _, mean, deviation, share = moments
    is_full = share > 0.5
    spreads = is_full & (deviation > 4 * rounding * np.abs(mean))
    # A column of mostly zeros keeps them, and is measured by its other entries.
    size = np.where(spreads, deviation, np.hypot(mean, deviation) / np.sqrt(share + 1e-300))
    units = _unit_for(size)
    if len(seen := size[~is_full & (size > 0)]):
        # A few entries, such as a border pixel has, are weak evidence of a unit of its own.
        typical = np.partition(seen, len(seen) // 2)[len(seen) // 2]
        least = typical * np.minimum(share / _RARE, 1) / BAND
        is_alike = ~is_full & (size <= typical * BAND) & (size >= least)
        units[is_alike | (size == 0)] = _unit_for(typical)
    return np.where(spreads & ((units != 1) | (np.abs(mean) > 2)), mean, 0.0), units


def target_units(moments: Moments, rounding: float) -> tuple[Array, Array]:
    """Zeros mean nothing special in a target, and a constant one is left to its centre."""
    weight, mean, deviation, _ = moments
    is_constant = deviation <= 4 * rounding * np.abs(mean)
    deviation = np.where(is_constant, np.abs(mean) * _CONSTANT, deviation)
    return centres_and_units((weight, mean, deviation, np.ones(len(mean))), rounding)


def count_units(moments: Moments) -> Array:
    return _unit_for(moments[1])


def split_layers(parameters: Array, sizes: Sequence[int]) -> list[Array]:
    """View each layer as its weights, with the biases for a last row."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        layer = parameters[start : (start := start + (inputs + 1) * outputs)]
        layers.append(layer.reshape(inputs + 1, outputs))
    return layers


def _shift(first: Array, by: Array) -> None:
    """Make a first layer give for x what it gave for ``x + by``."""
    moved = np.flatnonzero(by)
    first[-1] += (by[moved, None] * first[moved]).sum(0)


class Units(NamedTuple):
    """The network sees ``(x - x_centres) / x_units``; ``y_centres + y_units * z`` is its answer."""

    x_centres: Array
    x_units: Array
    y_centres: Array
    y_units: Array

    def to_user(
        self, parameters: Array, sizes: Sequence[int], dtype: type
    ) -> tuple[list[Array], list[Array]]:
        layers = split_layers(parameters.copy(), sizes)
        with np.errstate(over="ignore", invalid="ignore"):  # The caller looks for overflow.
            layers[0][:-1] /= self.x_units[:, None]
            _shift(layers[0], -self.x_centres)
            layers[-1] *= self.y_units
            layers[-1][-1] += self.y_centres
            layers = [layer.astype(dtype, copy=False) for layer in layers]
        return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]

    def from_user(self, coefs: Sequence[Array], intercepts: Sequence[Array]) -> Array:
        layers = [np.vstack(pair, dtype=np.float64) for pair in zip(coefs, intercepts, strict=True)]
        layers[-1][-1] -= self.y_centres
        layers[-1] /= self.y_units
        _shift(layers[0], self.x_centres)
        layers[0][:-1] *= self.x_units[:, None]
        return np.concatenate(layers, axis=None)

    def from_units(self, old: "Units", parameters: Array, sizes: Sequence[int]) -> Array:
        """Express the same function in these units, unless that would take huge weights."""
        layers = split_layers(parameters := parameters.copy(), sizes)
        x_growth, y_growth = self.x_units / old.x_units, old.y_units / self.y_units
        layers[0][:-1] *= np.where(x_growth > _SURPRISE, 1, x_growth)[:, None]
        _shift(layers[0], (self.x_centres - old.x_centres) / self.x_units)
        layers[-1] *= np.where(y_growth > _SURPRISE, 1, y_growth)
        layers[-1][-1] += np.where(
            y_growth > _SURPRISE, 0, (old.y_centres - self.y_centres) / self.y_units
        )
        return parameters
