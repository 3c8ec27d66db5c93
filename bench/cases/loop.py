"""Loops that alternate NumPy's ``@`` with a call, as a program does: the thread pools compete."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench.case import Builder, Problem, SpeedCase, Target
from bench.cases import linalg
from bench.inputs import Inputs, Shape


def loop(build: Builder, inputs: Inputs, n: int, steps: int) -> Problem:
    problem = build(inputs, n).against("numpy")
    a = inputs.general(n, n)

    def run(call: Callable[[], Any]) -> Any:
        for _ in range(steps):
            _ = a @ a
            result = call()
        return result

    calls: dict[str, Callable[[], Any]] = {
        library: partial(run, call) for library, call in problem.calls.items()
    }
    return Problem(calls, problem.residual)


def shapes(inputs: Inputs) -> list[Shape]:
    # Many steps are timed as one, since a median of single steps would hide occasional stalls.
    return [{"n": n, "steps": max(2, 10**8 // n**3)} for n in inputs.sizes(100, 1500, count=4)]


CASES = [
    SpeedCase(f"loop/{build.__name__}", partial(loop, build), shapes, Target())
    for build in (linalg.cholesky, linalg.solve, linalg.qr)
]
