"""SciPy's three kinds of constraint, as rows c(x): first those that are 0, then those ≥ 0."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._differences import EPSILON, RELATIVE_STEPS, Differences
from gramian.optimize._least_squares._function import VectorFunction
from gramian.optimize._problem import require
from gramian.optimize.proximal import Box

_ARRAYS = (list, tuple, np.ndarray)


def _dense(matrix: Any) -> Any:
    if hasattr(matrix, "toarray"):
        return matrix.toarray()
    return matrix @ np.eye(matrix.shape[1]) if hasattr(matrix, "matvec") else matrix


def _as_nonlinear(name: str, given: dict[str, Any]) -> Any:
    unknown = given.keys() - {"type", "fun", "jac", "args"}
    require(not unknown, f"{name} has unknown keys: {', '.join(map(repr, unknown))}.")
    kind = str(given.get("type")).lower()
    require(kind in ("eq", "ineq"), f"The type of {name} must be 'eq' or 'ineq', not {kind!r}.")
    require(callable(given.get("fun")), f"{name} needs a function as 'fun'.")
    args, jac = given.get("args", ()), given.get("jac") or "2-point"
    how: Any = (lambda x: jac(x, *args)) if callable(jac) else jac
    return NonlinearConstraint(
        lambda x: given["fun"](x, *args),
        0,
        0 if kind == "eq" else np.inf,
        how,
    )


class _Block:
    """One constraint of the user's: lower <= values(x) <= upper."""

    def __init__(self, name: str, given: Any, x0: Array, box: Box) -> None:
        given = _as_nonlinear(name, given) if isinstance(given, dict) else given
        self.matrix: Array | None = None
        self.differences: Differences | None = None
        self._hess: Any
        self.values: Callable[[Array], Array]
        if isinstance(given, LinearConstraint):
            self.matrix = matrix = np.array(_dense(given.A), np.float64)
            require(
                matrix.shape[1] == len(x0), f"{name} has shape {matrix.shape}; x has {len(x0)}."
            )
            require(np.isfinite(matrix).all(), f"{name} contains NaN or infinity.")
            self.values, self.size = lambda x: product(matrix, x), len(matrix)
        elif isinstance(given, NonlinearConstraint):
            source: Any = given.jac
            jac = (lambda x: _dense(source(x))) if callable(source) else source
            self.values = self._function = VectorFunction(
                name, lambda x: _flat(given.fun(x)), jac, x0, box.lower, box.upper
            )
            self.size, self._hess, self._x0, self._box = (
                len(self._function.first),
                given.hess,
                x0,
                box,
            )
            if jac in ("2-point", "3-point"):
                self.differences = Differences(jac, x0, box, given.finite_diff_rel_step)
        else:
            raise TypeError(
                f"{name} must be a dict, a LinearConstraint or a NonlinearConstraint, "
                f"not {type(given).__name__}."
            )
        shapes = {np.shape(given.lb), np.shape(given.ub)} - {(), (1,), (self.size,)}
        require(not shapes, f"{name} has {self.size} values, but limits of shape {shapes}.")
        self.lower, self.upper = (np.full(self.size, side, float) for side in (given.lb, given.ub))
        is_ordered = (self.lower <= self.upper) & (self.lower < np.inf) & (self.upper > -np.inf)
        require(is_ordered.all(), f"{name} has a lower limit above its upper one, or a NaN.")
        self.must_hold = bool(np.any(given.keep_feasible & (self.lower < self.upper)))

    def jacobian(self, x: Array, values: Array) -> Array:
        if self.matrix is not None:
            return self.matrix
        if self.differences is not None:
            return self.differences.derivative(self.values, x, values)
        return self._function.jacobian(x, values)

    def hessian(self, x: Array, weights: Array) -> Array:
        """Of weights @ values."""
        if callable(self._hess):
            matrix = np.array(_dense(self._hess(x.copy(), weights)), np.float64, ndmin=2)
            require(matrix.shape == (len(x),) * 2, f"A constraint's hess has shape {matrix.shape}.")
            return matrix

        def gradient(at: Array) -> Array:
            return product(self.jacobian(at, self.values(at)).T, weights)

        step = EPSILON**0.25 if self.differences else RELATIVE_STEPS["2-point"]
        matrix = Differences("2-point", self._x0, self._box, step).derivative(
            gradient, x, gradient(x)
        )
        return np.asarray((matrix + matrix.T) / 2)


