"""Functions of one entry at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from gramian.autodiff._node import RULES, NotDifferentiableError, implements, plain
from gramian.autodiff._shapes import shape_of, sum_to
from gramian.autodiff._tape import first_order, record

_Rule = Callable[..., Any]


def _wins(x: Any, other: Any, result: Any) -> Any:
    """The share of x in a maximum or minimum. A tie is split evenly, and NaN spreads."""
    x, other, result = plain(x), plain(other), plain(result)
    return np.where(np.isnan(result), np.nan, (x == result) / (1.0 + (x == other)))


def _lowered(power: Any, x: Any) -> Any:
    """Return the power less one. Where x is 0, the power 0 must not become -1."""
    is_zero = plain(power) == 0
    return power - 1.0 + (is_zero & (plain(x) == 0)) if np.any(is_zero) else power - 1.0


def _through_abs(g: Any, _: Any, x: Any) -> Any:
    """At zero, the sign would wipe out the curvature of whatever follows, as in abs(x)**2."""
    if (is_kink := plain(x) == 0).any():
        message = "abs has no second derivative at zero. Write x**2, or np.logaddexp, without it."
        return first_order(g * np.sign(x), message, is_kink)
    return g * np.sign(x)


# For each argument, the slope that it gets from a slope g of the result r.
_SLOPES: dict[Any, tuple[_Rule, ...]] = {
    np.add: (lambda g, r, x, y: g, lambda g, r, x, y: g),
    np.subtract: (lambda g, r, x, y: g, lambda g, r, x, y: -g),
    np.multiply: (lambda g, r, x, y: g * y, lambda g, r, x, y: g * x),
    np.divide: (lambda g, r, x, y: g / y, lambda g, r, x, y: -g * r / y),
    np.power: (
        lambda g, r, x, y: g * y * x ** _lowered(y, x),
        lambda g, r, x, y: g * r * np.log(x + (plain(x) == 0)),
    ),
    np.maximum: (lambda g, r, x, y: g * _wins(x, y, r), lambda g, r, x, y: g * _wins(y, x, r)),
    np.logaddexp: (
        lambda g, r, x, y: g * special.expit(x - y),
        lambda g, r, x, y: g * special.expit(y - x),
    ),
    np.hypot: (lambda g, r, x, y: g * x / r, lambda g, r, x, y: g * y / r),
    np.arctan2: (
        lambda g, r, y, x: g * (x / np.hypot(x, y)) / np.hypot(x, y),
        lambda g, r, y, x: -g * (y / np.hypot(x, y)) / np.hypot(x, y),
    ),
    special.xlogy: (
        lambda g, r, x, y: g * np.log(y),
        lambda g, r, x, y: g * x / (y + ((x == 0) & (y == 0))),
    ),
    np.negative: (lambda g, r, x: -g,),
    np.positive: (lambda g, r, x: g,),
    np.absolute: (_through_abs,),
    np.square: (lambda g, r, x: g * 2 * x,),
    np.sqrt: (lambda g, r, x: g / (2 * r),),
    np.cbrt: (lambda g, r, x: g / (3 * r * r),),
    np.reciprocal: (lambda g, r, x: -g * r * r,),
    np.exp: (lambda g, r, x: g * r,),
    np.exp2: (lambda g, r, x: g * r * np.log(2),),
    np.expm1: (lambda g, r, x: g * np.exp(x),),
    np.log: (lambda g, r, x: g / x,),
    np.log2: (lambda g, r, x: g / (x * np.log(2)),),
    np.log10: (lambda g, r, x: g / (x * np.log(10)),),
    np.log1p: (lambda g, r, x: g / (1 + x),),
    np.sin: (lambda g, r, x: g * np.cos(x),),
    np.cos: (lambda g, r, x: -g * np.sin(x),),
    np.tan: (lambda g, r, x: g * (1 + r * r),),
    np.arcsin: (lambda g, r, x: g / np.sqrt((1 - x) * (1 + x)),),
    np.arccos: (lambda g, r, x: -g / np.sqrt((1 - x) * (1 + x)),),
    np.arctan: (lambda g, r, x: g / (1 + x * x),),
    np.sinh: (lambda g, r, x: g * np.cosh(x),),
    np.cosh: (lambda g, r, x: g * np.sinh(x),),
    np.tanh: (lambda g, r, x: g * 4 * special.expit(2 * x) * special.expit(-2 * x),),
    np.arcsinh: (lambda g, r, x: g / np.hypot(x, 1),),
    np.arccosh: (lambda g, r, x: g / np.sqrt((x - 1) * (x + 1)),),
    np.arctanh: (lambda g, r, x: g / ((1 - x) * (1 + x)),),
    special.expit: (lambda g, r, x: g * r * special.expit(-x),),
    special.log_expit: (lambda g, r, x: g * special.expit(-x),),
    special.logit: (lambda g, r, x: g / (x * (1 - x)),),
    special.erf: (lambda g, r, x: g * np.exp(-x * x) * (2 / np.sqrt(np.pi)),),
    special.ndtr: (lambda g, r, x: g * np.exp(-x * x / 2) / np.sqrt(2 * np.pi),),
    special.gammaln: (lambda g, r, x: g * special.digamma(x),),
    special.digamma: (lambda g, r, x: g * _polygamma(1, x),),
}
_SLOPES[np.minimum], _SLOPES[np.fabs] = _SLOPES[np.maximum], _SLOPES[np.absolute]


def _polygamma(n: int, x: Any) -> Any:
    return record(partial(special.polygamma, n), lambda _, g, __, a: g * _polygamma(n + 1, a), x)


def _pull(rules: tuple[_Rule, ...], i: int, g: Any, result: Any, *args: Any) -> Any:
    # NumPy would take the logarithm of a uint8 constant in float16.
    wide = [x.astype(np.float64, copy=False) if type(x) is np.ndarray else x for x in args]
    return sum_to(rules[i](g, result, *wide), shape_of(args[i]))


def _entrywise(function: Any, rules: tuple[_Rule, ...], *args: Any) -> Any:
    if any(hasattr(x, "tocsr") for x in args):
        raise NotDifferentiableError("A sparse matrix has a rule only on the right of `@`.")
    return record(function, partial(_pull, rules), *args)


@implements(np.where)
def _where(condition: Any, *choices: Any) -> Any:
    is_first = np.array(plain(condition), bool)
    if not choices:
        return np.where(is_first)
    rules = (lambda g, *_: np.where(is_first, g, 0.0), lambda g, *_: np.where(is_first, 0.0, g))
    return _entrywise(partial(np.where, is_first), rules, *choices)


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def _of_values(function: Any, *args: Any, **options: Any) -> Any:
    return function(*map(plain, args), **options)


for _f, _rules in _SLOPES.items():
    RULES[_f] = partial(_entrywise, _f, _rules)
# These are constant between their jumps.
for _f in (
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.sign),
    *(np.floor, np.ceil, np.rint, np.trunc, np.round, np.floor_divide, np.isfinite, np.isnan),
    *(np.isinf, np.any, np.all, np.allclose, np.isclose, np.argmax, np.argmin, np.argsort),
    *(np.nonzero, np.shape, np.ndim, np.size, np.zeros_like, np.ones_like, np.iscomplexobj),
):
    RULES[_f] = partial(_of_values, _f)
