"""Logistic regression in a kernel's feature space.

With K = F Fᵀ, this is plain logistic regression on the rows of F, and the linear solvers do it.
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import (
    Features,
    as_matrix,
    class_labels,
    features,
    sample_weights,
    shape_of,
    take_rows,
)
from gramian._estimator import fitting
from gramian._native import kernels
from gramian._similarity import (
    KERNEL_CONSTRAINTS,
    Similarity,
    linear_scores,
    new_samples,
    require_room,
    weighted_rows,
)
from gramian._trouble import raise_first, warn
from gramian.linear_model._glm import Objective
from gramian.linear_model._logistic import LogisticModel

_ROUNDING = 1e-13  # of a sample's squared length in feature space
_INDEFINITE = 1e-9  # what a Cholesky factor may leave over, on the same scale


class _Factor(NamedTuple):
    """F, the samples that span its rows, and a map from F's coefficients to theirs."""

    rows: Array
    support: Array
    to_dual: Callable[[Array], Any]


def _cholesky_factor(k: Array) -> _Factor | None:
    """Return None unless K is positive semidefinite. It is overwritten."""
    lengths = np.sqrt(np.abs(k.diagonal()))
    lengths[lengths == 0] = 1
    k /= lengths
    k /= lengths[:, None]
    found: Any = kernels.pivoted_cholesky(k, _ROUNDING, 0)
    upper, order, rank = found
    if not rank or np.abs(upper[rank:]).max(initial=0) > _INDEFINITE:
        return None
    upper = upper[:rank]
    upper *= lengths[order]
    rows = k.reshape(-1)[: upper.size].reshape(-1, rank)
    rows[order] = upper.T
    return _Factor(
        rows,
        order[:rank],
        lambda w: kernels.solve_triangular(upper[:, :rank], w, False, False, 0, raise_first),
    )


def _spectral_factor(k: Array, weights: Array | None) -> _Factor:
    """Factor the part of K that has positive eigenvalues, as it would be with repeated rows."""
    scales = np.ones((len(k), 1)) if weights is None else np.sqrt(weights / weights.max())[:, None]
    k *= scales
    k *= scales.T
    values, vectors = leading_pairs(k)
    rank = np.count_nonzero(values > _ROUNDING * np.abs(values).max())
    if not rank:
        return _Factor(np.zeros((len(k), 1)), np.arange(1), np.zeros_like)
    basis = vectors[:, :rank] / np.sqrt(values[:rank])
    return _Factor(
        product(k, basis) / scales, np.arange(len(k)), lambda w: product(basis, w) * scales
    )


def _factor(
    kernel: Similarity, x: Features, rows: Array, weights: Array | None, C: float
) -> _Factor:
    require_room(len(rows), len(rows), copies=3)
    k = kernel.among(x, rows)
    typical = float(np.median(k.diagonal()))
    factor = _cholesky_factor(k)
    if factor is None:
        del k
        factor = _spectral_factor(kernel.among(x, rows), None if weights is None else weights[rows])
    # What was dropped as rounding is harmless only if the penalty would have held it down.
    if factor.rows.shape[1] < len(rows) and _ROUNDING * typical * C > 1:
        warn(
            f"The kernel's values, about {typical:.1g}, are so large that their rounding outweighs "
            "the penalty, and the fit may miss detail. Centre and scale X, or lower gamma or C.",
            LinAlgWarning,
        )
    return factor


