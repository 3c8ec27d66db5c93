"""Every linear model is right in any units, never silently wrong, and blind to the data's form."""

import copy
import doctest
import pickle
import signal
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from gramian import linear_model, svm
from support.model_table import COLUMNS, EXACT, MODELS, ROWS, solution


@pytest.fixture(params=MODELS, ids=lambda model: f"{model.name}-{model.loss.__name__}")
def model(request):
    return request.param


def assert_optimal(model, fitted, x, y, rng):
    """No step of any length, along a column or at random, lowers the convex objective."""
    w, b = solution(fitted)
    value = model.objective((w, b), x, y)
    assert np.isfinite(value)
    units = np.where(np.ptp(x, axis=0) > 0, x.std(0), 1)
    directions = np.eye(len(w) + 1)[-6:]
    for step in np.r_[directions, -directions, rng.standard_normal((4, len(w) + 1))]:
        for length in (0.3, 0.02):
            change = length * step[:-1] / units
            moved = w + change, b + length * step[-1] - change @ x.mean(0)
            assert model.objective(moved, x, y) >= value * (1 - model.slack) - 1e-12


@pytest.mark.parametrize(
    ("units", "offsets"),
    [(1, 0), (1, [1e6, -1e4, 0, 1.7e9]), ([1e7, 1, 1e-5, 1e3], 0), ([1e7, 1, 1e3, 1], 1.7e9)],
    ids=["plain", "offsets", "units", "both"],
)
def test_the_optimum_is_found_in_any_units(model, units, offsets, rng):
    plain, y = model.data(rng)
    x = plain * units + offsets
    fitted = model.fit(x, y)
    assert_optimal(model, fitted, x, y, rng)
    w, b = solution(model.fit(plain, y))
    translated = w / units, b - (w / units * offsets).sum()
    bound = model.objective(translated, x, y) * (1 + model.slack)
    assert model.objective(solution(fitted), x, y) <= bound


@pytest.mark.parametrize("level", [0, 0.1, 1e9])
def test_a_constant_column_gets_no_weight(model, level, rng):
    x, y = model.data(rng)
    x[:, 3] = level
    fitted = model.fit(x, y)
    assert abs(solution(fitted)[0][3]) * max(level, 1) < 1e-6
    assert_optimal(model, fitted, x, y, rng)


def test_more_columns_than_rows(model, rng):
    x, y = model.data(rng, rows=24, columns=60)
    if model.slack == EXACT:
        assert_optimal(model, model.fit(x, y), x, y, rng)
    else:  # The optimum is next to zero, where a relative gap means nothing.
        assert model.fit(x, y).score(x, y) > 0.9


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", ["X", "sparse X", "new X", "y", "weights"])
def test_non_finite_input_is_refused(model, where, bad, rng):
    x, y = model.data(rng)
    fitted, weights = model.fit(x, y), np.ones(ROWS) if where == "weights" else None
    {"y": y, "weights": weights}.get(where, x).flat[-2] = bad
    x = scipy.sparse.csr_array(x) if where == "sparse X" else x
    with pytest.raises(ValueError, match=r"NaN|inf|finite"):
        fitted.predict(x) if where == "new X" else model.fit(x, y, weights)


def test_a_fit_that_stops_short_warns(model, rng):
    if model.name in ("LinearRegression", "Ridge", "RidgeClassifier"):
        pytest.skip("a direct solver")
    x, y = model.data(rng, rows=100, columns=300)
    x += 2 * rng.standard_normal((100, 1))
    with pytest.warns(ConvergenceWarning):
        model.make(max_iter=1).fit(x, y)


@pytest.mark.parametrize("canonical", [True, False])
@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", -1, COLUMNS), ("indices", 0, -1), ("indptr", -1, 10**6), ("indptr", 5, 0)],
)
def test_malformed_sparse_structure_is_refused(model, part, at, value, canonical, rng):
    x, y = model.data(rng)
    fitted, broken = model.fit(x, y), scipy.sparse.csr_array(x)
    broken.has_canonical_format = canonical
    getattr(broken, part)[at] = value
    for call in (lambda: model.fit(broken, y), lambda: fitted.predict(broken)):
        with pytest.raises(ValueError, match=r"ind|sparse"):
            call()


def test_coefficients_of_the_wrong_shape_are_refused(model, rng):
    x, y = model.data(rng)
    fitted = model.fit(x, y)
    for coef in (fitted.coef_[..., :-1], np.ones(COLUMNS + 1), np.ones((2, 2, COLUMNS))):
        fitted.coef_ = coef
        with pytest.raises(ValueError, match="coef"):
            fitted.predict(x)


