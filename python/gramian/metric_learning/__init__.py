"""Distances learned from labels or from pairs, and divergences between matrices."""

from gramian._public import publish
from gramian.metric_learning._divergences import (
    frobenius_divergence,
    logdet_divergence,
    von_neumann_divergence,
)
from gramian.metric_learning._itml import ITML
from gramian.metric_learning._kernel_itml import KernelITML

__all__ = [
    "ITML",
    "KernelITML",
    "frobenius_divergence",
    "logdet_divergence",
    "von_neumann_divergence",
]
publish(__name__, __all__)
