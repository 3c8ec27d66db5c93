"""Standard errors, tests and intervals of least squares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import OLS

from gramian.linear_model import LinearRegression
from support import ratios
from support.regression import problem

NIST = ("Norris", "Pontius", "NoInt1", "NoInt2", "Longley", *(f"Wampler{i}" for i in range(1, 6)))


@pytest.mark.parametrize(("intercept", "weighted"), [(True, False), (True, True), (False, True)])
@pytest.mark.parametrize("kind", ["tiny", "tall", "sparse", "correlated"])
def test_statsmodels_agrees_on_repeated_rows(kind, intercept, weighted, rng):
    X, y, weights = problem(kind, rng, weighted)
    table = LinearRegression(fit_intercept=intercept).fit(X, y, weights).summary(confidence=0.9)
    rows = np.repeat(np.arange(len(y)), weights.astype(int) if weighted else 1)
    X = X.toarray() if kind == "sparse" else X
    peer = OLS(y[rows], (np.column_stack([np.ones(len(y)), X]) if intercept else X)[rows]).fit()
    assert table.degrees_of_freedom == peer.df_resid
    assert_allclose(table.standard_errors, peer.bse, rtol=1e-8)
    assert_allclose(table.statistics, peer.tvalues, rtol=1e-7)
    assert_allclose(table.p_values, peer.pvalues, rtol=1e-5, atol=1e-300)
    assert_allclose(table.intervals, peer.conf_int(0.1), rtol=1e-7)
    assert_allclose(table.covariance, peer.cov_params(), rtol=1e-6)


@pytest.mark.parametrize(("name", "digits"), [*((name, 13) for name in NIST), ("Filip", 7.5)])
def test_nist_certified_digits(name, digits, data_dir):
    data = dict(np.load(data_dir / "nist_linear" / f"{name}.npz"))
    intercept = not name.startswith("NoInt")
    model = LinearRegression(fit_intercept=intercept).fit(data["X"][:, int(intercept) :], data["y"])
    table = model.summary()
    assert ratios.correct_digits(table.estimates, data["beta"]) >= digits
    assert not table.redundant
    assert_allclose(
        table.standard_errors,
        data["beta_sd"],
        10 ** (2 - digits),
        1e-9 * (data["residual_sd"] == 0),
    )


def test_a_redundant_column_is_named_and_spoils_only_its_partners(rng):
    start, duration = 1.7e9 + 1e5 * rng.random(99), 1e3 * rng.random(99)
    columns = {"start": start, "end": start + duration, "duration": duration}
    frame, y = pd.DataFrame({**columns, "load": rng.normal(size=99)}), rng.normal(size=99)
    table = LinearRegression().fit(frame, y).summary()
    reduced = LinearRegression().fit(frame.drop(columns="duration"), y).summary()
    assert table.names == ("intercept", "start", "end", "duration", "load")
    assert table.redundant == ("duration",)
    assert "Redundant: duration" in repr(table)
    assert np.isnan(table.p_values[1:4]).all()
    assert_allclose(table.p_values[[0, -1]], reduced.p_values[[0, -1]], rtol=1e-6)


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_column_changes_nothing(level, rng):
    X, y, _ = problem("tiny", rng)
    table = LinearRegression().fit(np.insert(X, 1, level, axis=1), y).summary()
    assert table.redundant == ("x1",)
    expected = LinearRegression().fit(X, y).summary().standard_errors
    assert_allclose(table.standard_errors, np.insert(expected, 2, np.nan))


def test_each_full_set_of_indicators_has_a_redundant_column(rng):
    X = np.column_stack([np.eye(k)[rng.integers(k, size=60)] for k in (3, 2)])
    assert LinearRegression().fit(X, rng.normal(size=60)).summary().redundant == ("x2", "x4")


def test_each_target_has_a_table(rng):
    X, Y = rng.normal(size=(30, 2)), rng.normal(size=(30, 2))
    for table, y in zip(LinearRegression().fit(X, Y).summary(), Y.T, strict=True):
        assert_allclose(table.intervals, LinearRegression().fit(X, y).summary().intervals)


@pytest.mark.parametrize(
    ("kind", "positive", "weight", "confidence", "cause"),
    [
        ("wide", False, None, 0.95, "more rows"),
        ("large sparse", False, None, 0.95, "sparse"),
        ("tiny", True, None, 0.95, "positive"),
        ("tiny", False, 0.02, 0.95, "repeated rows"),
        ("tiny", False, None, 95, "confidence"),
    ],
)
def test_a_refusal_names_its_cause(kind, positive, weight, confidence, cause, rng):
    model = LinearRegression(positive=positive).fit(*problem(kind, rng)[:2], weight)
    with pytest.raises(ValueError, match=cause):
        model.summary(confidence)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_units_of_the_columns_do_not_matter(size, rng):
    X, y, _ = problem("tiny", rng)
    expected = LinearRegression().fit(X, y).summary().statistics
    assert_allclose(LinearRegression().fit(X * size, y).summary().statistics, expected)
