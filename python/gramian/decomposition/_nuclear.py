"""The convex problem of matrix completion:

    minimize over Z, and perhaps m:   Σ (x - mⱼ - z)² / 2 over the entries + alpha ‖Z‖_*

‖Z‖_* is the least (‖U‖² + ‖V‖²) / 2 with Z = U Vᵀ, so alternating least squares solves it once the
factors are wide enough. They keep some spare columns, too small to matter, on which its steps are
subspace iteration on the residual R. A spare one grows when its uᵀR v exceeds alpha. Z is optimal
if it is stationary and ‖R‖₂ ≤ alpha, and the duality gap measures both.
"""

import copy
import math
from typing import Self

import numpy as np
import scipy.sparse

from gramian._algebra import product
from gramian._arrays import Array
from gramian._lowrank import Entries, Term, Watch, balance, improve, new_factor
from gramian._lowrank._factors import fill_randomly
from gramian._native import kernels
from gramian._trouble import raise_first
from gramian.decomposition._observed import column_means
from gramian.iterative._truncated import leading_singular_triplets

_FIRST_WIDTH, _FEWEST_SPARE = 7, 2
_LEAST_NOISE = 1e-5
_RELAXATION = 1.5


def _column_dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ik,ik->k", a, b))


class NuclearFit:
    """Entries must be about 1 in size, and in order of rows.

    A row of `left` is (1, u) and one of `right` is (m, v). An `alpha` of None is the norm that the
    residual would have if it were noise, raised if the factors would outnumber the entries.
    """

    def __init__(self, entries: Entries, alpha: float | None, centre: bool, seed: int) -> None:
        self.given, self.centre, self.seed = alpha, centre, seed
        self.turn_to(entries)
        self.alpha = self.wanted = max(self.noise_norm, alpha or 0)
        self.left, self.right = (new_factor(rows, 1) for rows in entries.shape)
        self.left[:] = 1
        self.values, self.is_live = np.zeros(0), np.zeros(0, bool)
        self._fatal_alphas = np.zeros(0)  # the least that would remove each component
        self.gap = math.inf
        self._behind: list[Array] = []
        self._spare_size = 0.0  # the norm of a spare v
        self._resize(_FIRST_WIDTH, math.sqrt(self.alpha))

    def turn_to(self, entries: Entries) -> None:
        """Go on with other entries of the same matrix."""
        self.entries, self._run = entries, 0  # steps of momentum
        self._objective = math.inf
        self.positions = entries.rows.astype(np.int64), entries.columns.astype(np.int64)
        self.filled = [totals > 0 for totals in entries.totals]
        counts = [int(filled.sum()) for filled in self.filled]
        self.widest = self.most = min(counts)
        if self.given is None:
            self.most = max(len(entries) // sum(counts), 32)
        # Entries at random crowd some rows and columns, which lifts the norm of noise a little.
        crowding = (1 - len(entries) / math.prod(counts)) * math.sqrt(self.widest / len(entries))
        self.noise_norm = entries.noise_level(len(entries)) * (1 + crowding)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.left, twin.right = (new_factor(*factor.shape) for factor in (self.left, self.right))
        twin.left[:], twin.right[:] = self.left, self.right
        return twin

    def loss_on(self, entries: Entries) -> float:
        scores = kernels.pair_scores(
            self.left, self.right, entries.rows.astype(np.int64), entries.columns.astype(np.int64)
        )
        return float(np.square(entries.values - scores).sum())

    def is_exact(self) -> bool:
        return self.alpha < 2 * _LEAST_NOISE * self.noise_norm

    def leaves_noise(self) -> bool:
        """Whether the components stand clear above a crowd of others, as those of noise are."""
        sizes = np.sort(self._fatal_alphas)[::-1] / self.alpha
        rank = int(np.count_nonzero(sizes > 1.2))
        if not 0 < rank <= min(len(sizes) - 2, self.widest // 8):
            return False
        return bool(sizes[rank - 1] > 1.5 and sizes[rank + 1] > 0.7)

    def approach(self, watch: Watch, tol: float, most: float = math.inf) -> bool:
        """Come near the optimum, without a proof. Give up if the rank passes `most`."""
        last, last_strength = math.inf, 0.0
        if self.given is not None:
            self.alpha, self._run = self.given, 0
        for count in range(watch.max_iter):
            objective = self._step(watch, watch.tol, is_first=not count)
            if self.is_live.sum() > most:
                return False
            is_steady = abs(self.wanted - self.alpha) <= tol * self.alpha
            # A component that is still being found gains nothing yet, but its strength rises.
            strength = float(self._fatal_alphas.sum())
            is_flat = abs(last - objective) <= 0.03 * tol * objective
            if is_steady and is_flat and strength <= (1 + tol) * last_strength:
                break
            self._prepare(is_steady, objective <= last)
            last, last_strength = objective, strength
        return True

    def minimize(self, watch: Watch) -> None:
        """Stop when the duality gap is within `watch.tol` of the objective."""
        tol, due, last = watch.tol, 0, self._objective
        for count in range(1, watch.max_iter + 1):
            objective = self._step(watch, tol, is_first=count == 1)
            watch.history.append(objective * watch.unit)
            is_steady = abs(self.wanted - self.alpha) <= max(10 * tol, 1e-12) * self.alpha
            is_flat = abs(last - objective) <= 0.1 * tol * objective
            if count == watch.max_iter or (is_steady and is_flat and count >= due):
                self.gap = self._duality_gap(tol)
                if self.gap <= tol:
                    watch.outcome = "converged"
                if self.gap <= tol or count == watch.max_iter:
                    return
                due = count + 2 + count // 5
            self._prepare(is_steady, objective <= last * (1 + 1e-12))
            last = objective

    def live(self) -> tuple[Array, Array]:
        """Return the factors without their spare columns."""
        kept = np.flatnonzero(np.r_[True, self.is_live])
        return self.left.take(kept, axis=1), self.right.take(kept, axis=1)

    def _step(self, watch: Watch, tol: float, *, is_first: bool) -> float:
        self._alternate(1.0 if is_first or self._run else _RELAXATION)
        self._objective = self._resize_components(tol)
        watch.show(self._objective)
        return self._objective

    def _prepare(self, is_steady: bool, is_gaining: bool) -> None:
        """Set the momentum, alpha and width of the next step."""
        self._extrapolate(is_steady and is_gaining)
        if not is_steady or self.given is not None:
            self.alpha = max(self.wanted, 0.6 * self.alpha)
        rank = int(self.is_live.sum())
        spare = len(self.values) - rank
        if not _FEWEST_SPARE <= spare <= 8 + rank // 2:
            self._resize(rank + (4 + rank // 4 if spare > 0 else rank), self._spare_size)

    def _resize(self, width: int, size: float) -> None:
        """Keep the largest components, and add random ones whose v has a norm of `size`."""
        width = min(width, self.widest, self.most + 4)
        if width == len(self.values):
            return
        kept = np.r_[0, 1 + np.argsort(-self.values, kind="stable")[:width]]
        before = self.left, self.right
        self.left, self.right = (new_factor(rows, 1 + width) for rows in self.entries.shape)
        for new, old in zip((self.left, self.right), before, strict=True):
            new[:, : len(kept)] = old[:, kept]
        if added := 1 + width - len(kept):
            self.seed += 1
            fill_randomly(
                self.right[:, -added:], size * math.sqrt(added / len(self.right)), self.seed
            )
            self.right[~self.filled[1]] = 0
        self.values, self._run = np.zeros(width), 0

    def _extrapolate(self, is_gaining: bool) -> None:
        """Add Nesterov's momentum, from the last factors turned to match these."""
        factors = self.left[:, 1:], self.right[:, 1:]
        behind, self._behind = self._behind, [factor.copy() for factor in factors]
        if is_gaining and self._run:
            overlap = product(behind[1].T, factors[1])
            w, _, zt = kernels.svd(overlap, True, False, 0, raise_first)
            for factor, old in zip(factors, behind, strict=True):
                kernels.transform_factor(old, product(w, zt))
                factor += self._run / (self._run + 3) * (factor - old)
        self._run = self._run + 1 if is_gaining else 0

    def _alternate(self, relaxation: float) -> None:
        l2 = np.full(self.left.shape[1], self.alpha)
        l2[0] = math.inf
        improve(
            [Term(self.entries.by_rows, self.right)], self.left, l2, steps=2, relaxation=relaxation
        )
        u, v = self.left[:, 1:], self.right[:, 1:]
        if self.centre:
            # The means of U's columns go into m, where they cost nothing.
            means = np.einsum("i,ik->k", self.filled[0] / self.filled[0].sum(), u)
            np.subtract(u, means, out=u, where=self.filled[0][:, None])
            self.right[:, 0] += np.einsum("ik,k->i", v, means)
            l2[0] = 0
        term = Term(self.entries.by_columns, self.left)
        improve([term], self.right, l2, steps=2, relaxation=relaxation)
        self.values = balance(u, v)

    def _resize_components(self, tol: float) -> float:
        """Take a Newton step in the singular values, and return the objective before it.

        Alternation alone takes for ever to grow or kill a component near the threshold.
        """
        u, v, size = self.left[:, 1:], self.right[:, 1:], len(self.entries)
        gradient = np.empty(self.right.shape)
        loss = kernels.loss_gradient(
            [Term(self.entries.by_columns, self.left)], self.right, gradient
        )
        squares = [np.maximum(_column_dots(f, f), 1e-140) for f in (u, v)]
        values = np.sqrt(squares[0] * squares[1])
        pulls = -_column_dots(gradient[:, 1:], v) / values
        # The share of a component's squares that falls on entries, if rows and columns mix freely.
        seen = [
            np.einsum("i,ik,ik->k", totals, f, f) / square
            for totals, f, square in zip(self.entries.totals, (u, v), squares, strict=True)
        ]
        shares = np.clip(seen[0] * seen[1] / size, 1 / size, 1)
        tiny = np.maximum(min(0.01 * tol, 1e-5) * self.alpha / shares, 1e-11 * values.max())
        change = np.maximum(values + (pulls - self.alpha) / shares, np.minimum(tiny, values))
        change -= values
        moves = kernels.pair_scores(u, v * (change / values), *self.positions)
        gain, curvature = np.sum(change * (pulls - self.alpha)), np.einsum("e,e->", moves, moves)
        step = float(gain / curvature) if 0 < gain < curvature else float(gain > 0)
        self.values = np.maximum(values + step * change, tiny)
        self.is_live = (self.values > 2 * tiny) & (values + change > 2 * tiny)
        for factor, square in zip((u, v), squares, strict=True):
            factor *= np.sqrt(self.values / square)
        self._spare_size, self._fatal_alphas = math.sqrt(tiny.max()), pulls + shares * values

        if self.given is not None:
            self.wanted = self.given
        else:
            self.wanted = self.noise_norm * max(math.sqrt(2 * max(loss, 0) / size), _LEAST_NOISE)
            if len(values) > self.most:
                fatal = np.sort(self._fatal_alphas)[::-1][self.most]
                self.wanted = max(self.wanted, (self.alpha + fatal) / 2)
        return loss + self.alpha * float(values.sum())

    def _duality_gap(self, tol: float) -> float:
        """Return the gap over the objective. The dual point is R, shrunk to a norm of alpha."""
        entries, (left, right) = self.entries, self.live()
        if not entries.values.any():
            return 0.0
        residuals = entries.values - kernels.pair_scores(left, right, *self.positions)
        if self.centre:  # a dual point's columns must sum to zero
            means = column_means(entries, residuals)
            self.right[:, 0] += means
            residuals -= means[entries.columns]
        objective = np.square(residuals).sum() / 2 + self.alpha * self.values[self.is_live].sum()
        parts = residuals, entries.columns, entries.by_rows.starts
        accuracy = math.sqrt(min(0.1 * tol, 1e-3))
        matrix = scipy.sparse.csr_array(parts, shape=entries.shape)
        norm = leading_singular_triplets(matrix, 1, tol=accuracy, seed=self.seed)[1][0]
        residuals *= self.alpha / max(norm, self.alpha)
        bound = np.einsum("e,e->", residuals, entries.values - residuals / 2)
        return max(float(1 - bound / objective), 0.0)
