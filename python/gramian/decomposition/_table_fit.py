"""The fit of a table with a loss for each column. The losses are in cpp/lowrank/table.hpp.

The kernel solves each row for its u, which leaves a function of the columns' few parameters to
descend on. A column has one or more scores, each with an intercept. Each score has a vector too,
except that those of an ordinal column share one.
"""

import math

import numpy as np
import scipy.linalg

from gramian._algebra import product
from gramian._arrays import Array
from gramian._lowrank import Entries, balance, descend, new_factor
from gramian._lowrank._factors import fill_randomly
from gramian._native import kernels
from gramian.decomposition._easing import EasedFit

REAL, ORDINAL, CATEGORICAL = range(3)

_RUN = 3  # steps in an iteration
_MOST_ROW_STEPS = 100


class Layout:
    """Where the scores of each column lie. Two levels are ordinal, whatever they were called."""

    def __init__(self, types: Array, levels: dict[int, Array]) -> None:
        self.kinds, self.levels = np.full(len(types), REAL), np.zeros(len(types), np.int64)
        for j, own in levels.items():
            self.kinds[j] = CATEGORICAL if types[j] == "categorical" and len(own) > 2 else ORDINAL
            self.levels[j] = len(own)
        counts = np.where(
            self.kinds == REAL, 1, np.maximum(self.levels - (self.kinds == ORDINAL), 0)
        )
        self.firsts = np.r_[0, np.cumsum(counts)]
        self.columns = np.repeat(np.arange(len(types)), counts)  # of each score

    def solve_rows(
        self, cells: Entries, right: Array, left: Array, alpha: float, tolerance: float | None
    ) -> tuple[float, Array, Array]:
        """Without a tolerance, the rows stay as they are."""
        steps = 0 if tolerance is None else _MOST_ROW_STEPS
        return kernels.fit_table_rows(
            cells.by_rows, self.kinds, self.firsts, right, alpha, steps, tolerance or 0.0, left
        )


def new_rows(count: int, rank: int) -> Array:
    left = new_factor(count, rank + 1)
    left[:, -1] = 1
    return left


