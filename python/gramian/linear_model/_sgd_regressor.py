"""Regression by stochastic gradient descent."""

from typing import Any, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._data import numeric_targets
from gramian.linear_model._base import LinearRegressor, fitting
from gramian.linear_model._sgd_base import SGDModel, Targets
from gramian.linear_model._sgd_settings import constraints


class SGDRegressor(LinearRegressor, SGDModel):
    """Minimize the mean of ``sample_weight * loss``, plus a penalty, by stochastic steps.

    Parameters and attributes that are not listed are those of scikit-learn's `SGDRegressor`.

    Parameters
    ----------
    learning_rate : {"auto", "constant", "optimal", "invscaling", "adaptive"}, default="auto"
        "auto" centres and scales the columns inside, sets its own rates and always averages its
        iterates, so it needs no scaler. The others are scikit-learn's rules, and raise
        `ValueError` if they diverge.
    eta0 : float, optional
        The first rate of a named schedule, by default 0.01. To give it, another `power_t` or a
        count for `average` replaces "auto" with scikit-learn's default, "invscaling".
    optimizer : {"sgd", "momentum", "adagrad", "rmsprop", "adam"}, default="sgd"
        How gradients become steps.
    momentum : float, default=0.9
        The share of the running gradient that "momentum" and "adam" keep at each step.
    batch_size : int, default=1
        Samples per step.
    tol : float or None, default=0.001
        Stop after `n_iter_no_change` epochs that each gain less than this share of the objective,
        or with `early_stopping` of the validation loss. None runs `max_iter` epochs.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    objective_history_ : ndarray of shape (n_iter_,)
        For each epoch of the last call: the mean loss of the samples as they were met, plus the
        penalty at its end.
    state_, state_version_, state_origin_
        What `partial_fit` goes on from, its format, and the settings and model that it belongs to.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 1000, (200, 2))
    >>> SGDRegressor(random_state=0).fit(X, X @ [2, -1]).coef_.round(2)
    array([ 2., -1.])
    """

    _parameter_constraints = constraints(sklearn.linear_model.SGDRegressor)
    _usual_rule = "invscaling", 0.01

    def __init__(
        self,
        loss: str = "squared_error",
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
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "auto",
        eta0: float | None = None,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        optimizer: str = "sgd",
        momentum: float = 0.9,
        batch_size: int = 1,
    ) -> None:
        self._store(locals())

    def _targets(self, y: Any, rows: int, weights: Array | None, online: bool) -> Targets:
        return Targets([numeric_targets(self, y, rows)], weights, [None], ())

    @fitting
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Run one more epoch, over these samples.

        Changes to `coef_`, `intercept_`, `t_` or parameters since the last call take effect.
        """
        return self._learn(X, y, sample_weight, True)

    def predict(self, X: ArrayLike) -> Array:
        """Return ``X @ coef_ + intercept_``."""
        return self._scores(X).ravel()  # `sparsify` gives coef_ a second axis
