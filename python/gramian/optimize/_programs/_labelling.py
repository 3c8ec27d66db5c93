"""The best labelling of a discrete factor model."""

import operator
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._programs import _program as read

_MESSAGES = {
    0: "The labelling meets the upper bound, so it is optimal.",
    1: read.MESSAGES[read.OUT_OF_ITERATIONS],
    2: "The problem is infeasible: every labelling meets an entry of -inf. Allow more of them.",
    4: "A gap remains that the relaxation cannot close, so a better labelling may exist. Merge "
    "the factors around short cycles into larger ones to tighten the bound.",
}


def dual_decomposition(
    unaries: Iterable[ArrayLike],
    factors: Iterable[tuple[Sequence[int], ArrayLike]] = (),
    *,
    tol: float = 1e-6,
    maxiter: int = 10_000,
) -> OptimizeResult:
    """Maximize a sum of tables over variables that each take one of a few states.

    Each factor is maximized alone, over its own copy of its variables, and multipliers price the
    copies' disagreement. That bounds the optimum from above. The least such bound is the value of
    the linear program over local marginals, and on a tree it is the optimum itself.

    Parameters
    ----------
    unaries : sequence of array_like
        For each variable, the score of each of its states.
    factors : sequence of (variables, table)
        Each table has an axis for each of its variables. Here and above, ``-inf`` forbids.
    tol : float, default=1e-6
        The gap that counts as closed, relative to the sum of the tables' ranges. Penalties too
        large for any optimum to pay are left out of that sum.
    maxiter : int, default=10000
        The most sweeps over the variables.

    Returns
    -------
    OptimizeResult
        With the best labelling found `x`, its score `fun`, the `upper_bound`, their `gap`, `nit`,
        `message`, and a `history` of the score and the bound, a row per sweep. `success` and
        `status` 0 mean that the gap is closed. `status` is 1 at the iteration limit, 2 if the bound
        proves every labelling forbidden, and 4 if it has converged and left a gap.

    Examples
    --------
    >>> from gramian.optimize import dual_decomposition
    >>> agree = [[2, 0], [0, 2]]
    >>> result = dual_decomposition([[3, 0], [0, 1], [0, 4]], [((0, 1), agree), ((1, 2), agree)])
    >>> result.x, result.fun, result.success
    (array([0, 1, 1]), 10.0, True)
    """
    tables = [np.asarray(unary) for unary in unaries]
    if not tables or any(table.ndim != 1 or table.size == 0 for table in tables):
        raise ValueError("unaries must hold a vector of scores for each variable.")
    states = [len(table) for table in tables]
    scopes = []
    for number, (variables, table) in enumerate(factors):
        scopes.append([operator.index(variable) for variable in variables])
        tables.append(np.asarray(table))
        _check_factor(number, scopes[-1], tables[-1], states)
    scores = read.real("The scores", np.concatenate(tables, axis=None), infinite=True)
    if np.abs(scores[scores > -np.inf]).max(initial=0) > 1e290:
        raise ValueError("The scores must not contain +inf or exceed 1e290. Use -inf to forbid.")

    x, fun, bound, settled, history, closed = kernels.dual_decomposition(
        np.array(states),
        np.array([len(scope) for scope in scopes], dtype=np.int64),
        np.array([variable for scope in scopes for variable in scope], dtype=np.int64),
        scores,
        read.tolerance(tol),
        read.iteration_limit(maxiter),
    )
    status = 2 if bound == -np.inf else 0 if closed else 4 if settled else 1
    return read.result_of(
        x=None if status == 2 else x,
        fun=fun,
        upper_bound=bound,
        gap=0.0 if status == 2 else bound - fun,
        status=status,
        success=status == 0,
        message=_MESSAGES[status],
        nit=len(history) // 2,
        history=history.reshape(-1, 2),
    )


def _check_factor(number: int, scope: list[int], table: Array, states: list[int]) -> None:
    if len(set(scope)) < len(scope) or not all(0 <= variable < len(states) for variable in scope):
        raise ValueError(
            f"Factor {number} must name distinct variables from 0 to {len(states) - 1}, "
            f"but names {scope}."
        )
    shape = tuple(states[variable] for variable in scope)
    if table.shape != shape:
        raise ValueError(f"Factor {number} must have shape {shape}, but has shape {table.shape}.")
