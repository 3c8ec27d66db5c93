"""The multilayer perceptron for classes."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length

from gramian._arrays import Array
from gramian._data import class_labels
from gramian._estimator import fitting
from gramian.neural_network._base import Perceptrons, is_stochastic
from gramian.neural_network._training_set import Targets


class MLPClassifier(ClassifierMixin, Perceptrons):  # type: ignore[misc]
    """A multilayer perceptron that minimizes the log-loss, for classes or for sets of labels.

    Features need no scaling: those far from unit size are centred and scaled inside.

    Parameters
    ----------
    hidden_layer_sizes : array-like of int, default=(100,)
        The number of units in each hidden layer.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        What the hidden units apply to their sums.
    solver : {"adam", "sgd", "lbfgs"}, default="adam"
        The first two step after each batch. L-BFGS uses all rows at once, and suits small data.
    alpha : float, default=0.0001
        A batch's summed loss is penalized by ``alpha / 2`` times the squared weights, as they are
        for the scaled data.
    batch_size : int or "auto", default="auto"
        Rows per step. "auto" is 200, or all if there are fewer.
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        For "sgd". "invscaling" divides the rate by ``(t_ + 1) ** power_t`` after each epoch.
        "adaptive" divides it by 5 where the others would stop.
    learning_rate_init : float, default=0.001
        The first learning rate.
    power_t : float, default=0.5
        See `learning_rate`.
    max_iter : int, default=200
        The most epochs, or iterations of L-BFGS.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new order.
    random_state : int, RandomState or None, default=None
        Draws the first weights, the validation set and the order of the rows.
    tol : float, default=1e-4
        The least gain in loss or validation score that counts. For L-BFGS, the largest slope.
    verbose : bool, default=False
        Whether to show a progress bar.
    warm_start : bool, default=False
        Whether `fit` starts from the present weights.
    momentum : float, default=0.9
        For "sgd", the share of each step that carries over to the next.
    nesterovs_momentum : bool, default=True
        Whether that momentum looks a step ahead.
    early_stopping : bool, default=False
        Whether to stop by the score on held-out rows, and keep the weights that scored best.
        L-BFGS holds out none.
    validation_fraction : float, default=0.1
        The share of the rows that is held out.
    beta_1, beta_2 : float, default=0.9, 0.999
        What Adam keeps of its averages of the gradient and of its square.
    epsilon : float, default=1e-8
        What Adam adds to its denominator.
    n_iter_no_change : int, default=10
        Training stops after more epochs than this in a row without a gain.
    max_fun : int, default=15000
        L-BFGS starts no iteration after this many evaluations.

    Attributes
    ----------
    classes_ : ndarray
        The sorted classes, or the numbers of the labels.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, inputs by outputs, and its biases. They apply to X as it is given.
    loss_, best_loss_ : float
        The penalized loss at the end, and its least value (None with `early_stopping`).
    loss_curve_, validation_scores_ : list of float
        The loss and, with `early_stopping`, the score after each epoch.
    best_validation_score_ : float or None
        The score of the weights that were kept.
    n_iter_, t_ : int
        The epochs or iterations of the last call, and the rows seen in all calls.
    n_layers_, n_outputs_, n_features_in_ : int
        The layers, counting the input; the units of the last; the columns of X.
    out_activation_ : str
        "softmax" for more than two classes, and else "logistic".

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> X = X * [1e6, 1e-3] + [1.7e9, 0]
    >>> MLPClassifier(solver="lbfgs", random_state=0).fit(X, y).score(X, y)
    1.0
    """

    classes_: Array
    _has_sparse_labels = False

    def __init__(
        self,
        hidden_layer_sizes: ArrayLike = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
    ) -> None:
        self._store(locals())

    @available_if(is_stochastic)  # type: ignore[untyped-decorator]
    @fitting
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on these rows. The first call must name all the `classes`."""
        if classes is not None:
            named = np.unique(np.asarray(classes))
            if not np.array_equal(self.__dict__.setdefault("classes_", named), named):
                raise ValueError(f"classes={named} is not the same as before: {self.classes_}.")
        elif not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._fit(X, y, sample_weight, incremental=True)

    def _targets(self, y: Any, rows: int, resumes: bool, incremental: bool) -> Targets:
        self._has_sparse_labels = scipy.sparse.issparse(y)
        if y is not None and not hasattr(y, "shape"):
            y = np.asarray(y)
        if y is not None and len(y.shape) == 2 and y.shape[1] > 1:
            return self._label_sets(y, rows)
        found, numbers = class_labels(self, y, rows)
        if not (resumes or incremental):
            self.classes_ = found
        elif not incremental and not np.array_equal(found, self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self.classes_}, `y` has {found}"
            )
        elif not np.isin(found, self.classes_).all():
            raise ValueError(f"`y` has classes not in `self.classes_`: {found}, {self.classes_}.")
        else:
            numbers = np.searchsorted(self.classes_, found)[numbers]
        if len(self.classes_) > 2:
            return Targets(numbers, len(self.classes_), "softmax")
        return Targets(2.0 * numbers[:, None] - 1, 1, "logistic")

    def _label_sets(self, y: Any, rows: int) -> Targets:
        y = y.toarray() if self._has_sparse_labels else np.asarray(y)
        if type_of_target(y, input_name="y") != "multilabel-indicator" or y.max() > 1:
            raise ValueError("Multioutput target data is not supported, except of zeros and ones.")
        check_consistent_length(range(rows), y)
        self.classes_ = np.arange(y.shape[1])
        return Targets(np.where(y > 0, 1.0, -1.0), y.shape[1], "logistic")

    def _merit(self, y: Array, outputs: Array, weights: Array | None) -> float:
        if self.out_activation_ == "softmax":
            return float(np.average(outputs.argmax(1) == y, weights=weights))
        return float(np.average(((outputs > 0.5) == (y > 0)).all(1), weights=weights))

    def predict(self, X: ArrayLike) -> Any:
        """Return each row's likeliest class, or a 1 for each label that is likelier than not."""
        chances = self._outputs(X)
        if self.out_activation_ == "softmax":
            return self.classes_[chances.argmax(1)]
        if chances.shape[1] == 1:
            return self.classes_.take((chances[:, 0] > 0.5).view(np.int8), mode="clip")
        labels = (chances > 0.5).astype(int)
        return scipy.sparse.csr_array(labels) if self._has_sparse_labels else labels

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each class or label."""
        chances = self._outputs(X)
        return np.concatenate([1 - chances, chances], 1) if chances.shape[1] == 1 else chances

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of `predict_proba`, which is finite even where that rounds to 0."""
        scores = self._outputs(X, "identity")
        if self.out_activation_ == "softmax":
            return np.asarray(log_softmax(scores, axis=1))
        return np.asarray(log_expit(np.c_[-scores, scores] if scores.shape[1] == 1 else scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
