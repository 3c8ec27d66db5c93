"""Ridge regression that chooses its own penalty."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from gramian._arrays import Array
from gramian._data import Features, features, is_single, numeric_targets, sample_weights, shape_of
from gramian._estimator import fitting
from gramian._native import kernels
from gramian._progress import heed
from gramian.decomposition._ridge_family import ridge_family
from gramian.linear_model._base import LinearRegressor, in_precision_of
from gramian.linear_model._ridge import Ridge
from gramian.linear_model._squares import solve_ridge

_FINAL_TOL = 1e-10  # an iterative final fit stands in for a direct one


class _Predicted(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer take predictions in the place of X."""

    def predict(self, predictions: Array) -> Array:
        return predictions

    decision_function = predict


def _levels(targets: Array, weights: Array | None) -> Array:
    if weights is None:
        return np.asarray(targets.mean(0))
    return kernels.column_moments(np.require(targets, requirements="A"), weights)[0]


def _is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


class RidgeCV(MultiOutputMixin, LinearRegressor):  # type: ignore[misc]
    """`Ridge` with the alpha that predicts left-out rows best.

    Parameters
    ----------
    alphas : array-like, default (0.1, 1.0, 10.0)
    fit_intercept : bool, default True
    scoring : str or callable, optional
        The default is minus the mean of the weighted squared errors, or with `cv` R².
    cv : int, splitter or iterable, optional
        The default leaves out each row in turn, at about the cost of two fits in all.
    store_cv_results : bool, default False
    alpha_per_target : bool, default False
        Neither goes with `cv`.
    gcv_mode
        A hint that changes nothing. The method follows from the data's shape and condition.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_, alpha_, best_score_ : float or ndarray of shape (targets,)
    cv_results_ : ndarray of shape (samples, alphas) or (samples, targets, alphas)
        With `store_cv_results`: weighted squared errors, or with `scoring` predictions.

    Examples
    --------
    >>> model = RidgeCV(alphas=[0.01, 1]).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.alpha_, model.coef_.round(2)
    (0.01, array([2.]))
    """

    # `_alphas` checks the one that is left out, in a fraction of the time.
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        name: rules
        for name, rules in sklearn.linear_model.RidgeCV._parameter_constraints.items()
        if name != "alphas"
    }

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    @fitting
    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Fit to a target, or to each column of `y`. `params` are routed to `scoring` and `cv`."""
        if params and not _is_routing():
            raise ValueError(
                f"fit takes {', '.join(params)} only after "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        alphas = self._alphas()
        x = features(self, X, reset=True)
        y = numeric_targets(self, y, shape_of(x)[0], multi_output=True)
        weights = sample_weights(sample_weight, len(y))
        if weights is not None:
            params["sample_weight"] = weights
        self.__dict__.pop("cv_results_", None)
        if self.cv is None:
            return self._leave_one_out(X, x, y, weights, alphas, params)
        return self._search(X, y, alphas, params)

    def get_metadata_routing(self) -> Any:
        """Return the router that takes metadata from `fit` to `scoring` and `cv`."""
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            scorer=self._scorer(), method_mapping=MethodMapping().add(caller="fit", callee="score")
        )
        return router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )

    def _alphas(self) -> Array:
        given = np.array(self.alphas, dtype=object, ndmin=1)
        if given.ndim != 1 or not given.size:
            raise ValueError(f"alphas must be one or more numbers, not {self.alphas!r}")
        for i, alpha in enumerate(given):
            if not isinstance(alpha, Real):
                raise TypeError(
                    f"alphas[{i}] must be an instance of float, not {type(alpha).__name__}"
                )
            if not 0 <= float(alpha) < np.inf or (alpha == 0 and self.cv is None):
                bound = ">" if self.cv is None else ">="
                raise ValueError(f"alphas[{i}] == {alpha}, must be {bound} 0.0 and finite")
        return given.astype(np.float64)

    def _scorer(self) -> Any:
        if self.scoring is None and _is_routing():
            return get_scorer("r2").set_score_request(sample_weight=True)
        return check_scoring(self, self.scoring, allow_none=True)

    def _search(self, X: ArrayLike, y: Array, alphas: Array, params: dict[str, Any]) -> Self:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        ridge = Ridge(fit_intercept=self.fit_intercept)
        if _is_routing():
            ridge.set_fit_request(sample_weight=True)
        search = GridSearchCV(ridge, {"alpha": alphas}, cv=self.cv, scoring=self._scorer())
        best = search.fit(X, y, **params).best_estimator_
        self.alpha_, self.best_score_ = best.alpha, search.best_score_
        self.coef_, self.intercept_ = best.coef_, best.intercept_
        return self

    def _leave_one_out(
        self,
        X: ArrayLike,
        x: Features,
        y: Array,
        weights: Array | None,
        alphas: Array,
        params: dict[str, Any],
    ) -> Self:
        targets = y.reshape(len(y), -1).astype(np.float64, copy=False)
        rows, count = targets.shape
        if not np.isfinite(targets).all():
            raise ValueError("Input y contains NaN or infinity.")
        levels = _levels(targets, weights) if self.fit_intercept else np.zeros(count)
        family = ridge_family(x, targets - levels, weights, self.fit_intercept, alphas)
        sums, results = family.errors(self.store_cv_results or self.scoring is not None)
        if self.scoring is None:
            scores = -sums.reshape(count, -1) / rows
            scores = scores if self.alpha_per_target else scores.mean(0, keepdims=True)
            if self.store_cv_results:
                results = np.square(results) * (1 if weights is None else weights[:, None])
        else:
            results = targets[:, :, None] - results.reshape(rows, count, -1)
            scores = self._score(results.reshape(*y.shape, -1), y, params)
        best = np.nan_to_num(scores, nan=-np.inf).argmax(1)

        coef = family.coef(np.arange(count) * len(alphas) + best)
        if coef is None:
            chosen = np.broadcast_to(alphas[best], count)
            found = solve_ridge(x, targets, weights, self.fit_intercept, chosen, _FINAL_TOL, None)
            heed(type(self).__name__, found.outcomes)
            coef = found.coef
        coef = np.ascontiguousarray(coef)
        coef, intercept = in_precision_of(X, x, coef, levels - (coef * family.means).sum(1))
        self.coef_ = coef[0] if count == 1 else coef
        self.intercept_ = (
            0.0 if not self.fit_intercept else intercept if y.ndim > 1 else intercept[0]
        )
        best_scores = scores[np.arange(len(best)), best]
        self.alpha_ = alphas[best] if len(best) > 1 else float(alphas[best[0]])
        self.best_score_ = best_scores if len(best) > 1 else best_scores[0]
        if self.store_cv_results:
            dtype = np.float32 if is_single(X, x) else np.float64
            self.cv_results_ = results.reshape(*y.shape, -1).astype(dtype, copy=False)
        return self

    def _score(self, predictions: Array, y: Array, params: dict[str, Any]) -> Array:
        """Return a score for each alpha, in one row or in a row for each target."""
        if _is_routing():
            params = process_routing(self, "fit", **params).scorer.score
        scorer, is_apart = self._scorer(), self.alpha_per_target and y.ndim > 1
        pairs = (
            zip(predictions.swapaxes(0, 1), y.T, strict=True) if is_apart else [(predictions, y)]
        )
        return np.array(
            [
                [scorer(_Predicted(), one, truth, **params) for one in np.moveaxis(found, -1, 0)]
                for found, truth in pairs
            ]
        )
