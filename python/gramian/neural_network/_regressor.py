"""The multilayer perceptron for numbers and counts."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.metaestimators import available_if

from gramian._arrays import Array
from gramian._data import numeric_targets
from gramian._estimator import fitting
from gramian.neural_network._base import Perceptrons, is_stochastic
from gramian.neural_network._training_set import Targets


class MLPRegressor(RegressorMixin, Perceptrons):  # type: ignore[misc]
    """A multilayer perceptron for one or several numeric targets.

    Neither features nor targets need scaling: those far from unit size are centred and scaled
    inside. The other parameters and the attributes are those of `MLPClassifier`.

    Parameters
    ----------
    loss : {"squared_error", "poisson"}, default="squared_error"
        Half the squared error, or for targets that are not negative half the Poisson deviance.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. They lead from X to y, both as they are given.
    loss_ : float
        The penalized loss, in the units of y.
    out_activation_ : str
        "exp" under the Poisson loss, and else "identity".

    Examples
    --------
    >>> seconds = 1.7e9 + np.arange(0, 86400, 60)[:, None]
    >>> dollars = 5e5 + 1e5 * np.sin((seconds[:, 0] - 1.7e9) / 14000)
    >>> MLPRegressor(random_state=0).fit(seconds, dollars).score(seconds, dollars) > 0.99
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Perceptrons._parameter_constraints,
        "loss": [StrOptions({"squared_error", "poisson"})],
    }

    def __init__(
        self,
        loss: str = "squared_error",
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
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train for one epoch on these rows."""
        return self._fit(X, y, sample_weight, incremental=True)

    def _targets(self, y: Any, rows: int, resumes: bool, incremental: bool) -> Targets:
        given = numeric_targets(self, y, rows, multi_output=True)
        values = np.ascontiguousarray(given, np.float64).reshape(rows, -1)
        if not np.isfinite(values).all():
            raise ValueError("Input y contains NaN or infinity.")
        if np.abs(values).max() > 1e150:
            raise ValueError("Input y contains a value too large to square.")
        if self.loss == "poisson" and values.min() < 0:
            raise ValueError("loss='poisson' needs a y that is nowhere negative.")
        return Targets(values, values.shape[1], "exp" if self.loss == "poisson" else "identity")

    def _merit(self, y: Array, outputs: Array, weights: Array | None) -> float:
        if not np.isfinite(outputs).all():
            return np.nan
        return float(r2_score(y, outputs, sample_weight=weights))

    def predict(self, X: ArrayLike) -> Array:
        """Return the network's outputs: a vector if there is one, and else a column for each."""
        outputs = self._outputs(X)
        return outputs.ravel() if outputs.shape[1] == 1 else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
