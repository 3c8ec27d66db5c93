"""The cases: a module per feature, each found by its list ``CASES``.

A case names a function that builds a `Problem`, the shapes to build it at, and a target::

    def inv(inputs: Inputs, n: int) -> Problem:
        a = inputs.general(n, n)
        calls = {OURS: partial(gramian.linalg.inv, a), "numpy": partial(np.linalg.inv, a)}
        return Problem(calls, partial(residuals.inverse, a))

    CASES = [SpeedCase("inv/small", inv, drawn(3, 64, count=8), Target(mean_ratio=3))]
"""

import importlib
import pkgutil
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bench.case import Case


def matching(patterns: Sequence[str]) -> list[Case]:
    """Return the cases whose names contain one of the patterns, or all if there is none."""
    return [
        case
        for module in pkgutil.iter_modules(__path__)
        for case in importlib.import_module(f"{__name__}.{module.name}").CASES
        if not patterns or any(fnmatchcase(case.name, f"*{pattern}*") for pattern in patterns)
    ]
