"""Step rules: how far to go along a direction."""

from gramian._public import publish
from gramian.optimize.steps._rule import StepRule
from gramian.optimize.steps._schedules import BoldDriver, Decay, Fixed
from gramian.optimize.steps._searches import Backtracking, Bisection, GoldenSection, TrustRatio
from gramian.optimize.steps._wolfe import Wolfe

__all__ = [
    "Backtracking",
    "Bisection",
    "BoldDriver",
    "Decay",
    "Fixed",
    "GoldenSection",
    "StepRule",
    "TrustRatio",
    "Wolfe",
]
publish(__name__, __all__)
