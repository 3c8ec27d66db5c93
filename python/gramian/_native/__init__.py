"""Loads the compiled module for the best instruction set that this machine runs."""

import os
import warnings
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from gramian._native import _absent


def _runnable() -> list[str]:
    if find_spec(f"{__name__}._cpu") is None:
        return []
    levels = import_module(f"{__name__}._cpu").instruction_sets()
    return [level for level in levels if find_spec(f"{__name__}._gramian_{level}")]


def _choose(available: list[str]) -> str:
    choices = [*available, "none"]
    wanted = os.environ.get("GRAMIAN_ISA") or choices[0]
    if wanted not in choices:
        raise ImportError(f"GRAMIAN_ISA is {wanted!r}; here it can be one of {', '.join(choices)}")
    return wanted


def _load(level: str) -> ModuleType:
    if level != "none":
        return import_module(f"{__name__}._gramian_{level}")
    warnings.warn(
        "Gramian has no compiled module for this machine, so NumPy and SciPy do the work. "
        "To build it, run `pip install .` in Gramian's source folder.",
        RuntimeWarning,
        stacklevel=2,
    )
    return _absent


available_instruction_sets = _runnable()
instruction_set = _choose(available_instruction_sets)

if TYPE_CHECKING:
    from gramian._native import _kernels as kernels
else:
    kernels = _load(instruction_set)

__all__ = ["available_instruction_sets", "instruction_set", "kernels"]
