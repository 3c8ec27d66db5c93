"""Solvers and eigensolvers that know a matrix only by its products, with SciPy's signatures."""

from gramian._public import publish
from gramian.iterative._eigsh import eigsh
from gramian.iterative._power import power_iteration
from gramian.iterative._svds import randomized_svd, svds
from gramian.iterative._systems import cg, lsqr

__all__ = ["cg", "eigsh", "lsqr", "power_iteration", "randomized_svd", "svds"]
publish(__name__, __all__)
