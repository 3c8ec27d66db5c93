"""Classification by stochastic gradient descent."""

from typing import Any, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from gramian._arrays import Array
from gramian._data import class_labels
from gramian.linear_model._base import LinearClassifier, class_weights, fitting, require_two_classes
from gramian.linear_model._sgd_base import SGDModel, Targets
from gramian.linear_model._sgd_settings import JOINT_LOSSES, constraints

_SIGNS = np.array([-1.0, 1.0])


class _SGDClassifier(LinearClassifier, SGDModel):
    class_weight: dict[Any, float] | str | None

    @fitting
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one more epoch, over these samples. The first call must list all the `classes`.

        Changes to `coef_`, `intercept_`, `t_` or parameters since the last call take effect.
        """
        self._declare(classes)
        return self._learn(X, y, sample_weight, True)

    def _declare(self, classes: Any) -> None:
        known = getattr(self, "classes_", None)
        if known is None:
            if classes is None:
                raise ValueError("The first call to partial_fit needs `classes`: all the labels.")
            self.classes_ = unique_labels(classes)
            require_two_classes(self.classes_, self.classes_, None)
        elif classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes={classes!r} differs from the earlier classes, {known!r}.")

    def _known_numbers(self, present: Array) -> Array:
        """Return where each of a batch's labels stands in `classes_`."""
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        try:
            return np.array([places[label] for label in present.tolist()])
        except KeyError as error:
            raise ValueError(
                f"y has the label {error}, which is not among the classes {self.classes_!r}."
            ) from None

    def _targets(self, y: Any, rows: int, weights: Array | None, online: bool) -> Targets:
        present, numbers = class_labels(self, y, rows)
        if not online:
            require_two_classes(present, numbers, weights)
            self.classes_ = present
        elif self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all the labels at once, which partial_fit never "
                "has. Pass a dict, such as one made with sklearn.utils.compute_class_weight."
            )
        else:
            numbers = self._known_numbers(present)[numbers]

        count = len(self.classes_)
        plain = weights
        if self.class_weight is not None:
            factors = class_weights(self.class_weight, self.classes_, numbers, plain)
            if not (factors >= 0).all():
                raise ValueError(f"class_weight must not be negative or NaN: {self.class_weight}")
            weights = factors[numbers] if plain is None else plain * factors[numbers]
        if count == 2:
            return Targets([_SIGNS.take(numbers)], weights, [None], (1,), numbers)
        if self.loss in JOINT_LOSSES:
            return Targets([numbers], weights, [None], (count,), numbers)

        # As in scikit-learn, a class's weight counts only in the run that sets it against the rest.
        members = np.arange(count)[:, None] == numbers
        own: list[Array | None] = [None] * count
        if weights is not None and weights is not plain:
            own = list(np.where(members, weights, 1.0 if plain is None else plain))
        return Targets(list(_SIGNS.take(members.view(np.int8))), plain, own, (count,), numbers)


def _gives_probabilities(model: "SGDClassifier") -> bool:
    if model.loss not in ("log_loss", "softmax", "modified_huber"):
        raise AttributeError(
            f"loss={model.loss!r} gives no probabilities. "
            "Use 'log_loss', 'softmax' or 'modified_huber'."
        )
    return True


class SGDClassifier(_SGDClassifier):
    """Minimize the mean of ``sample_weight * loss``, plus a penalty, by stochastic steps.

    It has the parameters and attributes of scikit-learn's `SGDClassifier`, with the additions
    that `SGDRegressor` describes.

    Parameters
    ----------
    loss : str, default="hinge"
        scikit-learn's losses fit each class against the rest, and `objective_history_` sums those
        runs. "softmax" and "weston_watkins" fit all classes together; with two classes they are
        "log_loss" and "hinge".
    eta0 : float, optional
        To give it, or a count for `average`, replaces "auto" with scikit-learn's default schedule.
        That is "optimal", which takes its rates from `alpha`.

    Examples
    --------
    >>> X = 1e6 + np.array([[0, 0], [1, 0], [9, 0], [8, 1], [0, 9], [1, 8]])
    >>> model = SGDClassifier("softmax", random_state=0).fit(X, list("aabbcc"))
    >>> model.predict([[1e6 + 7, 1e6]]).tolist()
    ['b']
    """

    _parameter_constraints = constraints(sklearn.linear_model.SGDClassifier, more_losses=True)
    _usual_rule = "optimal", 0.01

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "auto",
        eta0: float | None = None,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        average: bool | int = False,
        optimizer: str = "sgd",
        momentum: float = 0.9,
        batch_size: int = 1,
    ) -> None:
        self._store(locals())

    def _class_scores(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability, under "log_loss", "softmax" or "modified_huber"."""
        if self.loss != "modified_huber":
            logarithms: Array = self.predict_log_proba(X)
            return np.exp(logarithms)
        shares: Array = np.clip(self._class_scores(X), -1, 1) + 1
        shares[~shares.any(axis=1)] = 1  # no class claims these samples
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of `predict_proba`, without underflow."""
        if self.loss == "modified_huber":
            shares: Array = self.predict_proba(X)
            with np.errstate(divide="ignore"):
                return np.log(shares)
        scores = self._class_scores(X)
        is_joint = self.loss == "softmax" and scores.shape[1] > 2
        logarithms: Array = log_softmax(scores if is_joint else log_expit(scores), axis=1)
        return logarithms


class Perceptron(_SGDClassifier):
    """`SGDClassifier` with the loss "perceptron", and by default no penalty.

    Under ``learning_rate="auto"`` it is an averaged perceptron on centred and scaled columns.
    ``eta0=1`` gives the classical rule, which is scikit-learn's.

    Examples
    --------
    >>> X, y = [[1001], [1002], [1008], [1009]], [0, 0, 1, 1]
    >>> Perceptron().fit(X, y).score(X, y)
    1.0
    """

    _parameter_constraints = constraints(sklearn.linear_model.Perceptron)
    _usual_rule = "constant", 1.0
    loss, epsilon, power_t, average = "perceptron", 0.0, 0.5, False

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        learning_rate: str = "auto",
        eta0: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        optimizer: str = "sgd",
        momentum: float = 0.9,
        batch_size: int = 1,
    ) -> None:
        self._store(locals())