def _flat(values: Any) -> Any:
    if isinstance(values, float):
        return values
    require(values is not None, "A constraint's function returned None.")
    is_nested = isinstance(values, list | tuple) and values and isinstance(values[0], _ARRAYS)
    if is_nested:
        return np.concatenate([np.ravel(part) for part in values])
    return np.ravel(values) if isinstance(values, np.ndarray) else values


def _listed(given: Iterable[Any]) -> Iterator[Any]:
    """SciPy takes any iterable of constraints, and an empty dict for none."""
    for one in given:
        if isinstance(one, Iterable) and not isinstance(one, str | dict):
            yield from one
        elif one != {}:
            yield one


class Constraints:
    """The rows are in the order of SLSQP's multipliers. Each is sign * (a value - its limit)."""

    def __init__(self, given: Sequence[Any], x0: Array, box: Box) -> None:
        given = list(_listed(given))
        self._blocks = [_Block(f"constraints[{i}]", one, x0, box) for i, one in enumerate(given)]
        self._n = len(x0)
        ends = np.cumsum([0, *(block.size for block in self._blocks)]).tolist()
        self._parts, self._size = list(map(slice, ends, ends[1:])), ends[-1]
        groups: list[list[Array]] = [[], [], []]
        for block, part in zip(self._blocks, self._parts, strict=True):
            rows, is_equal = np.arange(part.start, part.stop), block.lower == block.upper
            ones = np.ones(block.size)
            groups[0].append(np.array([rows, ones, block.lower])[:, is_equal])
            for sign, limits in ((1, block.lower), (-1, block.upper)):
                table = np.array([rows, sign * ones, limits])[:, ~is_equal & np.isfinite(limits)]
                groups[2 if is_equal.any() else 1].append(table)
        rows, self._signs, self._limits = np.hstack([np.zeros((3, 0)), *sum(groups, [])])  # noqa: RUF017
        self._rows = rows.astype(np.int64)
        self.count, self.equalities = len(rows), sum(table.shape[1] for table in groups[0])
        self.floors = np.where(
            np.arange(self.count) < self.equalities, -np.inf, 0
        )  # of multipliers
        self.are_linear = all(block.matrix is not None for block in self._blocks)
        self.differences = [block.differences for block in self._blocks if block.differences]
        self.must_hold = any(block.must_hold for block in self._blocks)

    def values(self, x: Array) -> Array:
        """The user's values, from which `rows` and `jacobian` work."""
        return np.concatenate([np.zeros(0), *(block.values(x) for block in self._blocks)])

    def rows(self, values: Array) -> Array:
        return np.asarray(self._signs * (values[self._rows] - self._limits))

    def jacobian(self, x: Array, values: Array) -> Array:
        pairs = zip(self._blocks, self._parts, strict=True)
        stacked = np.vstack([np.zeros((0, self._n)), *(b.jacobian(x, values[p]) for b, p in pairs)])
        return np.asarray(self._signs[:, None] * stacked[self._rows])

    def pull(self, x: Array, values: Array, v: list[Array]) -> Array:
        """What the gradient equals at a stationary point, with multipliers `by_constraint`."""
        triples = zip(self._blocks, self._parts, v, strict=True)
        pulls = (product(b.jacobian(x, values[p]).T, weights) for b, p, weights in triples)
        return np.asarray(-sum(pulls, np.zeros(self._n)))

    def violations(self, rows: Array) -> Array:
        return np.abs(np.minimum(rows, -self.floors))

    def hessian(self, x: Array, multipliers: Array) -> Array:
        """Of -multipliers @ rows."""
        total = np.zeros((self._n, self._n))
        for block, weights in zip(self._blocks, self.by_constraint(multipliers), strict=True):
            if block.matrix is None and weights.any():
                total += block.hessian(x, weights)
        return total

    def sharpen(self) -> bool:
        """Go from forward to central differences. True if there were any."""
        coarse = [scheme for scheme in self.differences if scheme.scheme == "2-point"]
        for scheme in coarse:
            scheme.scheme = "3-point"
        return bool(coarse)

    def by_constraint(self, multipliers: Array) -> list[Array]:
        """As trust-constr's `v`: one for each value, positive at its upper limit."""
        merged = np.bincount(self._rows, -self._signs * multipliers, self._size).astype(float)
        return [merged[part] for part in self._parts]

    def by_row(self, v: Sequence[Any]) -> Array:
        """The reverse, which drops any multiplier of a limit that is not there."""
        sizes = [block.size for block in self._blocks]
        require([np.size(part) for part in v] == sizes, f"v must hold arrays of sizes {sizes}.")
        merged = np.concatenate([np.zeros(0), *map(np.ravel, v)])
        return np.asarray(np.maximum(-self._signs * merged[self._rows], self.floors))
