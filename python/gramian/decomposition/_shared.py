"""Several matrices, factored together."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.special
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Entries
from gramian._lowrank._reading import read_entries, require_entries
from gramian.decomposition._observed import (
    OF_GIVEN_RANK,
    ObservedModel,
    are_shuffled,
    pair_products,
    root_mean_square,
    widened,
)
from gramian.decomposition._relations import Relation, SharedFit
from gramian.iterative._settings import seed_from

Key = tuple[Hashable, Hashable]

_LOSSES = ("squared", "logistic", "hinge", "squared_hinge")


def _for_each(name: str, given: Any, default: Any, keys: list[Key]) -> list[Any]:
    if not isinstance(given, Mapping):
        return [default if given is None else given] * len(keys)
    if unknown := [key for key in given if key not in keys]:
        raise ValueError(f"`{name}` names {unknown[0]!r}, which is not among the matrices {keys}")
    return [given.get(key, default) for key in keys]


def _count_entities(matrices: Mapping[Key, Entries]) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    for key, entries in matrices.items():
        for kind, size in zip(key, entries.shape, strict=True):
            if sizes.setdefault(kind, size) != size:
                raise ValueError(
                    f"Matrix {key!r} has {size} of {kind!r}, but an earlier one has {sizes[kind]}"
                )
    return sizes


def _require_same_order(matrices: Mapping[Key, Any]) -> None:
    """Entities are matched by position, so frames must not label them in different orders."""
    first: dict[Hashable, Any] = {}
    for key, matrix in matrices.items():
        for kind, labels in zip(key, getattr(matrix, "axes", ()), strict=False):
            if are_shuffled(labels, first.setdefault(kind, labels)):
                raise ValueError(
                    f"Matrix {key!r} has the labels of {kind!r} in another order than an earlier "
                    "one. Align the frames with `reindex`."
                )


class SharedFactorization(ObservedModel):
    """Factor several matrices at once, with one factor for each kind of entity.

    The score of entry (i, j) of a matrix is ``uᵢ·vⱼ + bᵢ + cⱼ + offset``, where the biases and the
    offset are that matrix's own. The fit minimizes the weighted losses of all observed entries,
    plus ``alpha / 2`` times the squared norm of every factor. A matrix under the squared loss is
    first scaled to unit variance, so each may have its own units. A gap is NaN, or an entry that a
    sparse matrix does not store.

    Parameters
    ----------
    n_components : int, default 10
    loss : {"squared", "logistic", "hinge", "squared_hinge"} or dict, default "squared"
        For all matrices, or by their keys. All but the first need entries of 1, and of 0 or -1.
        The hinge is smoothed.
    weights : dict, optional
        The weight of each matrix's entries, by its key. The default is 1.
    alpha : float, optional
        The default is the value that best predicts held-out entries.
    use_biases : bool, default True
        Whether there are biases and offsets.
    tol : float, default 1e-4
        Stop when an iteration gains less than this share of the objective.
    max_iter : int, default 500
    random_state : int or RandomState, optional
        Draws the start and the held-out entries. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    factors_ : dict
        By kind, an array of shape (entities, components).
    biases_, offsets_, scales_, losses_ : dict
        By key. The score is ``scale * uᵢ·vⱼ + biases[0][i] + biases[1][j] + offset``.
    alpha_ : float
    n_iter_ : int
    objective_history_ : ndarray

    Examples
    --------
    The last user has rated nothing, but resembles the first.

    >>> ratings = [[1, 2, 3], [2, 4, 6], [3, 6, 9], [np.nan] * 3]
    >>> traits = [[10, 30], [20, 60], [30, 90], [10, 30]]
    >>> model = SharedFactorization(1, alpha=0, use_biases=False)
    >>> model = model.fit({("user", "film"): ratings, ("user", "trait"): traits})
    >>> model.estimate(("user", "film"), 3, [0, 1, 2]).round(2)
    array([1., 2., 3.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "loss": [StrOptions(set(_LOSSES)), Mapping],
        "weights": [Mapping, None],
        "use_biases": ["boolean"],
        **OF_GIVEN_RANK,
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        loss: str | Mapping[Key, str] = "squared",
        weights: Mapping[Key, float] | None = None,
        alpha: float | None = None,
        use_biases: bool = True,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.loss = loss
        self.weights = weights
        self.alpha = alpha
        self.use_biases = use_biases
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Mapping[Key, ArrayLike], y: Any = None) -> Self:
        """Fit a dict of matrices, keyed by (kind of the rows, kind of the columns).

        The entities of a kind are in the same order in every matrix. `y` is not used.
        """
        relations, seed = self._relations(X), seed_from(self.random_state)
        names = {key: f"X[{key!r}]" for key in X}
        read = {k: require_entries(read_entries(None, X[k], name=n), n) for k, n in names.items()}
        rank = min(self.n_components, sum(_count_entities(read).values()) // 2)
        _require_same_order(X)
        matrices, centres, units = zip(
            *map(self._standardized, relations, read.values()), strict=True
        )
        fit = SharedFit(relations, list(matrices), rank, self.use_biases, seed)
        with self._watching() as watch:
            fit.minimize(self.alpha, watch, seed)

        self.factors_ = {
            kind: widened(factor[:, :rank], self.n_components)
            for kind, factor in fit.factors.items()
        }
        self.biases_, self.offsets_, self.scales_, self.losses_ = {}, {}, {}, {}
        for n, (key, unit) in enumerate(zip(X, units, strict=True)):
            self.biases_[key] = unit * fit.bias(n, 0), unit * fit.bias(n, 1)
            self.offsets_[key] = centres[n] + unit * float(fit.offsets[n])
            self.scales_[key], self.losses_[key] = unit, relations[n].loss
        self.alpha_ = float(fit.alpha)
        return self

    def estimate(self, key: Key, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return one matrix's scores at these positions: if it is logistic, the chance of a 1."""
        check_is_fitted(self, "factors_")
        if key not in self.biases_:
            raise ValueError(f"{key!r} is not among the fitted matrices {list(self.biases_)}")
        products, i, j = pair_products(self.factors_[key[0]], self.factors_[key[1]], rows, columns)
        of_rows, of_columns = self.biases_[key]
        scores = self.scales_[key] * products + of_rows[i] + of_columns[j] + self.offsets_[key]
        return np.asarray(
            scipy.special.expit(scores) if self.losses_[key] == "logistic" else scores
        )

    def _relations(self, X: Any) -> list[Relation]:
        keys = list(X) if isinstance(X, Mapping) else []
        if not keys or not all(isinstance(key, tuple) and len(key) == 2 for key in keys):
            raise ValueError("X must be a dict of matrices, with keys such as ('user', 'film').")
        losses = _for_each("loss", self.loss, "squared", keys)
        weights = _for_each("weights", self.weights, 1.0, keys)
        for key, loss, weight in zip(keys, losses, weights, strict=True):
            if key[0] == key[1]:
                raise ValueError(
                    f"Matrix {key!r} joins a kind to itself. Give its columns a kind of their own, "
                    "or use SymmetricFactorization."
                )
            if loss not in _LOSSES:
                raise ValueError(f"The loss of {key!r} must be one of {_LOSSES}, not {loss!r}")
            if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
                raise ValueError(f"The weight of {key!r} must be a positive number, not {weight!r}")
        return list(map(Relation, keys, losses, weights))

    def _standardized(self, relation: Relation, entries: Entries) -> tuple[Entries, float, float]:
        """Return the entries as the loss takes them, with their centre and their unit."""
        values, centre, unit = entries.values, 0.0, 1.0
        if relation.loss == "squared":
            if self.use_biases:
                centre = float(values[0] + np.sum((values - values[0]) / len(values)))
            unit = root_mean_square(values - centre)
            values = (values - centre) / unit
        elif any(((values == 1) | (values == no)).all() for no in (0, -1)):
            values = np.where(values == 1, 1.0, -1.0)
            if self.use_biases and np.ptp(values) == 0:
                raise ValueError(
                    f"The {relation.loss} loss of {relation.kinds!r} needs both outcomes, but all "
                    "its observed entries are alike. What a sparse matrix does not store is "
                    "missing, so store some zeros, or pass a dense array."
                )
        else:
            raise ValueError(
                f"The {relation.loss} loss of {relation.kinds!r} needs entries of 1, and of 0 or -1"
            )
        weights = None if relation.weight == 1 else np.full(len(values), float(relation.weight))
        return entries.with_values(values, weights), centre, unit
