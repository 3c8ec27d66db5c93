import io
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas
import polars
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.cluster import KMeans

from gramian import plot
from gramian.decomposition import PCA
from gramian.linear_model import LogisticRegression, lasso_path
from gramian.optimize import minimize

AWKWARD = ["_hidden", r"$\broken{ and $5"]
X = np.random.default_rng(0).normal(size=(60, 12))


@pytest.fixture(autouse=True)
def _figures_are_drawn_and_closed():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), dpi=30)
    plt.close("all")


@pytest.fixture(scope="module")
def runs():
    results = [minimize(rosen, [-1, 1], jac=rosen_der, method=m) for m in ("bfgs", "cg")]
    return dict(zip(AWKWARD, results, strict=True))


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("by", ["time", "evaluations"])
def test_convergence_draws_the_history(runs, by):
    ax = plot.convergence(runs, by, optimum=-1)
    for line, run in zip(ax.lines, runs.values(), strict=True):
        np.testing.assert_array_equal(line.get_xdata(), getattr(run.history, by))
        np.testing.assert_array_equal(line.get_ydata(), run.history.objective + 1)
    assert legend(ax) == AWKWARD


def test_runs_in_a_list_are_named_by_method(runs):
    first, second = runs.values()
    assert legend(plot.convergence(first, gradient=True)) == ["bfgs"]
    assert legend(plot.convergence([first, second, first])) == ["bfgs 1", "cg", "bfgs 3"]


def test_a_second_plot_adds_to_the_legend(runs):
    ax = plot.convergence(runs)
    assert legend(plot.convergence(iter(runs.values()), ax=ax)) == [*AWKWARD, "bfgs", "cg"]


def test_an_infeasible_start_is_not_the_optimum():
    line = {"type": "eq", "fun": lambda x: x.sum() - 2}
    gaps = (
        plot.convergence(minimize(lambda x: x @ x, [0, 0], constraints=line)).lines[0].get_ydata()
    )
    assert (gaps[0], gaps[-1]) == pytest.approx((2, 0), abs=1e-5)


@pytest.mark.parametrize("draw", [plot.step_sizes, plot.evaluations])
def test_histograms_hold_every_iteration(runs, draw):
    assert [sum(bars.datavalues) for bars in draw(runs).containers] == pytest.approx([1, 1])


@pytest.mark.parametrize("draw", [plot.convergence, plot.step_sizes, plot.evaluations])
def test_runs_that_diverge_or_never_move(draw):
    runs = [
        minimize(lambda x: x @ x, [start], jac="auto", method="gradient", step=10.0)
        for start in (0.0, 1.0)
    ]
    assert len(legend(draw(runs))) == 2


def test_path(runs):
    ax = plot.path(rosen, runs, size=20)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), runs["_hidden"].history.x)
    assert ax.collections
    with pytest.raises(ValueError, match="two variables"):
        plot.path(rosen, minimize(rosen, np.zeros(3)))


def test_path_of_a_run_that_diverges():
    run = minimize(lambda x: x @ x, [1.0, 2.0], jac="auto", method="gradient", step=10.0)
    assert plot.path(lambda x: np.array([x @ x]), run, size=9).collections


def test_decision_boundary_keeps_float32():
    points = X[:, :2].astype(np.float32)
    model = KMeans(2, n_init=1, random_state=0).fit(points)
    assert legend(plot.decision_boundary(model, points, size=9)) == ["0", "1"]
    with pytest.raises(ValueError, match="size must"):
        plot.decision_boundary(model, points, size=0)


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame])
def test_decision_boundary_follows_the_model(frame):
    data = frame(dict(zip(AWKWARD, X.T[:2], strict=True)))
    y = np.where(X[:, 0] > 0, *AWKWARD)
    ax = plot.decision_boundary(LogisticRegression().fit(data, y), data, y, size=20)
    regions = ax.collections[0].get_array()
    assert {legend(ax)[i] for i in regions[:, -1]} == {AWKWARD[0]}
    assert {legend(ax)[i] for i in regions[:, 0]} == {AWKWARD[1]}
    assert [ax.get_xlabel(), ax.get_ylabel()] == AWKWARD


def test_regularization_path_names_the_largest_first():
    alphas, coefs, _ = lasso_path(X, X @ np.arange(12.0))
    assert legend(plot.regularization_path(alphas, coefs, "abcdefghijkl")) == list("lkjihgfedc")
    with pytest.raises(ValueError, match="a column for each"):
        plot.regularization_path(alphas, coefs.T)


def test_spectrum_of_a_matrix_a_model_and_values():
    expected = np.linalg.svdvals(X - X.mean(axis=0))
    for given in (X - X.mean(axis=0), PCA().fit(X), expected[::-1]):
        np.testing.assert_allclose(plot.spectrum(given).lines[0].get_ydata(), expected)
    with pytest.raises(ValueError, match="Is it fitted"):
        plot.spectrum(PCA())


def test_without_matplotlib_the_error_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import gramian.plot"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "gramian[plot]" in done.stderr


def test_the_example_runs(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "newton.py"
    command = [sys.executable, script, "--shape", "200", "10", "--out", tmp_path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert {line.split()[-1] for line in lines if "newton from" in line} == {"converged"}
    assert (tmp_path / "newton-generated.png").stat().st_size > 0
