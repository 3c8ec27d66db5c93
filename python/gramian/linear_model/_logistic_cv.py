"""Logistic regression with its penalty chosen by cross-validation."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from gramian._arrays import Array
from gramian._data import as_matrix, class_labels, features, sample_weights, shape_of
from gramian.linear_model._base import fitting, require_two_classes
from gramian.linear_model._glm import Objective, Solution, Start, count_outputs
from gramian.linear_model._logistic import L1_RATIOS, LogisticModel
from gramian.linear_model._logistic_grid import Grid, fold_scorer


class LogisticRegressionCV(LogisticModel):
    """`LogisticRegression`, with `C` and `l1_ratio` chosen by cross-validation.

    Folds are weights on the one copy of X, and each fit starts from that at the next smaller C.

    Parameters
    ----------
    Cs : int or array_like, default 10
        The values to try, or how many to spread logarithmically from 1e-4 to 1e4.
    l1_ratios : array_like, optional
        The shares of L1 to try. Without any, the penalty is L2.
    cv : int, splitter or iterable of index pairs, optional
        By default, five stratified folds.
    scoring : str or callable, optional
        By default, accuracy.
    refit : bool, default True
        Whether to fit all the data at the best setting, or to average each fold's best model.
    use_legacy_attributes : bool, default True
        False gives the shapes below; True gives scikit-learn's arrays and dicts by class.
    fit_intercept, penalty, tol, max_iter, class_weight, verbose
        As for `LogisticRegression`.
    dual, solver, n_jobs, intercept_scaling, random_state
        Accepted, but they cannot change the optimum.

    Attributes
    ----------
    classes_, coef_, intercept_, objective_history_, solver_
        As for `LogisticRegression`. The last two describe the last fit that ran.
    C_, l1_ratio_ : float
        The setting chosen from `Cs_` and `l1_ratios_`.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_cs, rows of coef_, n_features)
        With one more column for an intercept.

    Examples
    --------
    >>> from gramian.linear_model import LogisticRegressionCV
    >>> X = np.linspace(-1, 1, 20)[:, None]
    >>> model = LogisticRegressionCV(Cs=[0.01, 100], scoring="neg_log_loss").fit(X, X[:, 0] > 0)
    >>> model.C_
    array([100.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.LogisticRegressionCV._parameter_constraints
    )

    def __init__(
        self,
        *,
        Cs: int | ArrayLike = 10,
        l1_ratios: ArrayLike | None = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: str | Callable[..., float] | None = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    @fitting
    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Choose the penalty and fit. Metadata routing sends `params` to splitter and scorer."""
        cs, ratios = self._cs(), self._ratios()
        x = features(self, X, reset=True)
        rows, columns = shape_of(x)
        classes, numbers = class_labels(self, y, rows)
        given = sample_weights(sample_weight, rows)
        weights = self._weigh_classes(classes, numbers, given)
        require_two_classes(classes, numbers, weights)
        for_splitter, for_scorer = self._route("fit", given, params)
        matrix = as_matrix(x)
        labels = classes[numbers]
        folds = list(
            check_cv(self.cv, labels, classifier=True).split(matrix, labels, **for_splitter)
        )
        if not folds:
            raise ValueError("cv gave no folds")

        grid = Grid(len(folds), len(ratios), len(cs), count_outputs(classes), columns)
        with self._progress() as advance:

            def solve(on: Array | None, c: float, ratio: float, start: Start) -> Solution:
                objective = Objective.from_c("logistic", c, ratio)
                return self._separate(x, classes, numbers, on, objective, advance, start)

            for fold, (train, test) in enumerate(folds):
                counts = np.bincount(np.arange(rows)[train], minlength=rows)
                on_fold = counts * (1.0 if weights is None else weights)
                score = fold_scorer(self._scoring(), matrix, classes, numbers, test, for_scorer)
                for r, ratio in enumerate(ratios):
                    start = None
                    for c in cs.argsort():
                        solution = solve(on_fold, cs[c], ratio, start)
                        start = solution.coef, solution.intercept
                        grid.enter((fold, r, c), solution, score(*start))

            winners = grid.winners(overall=self.refit)
            _, best_ratios, best_cs = winners
            best = 0 if self.refit else slice(None)
            chosen = float(cs[best_cs][best].mean()), float(ratios[best_ratios][best].mean())
            model = grid.average(winners)
            if self.refit:
                solution = solve(weights, *chosen, model)
                model = solution.coef, solution.intercept

        self._record(solution, grid.outcomes)
        self.classes_, (self.coef_, self.intercept_) = classes, model
        self._publish(grid, cs, ratios, *chosen)
        return self

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """Return the score that `scoring` names."""
        _, for_scorer = self._route("score", sample_weight, params)
        return float(get_scorer(self._scoring())(self, X, y, **for_scorer))

    def get_metadata_routing(self) -> Any:
        """Say which metadata the splitter and the scorer take."""
        to_splitter = MethodMapping().add(caller="fit", callee="split")
        to_scorer = MethodMapping()
        for caller in ("fit", "score"):
            to_scorer.add(caller=caller, callee="score")
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(splitter=self.cv, method_mapping=to_splitter)
        return router.add(scorer=get_scorer(self._scoring()), method_mapping=to_scorer)

    def _route(
        self, method: str, weights: ArrayLike | None, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arguments for the splitter, and those for the scorer."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weighted, **params)
            return routed.splitter.get("split", {}), routed.scorer.score
        if params:
            raise ValueError(
                f"{method} takes {sorted(params)} only after "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        return {}, weighted

    def _scoring(self) -> str | Callable[..., float]:
        return "accuracy" if self.scoring is None or self.scoring == "warn" else self.scoring

    def _names_ratios(self) -> bool:
        return not (self.l1_ratios is None or isinstance(self.l1_ratios, str))

    def _cs(self) -> Array:
        if isinstance(self.Cs, int | np.integer):
            return np.logspace(-4, 4, self.Cs)
        cs = np.array(self.Cs, dtype=np.float64)
        if cs.ndim != 1 or cs.size == 0 or not (cs > 0).all():
            raise ValueError(f"Cs must list one or more positive numbers, not {self.Cs!r}")
        return cs

    def _ratios(self) -> Array:
        if not self._names_ratios() and self.penalty != "elasticnet":
            return np.array([L1_RATIOS.get(self.penalty, 0.0)])
        ratios = np.array(self.l1_ratios if self._names_ratios() else [], dtype=np.float64)
        if ratios.ndim != 1 or ratios.size == 0 or not ((ratios >= 0) & (ratios <= 1)).all():
            raise ValueError(f"l1_ratios must list numbers from 0 to 1, not {self.l1_ratios!r}")
        if (ratios != L1_RATIOS.get(self.penalty, ratios)).any():
            raise ValueError(
                f"penalty={self.penalty!r} contradicts l1_ratios={self.l1_ratios!r}. Give only one."
            )
        return ratios

    def _publish(self, grid: Grid, cs: Array, ratios: Array, c: float, ratio: float) -> None:
        named = self._names_ratios()
        self.Cs_, self.l1_ratios_ = cs, ratios if named else np.array([None])
        paths = grid.models if self.fit_intercept else grid.models[..., :-1]
        self.C_: Any = c
        self.l1_ratio_: Any = ratio
        self.coefs_paths_: Any = paths
        self.scores_: Any = grid.scores
        self.n_iter_ = grid.steps
        if not self.use_legacy_attributes:
            return

        def by_c(table: Array) -> Array:
            return table.swapaxes(1, 2) if named else table[:, 0]

        keys = self.classes_[-len(self.coef_) :]
        self.C_ = np.full(len(keys), c)
        self.l1_ratio_ = np.full(len(keys), ratio if named or not self.refit else None)
        self.coefs_paths_ = {key: by_c(paths[:, :, :, k]) for k, key in enumerate(keys)}
        self.scores_ = {key: by_c(grid.scores).copy() for key in keys}
        self.n_iter_ = by_c(grid.steps)[None]
