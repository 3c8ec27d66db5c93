"""Nonlinear least squares."""

from gramian.optimize._least_squares._curve_fit import curve_fit
from gramian.optimize._least_squares._interface import least_squares

__all__ = ["curve_fit", "least_squares"]
