"""Fitting by stochastic gradient descent, whatever the targets."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, features, sample_weights, shape_of
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian.linear_model._base import LinearModel, fitting, in_precision_of
from gramian.linear_model._sgd_settings import kernel_settings
from gramian.linear_model._sgd_state import fresh_state, keep_state, resumed_state

_NO_ROWS = np.empty(0, dtype=np.int64)


class Targets(NamedTuple):
    """What the kernel's independent runs are to learn."""

    ys: list[Array]
    weights: Array | None
    run_weights: list[Array | None]  # in place of `weights`, where a run has its own
    shape: tuple[int, ...]  # of coef_, without the last axis
    strata: Array | None = None  # groups that a validation set should draw from evenly


def _in_rows(x: Features) -> Features:
    if isinstance(x, tuple):
        return x
    if x.dtype.kind != "f":
        return np.ascontiguousarray(x, dtype=np.float64)
    return x if x.strides[1] == x.itemsize else np.ascontiguousarray(x)


def _start(name: str, given: Any, shape: tuple[int, ...]) -> Array:
    """Return a float64 copy of a starting point, or zeros."""
    if given is None:
        return np.zeros(shape)
    dense = given.toarray() if hasattr(given, "toarray") else given
    start = np.array(dense, dtype=np.float64, order="C")
    if start.shape != shape and not (shape[0] == 1 and start.size == math.prod(shape)):
        needed = shape[-1:] if shape[0] == 1 else shape
        raise ValueError(f"{name} has shape {start.shape}, but this data needs {needed}.")
    if not np.isfinite(start).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return start.reshape(shape)


def _validation_rows(targets: Targets, fraction: float, seed: int) -> Array:
    """Draw rows that have weight, in proportion from each stratum, but never all of one."""
    rows = np.random.default_rng(seed).permutation(len(targets.ys[0]))
    if targets.weights is not None:
        rows = rows[targets.weights[rows] != 0]
    count = math.ceil(fraction * len(rows))
    if targets.strata is None:
        spare = rows[1:]
    else:
        rows = rows[np.argsort(targets.strata[rows], kind="stable")]
        spare = rows[1:][np.diff(targets.strata[rows]) == 0]
    if count > len(spare):
        raise ValueError(
            f"validation_fraction={fraction} holds out {count} of n_samples={len(rows)} with any "
            "weight, which leaves too few to train on. Lower it, or turn early_stopping off."
        )
    return np.sort(spare[((np.arange(count) + 0.5) * len(spare) / count).astype(np.int64)])


def _total_history(histories: tuple[Array, ...]) -> Array:
    """Add up the runs' objectives. One that has stopped keeps its last value."""
    if len(histories) == 1:
        return histories[0]
    epochs = np.arange(max(map(len, histories)))
    total: Array = np.sum([history.take(epochs, mode="clip") for history in histories], axis=0)
    return total


class SGDModel(LinearModel):
    _usual_rule: ClassVar[tuple[str, float]]  # scikit-learn's default schedule and eta0

    loss: str
    max_iter: int
    tol: float | None
    verbose: int
    early_stopping: bool
    validation_fraction: float
    warm_start: bool
    t_: float

    def _store(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _targets(self, y: Any, rows: int, weights: Array | None, online: bool) -> Targets:
        raise NotImplementedError

    @fitting
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run epochs until the objective, or the validation loss, stops falling.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        coef_init, intercept_init : array, optional
            Where to start. By default zero, or with `warm_start` the last fit.
        sample_weight : array of shape (n_samples,), optional
            Multiplies each sample's loss.
        """
        return self._learn(X, y, sample_weight, False, coef_init, intercept_init)

    def _learn(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        online: bool,
        coef_init: Any = None,
        intercept_init: Any = None,
    ) -> Self:
        if online and self.early_stopping:
            raise ValueError("partial_fit runs one epoch, so it needs early_stopping=False.")
        settings = kernel_settings(self)
        resumes = online and getattr(self, "coef_", None) is not None
        x = _in_rows(features(self, X, reset=not resumes))
        rows, columns = shape_of(x)
        targets = self._targets(y, rows, sample_weights(sample_weight, rows), online)
        runs, outputs = len(targets.ys), math.prod(targets.shape)
        coef = self._starting("coef_", coef_init, (outputs, columns), resumes)
        intercept = self._starting("intercept_", intercept_init, (outputs,), resumes)
        if resumes:
            state = resumed_state(self, settings, runs, coef, intercept)
        else:
            state = fresh_state(runs, coef)
        held_out = _NO_ROWS
        if self.early_stopping:
            held_out = _validation_rows(targets, self.validation_fraction, int(settings["seed"]))

        data = x, targets.ys, targets.run_weights, targets.weights, held_out
        stopping = -1.0 if online or self.tol is None else self.tol, 1 if online else self.max_iter
        with progress_if(self.verbose, type(self).__name__) as advance:
            reports = kernels.sgd(*data, settings, state, coef, intercept, *stopping, advance)
        outcomes, _, histories = zip(*reports, strict=True)
        heed(type(self).__name__, outcomes)

        coef, intercept = in_precision_of(X, x, coef, intercept)
        self.coef_, self.intercept_ = coef.reshape(*targets.shape, columns), intercept
        self.objective_history_ = _total_history(histories)
        self.n_iter_ = len(self.objective_history_)
        self.t_ = (getattr(self, "t_", 1.0) if resumes else 1.0) + self.n_iter_ * rows
        keep_state(self, state, settings, runs)
        return self

    def _starting(self, name: str, given: Any, shape: tuple[int, ...], resumes: bool) -> Array:
        if given is None and (resumes or self.warm_start):
            return _start(f"The earlier {name}", getattr(self, name, None), shape)
        return _start(f"{name}init", given, shape)

    def sparsify(self) -> Self:
        """Store `coef_` in CSR form, which makes a model with many zeros smaller."""
        check_is_fitted(self, "coef_")
        as_array = get_config().get("sparse_interface") == "sparray"
        kind: Any = scipy.sparse.csr_array if as_array else scipy.sparse.csr_matrix
        self.coef_ = kind(self.coef_.reshape(-1, self.coef_.shape[-1]))
        return self

    def densify(self) -> Self:
        """Store `coef_` as a NumPy array again."""
        check_is_fitted(self, "coef_")
        if hasattr(self.coef_, "toarray"):
            self.coef_ = self.coef_.toarray()
        return self