class TableFit(EasedFit):
    def __init__(self, cells: Entries, layout: Layout, rank: int, tol: float, seed: int) -> None:
        super().__init__([cells])
        self.layout, self.row_tolerance = layout, math.sqrt(tol)
        columns, kinds = layout.columns, layout.kinds[layout.columns]
        # Whether a score is an ordinal one that follows another of its column.
        self.follows = (kinds == ORDINAL) & (np.diff(columns, prepend=-1) == 0)
        self.leaders, self.owners = np.flatnonzero(~self.follows), np.cumsum(~self.follows) - 1
        self.left = new_rows(cells.shape[0], rank)
        self.x = np.zeros(len(self.leaders) * rank + len(columns))
        self.state = [self.left, self.x]
        self._counted: dict[int, tuple[Entries, Array]] = {}

        vectors, intercepts = self._split(self.x)
        fill_randomly(vectors, math.sqrt(rank * self.first_alpha() / max(len(vectors), 1)), seed)
        counts, totals = self._counts(cells), cells.totals[1][columns]
        vectors[totals[self.leaders] == 0] = 0
        below = np.cumsum(counts) - (np.cumsum(counts) - counts)[layout.firsts[columns]]
        is_ordinal, is_categorical = kinds == ORDINAL, kinds == CATEGORICAL
        intercepts[is_ordinal] = np.log(totals[is_ordinal] / below[is_ordinal] - 1)
        intercepts[is_categorical] = np.log(counts[is_categorical] / totals[is_categorical])

    def right(self, x: Array) -> Array:
        vectors, intercepts = self._split(x)
        return np.column_stack([vectors[self.owners], intercepts])

    def vectors(self) -> list[tuple[Array, Array]]:
        is_filled = self.matrices[0].totals[1][self.layout.columns[self.leaders]] > 0
        return [(self._split(self.x)[0], is_filled)] if len(self.leaders) else []

    def first_alpha(self) -> float:
        """The slope of a logit has at most half the spread of a real column."""
        return super().first_alpha() * (0.7 if self.layout.kinds.any() else 1)

    def pick_held(self, entries: Entries, share: float, seed: int) -> Array:
        """Each level keeps a cell, without which its intercept would be infinite."""
        is_held = super().pick_held(entries, share, seed)
        slots, size = self._slots(entries)
        keepers = np.full(size, -1)
        keepers[slots] = np.arange(len(entries))
        is_held[keepers[keepers >= 0]] = False
        return is_held

    def iterate(self) -> float:
        self._recentre()
        steps = descend(self._evaluate, self.x)
        return [next(steps) for _ in range(_RUN)][-1]

    def loss_on(self, matrices: list[Entries]) -> float:
        loss = self.layout.solve_rows(matrices[0], self.right(self.x), self.left, 0.0, None)[0]
        return loss + self._spacing(matrices[0], self._split(self.x)[1])[0]

    def _split(self, x: Array) -> tuple[Array, Array]:
        cut = len(x) - len(self.owners)
        return x[:cut].reshape(len(self.leaders), self.left.shape[1] - 1), x[cut:]

    def _slots(self, cells: Entries) -> tuple[Array, int]:
        """Number each level of each column. A column has one slot more than it has scores."""
        firsts, j = self.layout.firsts, cells.columns
        levels = np.where(self.layout.kinds[j] == REAL, 0, cells.values).astype(np.int64)
        return firsts[j] + j + levels, int(firsts[-1]) + cells.shape[1]

    def _counts(self, cells: Entries) -> Array:
        """Count the cells of each score's level: for an ordinal score, of the level under it."""
        if id(cells) not in self._counted:
            slots, size = self._slots(cells)
            own = np.arange(len(self.owners)) + self.layout.columns
            self._counted[id(cells)] = cells, np.bincount(slots, minlength=size)[own]
        return self._counted[id(cells)][1]

    def _spacing(self, cells: Entries, intercepts: Array) -> tuple[float, Array, Array]:
        """Return -Σ log(1 - exp(-gap)) over ordinal cells, and two derivatives in each gap."""
        at = np.flatnonzero(self.follows)
        gaps, counts = intercepts[at - 1] - intercepts[at], self._counts(cells)[at]
        slopes, curvatures = np.zeros((2, len(intercepts) + 1))
        if not (gaps > 1e-100).all():
            return math.inf, slopes, curvatures
        chances = -np.expm1(-gaps)
        slopes[at] = -counts * np.exp(-gaps) / chances
        curvatures[at] = -slopes[at] / chances
        return -float(np.sum(counts * np.log(chances))), slopes, curvatures

    def _evaluate(self, x: Array) -> tuple[float, Array]:
        cells, (vectors, intercepts) = self.matrices[0], self._split(x)
        spacing, slopes, springs = self._spacing(cells, intercepts)
        if spacing == math.inf or not len(x):
            return spacing, x
        loss, gradient, curvature = self.layout.solve_rows(
            cells, self.right(x), self.left, self.alpha, self.row_tolerance
        )
        squares = sum(float(np.einsum("ik,ik->", f, f)) for f in (self.left[:, :-1], vectors))
        g, h = (np.add.reduceat(each[:, :-1], self.leaders) for each in (gradient, curvature))
        moves = (g + self.alpha * vectors) / (h + self.alpha + 1e-12 * h.max() + 1e-100)
        # Neighbouring boundaries of an ordinal column are coupled, so this Hessian is tridiagonal.
        diagonal = curvature[:, -1] + springs[:-1] + springs[1:] + 1e-6
        bands = np.array([-springs[:-1], diagonal, -springs[1:]])
        pulls = gradient[:, -1] + np.diff(slopes)
        shifts = scipy.linalg.solve_banded((1, 1), bands, pulls, check_finite=False)
        # `descend` starts with half a step.
        return loss + spacing + self.alpha * squares / 2, 2 * np.r_[moves.ravel(), shifts]

    def _recentre(self) -> None:
        """Lower the penalty, and make the Hessian nearly diagonal, without changing a score."""
        u, (vectors, intercepts) = self.left[:, :-1], self._split(self.x)
        if len(vectors):
            filled = self.matrices[0].totals[0] > 0
            means = np.einsum("i,ik->k", filled / filled.sum(), u)
            np.subtract(u, means, out=u, where=filled[:, None])
            intercepts += product(vectors, means[:, None])[self.owners, 0]
            balance(u, vectors)
