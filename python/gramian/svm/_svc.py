"""The kernel support vector classifier."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Hidden, Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, class_labels, features, sample_weights, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._similarity import KINDS, require_finite, require_room, weighted_rows
from gramian._trouble import warn
from gramian.linear_model._base import class_weights, require_two_classes
from gramian.svm._machines import Machines, Settings, Spec, train
from gramian.svm._platt import fit_sigmoids, held_out_decisions, probabilities

_UNLIMITED = 1 << 62


def _csr(*arguments: Any) -> Any:
    as_array = get_config().get("sparse_interface") == "sparray"
    return (scipy.sparse.csr_array if as_array else scipy.sparse.csr_matrix)(*arguments)


def _csr_with_zeros(a: Array) -> Any:
    rows, cols = a.shape
    indices = np.tile(np.arange(cols, dtype=np.int32), rows)
    return _csr((a.ravel(), indices, np.arange(rows + 1) * cols), a.shape)


def _has_probabilities(model: "SVC") -> bool:
    if model.probability == "deprecated" or not model.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A support vector classifier with a kernel, which fits one machine per pair of classes.

    Each machine minimizes ``‖w‖² / 2 + C Σ weight · max(0, 1 - margin)``, through its dual.

    Parameters
    ----------
    C : float, default 1
        The inverse of the penalty's strength.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default "rbf"
        A callable takes two sets of samples and returns their kernel matrix.
    degree : int, default 3
    gamma : {"scale", "auto"} or float, default "scale"
        "scale" is ``1 / (n_features * X.var())`` with the variance weighted by `sample_weight`,
        and "auto" is ``1 / n_features``.
    coef0 : float, default 0
    shrinking : bool, default True
        Whether to set aside, for a while, the samples that seem settled.
    probability : bool, default False
        Whether to fit sigmoids for `predict_proba` by five-fold cross-validation. Deprecated, as
        in scikit-learn.
    tol : float, default 1e-3
        The most by which a margin may violate the optimality conditions.
    cache_size : float, default 200
        The megabytes of kernel values that may be kept for reuse.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's samples.
    verbose : bool, default False
        Whether to show a progress bar.
    max_iter : int, default -1
        The most steps that a machine may take, each on two coefficients, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default "ovr"
        Whether `decision_function` has a column per class or per pair.
    break_ties : bool, default False
        Whether confidence decides between equal votes. Otherwise the first class wins.
    random_state : int or RandomState, optional
        Draws the folds for `probability`.

    Attributes
    ----------
    classes_, class_weight_, n_support_ : ndarray of shape (n_classes,)
    support_, support_vectors_ : ndarray
        The numbers of the support vectors, class by class, and their rows of X.
    dual_coef_ : ndarray of shape (n_classes - 1, n_SV)
        Each support vector's signed coefficient against each other class.
    intercept_, n_iter_ : ndarray of shape (n_pairs,)
    coef_ : ndarray of shape (n_pairs, n_features)
        Only under a linear kernel.
    fit_status_ : int
        1 if a machine stopped short, and otherwise 0.
    shape_fit_ : tuple

    Examples
    --------
    >>> from gramian.svm import SVC
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = SVC().fit(X, ["same", "same", "different", "different"])
    >>> model.predict([[0.9, 0.8], [0.1, 0.9]]).tolist()
    ['same', 'different']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="right")],
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "shrinking": ["boolean"],
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their labels y."""
        if self.probability != "deprecated":
            warn(
                "The `probability` parameter was deprecated in scikit-learn 1.9, and goes in "
                "1.11. Wrap the model instead: CalibratedClassifierCV(SVC(), ensemble=False).",
                FutureWarning,
            )
        self._fit_samples: Any = X if callable(self.kernel) else None
        x = self._samples(X, reset=True)
        rows = shape_of(x)[0]
        classes, numbers = class_labels(self, y, rows)
        given = sample_weights(sample_weight, rows)
        weights = self._weigh(x, classes, numbers, given)
        costs = np.multiply(weights, self.C, out=np.zeros(rows), where=weights > 0)
        spec = self._spec(x, given)

        with progress_if(self.verbose, type(self).__name__) as advance:
            limit = _UNLIMITED if self.max_iter < 0 else min(self.max_iter, _UNLIMITED)
            cache_bytes = self.cache_size * 2.0**20
            settings = Settings(self.tol, cache_bytes, bool(self.shrinking), limit, advance)
            problem = spec, x, numbers, len(classes), costs, settings
            machines, self.n_iter_, outcomes = train(*problem)
            self._heed(outcomes)
            self._sigmoids = np.zeros((2, 0))
            if self.probability != "deprecated" and self.probability:
                decisions = held_out_decisions(*problem, check_random_state(self.random_state))
                counted = (weights > 0) * (1.0 if given is None else given)
                self._sigmoids = fit_sigmoids(decisions, numbers, len(classes), counted)
        self.classes_ = classes
        self.shape_fit_ = getattr(X, "shape", (rows,)) if callable(self.kernel) else shape_of(x)
        self._adopt(machines)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return a score that is positive for the second of two classes, or a column for each.

        With more classes, "ovr" gives each its votes, plus a confidence that never outweighs one.
        "ovo" gives each pair's score, which is positive for its first class.
        """
        decisions, count = self._decide(X), len(self.classes_)
        if count == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return kernels.svc_votes(decisions, count, True)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class that wins the most pairs, for each row of X."""
        decisions = self._decide(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        votes = kernels.svc_votes(decisions, len(self.classes_), bool(self.break_ties))
        labels: Array = self.classes_.take(votes.argmax(axis=1))
        return labels

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. Near a boundary the largest may not be `predict`'s."""
        decisions = self._decide(X)
        if not self._sigmoids.size:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return probabilities(decisions, self._sigmoids, len(self.classes_))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithms of `predict_proba`."""
        logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    @property
    def coef_(self) -> Any:
        """The normal of each pair's hyperplane, under a linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        if self._normals is None:
            raise AttributeError("coef_ is only available after a fit with a linear kernel")
        coef = self._sign() * self._normals
        coef.flags.writeable = False
        return _csr(coef) if scipy.sparse.issparse(self.support_vectors_) else coef

    @property
    def probA_(self) -> Array:
        """The slope of each pair's sigmoid. Deprecated with `probability`."""
        return self._sigmoid_row(0)

    @property
    def probB_(self) -> Array:
        """The offset of each pair's sigmoid. Deprecated with `probability`."""
        return self._sigmoid_row(1)

    def _sigmoid_row(self, row: int) -> Array:
        found: Array = self._sigmoids[row]
        warn(
            f"Attribute `prob{'AB'[row]}_` was deprecated along with `probability`.", FutureWarning
        )
        return found

    def _sign(self) -> float:
        """A lone machine's attributes are positive for its second class."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _samples(self, X: Any, *, reset: bool) -> Features:
        """Check X, or under a callable kernel return its values against the training samples."""
        if callable(self.kernel):
            sizes = [a.shape[0] if hasattr(a, "shape") else len(a) for a in (X, self._fit_samples)]
            require_room(*sizes)
            found = self.kernel(X, self._fit_samples)
            values = np.asarray(found.toarray() if hasattr(found, "toarray") else found, np.float64)
            if values.shape != tuple(sizes):
                raise ValueError(f"The kernel returned shape {values.shape}, not {tuple(sizes)}.")
            return values
        if self.kernel != "precomputed":
            return features(self, X, reset=reset)
        if scipy.sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        try:
            return features(self, X, reset=reset)
        except ValueError:
            # scikit-learn reports NaN before a wrong shape.
            require_finite(features(None, X, reset=True))
            raise

    def _weigh(self, x: Features, classes: Array, numbers: Array, given: Array | None) -> Array:
        """Return each row's weight times its class's, and record the latter."""
        weighted_rows(x, given)
        self.class_weight_ = np.ones(len(classes))
        if self.class_weight is not None:
            self.class_weight_ = class_weights(self.class_weight, classes, numbers, given)
            if not (self.class_weight_.min() >= 0 and self.class_weight_.max() < np.inf):
                raise ValueError("class_weight must be finite and not negative.")
        weights: Array = self.class_weight_.take(numbers)
        if given is not None:
            weights *= given
        require_two_classes(
            classes, numbers, None if weighted_rows(x, weights) is None else weights
        )
        return weights

    def _spec(self, x: Features, weights: Array | None) -> Spec:
        if not isinstance(self.kernel, str) or self.kernel == "precomputed":
            return None
        if self.kernel == "linear":
            gamma = 1.0
        elif self.gamma == "scale":
            if weights is not None and not weights.all():
                x, weights = take_rows(x, np.flatnonzero(weights)), weights[weights > 0]
            gamma = kernels.svc_scaled_gamma(x, weights)
        else:
            gamma = 1 / shape_of(x)[1] if self.gamma == "auto" else float(self.gamma)
        return KINDS[self.kernel], gamma, float(self.coef0), float(self.degree)

    def _heed(self, outcomes: set[str]) -> None:
        name = type(self).__name__
        if "diverged" in outcomes:
            raise ValueError(
                f"{name}'s dual coefficients are not finite. Scale X, or use a smaller C or gamma."
            )
        heed(name, list(outcomes - {"stalled"}))
        if "stalled" in outcomes:
            warn(
                f"{name} stopped short, because C times the kernel's values is so large that "
                "rounding exceeds tol. Scale X, lower C or raise tol.",
                ConvergenceWarning,
            )
        self.fit_status_ = int(outcomes != {"converged"})

    def _adopt(self, machines: Machines) -> None:
        self._kernel_spec, self._normals = machines.spec, machines.normals
        self._gamma = machines.spec[1] if machines.spec else 0.0
        self._dual_coef_, self._intercept_ = machines.coef, machines.intercepts
        self.support_, self.n_support_ = machines.support, machines.counts
        self.intercept_ = self._sign() * machines.intercepts
        self.dual_coef_ = self._sign() * machines.coef
        vectors = machines.vectors
        self.support_vectors_: Any = vectors if machines.spec else np.zeros((0, 0))
        if isinstance(vectors, tuple):
            self.support_vectors_ = _csr(vectors[:3], shape_of(vectors))
            self.dual_coef_ = _csr_with_zeros(self.dual_coef_)

    def _decide(self, X: ArrayLike) -> Array:
        if "support_" not in self.__dict__:
            check_is_fitted(self)
        x = self._samples(X, reset=False)
        vectors = self.support_vectors_ if self._kernel_spec else self.support_
        if isinstance(vectors, np.ndarray):
            vectors = np.asarray(vectors)  # A loaded model may hold a memory map.
        else:
            vectors = vectors.data, vectors.indices, vectors.indptr, vectors.shape[1]
        return Machines(
            self._kernel_spec,
            self.support_,
            vectors,
            self.n_support_,
            self._dual_coef_,
            self._intercept_,
            self._normals,
        ).decide(x)
