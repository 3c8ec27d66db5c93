"""Optimization under SciPy's names. Those that Gramian lacks are SciPy's own."""

from gramian._public import mirror
from gramian.optimize._programs._qp import solve_qp as solve_qp

OWN: tuple[str, ...] = ("solve_qp",)
__all__, __getattr__ = mirror(__name__, OWN, "scipy.optimize")
