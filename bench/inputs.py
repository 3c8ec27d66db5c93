"""Sizes and matrices drawn from a seed."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Shape = dict[str, Any]  # Sizes, or the name of a data set.


@dataclass(frozen=True)
class Settings:
    """What the command line chose for the whole run."""

    seed: int
    dtype: Literal["float64", "float32"] = "float64"
    order: Literal["C", "F"] = "C"
    threads: int | None = None
    quick: bool = False

    def inputs(self, case_name: str) -> "Inputs":
        """Give each case its own stream, so that it draws the same alone as in a full run."""
        return Inputs(self, np.random.default_rng([self.seed, zlib.crc32(case_name.encode())]))


@dataclass(frozen=True)
class Inputs:
    """Makes matrices, or stacks of them, in the run's precision and order."""

    settings: Settings
    rng: np.random.Generator
    stack: tuple[int, ...] = ()

    def sizes(self, low: int, high: int, count: int) -> list[int]:
        """Draw one size from each of `count` equal parts of the range on a log scale."""
        if self.settings.quick:
            count = math.ceil(count / 3)
        positions = (np.arange(count) + self.rng.random(count)) / count
        drawn = (round(low * (high / low) ** position) for position in positions.tolist())
        return sorted({_off_power_of_two(n, high) for n in drawn})

    def arrange(self, values: Array) -> Array:
        """Convert to the run's precision and order. In a stack, order is that of each matrix."""
        if self.settings.order == "F" and values.ndim > 1:
            return np.ascontiguousarray(values.mT, dtype=self.settings.dtype).mT
        return np.ascontiguousarray(values, dtype=self.settings.dtype)

    def general(self, rows: int, columns: int) -> Array:
        return self.arrange(self.rng.standard_normal((*self.stack, rows, columns)))

    def right_hand_sides(self, rows: int, count: int) -> Array:
        """Return a lone right-hand side as a vector, except in a stack, where that is ambiguous."""
        b = self.general(rows, count)
        return b[:, 0] if count == 1 and not self.stack else b

    def positive_definite(self, n: int) -> Array:
        noise = self._noise(n)
        return self.arrange(noise + noise.mT + 2 * np.eye(n))

    def near_permutation(self, n: int) -> Array:
        """Return a matrix that needs pivoting and has a well-conditioned determinant near ±1."""
        rows = self.rng.permuted(np.broadcast_to(np.arange(n), (*self.stack, n)), axis=-1)
        return self.arrange(self._noise(n) + np.eye(n)[rows])

    def _noise(self, n: int) -> Array:
        """Return a matrix whose 2-norm is about 0.6 at any size."""
        bound = 0.5 / math.sqrt(n)
        return self.rng.uniform(-bound, bound, (*self.stack, n, n))


Shapes = Callable[[Inputs], list[Shape]]


def drawn(low: int, high: int, count: int) -> Shapes:
    """Describe `count` sizes ``n`` that the seed will draw between `low` and `high`."""
    return lambda inputs: [{"n": n} for n in inputs.sizes(low, high, count)]


def fixed(*dimensions: tuple[int, int]) -> Shapes:
    """Describe ``m`` by ``n`` shapes that a target names exactly."""
    return lambda _: [{"m": m, "n": n} for m, n in dimensions]


def _off_power_of_two(n: int, high: int) -> int:
    # Powers of two fill whole tiles and collide in the caches, so they are not typical. 2 and 4
    # stay: they are common, and the low end of a range has few other sizes.
    if n <= 4 or n.bit_count() > 1:
        return n
    return n + 1 if n < high else n - 1
