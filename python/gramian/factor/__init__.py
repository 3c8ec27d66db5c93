"""Factorizations to keep, reuse and update, and a solve that reports how good its answer is."""

from gramian._public import publish
from gramian.factor._cholesky import Cholesky
from gramian.factor._diagonal import Diagonal
from gramian.factor._lu import LU
from gramian.factor._pivoted_cholesky import PivotedCholesky, pivoted_cholesky
from gramian.factor._qr import QR
from gramian.factor._report import Solution, solve
from gramian.factor._schur import schur_complement
from gramian.factor._solution_set import SolutionSet, solution_set
from gramian.factor._woodbury import Woodbury

__all__ = [
    "LU",
    "QR",
    "Cholesky",
    "Diagonal",
    "PivotedCholesky",
    "Solution",
    "SolutionSet",
    "Woodbury",
    "pivoted_cholesky",
    "schur_complement",
    "solution_set",
    "solve",
]
publish(__name__, __all__)
