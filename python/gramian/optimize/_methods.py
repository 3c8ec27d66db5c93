"""The table of methods, and the assembly of a descent method from SciPy's options."""

import copy
import dataclasses
from functools import partial
from math import inf
from typing import Any, TypeVar

from gramian.optimize import directions, steps, stopping
from gramian.optimize._constrained import CONSTRAINED_METHODS
from gramian.optimize._descent import Descent
from gramian.optimize._problem import Method, Options, Problem, as_box, require
from gramian.optimize._result import Result
from gramian.optimize.proximal import Box, Term

Part = TypeVar("Part")

_SCIPY_GTOL = 1e-5  # for a norm that comes without one

_STEPS: dict[str, type[steps.StepRule]] = {
    "fixed": steps.Fixed,
    "decay": steps.Decay,
    "bold-driver": steps.BoldDriver,
    "bisection": steps.Bisection,
    "golden-section": steps.GoldenSection,
    "backtracking": steps.Backtracking,
    "wolfe": steps.Wolfe,
    "trust-ratio": steps.TrustRatio,
}


def plain_name(name: str) -> str:
    return name.lower().replace("_", "-").replace(" ", "-")


def _configured(part: Part, options: Options) -> Part:
    """A copy of a direction or a rule, with the options that name its fields."""
    if not dataclasses.is_dataclass(part) or isinstance(part, type):
        return copy.copy(part)
    given = {
        field.name: options.take(field.name) for field in dataclasses.fields(part) if field.init
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return dataclasses.replace(part, **changes) if changes else copy.copy(part)


def _step_rule(step: Any) -> steps.StepRule:
    if isinstance(step, steps.StepRule):
        return step
    if not isinstance(step, str):
        return steps.Fixed(float(step))
    require(plain_name(step) in _STEPS, f"step must be a number, a rule or one of {list(_STEPS)}.")
    return _STEPS[plain_name(step)]()


def _stopping_rule(stop: Any, options: Options, tol: float | None) -> stopping.StoppingRule:
    """A rule that the user gives takes the place of the default, but `ftol` adds to it."""
    gtol, norm = options.take_number("gtol", tol), options.take("norm")
    rules = list(stop) if isinstance(stop, (list, tuple)) else [stop]
    require(all(map(callable, rules)), "stop must be a function of a State, or a list of them.")
    if gtol is not None or norm is not None:
        gtol = _SCIPY_GTOL if gtol is None else gtol
        rules.append(stopping.SmallGradient(gtol, inf if norm is None else norm))
    xtol, xrtol = options.take_number("xtol", 0.0), options.take_number("xrtol", 0.0)
    if xtol or xrtol:
        rules.append(stopping.SmallStep(xtol, xrtol))
    if (rtol := options.take_number("rtol")) is not None or not rules:
        rules.append(stopping.Settled() if rtol is None else stopping.Settled(rtol))
    if ftol := options.take_number("ftol"):
        rules.append(stopping.SmallGain(ftol))
    return rules[0] if len(rules) == 1 else lambda state: any(rule(state) for rule in rules)


def _term(problem: Problem, direction: directions.Direction) -> Term | None:
    term, name = problem.options.take("prox"), problem.method
    require(not problem.constraints, f"Method {name!r} takes no constraints. Use 'sqp'.")
    require(term is None or isinstance(term, Term), "prox must be a Term of optimize.proximal.")
    require(term is None or problem.box is None, "Give bounds or prox, but not both.")
    term = as_box(term, len(problem.x0)) if isinstance(term, Box) else term or problem.box
    if term is not problem.box and term is not None:
        try:
            fits = term.prox(problem.x0, 0.0).shape == problem.x0.shape
        except ValueError as error:
            raise ValueError(f"prox does not suit {len(problem.x0)} variables: {error}") from error
        require(fits, f"prox does not suit {len(problem.x0)} variables.")
    if term is not None and not isinstance(term, direction.handles):
        what, other = ("bounds", "l-bfgs") if isinstance(term, Box) else ("this prox", "fista")
        raise ValueError(f"Method {name!r} cannot take {what}. Use {other!r}.")
    return term


def descend(direction: directions.Direction, problem: Problem) -> Result:
    if problem.constraints and problem.method == "newton":
        return CONSTRAINED_METHODS["newton-kkt"](problem)
    options = problem.options
    direction = _configured(direction, options)
    term = _term(problem, direction)
    rule = _configured(_step_rule(options.take("step", direction.default_step(term))), options)
    own_stop = options.take("stop", [])
    stop = _stopping_rule(own_stop, options, problem.tol)
    most_iterations = options.take_number("maxiter", max(15000, min(200 * len(problem.x0), 10**5)))
    most_evaluations = options.take_number("maxfun", inf)
    options.refuse_rest(problem.method)
    descent = Descent(problem, term, direction, rule, stop, is_wary=not own_stop)
    return descent.run(most_iterations, most_evaluations)


METHODS: dict[str, Method] = {
    "gradient": partial(descend, directions.Gradient()),
    "momentum": partial(descend, directions.Momentum()),
    "nesterov": partial(descend, directions.Nesterov()),
    "adagrad": partial(descend, directions.AdaGrad()),
    "rmsprop": partial(descend, directions.RMSProp()),
    "adam": partial(descend, directions.Adam()),
    "cg": partial(descend, directions.ConjugateGradient()),
    "bfgs": partial(descend, directions.BFGS()),
    "l-bfgs": partial(descend, directions.LBFGS()),
    "newton": partial(descend, directions.Newton()),
    "newton-cg": partial(descend, directions.NewtonCG()),
    "trust-region": partial(descend, directions.TrustRegion()),
    "coordinate": partial(descend, directions.Coordinate()),
    "subgradient": partial(descend, directions.Subgradient()),
    "fista": partial(descend, directions.FISTA()),
    "frank-wolfe": partial(descend, directions.FrankWolfe()),
    **CONSTRAINED_METHODS,
}

ALIASES = {
    "gradient-descent": "gradient",
    "projected-gradient": "gradient",
    "proximal-gradient": "gradient",
    "block": "coordinate",
    "lbfgs": "l-bfgs",
    "l-bfgs-b": "l-bfgs",
    "slsqp": "sqp",
    "trust-ncg": "trust-region",
}

# Those of SciPy's that are in neither table above are left to it.
SCIPY_METHODS = (
    *("nelder-mead", "powell", "tnc", "cobyla", "cobyqa"),
    *("trust-constr", "dogleg", "trust-exact", "trust-krylov"),
)
