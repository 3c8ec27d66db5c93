"""What all linear models share: parameter checks, scores, labels and reports from the kernels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import features
from gramian._native import kernels
from gramian._trouble import warn

_WARNINGS = {
    "out_of_iterations": "did not converge within max_iter iterations. Raise max_iter or tol.",
    "stalled": "stopped short, where rounding hid any further gain. Add a penalty or raise tol.",
    "separable": "found the classes separable, so without a penalty no finite coefficients are "
    "best. These classify the training data perfectly, but their size means nothing.",
}


def heed(name: str, outcomes: Sequence[str]) -> None:
    """Raise if a fit diverged, and warn once if any stopped short."""
    if "diverged" in outcomes:
        raise ValueError(
            f"{name} diverged: floating-point overflow occurred. "
            "With a named learning_rate, lower eta0, scale the data or use learning_rate='auto'."
        )
    for outcome in dict.fromkeys(outcomes):
        if outcome != "converged":
            warn(f"{name} {_WARNINGS[outcome]}", ConvergenceWarning)


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], object]]:
    """Give a kernel's `on_iteration`."""
    from tqdm.auto import tqdm

    with tqdm(desc=name) as bar:

        def advance(objective: float) -> None:
            bar.set_postfix(objective=objective, refresh=False)
            bar.update()

        yield advance


class LinearModel(BaseEstimator):  # type: ignore[misc]
    coef_: Array
    intercept_: Any
    _parameter_constraints: ClassVar[dict[str, Any]]
    _accepted: ClassVar[set[tuple[type, str, type, Any]]] = set()

    def _check_parameters(self) -> None:
        """scikit-learn's checks take longer than a small fit, so values that passed are kept."""
        own = vars(self)
        keys = {
            (type(self), name, type(value), value)
            for name in self._parameter_constraints
            if (value := own[name]) is None or type(value) in (bool, int, float, str)
        }
        if len(keys) < len(self._parameter_constraints) or not keys <= self._accepted:
            self._validate_params()
            if len(self._accepted) < 10_000:
                self._accepted.update(keys)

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
        both_single = getattr(X, "dtype", None) == np.float32 == getattr(self.coef_, "dtype", None)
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
            f"class with any weight: {classes[0]!r} (got 1 class)"
        )


def class_weights(
    class_weight: Any, classes: Array, numbers: Array, weights: Array | None
) -> Array:
    """Return the weight that `class_weight` gives each class."""
    found: Array = compute_class_weight(
        class_weight, classes=classes, y=classes[numbers], sample_weight=weights
    )
    return found
