"""Times the libraries in alternation and checks what they return."""

import gc
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.case import Problem

# OpenBLAS's workers keep spinning after a call, and NumPy and SciPy each have their own.
PAUSE_SECONDS = 0.15
# Short calls are timed in batches this long, so that reading the clock costs nothing.
BATCH_SECONDS = 5e-4
# Shorter calls are timed after an untimed one. That wakes threads and warms caches, and on a
# virtual machine it brings back the pages that the host took during a pause.
LONG_CALL_SECONDS = 1.0


@dataclass(frozen=True)
class Effort:
    """How long to measure. Rounds past `min_rounds` start only within `budget_seconds`."""

    min_rounds: int
    max_rounds: int
    budget_seconds: float
    seconds_per_problem: float


FULL = Effort(min_rounds=3, max_rounds=5, budget_seconds=6.0, seconds_per_problem=0.02)
QUICK = Effort(min_rounds=1, max_rounds=3, budget_seconds=1.5, seconds_per_problem=0.01)


@dataclass
class Timing:
    """One library on one problem, with an entry per round."""

    seconds: list[float] = field(default_factory=list)
    residuals: list[float] = field(default_factory=list)

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)

    @property
    def worst_residual(self) -> float:
        return float(np.max(self.residuals))  # The built-in max can drop a NaN.


def pause() -> None:
    time.sleep(PAUSE_SECONDS)


def alternate(problems: Sequence[Problem], effort: Effort) -> list[dict[str, Timing]]:
    """Let the libraries take turns. A turn covers every problem, so one pause serves them all."""
    timings = [{library: Timing() for library in problem.calls} for problem in problems]
    libraries = dict.fromkeys(library for problem in problems for library in problem.calls)
    deadline = time.perf_counter() + effort.budget_seconds
    for finished_rounds in range(effort.max_rounds):
        if finished_rounds >= effort.min_rounds and time.perf_counter() > deadline:
            break
        for library in libraries:
            entered = [i for i, problem in enumerate(problems) if library in problem.calls]
            turn = _take_turn([problems[i].calls[library] for i in entered], effort)
            # Checks wake NumPy's threads, so they wait until the turn is over.
            for i, (seconds, result) in zip(entered, turn, strict=True):
                timings[i][library].seconds.append(seconds)
                timings[i][library].residuals.append(problems[i].check(library, result))
    return timings


def _take_turn(calls: Sequence[Callable[[], Any]], effort: Effort) -> list[tuple[float, Any]]:
    pause()
    gc.disable()
    try:
        turn: list[tuple[float, Any]] = []
        for call in calls:
            seconds, result = _time_batch(call, 1)
            if seconds < LONG_CALL_SECONDS:
                del result  # The timed calls reuse its pages.
                seconds, result = _time_repeatedly(call, effort.seconds_per_problem)
            turn.append((seconds, result))
        return turn
    finally:
        gc.enable()


def _time_repeatedly(call: Callable[[], Any], duration: float) -> tuple[float, Any]:
    samples: list[float] = []
    batch_size = 1
    deadline = time.perf_counter() + duration
    while not samples or time.perf_counter() < deadline:
        result = None
        seconds, result = _time_batch(call, batch_size)
        if seconds < BATCH_SECONDS:
            batch_size *= 2
        else:
            samples.append(seconds / batch_size)
    return statistics.median(samples), result


def _time_batch(call: Callable[[], Any], size: int) -> tuple[float, Any]:
    """Keep only the last result: one held during the next call would send that to fresh pages."""
    repeats = itertools.repeat(None, size - 1)
    start = time.perf_counter()
    for _ in repeats:
        call()
    result = call()
    return time.perf_counter() - start, result
