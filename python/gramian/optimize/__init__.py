"""Optimization under SciPy's names. Those that Gramian lacks are SciPy's own."""

from gramian._public import mirror

OWN: tuple[str, ...] = ()
__all__, __getattr__ = mirror(__name__, OWN, "scipy.optimize")
