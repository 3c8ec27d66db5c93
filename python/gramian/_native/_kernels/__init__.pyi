# The compiled modules. Every `a` is a matrix or a stack of them, and stacks broadcast. A `b` of one
# axis is a vector. A kernel returns None unless its shapes agree and its arrays are plain, aligned
# ndarrays of native float32, float64, int32 or int64. Results are float32 only if `a` and `b` are.
# For `options` and `structure`, see flags.py; for `on_trouble`, see _trouble.py.
from collections.abc import Callable
from typing import Any, TypeAlias

from gramian._arrays import Array
from gramian._native._kernels.cluster import *
from gramian._native._kernels.embedding import *
from gramian._native._kernels.fitting import *
from gramian._native._kernels.lowrank import *
from gramian._native._kernels.machines import *
from gramian._native._kernels.metric import *
from gramian._native._kernels.minimize import *
from gramian._native._kernels.network import *
from gramian._native._kernels.nmf import *
from gramian._native._kernels.partition import *
from gramian._native._kernels.programs import *
from gramian._native._kernels.serving import *
from gramian._native._kernels.similarity import *
from gramian._native._kernels.sparse_pca import *
from gramian._native._kernels.svc import *
from gramian._native._kernels.tables import *
from gramian._native._kernels.walks import *
from gramian._trouble import Finding

_OnTrouble: TypeAlias = Callable[[tuple[int, ...], list[Finding]], None]

compiler: str
c_api: dict[str, object]

def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def fma_peak() -> float: ...
def read_bandwidth(data: Array, /) -> float: ...

# a.T @ b
def transposed_product(a: object, b: object, options: int, /) -> Array | None: ...

# The 1-norm of an n x n operator, from a few calls of apply(x, transposed).
def estimate_norm(n: int, apply: Callable[[Array, bool], Array], /) -> float: ...

# Findings: singular, indefinite (if promised positive), ill_conditioned, non_finite.
def solve(
    a: object, b: object, structure: int, options: int, on_trouble: _OnTrouble, /
) -> Array | None: ...
def inv(a: object, structure: int, options: int, on_trouble: _OnTrouble, /) -> Array | None: ...

# x, and (..., 4): method, backward error, rcond, forward error bound. NaN without an answer.
def solve_with_report(
    a: object, b: object, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array] | None: ...

# float64 under OWN_PRECISION.
def det(a: object, options: int, /) -> Any: ...
def slogdet(a: object, options: int, /) -> tuple[Any, Any] | None: ...

# Packed factors and row swaps, as LAPACK's. Findings: singular.
def lu_factor(a: object, options: int, on_trouble: _OnTrouble, /) -> tuple[Array, Array] | None: ...

# The same after solve's checks, with its findings, and (..., 3): a stable method, rcond, and
# whether solutions need refinement.
def checked_lu(
    a: object, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array, Array] | None: ...

# order, l, u with a = l[order] @ u.
def lu(a: object, options: int, /) -> tuple[Array, Array, Array] | None: ...
def lu_solve(
    a: object, piv: object, b: object, transposed: bool, options: int, /
) -> Array | None: ...

# Findings: indefinite.
def cholesky(a: object, lower: bool, options: int, on_trouble: _OnTrouble, /) -> Array | None: ...
def cho_solve(a: object, b: object, lower: bool, options: int, /) -> Array | None: ...

# u, order, rank, from the upper triangle. Below row `rank`, u holds the Schur complement.
def pivoted_cholesky(
    a: object, tolerance: float, options: int, /
) -> tuple[Array, Array, Any] | None: ...

# Changes u.T @ u by v @ v.T, in place; u is one upper triangle with contiguous rows. Returns how
# many columns of v went through: a downdate stops before one that would lose definiteness.
def update_cholesky(u: Array, v: object, subtract: bool, /) -> int | None: ...

# Findings: singular.
def solve_triangular(
    a: object, b: object, lower: bool, unit_diagonal: bool, options: int, on_trouble: _OnTrouble, /
) -> Array | None: ...

# q, r and, with pivoting, the order of the columns. `complete` makes q square and r as tall as a.
def qr(
    a: object, with_q: bool, complete: bool, pivoting: bool, options: int, /
) -> tuple[Array, ...] | None: ...

# LAPACK's packed factors, tau and perhaps the order. Entries more than `reach` below the diagonal
# must be zero, and cost nothing.
def raw_qr(
    a: object, reach: int | None, pivoting: bool, options: int, /
) -> tuple[Array, ...] | None: ...
def apply_q(
    a: object, tau: object, b: object, transposed: bool, options: int, /
) -> Array | None: ...