class KernelLogisticRegression(LogisticModel):
    """Logistic regression with a kernel, binary or multinomial.

    Minimizes ``Σ weight · log-loss + ‖f‖² / (2 C)`` over scores ``f + intercept``, where f is a
    sum of kernels at the training samples. Of an indefinite kernel matrix, the part with positive
    eigenvalues is used. The linear kernel gives `LogisticRegression`, and forms no such matrix.

    Parameters
    ----------
    C : float, default 1
        The inverse of the penalty's strength.
    kernel : str or callable, default "rbf"
        A name that `pairwise_kernels` knows, "precomputed", or a function of two samples.
    gamma : float or "scale", default "scale"
        "scale" is one over the sum of the columns' variances, or for "laplacian" and "chi2" of
        their standard deviations, so that the unit of X does not matter. None is 1 / n_features.
    degree : float, default 3
    coef0 : float, default 1
    kernel_params : dict, optional
        Passed to a callable kernel.
    tol, fit_intercept, class_weight, max_iter, verbose
        As in `LogisticRegression`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_support,)
        Training rows that span the feature space of all the others, to rounding.
    support_vectors_ : ndarray or sparse matrix
        Those rows.
    dual_coef_ : ndarray of shape (n_classes, n_support), with one row for two classes
    intercept_ : ndarray with an entry for each row of `dual_coef_`
    gamma_ : float
    n_iter_, objective_history_, solver_
        As in `LogisticRegression`.

    Examples
    --------
    >>> from gramian.linear_model import KernelLogisticRegression
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> KernelLogisticRegression().fit(X, [0, 0, 1, 1]).predict(X)
    array([0, 0, 1, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KERNEL_CONSTRAINTS,
        "gamma": [*KERNEL_CONSTRAINTS["gamma"], StrOptions({"scale"})],
        "C": [Interval(Real, 0, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "fit_intercept": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "verbose": ["verbose"],
    }
    # There is no `coef_` for these to convert.
    sparsify = densify = property()

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str | Callable[..., float] = "rbf",
        gamma: float | str | None = "scale",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        max_iter: int = 100,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.verbose = verbose

    def _similarity(self) -> Similarity:
        return Similarity(
            self.kernel,
            self.n_features_in_,
            self.gamma_,
            self.degree,
            self.coef0,
            self.kernel_params,
        )

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their labels y."""
        x = features(self, X, reset=True)
        count = shape_of(x)[0]
        classes, numbers = class_labels(self, y, count)
        given = sample_weights(sample_weight, count)
        weighted_rows(x, given)
        weights = self._weigh_classes(classes, numbers, given)
        kept = weighted_rows(x, weights)
        kept = np.arange(count) if kept is None else kept
        self.gamma_ = self._gamma(x, given)
        numbers, weights = numbers[kept], None if weights is None else weights[kept]
        is_linear = self.kernel == "linear"
        factor = None if is_linear else _factor(self._similarity(), x, kept, given, self.C)

        rows = factor.rows if factor else take_rows(x, kept)
        objective = Objective.from_c("logistic", self.C, 0)
        with self._progress() as advance:
            found = self._separate(rows, classes, numbers, weights, objective, advance)
        self._record(found)
        self.classes_, self.intercept_ = classes, found.intercept
        self.n_iter_ = np.array([len(found.history)], dtype=np.int32)
        self.support_ = kept[factor.support] if factor else kept
        self.support_vectors_ = as_matrix(take_rows(x, self.support_))
        self._primal_coef = None if factor else found.coef
        if factor:
            self.dual_coef_: Array = factor.to_dual(found.coef.T).T
        else:
            # At the optimum, each coefficient is -C times the slope of that sample's loss.
            misses = np.eye(len(classes))[numbers] - self.predict_proba(X)[kept]
            self.dual_coef_ = (
                self.C * misses.T[-len(found.coef) :] * (1 if weights is None else weights)
            )
        return self

    def _gamma(self, x: Features, weights: Array | None) -> float:
        if not isinstance(self.gamma, str | None):
            return self.gamma
        spread = 0.0
        if self.gamma == "scale" and isinstance(self.kernel, str) and self.kernel != "precomputed":
            power = 1 if self.kernel in ("laplacian", "chi2") else 2  # of the unit, in the exponent
            spread = float((kernels.column_moments(x, weights)[1] ** power).sum())
        return 1 / (spread or shape_of(x)[1])

    def _scores(self, X: ArrayLike) -> Array:
        if "support_" not in vars(self):
            check_is_fitted(self, "support_")
        x = new_samples(self, X)
        if self._primal_coef is None:
            support = self.support_vectors_, self.support_
            scores = self._similarity().apply_to_subset(x, *support, self.dual_coef_.T)
        else:
            scores = linear_scores(x, self._primal_coef)
        scores += self.intercept_
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
