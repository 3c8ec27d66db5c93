"""Directions: which way to go from a point. Each can be passed as ``method``, here or to SciPy."""

from gramian._public import publish
from gramian.optimize.directions._adaptive import AdaGrad, Adam, Momentum, Nesterov, RMSProp
from gramian.optimize.directions._direction import Direction
from gramian.optimize.directions._gradient import (
    FISTA,
    ConjugateGradient,
    Coordinate,
    FrankWolfe,
    Gradient,
    Subgradient,
)
from gramian.optimize.directions._newton import Newton, NewtonCG, TrustRegion
from gramian.optimize.directions._quasi_newton import BFGS, LBFGS

__all__ = [
    "BFGS",
    "FISTA",
    "LBFGS",
    "AdaGrad",
    "Adam",
    "ConjugateGradient",
    "Coordinate",
    "Direction",
    "FrankWolfe",
    "Gradient",
    "Momentum",
    "Nesterov",
    "Newton",
    "NewtonCG",
    "RMSProp",
    "Subgradient",
    "TrustRegion",
]
publish(__name__, __all__)
