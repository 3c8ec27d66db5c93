"""Features that approximate a kernel. Those that Gramian lacks are scikit-learn's own."""

from sklearn.kernel_approximation import (
    AdditiveChi2Sampler,
    PolynomialCountSketch,
    RBFSampler,
    SkewedChi2Sampler,
)

from gramian._public import publish
from gramian.kernel_approximation._nystroem import Nystroem

__all__ = [
    "AdditiveChi2Sampler",
    "Nystroem",
    "PolynomialCountSketch",
    "RBFSampler",
    "SkewedChi2Sampler",
]
OWN = ("Nystroem",)
publish(__name__, OWN)
