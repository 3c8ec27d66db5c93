"""The clusterers are scikit-learn estimators, and blind to the data's form and the thread count."""

import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian import cluster
from gramian.cluster import BregmanCoclustering, KMeans, KMedians
from support.process import run_python

SHUFFLED = "The check shuffles the rows, so the same draws pick other seeds, as in scikit-learn."


@pytest.fixture(params=[KMeans, KMedians, BregmanCoclustering])
def model(request):
    return request.param(3, random_state=0)


def state(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def labels(model):
    return model.row_labels_ if type(model) is BregmanCoclustering else model.labels_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        KMeans(2),
        KMedians(2),
        BregmanCoclustering(2),
        BregmanCoclustering(2, divergence="i-divergence"),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": SHUFFLED for form in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def wide_indices(x):
    a = scipy.sparse.csr_array(x)
    return scipy.sparse.csr_array((a.data, a.indices.astype("i8"), a.indptr.astype("i8")), a.shape)


def repeated_entries(x):
    half = scipy.sparse.coo_array(x / 2)
    return scipy.sparse.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "swapped": lambda x: x.astype(">f8"),
    "int32": lambda x: x.astype("i4"),
    "float32": lambda x: x.astype("f4"),
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "csc": scipy.sparse.csc_matrix,
    "int64 indices": wide_indices,
    "repeated entries": repeated_entries,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_data_changes_nothing(model, form, rng):
    x = rng.integers(1, 9999, (200, 7)) * (rng.random((200, 7)) < 0.7) * 1.0
    x[3] = 0
    expected = clone(model).fit(x)
    assert_array_equal(labels(model.fit(FORMS[form](x))), labels(expected))
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(FORMS[form](x)), expected.labels_)
        assert_allclose(model.transform(FORMS[form](x)), expected.transform(x), rtol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(20_000, 9), (40, 9000)])
def test_the_thread_count_changes_no_bit(model, form, shape, rng):
    x = form(rng.standard_normal(shape) + rng.integers(3, size=(shape[0], 1)))
    with threadpool_limits(1):
        expected = state(model.fit(x))
    with threadpool_limits(3):
        assert_equal(state(model.fit(x)), expected)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 50, 99])
def test_a_failed_fit_names_the_cause_and_changes_nothing(model, form, bad, row, rng):
    x = rng.standard_normal((100, 4))
    before = state(model.fit(x))
    x[row, 2] = bad
    for method in filter(lambda name: hasattr(model, name), ["fit", "predict", "transform"]):
        with pytest.raises(ValueError, match="NaN or infinity"):
            getattr(model, method)(form(x))
    assert_equal(state(model), before)


def test_malformed_sparse_structure_is_refused(model):
    x = scipy.sparse.csr_array(np.eye(5))
    assert x.has_canonical_format
    x.indices[2] = 77
    with pytest.raises(ValueError, match="malformed"):
        model.fit(x)


@pytest.mark.parametrize(
    ("settings", "weights", "message"),
    [
        ({"n_clusters": 6}, None, "n_samples=5 should be"),
        ({"init": "random"}, [1, 0, 0, 0, 0], "without weight"),
        ({"init": np.eye(3, 5)}, None, "number of clusters"),
        ({"init": np.eye(2)}, None, "number of features"),
        ({"init": np.full((2, 5), np.nan)}, None, "NaN"),
        ({}, [1, 1, 1, 1, -1], "Negative"),
        ({}, [1, 1, 1, 1, np.inf], "infinity"),
        ({}, [0] * 5, "non-zero"),
    ],
)
def test_bad_arguments_are_named(settings, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).set_params(**settings).fit(np.eye(5), sample_weight=weights)


@pytest.mark.parametrize("centres", [np.ones((2, 4)), np.ones((0, 5)), np.ones(5)])
def test_tampered_centres_are_refused(centres):
    model = KMeans(2).fit(np.eye(5))
    model.cluster_centers_ = centres
    for method in model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match="centers"):
            method(np.eye(5))


def test_verbose_shows_a_bar_and_changes_nothing(model, rng, capsys):
    x = rng.standard_normal((100, 4))
    assert_equal(state(clone(model).set_params(verbose=1).fit(x)), state(model.fit(x)))
    assert type(model).__name__ in capsys.readouterr().err


def test_pickles_use_the_public_path(model, rng):
    saved = pickle.dumps(model.fit(rng.standard_normal((20, 4))))
    assert b"gramian.cluster._" not in saved
    assert_equal(state(pickle.loads(saved)), state(model))


def test_other_names_are_scikit_learns():
    assert cluster.DBSCAN is sklearn.cluster.DBSCAN


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_fits_after_its_parent_has():
    code = """
        import os, signal, numpy as np
        from gramian.cluster import KMeans

        x = np.random.default_rng(0).normal(size=(20_000, 4))
        inertia = KMeans(random_state=0).fit(x).inertia_
        if (child := os.fork()) == 0:
            signal.alarm(50)
            os._exit(KMeans(random_state=0).fit(x).inertia_ != inertia)
        report(os.waitpid(child, 0)[1])
    """
    assert run_python(code, GRAMIAN_NUM_THREADS="3") == 0