def forms(x, folder):
    yield np.asfortranarray(x)
    yield np.repeat(np.repeat(x[::-1], 2, 0), 3, 1)[::-2, ::3]
    yield np.frombuffer(x.tobytes()).reshape(x.shape)  # read-only
    yield np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)  # unaligned
    yield x.astype(x.dtype.newbyteorder())
    np.save(folder / "x.npy", x)
    yield np.load(folder / "x.npy", mmap_mode="r")
    yield from (x.tolist(), pd.DataFrame(x), pl.DataFrame(x))
    yield from (x.astype(name) for name in ("int64", "int32", "uint8", "float32"))
    for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia"):
        with warnings.catch_warnings(action="ignore"):  # So many diagonals are inefficient.
            converted = scipy.sparse.csr_array(x).asformat(name)
        yield converted
    for kind in (scipy.sparse.csr_matrix, scipy.sparse.csr_array, scipy.sparse.csc_array):
        for index in (np.int32, np.int64):
            tidy = kind(x)
            tidy.indices, tidy.indptr = tidy.indices.astype(index), tidy.indptr.astype(index)
            yield tidy
            # Each entry twice at half its size, with every row or column in reverse.
            lines = np.repeat(np.arange(len(tidy.indptr) - 1), np.diff(tidy.indptr))
            order = np.lexsort((-tidy.indices, lines)).repeat(2)
            yield kind((tidy.data[order] / 2, tidy.indices[order], 2 * tidy.indptr), x.shape)


def contents(x):
    if scipy.sparse.issparse(x) and x.format in ("csr", "csc"):
        return [x.data, x.indices, x.indptr]
    return x.toarray() if scipy.sparse.issparse(x) else np.asarray(x)


def test_the_form_of_the_data_does_not_matter_and_it_is_not_changed(model, rng, tmp_path):
    x, y = model.data(rng)
    expected, y_before = model.fit(x, y), y.copy()
    for form in (x, *forms(x, tmp_path)):
        before = copy.deepcopy(contents(form))
        fitted = model.fit(form, y)
        model.assert_same(fitted, expected, x, y)
        predicted = fitted.predict(form)
        np.testing.assert_equal(contents(form), before)
        with warnings.catch_warnings(action="ignore"):  # A frame's column names are now missing.
            np.testing.assert_allclose(predicted, fitted.predict(x), atol=1e-5)
    np.testing.assert_equal(y, y_before)
    strided, swapped = y.repeat(2)[::2], y.astype(y.dtype.newbyteorder())
    for form in (y.tolist(), pd.Series(y), pl.Series(y), y.astype("int8"), strided, swapped):
        model.assert_same(model.fit(x, form), expected, x, y)
    flags = x > 1
    model.assert_same(model.fit(flags, y), model.fit(flags * 1.0, y), flags, y)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("counts", [(1, 2, 5), (0, 1, 1)], ids=["repeated", "dropped"])
def test_whole_weights_equal_repeated_rows(model, counts, form, rng):
    x, y = model.data(rng)
    weights = rng.choice(counts, ROWS)
    x[weights == 0] *= 1e6
    before, repeated = weights.copy(), (x.repeat(weights, 0), y.repeat(weights))
    model.assert_same(model.fit(form(x), y, weights), model.fit(*repeated), *repeated)
    np.testing.assert_equal(weights, before)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_any_number_of_threads_gives_the_same_bits(model, form, rng):
    x, y = model.data(rng, rows=9000, columns=40)
    limit = {"max_iter": 2} if hasattr(model.make(), "max_iter") else {}
    results = set()
    for threads in (1, 2, 3):
        with threadpool_limits(threads, "gramian"):
            results.add(np.hstack(solution(model.make(**limit).fit(form(x), y))).tobytes())
    assert len(results) == 1


def test_pickles_name_only_the_public_path(model, rng):
    x, y = model.data(rng)
    fitted = model.fit(x, y)
    stored = pickle.dumps(fitted)
    assert stored.count(b"gramian.") == stored.count(model.module.__name__.encode()) == 1
    assert type(fitted).__module__ == model.module.__name__
    np.testing.assert_equal(pickle.loads(stored).predict(x), fitted.predict(x))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize(
    "estimator",
    [
        lambda: linear_model.SGDClassifier(max_iter=10**5, tol=None),
        lambda: linear_model.LassoCV(eps=1e-6, alphas=2000, tol=1e-12),
        lambda: linear_model.LogisticRegression(C=1e3, l1_ratio=1, tol=1e-12),
        lambda: svm.LinearSVR(C=1e3, tol=1e-12),
    ],
    ids=["sgd", "coordinate descent", "proximal newton", "multipliers"],
)
def test_ctrl_c_ends_a_long_fit(estimator, rng):
    x, y = rng.standard_normal((2500, 1200)), rng.integers(0, 2, 2500)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            estimator().fit(x, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.perf_counter() - start < 2  # Far above the promise, for busy machines.


def test_the_manual():
    page = Path(__file__).parents[2] / "docs" / "linear-models.md"
    text = page.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0
