"""Optimization under SciPy's names. Those that Gramian lacks are SciPy's own."""

from gramian._public import mirror
from gramian.optimize import directions as directions
from gramian.optimize import proximal as proximal
from gramian.optimize import steps as steps
from gramian.optimize import stopping as stopping
from gramian.optimize._constrained import kkt_residuals as kkt_residuals
from gramian.optimize._diagnostics import check_gradient as check_gradient
from gramian.optimize._diagnostics import classify_critical_point as classify_critical_point
from gramian.optimize._diagnostics import convergence_rate as convergence_rate
from gramian.optimize._least_squares import curve_fit as curve_fit
from gramian.optimize._least_squares import least_squares as least_squares
from gramian.optimize._minimize import as_scipy_method as as_scipy_method
from gramian.optimize._minimize import minimize as minimize
from gramian.optimize._programs._bounded import lsq_linear as lsq_linear
from gramian.optimize._programs._bounded import nnls as nnls
from gramian.optimize._programs._constrained import lsq_ball as lsq_ball
from gramian.optimize._programs._constrained import lsq_equality as lsq_equality
from gramian.optimize._programs._labelling import dual_decomposition as dual_decomposition
from gramian.optimize._programs._linprog import linprog as linprog
from gramian.optimize._programs._qp import solve_qp as solve_qp
from gramian.optimize._result import History as History
from gramian.optimize._result import Status as Status

OWN: tuple[str, ...] = (
    "History",
    "Status",
    "as_scipy_method",
    "check_gradient",
    "classify_critical_point",
    "convergence_rate",
    "curve_fit",
    "dual_decomposition",
    "kkt_residuals",
    "least_squares",
    "linprog",
    "lsq_ball",
    "lsq_equality",
    "lsq_linear",
    "minimize",
    "nnls",
    "solve_qp",
)
__all__, __getattr__ = mirror(__name__, OWN, "scipy.optimize")
