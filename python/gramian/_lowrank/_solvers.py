"""Four ways down the objective of completion. Each yields it after every iteration."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gramian._arrays import Array
from gramian._lowrank._descent import descend
from gramian._lowrank._problem import LEFT, RIGHT, SIDES, Problem
from gramian._lowrank._rows import improve
from gramian._native import kernels

# Alternating steps zigzag, and each covers more ground if it overshoots.
_RELAXATION = 1.5


def alternate(p: Problem, method: str, relaxation: float = _RELAXATION) -> float:
    for side, factor in enumerate(p.split(p.both)):
        term = p.term(side, p.both)
        loss, _ = improve([term], factor, p.l2(side), method, 2, relaxation=relaxation)
    return p.settle(loss)


def _alternating(method: str, p: Problem, seed: int) -> Iterator[float]:
    yield alternate(p, method, 1.0)
    while True:
        yield alternate(p, method)


def _loss(p: Problem, both: Array, gradient: Array, side: int) -> float:
    term = p.term(side, both)
    return kernels.loss_gradient([term], p.split(both)[side], p.split(gradient)[side])


def _gradient_descent(p: Problem, seed: int) -> Iterator[float]:
    """Runs of accelerated steps, between which the curvature is guessed again."""
    gradient = np.empty(p.both.shape)

    def evaluate(rates: Array, both: Array) -> tuple[float, Array]:
        for side in SIDES:
            loss = _loss(p, both, gradient, side)
            p.split(gradient)[side][:] += p.l2(side, 0.0) * p.split(both)[side]
        return loss + p.penalty(both), rates * gradient

    while True:
        steps = descend(partial(evaluate, p.rates(p.both)), p.both)
        for _ in range(10):
            objective = next(steps)
        yield p.settle(objective - p.penalty(p.both))


def _stochastic(p: Problem, seed: int) -> Iterator[float]:
    """Epochs at a bold driver's pace: a rise is undone, and halves the step."""
    scratch = np.empty(p.both.shape)
    step, loss = 1.0, _loss(p, p.both, scratch, LEFT)
    while True:
        rates = p.split(p.rates(p.both, least_entries=p.both.shape[1]))
        left, right = (
            (p.split(p.both)[side], rates[side], p.l2(side, 0.0), p.entries.totals[side])
            for side in (LEFT, RIGHT)
        )
        kept, bar = p.both.copy(), loss + p.penalty(p.both)
        while step > 1e-12:
            seed += 1
            kernels.stochastic_epoch(p.term(LEFT, p.both), left, right, step, seed)
            trial = _loss(p, p.both, scratch, LEFT)
            with np.errstate(all="ignore"):
                if trial + p.penalty(p.both) <= bar:
                    step, loss = min(1.05 * step, 2.0), trial
                    break
            np.copyto(p.both, kept)
            step /= 2
        yield p.settle(loss)


# Each with the number of iterations over which its gains are judged.
SOLVERS: dict[str, tuple[Callable[[Problem, int], Iterator[float]], int]] = {
    "als": (partial(_alternating, "cg"), 1),
    "cd": (partial(_alternating, "cd"), 1),
    "gd": (_gradient_descent, 1),
    "sgd": (_stochastic, 8),
}
