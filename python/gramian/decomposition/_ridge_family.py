"""Ridge fits for many alphas, and their leave-one-out residuals, from one decomposition.

Results have an axis for the targets and then one for the alphas. Leaving a row out drops all of its
weight.
"""

from functools import cache

import numpy as np
from scipy.linalg import LinAlgWarning

from gramian._algebra import NOTHING, product
from gramian._arrays import Array
from gramian._data import Features, shape_of, take_rows
from gramian._native import kernels
from gramian._trouble import warn
from gramian.decomposition._inverses import diagonalize
from gramian.decomposition._transposed import Transposed

_MOST_REFITS = 64
_LEAST_SLACK = 1e-13  # of 1 - leverage, where that is found as a sum of squares
_BLOCK = 2**23  # entries


class TallFamily:
    """Works in the space of the columns. With an intercept, `y` must be centred."""

    def __init__(
        self, x: Features, y: Array, weights: Array | None, intercept: bool, alphas: Array
    ) -> None:
        self._problem = x, y, weights, intercept, alphas
        gram, cross, self.means, floors = kernels.scatter(x, y, weights, intercept)
        columns = len(gram)

        @cache
        def top() -> Array:
            return kernels.centred_triangle(x, self.means, False, NOTHING, y, weights)

        self._inverses = diagonalize(gram, floors, alphas, lambda: top()[:, :columns])
        basis = self._inverses.basis
        basis[floors == 0] = 0
        if self._inverses.by_qr:
            images = product(product(top()[:, :columns], basis).T, top()[:, columns:])
        else:
            images = product(basis.T, cross.T)
        self._solutions = self._inverses.applied_to(images)

    def coef(self, fits: Array) -> Array | None:
        """Return a row of coefficients for each flat index of a target and an alpha."""
        return product(self._solutions[:, fits].T, self._inverses.basis.T)

    def errors(self, with_residuals: bool) -> tuple[Array, Array]:
        """Return the weighted sums of squared residuals, and if asked for, the residuals."""
        x, y, weights, intercept, alphas = self._problem
        base = intercept / (len(y) if weights is None else weights.sum())
        sums, residuals, is_doubtful = kernels.leave_one_out(
            x, y, weights, self.means, *self._inverses[:2], self._solutions, base, with_residuals
        )
        doubtful = np.flatnonzero(is_doubtful)
        if len(doubtful) > _MOST_REFITS:
            found, is_sound = self._without_cancelling(doubtful, base)
            rows, found = doubtful[is_sound], found[is_sound]
            sums += (found**2 * (1 if weights is None else weights[rows, None])).sum(0)
            if with_residuals:
                residuals[rows] = found
            doubtful = doubtful[~is_sound]
        if len(doubtful) > _MOST_REFITS:
            warn(
                f"{len(doubtful)} rows have a leverage within rounding of 1, and only "
                f"{_MOST_REFITS} of them count in the scores. Drop the alphas near "
                f"{alphas.min():.3g}, or scale down the columns that only one row uses.",
                LinAlgWarning,
            )
            if with_residuals:
                residuals[doubtful] = np.nan
        for row in doubtful[:_MOST_REFITS]:
            residual = self._refit_without(row)
            sums += residual**2 * (1 if weights is None else weights[row])
            residuals[row : row + 1] = residual
        return sums, residuals

    def _without_cancelling(self, rows: Array, base: float) -> tuple[Array, Array]:
        """Return the left-out residuals of rows of high leverage, and which of them are sound.

        Fit a target that is 1 / weight in one row and zero elsewhere, at the least alpha. That
        fit's objective is (1 - leverage) / weight, as a sum of squares. Other alphas follow from
        M₀⁻¹ - M⁻¹ = (alpha - alpha₀) M₀⁻¹ M⁻¹, where M is the penalized Gram matrix.
        """
        x, y, given, _, alphas = self._problem
        weights = np.ones(len(y)) if given is None else given
        basis, diagonals, _ = self._inverses
        least, count = int(alphas.argmin()), y.shape[1]
        alpha, steps = alphas[least], alphas - alphas[least]

        def fitted(data: Features, coef: Array) -> Array:
            return kernels.project(data, self.means, False, coef, False, True, False)[0]

        def weighted_misfits(targets: Array, coef: Array) -> Array:
            misfits = targets - fitted(x, coef)
            misfits[weights == 0] = 0
            if base:  # the means are rounded
                misfits -= base * product(weights[None], misfits)
            return np.asarray(misfits * np.sqrt(weights)[:, None])

        coef = product(basis, self._solutions[:, least :: len(alphas)])
        misfits = weighted_misfits(y, coef)
        found, is_sound = [], []
        for block in np.array_split(rows, min(len(rows), 1 + len(rows) * len(y) // _BLOCK)):
            images = fitted(take_rows(x, block), basis)
            own = product(images * diagonals[:, least], basis.T)
            targets = np.zeros((len(y), len(block)))
            targets[block, np.arange(len(block))] = 1 / weights[block]
            gaps, pulls = weighted_misfits(targets, own.T), product(own, basis)
            slacks = (np.square(gaps).sum(0) + alpha * np.square(own).sum(1))[:, None]
            is_sound.append(slacks[:, 0] * weights[block] > _LEAST_SLACK)
            slacks = (slacks + steps * product(pulls * images, diagonals)) * weights[block, None]
            errors = (product(gaps.T, misfits) + alpha * product(own, coef)).repeat(len(alphas), 1)
            errors += np.tile(steps, count) * product(pulls, self._solutions)
            found.append(errors / np.tile(np.maximum(slacks, _LEAST_SLACK), count))
        return np.vstack(found), np.concatenate(is_sound)

    def _refit_without(self, row: int) -> Array:
        """Serve a row that alone decides a coefficient, so that its leverage is 1 to rounding."""
        x, y, weights, intercept, alphas = self._problem
        others = np.ones(len(y)) if weights is None else weights.copy()
        others[row] = 0
        y = y - np.average(y, 0, others) if intercept else y
        rest = TallFamily(x, y, others, intercept, alphas)
        coef = product(rest._inverses.basis, rest._solutions)
        return _residuals(x, y, np.array([row]), rest.means, coef).ravel()


class WideFamily:
    """Works in the space of the rows that have weight, less the intercept's direction."""

    def __init__(
        self, x: Features, y: Array, weights: Array | None, intercept: bool, alphas: Array
    ) -> None:
        self._x, self._y = x, y
        self.means = kernels.column_moments(x, weights)[0] * intercept
        self._live = np.ones(len(y), dtype=bool) if weights is None else weights > 0
        self._roots = np.sqrt(np.ones(len(y)) if weights is None else weights[self._live])[:, None]
        live = x if self._live.all() else take_rows(x, np.flatnonzero(self._live))
        self._data = Transposed(live, self.means)

        # A reflection takes the weighted ones to the first axis, which is then dropped.
        mirror = self._roots / np.sqrt(np.square(self._roots).sum())
        mirror[0] += 1
        mirror /= np.sqrt(mirror[0, 0])

        def reflected(a: Array) -> Array:
            return a - mirror * product(mirror.T, a) if intercept else a

        def reduced(a: Array) -> Array:
            return reflected(self._roots * a)[int(intercept) :]

        gram, floors = self._data.gram()
        gram = reduced(reduced(gram).T)
        floors = np.full(len(gram), (floors * self._roots[:, 0] ** 2).max())
        self._inverses = diagonalize(
            gram, floors, alphas, lambda: reduced(self._data.triangle().T).T
        )
        basis = self._inverses.basis
        self._basis = reflected(np.vstack([np.zeros((int(intercept), basis.shape[1])), basis]))
        images = product(basis.T, reduced(y[self._live]))
        self._duals = product(self._basis, self._inverses.applied_to(images))

    def coef(self, fits: Array) -> Array | None:
        """Return a row for each flat index of a target and an alpha, unless the sums cancel."""
        return None if self._inverses.by_qr else self._coef(fits).T

    def errors(self, with_residuals: bool) -> tuple[Array, Array]:
        """Return the weighted sums of squared residuals, and if asked for, the residuals."""
        slacks = product(np.square(self._basis), self._inverses.diagonals)
        weighted = self._duals / np.tile(slacks, self._y.shape[1])
        residuals = np.empty((len(self._y), weighted.shape[1]))
        residuals[self._live] = weighted / self._roots
        if with_residuals and not self._live.all():
            idle, coef = np.flatnonzero(~self._live), self._coef(np.arange(weighted.shape[1]))
            residuals[idle] = _residuals(self._x, self._y, idle, self.means, coef)
        return np.square(weighted).sum(0), residuals

    def _coef(self, fits: Array) -> Array:
        return self._data.times(self._roots * self._duals[:, fits])


def _residuals(x: Features, y: Array, rows: Array, means: Array, coef: Array) -> Array:
    fitted = kernels.project(take_rows(x, rows), means, False, coef, False, True, False)[0]
    residuals: Array = y[rows].repeat(coef.shape[1] // y.shape[1], axis=1) - fitted
    return residuals


def ridge_family(
    x: Features, y: Array, weights: Array | None, intercept: bool, alphas: Array
) -> TallFamily | WideFamily:
    rows = len(y) if weights is None else int(np.count_nonzero(weights))
    if rows == 1:
        raise ValueError("Leaving one out needs at least 2 samples with weight, but got 1 sample")
    is_tall = rows > shape_of(x)[1] + intercept
    return (TallFamily if is_tall else WideFamily)(x, y, weights, intercept, alphas)
