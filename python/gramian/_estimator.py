"""What all estimators share: quick parameter checks, and fits that fail without a trace."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator

_Fit = TypeVar("_Fit", bound=Callable[..., Any])

_PLAIN = frozenset({type(None), bool, int, float, str, np.float64, np.int64})
_PLAIN_OR_TUPLE = _PLAIN | {tuple}
_accepted: set[tuple[Any, ...]] = set()


class Estimator(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, Any]]

    def _check_parameters(self) -> None:
        """scikit-learn's checks take longer than a small fit, so values that passed are kept."""
        values = tuple(map(vars(self).__getitem__, self._parameter_constraints))
        kinds = tuple(map(type, values))
        inner: tuple[type, ...] = ()
        if tuple in kinds:  # (1,) equals (1.0,), so the kinds of the entries count too.
            inner = tuple(
                type(entry) for value in values if type(value) is tuple for entry in value
            )
        if not (_PLAIN_OR_TUPLE.issuperset(kinds) and _PLAIN.issuperset(inner)):
            self._validate_params()
        elif (key := (type(self), values, kinds, inner)) not in _accepted:
            self._validate_params()
            if len(_accepted) > 10_000:
                _accepted.clear()
            _accepted.add(key)


def fitting(fit: _Fit) -> _Fit:
    """Make a `fit` method check the parameters first, and change no attribute if it fails."""

    @wraps(fit)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        self._check_parameters()
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    return cast(_Fit, guarded)
