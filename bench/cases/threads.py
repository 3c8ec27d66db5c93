"""The pool under strain: far more threads than cores, and Ctrl-C."""

import _thread
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import gramian.linalg
from bench import residuals
from bench.case import OURS, Builder, Problem, SpeedCase, Target
from bench.cases import linalg
from bench.inputs import Inputs, Shape, drawn

Job = Callable[[], Any]


def crowded(build: Builder, inputs: Inputs, n: int) -> Problem:
    """Eight threads for each core, against one."""
    problem = build(inputs, n)

    def with_eight_each() -> Any:
        cores = gramian.get_num_threads()
        gramian.set_num_threads(min(8 * cores, 1024))
        try:
            return problem.calls[OURS]()
        finally:
            gramian.set_num_threads(cores)

    return Problem({OURS: with_eight_each, "uncrowded": problem.calls[OURS]}, problem.residual)


def interrupted(
    make_job: Callable[[Inputs, int], Job], inputs: Inputs, n: int, after_ms: int, within_ms: int
) -> Problem:
    """A job that gets Ctrl-C, against a sleep of the time allowed. Each ends with a small solve."""
    job, a, b = make_job(inputs, n), inputs.general(20, 20), inputs.right_hand_sides(20, 1)

    def run_until_stopped() -> Any:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may have it ignored.
        with warnings.catch_warnings(action="ignore"), suppress(KeyboardInterrupt):
            threading.Timer(after_ms / 1000, _thread.interrupt_main).start()
            while True:
                job()
        return gramian.linalg.solve(a, b)

    def wait() -> Any:
        time.sleep((after_ms + within_ms) / 1000)
        return gramian.linalg.solve(a, b)

    return Problem({OURS: run_until_stopped, "limit": wait}, partial(residuals.solution, a, b))


def qr(inputs: Inputs, n: int) -> Job:
    return partial(gramian.linalg.qr, inputs.general(n, n))


def lstsq(inputs: Inputs, n: int) -> Job:
    return partial(gramian.linalg.lstsq, inputs.general(n, n), np.ones(n))


def lasso(inputs: Inputs, n: int) -> Job:
    from gramian.linear_model import Lasso

    return partial(Lasso(1e-5).fit, inputs.general(2 * n, n), inputs.right_hand_sides(2 * n, 1))


def moments(inputs: Inputs) -> list[Shape]:
    return [{"n": 3000, "after_ms": ms, "within_ms": 200} for ms in inputs.sizes(20, 900, count=3)]


CASES = [
    *(
        SpeedCase(
            f"threads/crowded_{build.__name__}",
            partial(crowded, build),
            drawn(200, 2000, count=4),
            Target(worst_ratio=1 / 1.5),
        )
        for build in (linalg.cholesky, linalg.solve, linalg.qr)
    ),
    *(
        SpeedCase(f"threads/ctrl_c_{job.__name__}", partial(interrupted, job), moments, Target())
        for job in (qr, lstsq, lasso)
    ),
]