# x, squared residuals (NaN below full rank), rank, singular values. Where `rcond` lowers the rank,
# x is left to solve_truncated. OWN_PRECISION makes the default cutoff at least float32's eps for
# float32 input. Findings: non_finite.
def eigh(
    a: object,
    lower: bool,
    with_vectors: bool,
    subset: tuple[int, int] | None,
    options: int,
    on_trouble: _OnTrouble,
    /,
) -> Any: ...
def svd(
    a: object, with_vectors: bool, full: bool, options: int, on_trouble: _OnTrouble, /
) -> Any: ...
def length(x: object, /) -> Any: ...
def lstsq(
    a: object, b: object, rcond: float | None, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array, Any, Array] | None: ...

# ---- Linear models. These raise ValueError for bad data: NaN or infinity in X, y or the weights,
# negative or all-zero weights, lengths that differ, a malformed sparse structure.

# A plain 2-D array of any layout as above, or (data, indices, indptr, columns) of a CSR matrix with
# sorted, unrepeated entries. Sparse parts, y and weights are converted here if need be.
_Samples: TypeAlias = Array | tuple[Array, Array, Array, int]
_OnIteration: TypeAlias = Callable[[float], object] | None

# Outcome (converged, out_of_iterations, stalled, separable, diverged), method, objective history.
_Report: TypeAlias = tuple[str, str, Array]

# x @ coef.T + intercept in float64, for a coef of one or two axes. None unless they fit each other.
def predict(x: object, coef: object, intercept: object, /) -> Array | None: ...

# Below, `coef` (outputs, columns) and `intercept` (outputs,) are float64 in C order. They hold the
# starting point, and receive the result.

# Σ weight (y - score)² + alpha ‖w‖², for y of shape (n,) or (n, outputs). `tol` and `max_iter` are
# LSQR's, for large sparse data. Returns outcome, method, steps and, with `diagnose` and alpha = 0:
# rank and singular values of the centred data, the flat R of the weighted [1 X], and the squared
# residuals. What the method does not find is -1 or empty.
def fit_ridge(
    x: _Samples,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    alpha: float,
    coef: Array,
    intercept: Array,
    tol: float,
    max_iter: int,
    diagnose: bool,
    /,
) -> tuple[_Report, tuple[int, Array, Array, Array] | None]: ...
def weighted_triangle(x: _Samples, weights: Array | None, fit_intercept: bool, /) -> Array: ...

# Σ weight loss + l1 ‖W‖₁ + l2 ‖W‖² / 2, to a relative error of about tol / 10 or less.
def fit_glm(
    x: _Samples,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    loss: int,
    epsilon: float,
    l1: float,
    l2: float,
    coef: Array,
    intercept: Array,
    tol: float,
    max_iter: int,
    on_iteration: _OnIteration,
    /,
) -> _Report: ...

# Σ max(0, 1 - score[i] + score[j]) + l2 ‖w‖² / 2, over pairs of one query where i has the higher
# level. Levels and queries are numbered from 0, and are below the number of rows.
def fit_ranking(
    x: _Samples,
    levels: Array,
    queries: Array,
    l2: float,
    coef: Array,
    intercept: Array,
    tol: float,
    max_iter: int,
    on_iteration: _OnIteration,
    /,
) -> _Report: ...

# Weighted mean of (y - score)² / 2, + l1 ‖w‖₁ + l2 ‖w‖² / 2. `folds` is empty, or each row's fold.
# `solves` says about how many penalties each fold will see.
class ElasticNet:
    def __init__(
        self,
        x: _Samples,
        y: Array,
        weights: Array | None,
        fit_intercept: bool,
        folds: Array,
        solves: int,
        /,
    ) -> None: ...

    # The weighted mean of each centred column times y: the L1 weight at which it first enters.
    def correlations(self) -> Array: ...

    # Follows a path, a row of coef per penalty, from row 0, on the rows outside fold `held_out` (-1
    # for none). Also returns (penalties, 3): duality gap, sweeps, mean squared error on that fold.
    def solve(
        self,
        l1: Array,
        l2: Array,
        positive: bool,
        held_out: int,
        coef: Array,
        intercept: Array,
        tol: float,
        max_iter: int,
        on_iteration: _OnIteration,
        /,
    ) -> tuple[_Report, Array]: ...

