"""Features, targets and weights, in the form and the units that training reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._data import Features, sample_weights, shape_of, take_rows
from gramian._native import kernels
from gramian.neural_network._units import (
    BAND,
    Moments,
    Units,
    centres_and_units,
    count_units,
    target_units,
)

ACTIVATIONS = {
    name: number
    for number, name in enumerate(("identity", "logistic", "tanh", "relu", "exp", "softmax"))
}
_EPS, _SINGLE_EPS = 2.0**-52, 2.0**-23


def _most_fall(output: str, solver: str) -> float:
    """How much more a column may be magnified for the sake of its bulk, wild entries and all."""
    if solver == "sgd" or output == "exp":  # A long step, or an exponential, would overflow.
        return 1
    return 32 if output == "identity" else 2**20  # A squared error feels a wild row far more.


@dataclass
class Targets:
    values: Array  # a class's number under softmax, and else a column per output
    outputs: int
    activation: str


class TrainingSet:
    """The rows that have any weight. `earlier` holds the moments of X and y from earlier calls."""

    def __init__(
        self,
        x: Features,
        y: Targets,
        sample_weight: Any,
        single: bool,
        solver: str,
        earlier: tuple[Any, Any],
    ) -> None:
        weights, values = sample_weights(sample_weight, shape_of(x)[0]), y.values
        if weights is not None and 0 < len(kept := np.flatnonzero(weights)) < len(weights):
            x, values, weights = take_rows(x, kept), values[kept], weights[kept]
        self.y, self.weights, self.output = values, weights, y.activation
        self.rows = len(values)

        y_moments = self._measure_targets(y.outputs, earlier[1])
        x_moments = kernels.running_moments(
            x, weights, earlier[0], BAND, _most_fall(self.output, solver)
        )
        self.moments = x_moments, y_moments
        centres, units = centres_and_units(x_moments, _SINGLE_EPS if single else _EPS)
        self.single = single and self._answers_fit_single()
        if self.single:
            centres = centres.astype(np.float32).astype(np.float64)
        self.units = Units(centres, units, *self._answers)
        self.x: Features = x if isinstance(x, tuple) else np.ascontiguousarray(x, self.dtype)

    @property
    def dtype(self) -> type:
        return np.float32 if self.single else np.float64

    def _measure_targets(self, outputs: int, earlier: Moments | None) -> Moments | None:
        zeros, ones = np.zeros(outputs), np.ones(outputs)
        self._answers, self._targets, self._loss_units = (zeros, ones), self.y, ones
        if self.output in ("softmax", "logistic"):
            return None
        moments = kernels.running_moments(self.y, self.weights, earlier, BAND, 1)
        if self.output == "exp":
            units = self._loss_units = count_units(moments)
            self._answers, self._targets = (np.log(units), ones), self.y / units
        else:
            centres, units = self._answers = target_units(moments, _EPS)
            self._targets, self._loss_units = (self.y - centres) / units, units**2 / outputs
        return moments

    def _answers_fit_single(self) -> bool:
        centres, units = self._answers
        return bool(((np.abs(centres) < 1e4 * units) & (np.abs(np.log10(units)) < 20)).all())

    def trainer(self, sizes: list[int], hidden: str, alpha: float, longest_batch: int) -> Any:
        return kernels.NetworkTrainer(
            self.x,
            self.weights,
            self._targets,
            self.units.x_centres,
            1 / self.units.x_units,
            self._loss_units,
            sizes,
            ACTIVATIONS[hidden],
            ACTIVATIONS[self.output],
            alpha,
            self.single,
            longest_batch,
        )
