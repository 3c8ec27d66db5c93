"""Both decompositions are scikit-learn estimators, and blind to the data's form."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian import decomposition
from gramian.decomposition import PCA, TruncatedSVD


@pytest.fixture(params=[PCA, TruncatedSVD])
def model(request):
    return request.param(3)


@pytest.fixture(params=[(300, 7), (9, 300)], ids=["tall", "wide"])
def x(request, rng):
    return rng.integers(1, 9, request.param) * (rng.random(request.param) < 0.6) * 1.0


@parametrize_with_checks([PCA(), PCA(1, whiten=True), TruncatedSVD(1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def repeated_entries(x):
    half = scipy.sparse.coo_array(x / 2)
    return scipy.sparse.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "swapped": lambda x: x.astype(">f8"),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape),
    "int32": lambda x: x.astype("i4"),
    "float32": lambda x: x.astype("f4"),
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_array,
    "repeated": repeated_entries,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_data_changes_nothing(model, x, form):
    before, expected = x.copy(), model.fit_transform(x)
    tolerance = 1e-4 if form == "float32" else 1e-9
    assert_allclose(model.fit(FORMS[form](x)).transform(FORMS[form](x)), expected, atol=tolerance)
    assert_array_equal(x, before)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_non_finite_input_is_refused(model, x, bad, form):
    model.fit(x)
    x[-2, 3] = bad
    for call in model.fit, model.transform:
        with pytest.raises(ValueError, match="NaN or infinity"):
            call(form(x))


@pytest.mark.parametrize("shape", [(20_000, 30), (60, 6000)])
def test_the_thread_count_changes_no_bit(model, shape, rng):
    x = rng.standard_normal(shape)
    with threadpool_limits(1):
        expected = model.fit_transform(x)
    with threadpool_limits(3):
        assert_array_equal(model.fit_transform(x), expected)


def test_python_copies_nothing_of_tall_data(model, rng):
    x = rng.standard_normal((20_000, 20), dtype="f4")
    tracemalloc.start()
    model.fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_frames_come_out_with_names(model, rng):
    frame = pd.DataFrame(rng.standard_normal((20, 4)), columns=list("abcd"))
    scores = model.set_output(transform="pandas").fit_transform(frame)
    assert list(scores) == [f"{type(model).__name__.lower()}{i}" for i in range(3)]
    assert list(model.feature_names_in_) == list("abcd")


def test_pickles_name_the_public_module(model, x):
    saved = pickle.dumps(model.fit(x))
    assert b"gramian.decomposition._" not in saved
    assert_array_equal(pickle.loads(saved).transform(x), model.transform(x))


def test_other_names_are_scikit_learns():
    assert decomposition.FastICA is sklearn.decomposition.FastICA
