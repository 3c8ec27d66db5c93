"""NIST's nonlinear regression problems, as functions."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_FUNCTIONS = {name: getattr(np, name) for name in ("exp", "cos", "sin", "arctan", "pi")}


def nonlinear(path: Path) -> tuple[Callable[[Any], Any], dict[str, Any]]:
    """Return the residuals as a function of the parameters, and the entries of the file."""
    data = dict(np.load(path))
    left, right = str(data["model"]).replace("[", "(").replace("]", ")").split("=")
    formula = re.sub(r"b(\d)", lambda match: f"b[{int(match[1]) - 1}]", right)
    columns = data["X"].T.copy()
    names = {"x": columns[0], "x1": columns[0], "x2": columns[-1], **_FUNCTIONS}
    names["y"] = np.log(data["y"]) if "log" in left else data["y"]
    return eval(f"lambda b: {formula} - y", {"__builtins__": {}, **names}), data
