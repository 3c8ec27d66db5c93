"""Recommenders: models of what users think of items, and the lists that follow from them."""

from gramian._public import publish
from gramian.recommend._factorization import MatrixFactorization
from gramian.recommend._implicit import ImplicitALS
from gramian.recommend._machines import (
    FactorizationMachineClassifier,
    FactorizationMachineRegressor,
)

__all__ = [
    "FactorizationMachineClassifier",
    "FactorizationMachineRegressor",
    "ImplicitALS",
    "MatrixFactorization",
]
publish(__name__, __all__)
