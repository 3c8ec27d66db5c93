"""What KMeans and KMedians share: all but the distance."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import (
    Features,
    as_matrix,
    features,
    is_single,
    sample_weights,
    shape_of,
    take_rows,
)
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._trouble import warn
from gramian.cluster._lloyd import cluster_rows, rows_with_weight

COUNT = Interval(Integral, 1, None, closed="left")
TOLERANCE = Interval(Real, 0, None, closed="left")
_RANDOM_RUNS = 10


class CentreModel(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    Estimator,
):
    _is_manhattan: ClassVar[bool]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), COUNT],
        "max_iter": [COUNT],
        "tol": [TOLERANCE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    @fitting
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters. `y` is not used."""
        name = type(self).__name__
        x = features(self, X, reset=True)
        single, weights = is_single(X, x), sample_weights(sample_weight, shape_of(x)[0])
        with progress_if(self.verbose, name) as on_iteration:
            found = cluster_rows(
                x,
                int(self.n_clusters),
                weights=weights,
                starts=self._starts(x, weights),
                runs=self._runs(1),
                random_state=self.random_state,
                tol=self.tol,
                max_iter=self.max_iter,
                manhattan=self._is_manhattan,
                single=single,
                on_iteration=on_iteration,
            )
        if found.occupied < self.n_clusters:
            warn(
                f"Number of distinct clusters ({found.occupied}) found smaller than n_clusters "
                f"({self.n_clusters}). X may have too few distinct rows.",
                ConvergenceWarning,
            )
        elif not found.has_converged:
            heed(name, ["out_of_iterations"])
        self.cluster_centers_ = found.centres.astype(np.float32) if single else found.centres
        self.labels_, self.inertia_, self.n_iter_ = found.labels, found.inertia, found.iterations
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Find the clusters, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Find the clusters, and return the distance from each row to each center."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> Array:
        """Return the number of the nearest center to each row."""
        x = self._features(X)
        return kernels.assign_rows(x, None, self._is_manhattan, self.cluster_centers_, False)[0]

    def transform(self, X: ArrayLike) -> Array:
        """Return the distance from each row to each center."""
        x, centres = self._features(X), np.asarray(self.cluster_centers_)
        single = centres.dtype == np.float32 and is_single(X, x)
        return kernels.centre_distances(x, self._is_manhattan, centres, single)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of X about the fitted centers."""
        x = self._features(X)
        weights = sample_weights(sample_weight, shape_of(x)[0])
        return -kernels.assign_rows(x, weights, self._is_manhattan, self.cluster_centers_, True)[1]

    def _features(self, X: ArrayLike) -> Features:
        if "cluster_centers_" not in vars(self):
            check_is_fitted(self, "cluster_centers_")
        return features(self, X, reset=False)

    def _runs(self, usual: int) -> int:
        return usual if self.n_init == "auto" else int(self.n_init)

    def _starts(self, x: Features, weights: Array | None) -> Array | None:
        """Stack the first centers of each run. k-means++ is left to the kernel."""
        if isinstance(self.init, str):
            return None if self.init == "k-means++" else self._random_rows(x, weights)
        if callable(self.init):
            data, rng = as_matrix(x), check_random_state(self.random_state)
            runs = range(self._runs(_RANDOM_RUNS))
            starts = (self.init(data, self.n_clusters, random_state=rng) for _ in runs)
            return np.vstack([self._checked(start, x) for start in starts])
        if self._runs(1) > 1:
            message = "Explicit initial center position passed: performing only one init"
            warn(f"{message} instead of n_init={self.n_init}.", RuntimeWarning)
        return self._checked(self.init, x)

    def _random_rows(self, x: Features, weights: Array | None) -> Array | None:
        rows, kept = shape_of(x)[0], rows_with_weight(weights)
        if (rows if kept is None else len(kept)) < self.n_clusters:
            return None  # The fit says so.
        shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
        rng, runs = check_random_state(self.random_state), range(self._runs(_RANDOM_RUNS))
        chosen = [rng.choice(rows, self.n_clusters, replace=False, p=shares) for _ in runs]
        starts = as_matrix(take_rows(x, np.concatenate(chosen)))
        return check_array(densified(starts), input_name="X")  # type: ignore[no-any-return]

    def _checked(self, start: Any, x: Features) -> Array:
        is_plain = type(start) is np.ndarray and start.dtype.kind == "f" and start.ndim == 2
        centres: Array = start if is_plain else check_array(densified(start), input_name="init")
        opening = f"The shape of the initial centers {centres.shape} does not match the number of"
        if len(centres) != self.n_clusters:
            raise ValueError(f"{opening} clusters {self.n_clusters}.")
        if centres.shape[1] != shape_of(x)[1]:
            raise ValueError(f"{opening} features of the data {shape_of(x)[1]}.")
        return centres

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def densified(a: Any) -> Any:
    return a.toarray() if hasattr(a, "toarray") else a