# Mean of weight loss, + l1 ‖W‖₁ + l2 ‖W‖² / 2. Each of `ys` is an independent run that owns an
# equal share of the rows of coef; its entry of `run_weights`, unless None, replaces `weights`.
# Dense x needs contiguous rows of floats. A negative `tol` runs every epoch. `validation` lists
# rows to hold out and stop by. `state` is float64 zeros of sgd_state_size, which starts from coef,
# or what an earlier call left in it. `settings` has the keys loss, epsilon, l1, l2, fit_intercept,
# shuffle, schedule, eta0, power_t, rule, momentum, batch_size, average_from, patience and seed.
def sgd(
    x: _Samples,
    ys: list[Array],
    run_weights: list[Array | None],
    weights: Array | None,
    validation: Array,
    settings: dict[str, float],
    state: Array,
    coef: Array,
    intercept: Array,
    tol: float,
    max_iter: int,
    on_iteration: _OnIteration,
    /,
) -> list[_Report]: ...
def sgd_state_size(runs: int, outputs_per_run: int, columns: int, /) -> int: ...

# ---- Principal components and leave-one-out errors, with the models' checks. Z is x less `means`,
# which has an entry for each column or, with `by_rows`, for each row. An empty `y` is no targets.

# The weighted mean and deviation of each column.
def column_moments(x: _Samples, weights: Array | None, /) -> tuple[Array, Array]: ...

# Weighted ZᵀZ and yᵀZ, the means (zeros without `centre`), and the diagonal as it was summed,
# which sets the rounding.
def scatter(
    x: _Samples, y: Array, weights: Array | None, centre: bool, /
) -> tuple[Array, Array, Array, Array]: ...

# TᵀT and the column sums of T = Z (I - mirror mirrorᵀ).
def reflected_scatter(
    x: Array, shifts: Array, mirror: Array, rounding: float, /
) -> tuple[Array, Array]: ...

# ZᵀZ, with a mean for each row.
def row_gram(x: Array, means: Array, /) -> Array: ...

# The top of Qᵀ[Z basis, y], with weighted rows. An empty basis is the identity.
def centred_triangle(
    x: _Samples, means: Array, by_rows: bool, basis: Array, y: Array, weights: Array | None, /
) -> Array: ...

# Z basis, and the squared distance of each row from the span of an orthonormal basis.
def project(
    x: _Samples,
    means: Array,
    by_rows: bool,
    basis: Array,
    single: bool,
    with_scores: bool,
    with_leftovers: bool,
    /,
) -> tuple[Array, Array]: ...

# Weighted sums of squared leave-one-out residuals, those residuals, and which rows were left at
# zero for a leverage too near 1. See cpp/learn/leave_one_out.hpp.
def leave_one_out(
    x: _Samples,
    y: Array,
    weights: Array | None,
    means: Array,
    basis: Array,
    diagonals: Array,
    coef: Array,
    base_leverage: float,
    with_residuals: bool,
    /,
) -> tuple[Array, Array, Array]: ...

# An operator is (rows, columns, source, means to subtract from each row or None). The source is a
# matrix of floats with contiguous rows or columns, or (data, indices, indptr, is CSC), or a
# function of (bytes of X, its columns or 0 for a vector, whether to transpose) that returns the
# product in C order. Vectors are contiguous float64.
_Operator: TypeAlias = tuple[int, int, Any, Array | None]
# (which, basis size or 0, most restarts, tolerance, start, seed, whether to refine small values)
_EigenSettings: TypeAlias = tuple[int, int, int, float, Array | None, int, bool]

# (x, whether it converged, steps)
def cg(
    a: _Operator,
    inverse: _Operator | None,
    b: Array,
    x0: Array | None,
    rtol: float,
    atol: float,
    maxiter: int,
    callback: Callable[[bytearray, int, int], None] | None,
    /,
) -> tuple[Array, bool, int]: ...
def lsqr(
    a: _Operator,
    b: Array,
    x0: Array | None,
    damp: float,
    atol: float,
    btol: float,
    conlim: float,
    iter_lim: int,
    calc_var: bool,
    /,
) -> tuple[Array, int, int, float, float, float, float, float, float, Array]: ...

# Both end with the number that converged and whether the search is complete, and return None for
# NaN or infinity. A `power_shift` picks the power method, and a positive `width` the randomized
# one; their steps take the place of the restarts.
def eigenpairs(
    a: _Operator, k: int, settings: _EigenSettings, power_shift: float | None, blur: float = 0.0, /
) -> tuple[Array, Array, int, bool] | None: ...
def singular_triplets(
    a: _Operator, k: int, settings: _EigenSettings, width: int, /
) -> tuple[Array, Array, Array, int, bool] | None: ...
