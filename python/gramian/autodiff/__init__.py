"""Derivatives of functions written in NumPy, by reverse accumulation."""

from gramian._public import publish
from gramian.autodiff import _elementwise, _linalg, _products, _reductions, _shapes  # noqa: F401
from gramian.autodiff._derivatives import grad, hessian_vector_product, value_and_grad
from gramian.autodiff._node import NotDifferentiableError

__all__ = ["NotDifferentiableError", "grad", "hessian_vector_product", "value_and_grad"]
publish(__name__, __all__)
