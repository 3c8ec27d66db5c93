"""Plots of runs and of models. Each draws on `ax`, or on a new figure, and returns the axes."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "gramian.plot needs matplotlib: pip install 'gramian[plot]'", name="matplotlib"
    )

from gramian._public import publish
from gramian.plot._models import decision_boundary, regularization_path, spectrum
from gramian.plot._runs import convergence, evaluations, path, step_sizes

__all__ = [
    "convergence",
    "decision_boundary",
    "evaluations",
    "path",
    "regularization_path",
    "spectrum",
    "step_sizes",
]
publish(__name__, __all__)
