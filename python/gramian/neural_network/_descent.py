"""The epochs of a stochastic fit: the learning rate's schedule, and when to stop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramian._arrays import Array

PARAMETERS, FIRST_MOMENTS, SECOND_MOMENTS, GRADIENT = range(4)
_ADAM, _MOMENTUM, _NESTEROV = range(3)
_SLOWEST_RATE = 1e-6
# A cost this many times the first has diverged: at any time, or at the end.
_HOPELESS, _RUINED = 1e10, 1e3


@dataclass
class Course:
    """How far training has come. All but the last two fields carry over to the next call."""

    samples: int = 0
    steps: int = 0
    slowdown: float = 1.0
    best: float = -np.inf  # validation score, or else the negated cost
    idle_epochs: int = 0
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


def _step(model: Any, course: Course) -> tuple[int, float, float, float, float, float]:
    rate = model.learning_rate_init
    if model.solver == "adam":
        return _ADAM, rate, model.beta_1, model.beta_2, model.epsilon, course.steps
    rule = _NESTEROV if model.nesterovs_momentum else _MOMENTUM
    return rule, rate * course.slowdown, model.momentum, 0, 0, course.steps


def descend(
    model: Any,
    trainer: Any,
    begun: Array,
    rows: Array,
    batch_size: int,
    epochs: int,
    course: Course,
    random: np.random.RandomState,
    validate: Callable[[Array], float] | None,
    show: Callable[[float], object] | None,
) -> str:
    """Train from the parameters `begun` with the settings of `model`, and return the outcome."""
    trainer.set(PARAMETERS, begun)
    schedule = model.learning_rate if model.solver == "sgd" else "constant"
    outcome, start, cost = "out_of_iterations", 0.0, 0.0
    kept = begun

    def has_grown(factor: float) -> bool:
        """The first batch may have missed a wild row, so the cost of all rows has the last word."""
        nonlocal start
        if cost > factor * start:
            reached = trainer.get(PARAMETERS)
            trainer.set(PARAMETERS, begun)
            start = max(start, trainer.differentiate(rows))
            trainer.set(PARAMETERS, reached)
        return cost > factor * start

    for _ in range(epochs):
        if model.shuffle:
            random.shuffle(rows)
        cost, loss, first = trainer.epoch(rows, batch_size, *_step(model, course))
        start = start or max(first, 1.0)
        if not np.isfinite(cost) or has_grown(_HOPELESS):
            return "diverged"
        course.samples += len(rows)
        course.steps += -(-len(rows) // batch_size)
        course.losses.append(loss)
        if show:
            show(loss)

        merit = -cost
        if validate:
            course.scores.append(merit := validate(parameters := trainer.get(PARAMETERS)))
            kept = parameters if merit > course.best else kept
        course.idle_epochs = 0 if merit >= course.best + model.tol else course.idle_epochs + 1
        course.best = max(course.best, merit)

        if schedule == "invscaling":
            course.slowdown = (course.samples + 1.0) ** -model.power_t
        if course.idle_epochs > model.n_iter_no_change:
            if (
                schedule != "adaptive"
                or model.learning_rate_init * course.slowdown <= _SLOWEST_RATE
            ):
                outcome = "converged"
                break
            course.slowdown, course.idle_epochs = course.slowdown / 5, 0
    if validate:
        trainer.set(PARAMETERS, kept)
    return "diverged" if has_grown(_RUINED) else outcome
