"""Standard errors, tests and intervals for an unpenalized fit.

The estimates have covariance σ² (RᵀR)⁻¹, where R is the triangle of the weighted [1 X]. Least
squares estimates σ² from its residuals and uses Student's t. A likelihood has σ = 1 and uses z.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.stats

from gramian._arrays import Array
from gramian.linalg import svd


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A table of coefficients, the intercept first. Its repr is the printed table.

    Attributes
    ----------
    names : tuple of str
    estimates, standard_errors, statistics, p_values : ndarray of shape (terms,)
        The statistic is t, or z if `degrees_of_freedom` is None. Tests are two-sided. A
        coefficient that the data does not determine has NaN for all but its estimate.
    intervals : ndarray of shape (terms, 2)
        At the level `confidence`.
    covariance : ndarray of shape (terms, terms)
    redundant : tuple of str
        Columns that earlier ones explain. Without them every coefficient is determined.
    observations : float
        The sum of the weights, which count as repeated rows.
    degrees_of_freedom, residual_deviation : float or None
        Of a least-squares fit.
    """

    names: tuple[str, ...]
    estimates: Array
    standard_errors: Array
    statistics: Array
    p_values: Array
    intervals: Array
    confidence: float
    covariance: Array
    redundant: tuple[str, ...]
    observations: float
    degrees_of_freedom: float | None
    residual_deviation: float | None

    def __repr__(self) -> str:
        tail = 50 * (1 - self.confidence)
        columns = {
            "estimate": (self.estimates, ".5g"),
            "std error": (self.standard_errors, ".4g"),
            "z" if self.degrees_of_freedom is None else "t": (self.statistics, ".4g"),
            "p-value": (self.p_values, ".3g"),
            f"{tail:g}%": (self.intervals[:, 0], ".5g"),
            f"{100 - tail:g}%": (self.intervals[:, 1], ".5g"),
        }
        width = max(map(len, ("term", *self.names)))
        lines = [name.ljust(width) for name in ("term", *self.names)]
        for title, (values, style) in columns.items():
            cells = [title, *(format(value, style) for value in values)]
            width = 2 + max(map(len, cells))
            lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
        lines.append(f"{self.observations:.10g} observations")
        if self.degrees_of_freedom is not None:
            lines[-1] += (
                f", residual deviation {self.residual_deviation:.5g} "
                f"on {self.degrees_of_freedom:.10g} degrees of freedom"
            )
        if self.redundant:
            lines.append(f"Redundant: {', '.join(self.redundant)}. Drop these to test every term.")
        return "\n".join(lines)


def term_names(estimator: Any, has_intercept: bool) -> list[str]:
    """Name the intercept, if there is one, and the columns that `estimator` was fitted on."""
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return ["intercept"] * has_intercept + list(getattr(estimator, "feature_names_in_", numbered))


def _last_dependents(null: Array, noise: Array) -> list[int]:
    """Choose a column to drop for each column of `null`, as late in the order as possible."""
    chosen = []
    for _ in range(null.shape[1]):
        shares = np.linalg.norm(null, axis=1)
        candidates = np.flatnonzero(shares > noise)
        chosen.append(int(candidates[-1] if len(candidates) else shares.argmax()))
        direction = null[chosen[-1]] / shares[chosen[-1]]
        null = null - np.outer(null @ direction, direction)
    return sorted(chosen)


def _inverse_root(unit: Array, estimates: Array, cutoff: float) -> tuple[Array, list[int]]:
    """Return W with W Wᵀ = (RᵀR)⁻¹ and NaN in undetermined rows, and the redundant columns."""
    if np.abs(unit.diagonal()).min() > cutoff:
        root = scipy.linalg.solve_triangular(unit, np.eye(len(unit)))
        # Bounds on the two norms mostly show the rank to be full without an SVD.
        if cutoff * len(unit) ** 1.5 * np.abs(root).max() < 1:
            return root, []
    _, values, right = svd(unit)
    floor = cutoff * values[0]
    rank = np.count_nonzero(values > floor)
    if rank == len(unit):
        return scipy.linalg.solve_triangular(unit, np.eye(len(unit))), []
    root, null = right[:rank].T / values[:rank], right[rank:].T
    # A column takes part in a dependence if the others have the same rank without it.
    noise = floor * np.linalg.norm(root, axis=1) + cutoff
    redundant = _last_dependents(null, noise)
    # A redundant column that the fit left out, such as a constant, casts no doubt on the others.
    if unused := [j for j in redundant if estimates[j] == 0 and unit[:, j].any()]:
        unit = unit.copy()
        unit[:, unused] = 0
        return _inverse_root(unit, estimates, cutoff)
    is_undetermined = np.linalg.norm(null, axis=1) > noise
    root = np.column_stack([root, np.where(is_undetermined, np.nan, 0)])
    return root, redundant


def summarize(
    triangle: Array,
    estimates: Array,
    names: Sequence[str],
    *,
    rows: int,
    observations: float,
    squared_residuals: float | None = None,
    confidence: float = 0.95,
) -> Summary:
    """Tabulate `estimates`, given the flat or square R for which RᵀR is their information.

    `rows` went into R, which sets its rounding noise, and `observations` is their weight. With
    `squared_residuals` the variance is estimated and tests use t; without, it is 1 and they use z.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}")
    estimates = np.array(estimates, dtype=np.float64)
    terms = len(estimates)
    triangle = np.triu(np.reshape(triangle, (terms, terms)))
    cutoff = float(np.finfo(np.float64).eps) * max(rows, terms)
    norms = np.hypot.reduce(np.abs(triangle), axis=0)
    # A tiny column that the fit left out is nothing but rounding noise.
    is_tiny = norms <= cutoff * min(norms.max(), observations**0.5)
    norms[(norms == 0) | (is_tiny & (estimates == 0))] = np.inf
    root, redundant = _inverse_root(triangle / norms, estimates, cutoff)

    freedom = deviation = None
    distribution: Any = scipy.stats.norm()
    if squared_residuals is not None:
        freedom = observations - (terms - len(redundant))
        if freedom <= 0:
            raise ValueError(
                f"summary() needs more observations ({observations:g}) than independent "
                f"coefficients ({terms - len(redundant)}). Weights count as repeated rows."
            )
        deviation = float(np.sqrt(squared_residuals / freedom))
        distribution = scipy.stats.t(freedom)
        root *= deviation
    root /= norms[:, None]
    errors = np.hypot.reduce(np.abs(root), axis=1)
    with np.errstate(all="ignore"):
        statistics, covariance = estimates / errors, root @ root.T
    reach = distribution.isf((1 - confidence) / 2) * errors
    return Summary(
        names=tuple(names),
        estimates=estimates,
        standard_errors=errors,
        statistics=statistics,
        p_values=2 * distribution.sf(np.abs(statistics)),
        intervals=np.column_stack([estimates - reach, estimates + reach]),
        confidence=confidence,
        covariance=covariance,
        redundant=tuple(names[j] for j in redundant),
        observations=observations,
        degrees_of_freedom=freedom,
        residual_deviation=deviation,
    )
