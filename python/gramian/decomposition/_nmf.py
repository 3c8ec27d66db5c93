"""Nonnegative matrix factorization."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, features, is_single
from gramian._estimator import fitting
from gramian._progress import heed, progress_if
from gramian._trouble import warn
from gramian.decomposition._base import Projector
from gramian.decomposition._nmf_data import Nonnegative
from gramian.decomposition._nmf_start import given_factor, starting_factors

_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}
_SOLVERS = ("cd", "mu", "newton")


class _Factors(NamedTuple):
    w: Array
    h: Array
    iterations: int
    error: float


class NMF(Projector):
    """Write a nonnegative matrix as the product ``W @ H`` of two thin nonnegative ones.

    An entry that a sparse matrix does not store is zero. NaN is missing: it is left out of the
    loss, and ``W @ H`` fills it in.

    Parameters
    ----------
    n_components : int, None or "auto", default "auto"
        None is the number of features. So is "auto", unless factors are given.
    init : {"nndsvda", "nndsvd", "nndsvdar", "random", "custom"}, optional
        The default is "nndsvda", or "random" if there are more components than rows or columns.
    solver : {"cd", "mu", "newton"}, default "cd"
        Coordinate descent (HALS), multiplicative updates, or projected Newton steps. All are
        extrapolated. Only "mu" takes a `beta_loss` other than 1 and 2.
    beta_loss : float or {"frobenius", "kullback-leibler", "itakura-saito"}, default "frobenius"
        The names stand for 2, 1 and 0.
    tol : float, default 1e-4
        A fit stops when, at its latest pace, five more iterations would lower the objective by
        less than this share of it. For "frobenius" by "cd" or "newton", it is a hundred more.
    max_iter : int, default 200
    random_state : int or RandomState, optional
        For the start and for `shuffle`.
    alpha_W : float, default 0.0
    alpha_H : float or "same", default "same"
        The penalties on W and H, which are multiplied by the numbers of features and of samples.
    l1_ratio : float, default 0.0
        The share of each penalty that is L1. The rest is half the squared norm.
    verbose : int, default 0
        Shows a progress bar.
    shuffle : bool, default False
        Makes "cd" take the components in a new order at each iteration.

    Attributes
    ----------
    components_ : ndarray of shape (components, features)
        H.
    reconstruction_err_ : float
        The square root of twice the divergence, which for "frobenius" is the norm of the errors.
    n_components_, n_iter_ : int

    Examples
    --------
    >>> model = NMF(1)
    >>> W = model.fit_transform([[1, 2, 4], [2, 4, 8], [3, 6, np.nan]])
    >>> model.inverse_transform(W).round(3)
    array([[ 1.,  2.,  4.],
           [ 2.,  4.,  8.],
           [ 3.,  6., 12.]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None, StrOptions({"auto"})],
        "init": [StrOptions({"random", "nndsvd", "nndsvda", "nndsvdar", "custom"}), None],
        "solver": [StrOptions(set(_SOLVERS))],
        "beta_loss": [StrOptions(set(_BETAS)), Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
        "alpha_W": [Interval(Real, 0, None, closed="left")],
        "alpha_H": [Interval(Real, 0, None, closed="left"), StrOptions({"same"})],
        "l1_ratio": [Interval(Real, 0, 1, closed="both")],
        "verbose": ["verbose"],
        "shuffle": ["boolean"],
    }

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "cd",
        beta_loss: float | str = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: int = 0,
        shuffle: bool = False,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle

    def fit(self, X: ArrayLike, y: Any = None, **params: Any) -> Self:
        """Find the components. `params` are those of `fit_transform`."""
        self.fit_transform(X, **params)
        return self

    @fitting
    def fit_transform(
        self, X: ArrayLike, y: Any = None, W: ArrayLike | None = None, H: ArrayLike | None = None
    ) -> Array:
        """Find both factors and return W. With ``init="custom"``, start from `W` and `H`."""
        found = self._fit_factors(X, W, H)
        self.components_, self.n_components_ = found.h, len(found.h)
        self.n_iter_, self.reconstruction_err_ = found.iterations, found.error
        return found.w

    def inverse_transform(self, X: Any) -> Any:
        """Return ``X @ components_``."""
        check_is_fitted(self, "components_")
        return X @ self.components_ if issparse(X) else self._expand(X, self.components_)

    def _fit_factors(self, X: ArrayLike, W: ArrayLike | None, H: ArrayLike | None) -> _Factors:
        x = features(self, X, reset=True)
        data = Nonnegative(x)
        return self._solve(data, *self._start(data, W, H), moves_h=True, single=is_single(X, x))

    def _transform(self, x: Features, single: bool) -> Array:
        self._check_parameters()
        return self._encode(Nonnegative(x), self.components_, single).w

    def _count(self, features: int) -> int | None:
        """Return None if that is left to any given factors."""
        if self.n_components == "auto":
            return None
        return features if self.n_components is None else int(self.n_components)

    def _start(
        self, data: Nonnegative, W: ArrayLike | None, H: ArrayLike | None
    ) -> tuple[Array, Array]:
        rows, columns = data.shape
        count = self._count(columns)
        if self.init == "custom":
            h = given_factor(H, "H", (count, columns))
            return given_factor(W, "W", (rows, len(h))) / data.unit, h.T / data.unit
        if W is not None or H is not None:
            warn("When init!='custom', provided W or H are ignored.", RuntimeWarning)
        if self.solver == "mu" and self.init == "nndsvd":
            warn(
                "The multiplicative update ('mu') solver cannot update zeros, and init='nndsvd' "
                "has many. Use 'nndsvda' or 'nndsvdar'.",
                UserWarning,
            )
        return starting_factors(data, count or columns, self.init, self.random_state)

    def _encode(self, data: Nonnegative, h: Array, single: bool) -> _Factors:
        """Find W alone."""
        w = np.empty((data.shape[0], len(h)))
        return self._solve(data, w, h.T, moves_h=False, single=single)

    def _beta(self, data: Nonnegative) -> float:
        beta = float(_BETAS[self.beta_loss] if isinstance(self.beta_loss, str) else self.beta_loss)
        if self.solver != "mu" and beta not in (1, 2):
            raise ValueError(
                f"Invalid beta_loss parameter: solver {self.solver!r} does not handle "
                f"beta_loss = {self.beta_loss!r}. Use solver='mu'."
            )
        if beta <= 0 and data.least == 0:
            raise ValueError(
                "When beta_loss <= 0 and X contains zeros, the divergence is infinite. Add small "
                "values to X, mark the zeros as missing with NaN, or use a positive beta_loss."
            )
        return beta

    def _penalties(self, data: Nonnegative, beta: float, *units: float) -> tuple[float, ...]:
        """Return l1 and l2 for W and then H, when they and the loss are in the kernel's units."""
        alphas = self.alpha_W, self.alpha_W if self.alpha_H == "same" else float(self.alpha_H)
        loss_exponent = 2 * beta * math.log2(data.unit)
        return tuple(
            size * alpha * share * 2.0 ** min(power * math.log2(unit) - loss_exponent, 500)
            for size, alpha, unit in zip(data.shape[::-1], alphas, units, strict=True)
            for power, share in ((1, self.l1_ratio), (2, 1 - self.l1_ratio))
        )

    def _solve(
        self, data: Nonnegative, w: Array, v: Array, *, moves_h: bool, single: bool
    ) -> _Factors:
        """`v` is the transpose of H. It is in the units of `data` if it moves, else the user's."""
        w_unit = h_unit = data.unit
        if not moves_h:
            h_unit = _unit_of_fixed(v)
            w_unit, v = data.unit / h_unit * data.unit, np.divide(v, h_unit, dtype=np.float64)
        beta = self._beta(data)
        shuffles = self.shuffle and self.solver == "cd"
        seed = int(check_random_state(self.random_state).randint(2**31 - 1)) if shuffles else None
        penalties = self._penalties(data, beta, w_unit, h_unit)
        settings = (
            beta,
            _SOLVERS.index(self.solver),
            penalties,
            moves_h and self.init == "custom",
            seed,
        )
        with progress_if(self.verbose, "NMF") as on_iteration:
            outcome, iterations, divergence = data.native.factorize(
                w, v, moves_h, settings, self.tol, self.max_iter, on_iteration
            )
        heed("NMF", [outcome])
        dtype = np.float32 if single else np.float64
        w, h = (_in_units(a, unit, dtype) for a, unit in ((w, w_unit), (v.T, h_unit)))
        return _Factors(w, h, iterations, math.sqrt(2 * divergence) * np.power(data.unit, beta))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        return tags


def _unit_of_fixed(v: Array) -> float:
    largest = float(v.max())
    if not (v.min() >= 0 and largest < math.inf):
        raise ValueError("components_ must be finite and not negative.")
    return 2.0 ** (math.frexp(largest)[1] - 1)


def _in_units(factor: Array, unit: float, dtype: Any) -> Array:
    return np.ascontiguousarray(factor if unit == 1 else factor * unit, dtype)
