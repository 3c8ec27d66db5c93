"""What the classifier and the regressor share."""

from collections.abc import Callable
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, Options, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, features, is_single, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._trouble import warn
from gramian.neural_network._descent import (
    FIRST_MOMENTS,
    PARAMETERS,
    SECOND_MOMENTS,
    Course,
    descend,
)
from gramian.neural_network._training_set import ACTIVATIONS, Targets, TrainingSet
from gramian.neural_network._units import Units

_COUNT = Interval(Integral, 1, None, closed="left")
_NONNEGATIVE = Interval(Real, 0, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_SHARE = Interval(Real, 0, 1, closed="left")
_AUTO_BATCH = 200
_FEW_ROWS = 16


def is_stochastic(model: Any) -> bool:
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd': lbfgs is not stochastic.")
    return True


class Perceptrons(Estimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_layer_sizes": ["array-like", _COUNT],
        "activation": [StrOptions({"identity", "logistic", "tanh", "relu"})],
        "solver": [StrOptions({"lbfgs", "sgd", "adam"})],
        "batch_size": [StrOptions({"auto"}), _COUNT],
        "learning_rate": [StrOptions({"constant", "invscaling", "adaptive"})],
        "momentum": [Interval(Real, 0, 1, closed="both")],
        "n_iter_no_change": [_COUNT, Options(Real, {np.inf})],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
        **{name: [_COUNT] for name in ("max_iter", "max_fun")},
        **{name: [_NONNEGATIVE] for name in ("alpha", "power_t", "tol")},
        **{name: [_POSITIVE] for name in ("learning_rate_init", "epsilon")},
        **{name: [_SHARE] for name in ("validation_fraction", "beta_1", "beta_2")},
        **{
            n: ["boolean"]
            for n in ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping")
        },
    }
    coefs_: list[Array]
    intercepts_: list[Array]

    def _store(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: arguments[name] for name in self._parameter_constraints})

    def _targets(self, y: Any, rows: int, resumes: bool, incremental: bool) -> Targets:
        raise NotImplementedError

    def _merit(self, y: Array, outputs: Array, weights: Array | None) -> float:
        """The score of the network's `outputs`, for targets as `_targets` gives them."""
        raise NotImplementedError

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network, from fresh weights unless `warm_start` is set."""
        return self._fit(X, y, sample_weight, incremental=False)

    def _fit(self, X: Any, y: Any, sample_weight: Any, *, incremental: bool) -> Self:
        if incremental and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        resumes = hasattr(self, "coefs_") and (self.warm_start or incremental)
        state = dict(getattr(self, "_state", {})) if resumes else {}
        x = features(self, X, reset=not resumes)
        targets = self._targets(y, shape_of(x)[0], resumes, incremental)
        sizes = [shape_of(x)[1], *self._hidden_sizes(), targets.outputs]
        if resumes:
            self._check_layers(sizes, targets.activation)
            self.coefs_ = [np.asarray(coef) for coef in self.coefs_]
        single = self.coefs_[0].dtype == np.float32 if resumes else is_single(X, x)
        earlier = state.get("moments", (None, None))
        data = TrainingSet(x, targets, sample_weight, single, self.solver, earlier)
        self.n_layers_, self.n_outputs_, self.out_activation_ = len(sizes), sizes[-1], data.output

        random = check_random_state(self.random_state)
        start = self._resumed(state, data.units, sizes) if resumes else self._drawn(random, sizes)
        with progress_if(self.verbose, type(self).__name__) as show:
            if self.solver == "lbfgs":
                trainer = data.trainer(sizes, self.activation, self.alpha, data.rows)
                trainer.set(PARAMETERS, start)
                outcome, self.n_iter_, cost, self.loss_ = trainer.minimize(
                    self.tol, self.max_iter, self.max_fun, show
                )
                outcome, state, course = outcome if np.isfinite(cost) else "diverged", {}, Course()
            else:
                trainer, outcome, course = self._descend(
                    data, sizes, start, state, random, incremental, show
                )

        parameters = trainer.get(PARAMETERS)
        self.coefs_, self.intercepts_ = data.units.to_user(parameters, sizes, data.dtype)
        if outcome == "diverged" or not all(
            np.isfinite(part).all() for part in self.coefs_ + self.intercepts_
        ):
            raise ValueError(
                f"{type(self).__name__} diverged: its loss exploded or it produced non-finite "
                "parameter weights. Lower learning_rate_init."
            )
        heed(type(self).__name__, [] if incremental else [outcome])
        self._state = state | {
            "moments": data.moments,
            "units": tuple(data.units),
            "parameters": parameters,
        }
        self._record(course, resumes)
        return self

    def _hidden_sizes(self) -> list[int]:
        sizes = np.ravel(self.hidden_layer_sizes).tolist()
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(f"hidden_layer_sizes must be > 0 and whole numbers, got {sizes}.")
        return list(sizes)

    def _check_layers(self, sizes: list[int], output: str) -> None:
        shapes, wanted = [np.shape(coef) for coef in self.coefs_], list(pairwise(sizes))
        if shapes != wanted or output != self.out_activation_:
            raise ValueError(
                f"Training cannot go on from layers {shapes} with {self.out_activation_} outputs: "
                f"X, y and the parameters now call for {wanted} with {output} outputs."
            )

    def _drawn(self, random: np.random.RandomState, sizes: list[int]) -> Array:
        """Glorot's uniform weights, in the order that scikit-learn draws them."""
        gain = 2 if self.activation == "logistic" else 6
        bounds = [((gain / (m + n)) ** 0.5, (m + 1) * n) for m, n in pairwise(sizes)]
        return np.concatenate([random.uniform(-bound, bound, count) for bound, count in bounds])

    def _resumed(self, state: dict[str, Any], units: Units, sizes: list[int]) -> Array:
        """The exact parameters that training left, unless the user has since put in others."""
        if state and len(state["parameters"]) == sum((m + 1) * n for m, n in pairwise(sizes)):
            old = Units(*state["units"])
            coefs, intercepts = old.to_user(state["parameters"], sizes, self.coefs_[0].dtype.type)
            if all(map(np.array_equal, coefs + intercepts, [*self.coefs_, *self.intercepts_])):
                # Units from a row or two are guesses, and the weights still little but those drawn.
                if state.get("samples", np.inf) < _FEW_ROWS:
                    return np.asarray(state["parameters"])
                return units.from_units(old, state["parameters"], sizes)
        if [np.shape(part) for part in self.intercepts_] != [(size,) for size in sizes[1:]]:
            raise ValueError(f"intercepts_ must be vectors of the lengths {sizes[1:]}.")
        parameters = units.from_user(self.coefs_, self.intercepts_)
        if not np.isfinite(parameters).all():
            raise ValueError("coefs_ or intercepts_ contain NaN or infinity.")
        return parameters

    def _descend(
        self,
        data: TrainingSet,
        sizes: list[int],
        start: Array,
        state: dict[str, Any],
        random: np.random.RandomState,
        incremental: bool,
        show: Callable[[float], object] | None,
    ) -> tuple[Any, str, Course]:
        """Run the epochs, and leave in `state` what the next call needs."""
        rows, validate = np.arange(data.rows), None
        if self.early_stopping:
            rows, validate = self._hold_out(data, sizes, random)
        if self.batch_size != "auto" and self.batch_size > len(rows):
            warn("batch_size is larger than the sample size, and is clipped.", UserWarning)
        batch_size = min(_AUTO_BATCH if self.batch_size == "auto" else self.batch_size, len(rows))
        trainer = data.trainer(sizes, self.activation, self.alpha, batch_size)

        course = Course(samples=state.get("samples", 0))
        # Costs compare only in the same units. A new fit may have new data, and so starts afresh.
        if incremental and "best" in state and np.array_equal(state["units"][3], data.units[3]):
            course.best, course.idle_epochs = state["best"]
        parts = [FIRST_MOMENTS, SECOND_MOMENTS] if self.solver == "adam" else [FIRST_MOMENTS]
        if incremental and state.get("solver") == self.solver:
            course.steps, course.slowdown = state["steps"], state["slowdown"]
            for part, values in zip(parts, state["averages"], strict=True):
                trainer.set(part, values)

        epochs = 1 if incremental else self.max_iter
        outcome = descend(
            self, trainer, start, rows, batch_size, epochs, course, random, validate, show
        )
        state.update(
            solver=self.solver,
            samples=course.samples,
            steps=course.steps,
            slowdown=course.slowdown,
            best=(-np.inf, 0) if validate else (course.best, course.idle_epochs),
            averages=[trainer.get(part) for part in parts],
        )
        return trainer, outcome, course

    def _hold_out(
        self, data: TrainingSet, sizes: list[int], random: np.random.RandomState
    ) -> tuple[Array, Callable[[Array], float]]:
        is_binary = data.output == "logistic" and sizes[-1] == 1
        train, held = train_test_split(
            np.arange(data.rows),
            random_state=random,
            test_size=self.validation_fraction,
            stratify=data.y > 0 if is_binary else None,
        )
        if len(held) < 2:
            raise ValueError("The validation set is too small. Raise validation_fraction.")
        x, y = take_rows(data.x, held), data.y[held]
        weights = None if data.weights is None else data.weights[held]

        def validate(parameters: Array) -> float:
            layers = data.units.to_user(parameters, sizes, data.dtype)
            return self._merit(y, self._forward(x, *layers, data.single), weights)

        return train, validate

    def _record(self, course: Course, resumes: bool) -> None:
        known = self.__dict__
        if not resumes:
            for name in (
                "loss_curve_",
                "best_loss_",
                "validation_scores_",
                "best_validation_score_",
            ):
                known.pop(name, None)
            self.t_ = 0
        if not course.losses:
            return
        self.n_iter_, self.t_, self.loss_ = len(course.losses), course.samples, course.losses[-1]
        known.setdefault("loss_curve_", []).extend(course.losses)
        if course.scores:
            scores = (known.get("validation_scores_") or []) + course.scores
            known.update(validation_scores_=scores, best_validation_score_=course.best)
            known.update(best_loss_=None)
        else:
            earlier = known.get("best_loss_")
            known.update(best_loss_=min(np.inf if earlier is None else earlier, *course.losses))
            known.update(validation_scores_=None, best_validation_score_=None)

    def _forward(
        self, x: Features, coefs: list[Array], intercepts: list[Array], single: bool, last: str = ""
    ) -> Array:
        hidden, output = ACTIVATIONS[self.activation], ACTIVATIONS[last or self.out_activation_]
        return kernels.network_outputs(x, coefs, intercepts, hidden, output, single)

    def _outputs(self, X: Any, last: str = "") -> Array:
        """`last` names an activation to end with, in place of the network's own."""
        if "coefs_" not in vars(self):
            check_is_fitted(self, "coefs_")
        x = features(self, X, reset=False)
        single = is_single(X, x) and np.asarray(self.coefs_[0]).dtype.type is np.float32
        return self._forward(x, list(self.coefs_), list(self.intercepts_), single, last)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
