"""What PCA and TruncatedSVD share: maps to the components and back."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, features, is_single
from gramian._estimator import Estimator, fitting
from gramian._native import kernels


def shares(variances: Array, total: float) -> Array:
    """Data that does not vary leaves nothing to explain."""
    return variances / total if total > 0 else np.zeros_like(variances)


class Projector(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    components_: Array

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the components. `y` is not used."""
        self._fit(X)
        return self

    @fitting
    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Find the components, and return the coordinates of X along them."""
        return self._transform(*self._fit(X))

    def transform(self, X: ArrayLike) -> Array:
        """Return the coordinates of X along the components. PCA subtracts the mean first."""
        return self._transform(*self._features(X))

    def _fit(self, X: ArrayLike) -> tuple[Features, bool]:
        raise NotImplementedError

    def _transform(self, x: Features, single: bool) -> Array:
        raise NotImplementedError

    def _features(self, X: ArrayLike) -> tuple[Features, bool]:
        """Check new data, and say whether results are float32."""
        if "components_" not in vars(self):
            check_is_fitted(self, "components_")
        x = features(self, X, reset=False)
        return x, self.components_.itemsize == 4 and is_single(X, x)

    def _expand(self, X: ArrayLike, components: Array) -> Array:
        """Return X @ components."""
        scores = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if scores.shape[1] != len(components):
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {len(components)} components"
            )
        scores, origin = np.require(scores, requirements=["A", "E"]), np.zeros(len(components))
        single = scores.itemsize == components.itemsize == 4
        return kernels.project(scores, origin, False, components, single, True, False)[0]

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
