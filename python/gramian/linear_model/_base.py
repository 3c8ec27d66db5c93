"""What all linear models share: scores, labels and reports from the kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, features, is_single, shape_of, take_rows
from gramian._estimator import Estimator
from gramian._estimator import fitting as fitting
from gramian._native import kernels


def in_precision_of(X: Any, x: Features, coef: Array, intercept: Array) -> tuple[Array, Array]:
    """Round a model to float32 if X is, unless that shows in the scores of a sample of rows.

    It does where large coefficients cancel.
    """
    if not is_single(X, x):
        return coef, intercept
    rows = shape_of(x)[0]
    sample = take_rows(x, np.arange(0, rows, 1 + rows // 32))
    with np.errstate(all="ignore"):
        rounded = coef.astype(np.float32), intercept.astype(np.float32)
        exact: Any = kernels.predict(sample, coef, intercept)
        change = np.abs(kernels.predict(sample, *rounded) - exact)
        allowed = 1e-4 * np.ptp(exact, axis=0) + 2e-7 * np.abs(exact).max(axis=0)
    return rounded if (change <= allowed).all() else (coef, intercept)


class LinearModel(Estimator):
    coef_: Array
    intercept_: Any

    def _scores(self, X: ArrayLike) -> Array:
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        x = features(self, X, reset=False)
        scores = kernels.predict(x, self.coef_, self.intercept_)
        if scores is None:
            coef = self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_
            scores = kernels.predict(x, np.array(coef, dtype=np.float64), self.intercept_)
        if scores is None:
            raise ValueError(
                f"coef_ has shape {np.shape(self.coef_)} and intercept_ has shape "
                f"{np.shape(self.intercept_)}, which do not fit X and each other"
            )
        both_single = getattr(self.coef_, "itemsize", 8) == 4 and is_single(X, x)
        return scores.astype(np.float32) if both_single else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    def predict(self, X: ArrayLike) -> Array:
        """Return ``X @ coef_.T + intercept_``."""
        return self._scores(X)


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    classes_: Array

    def decision_function(self, X: ArrayLike) -> Array:
        """Return a score for each class, or with two classes one score, for the second."""
        scores = self._scores(X)
        return scores[:, 0] if scores.ndim == 2 and scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Return the class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_.take(
            (scores > 0).view(np.int8) if scores.ndim == 1 else scores.argmax(1)
        )


def require_two_classes(classes: Array, numbers: Array, weights: Array | None) -> None:
    if weights is not None:
        classes = classes[np.bincount(numbers, weights, len(classes)) != 0]
    if len(classes) == 1:
        raise ValueError(
            "A classifier needs samples of at least 2 classes, but the data contains only one "
            f"class with any weight: {classes.tolist()[0]!r} (got 1 class)"
        )


def class_weights(
    class_weight: Any, classes: Array, numbers: Array, weights: Array | None
) -> Array:
    """Return the weight that `class_weight` gives each class. Balance skips absent ones."""
    if class_weight == "balanced":
        totals = np.bincount(numbers, weights, len(classes))
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        balanced: Array = np.divide(share, totals, out=np.zeros(len(classes)), where=totals != 0)
        return balanced
    found: Array = compute_class_weight(
        class_weight, classes=classes, y=classes[numbers], sample_weight=weights
    )
    return found
