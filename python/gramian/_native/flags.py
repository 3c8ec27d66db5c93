"""The numbers that stand for the kernels' enumerations."""

from typing import Final

# Bits of `options`.
OWN_PRECISION: Final = 1  # compute float32 input in float32, not in float64
CHECK_FINITE: Final = 2  # raise ValueError for NaN or infinity anywhere in `a` or `b`
OVERWRITE: Final = 4  # the result may take the place of a lone input in Fortran order

# Values of `structure`. The symmetric kinds read the lower triangle.
UNKNOWN, DIAGONAL, TRIDIAGONAL, UPPER, LOWER, SYMMETRIC, POSITIVE = range(7)

# What a method's number in a report means.
METHODS: Final = ("lu", "cholesky", "qr", "triangular", "banded")

# Values of `loss`. Classifiers take y as -1 or 1. With several rows of coefficients they take class
# numbers; then "logistic" is softmax, and the hinges are Weston and Watkins's.
LOSSES: Final = (
    "squared",  # (score - y)² / 2
    "huber",
    "epsilon_insensitive",
    "squared_epsilon_insensitive",
    "poisson",  # half the deviance; not for SGD
    "hinge",
    "squared_hinge",
    "modified_huber",
    "perceptron",  # only for SGD
    "logistic",
)
SCHEDULES: Final = ("auto", "constant", "optimal", "invscaling", "adaptive")
STEP_RULES: Final = ("sgd", "momentum", "adagrad", "rmsprop", "adam")
