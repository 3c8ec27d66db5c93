import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import pairwise as peer
from threadpoolctl import threadpool_limits

import gramian.metrics
from gramian.metrics import pairwise

MIRRORED = [name for name in pairwise.OWN if hasattr(peer, name)]
FORMS = {
    "plain": np.asarray,
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "swapped": lambda x: x.astype(">f8"),
    "int8": lambda x: x.astype("i1"),
    "float32": lambda x: x.astype("f4"),
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "csr": scipy.sparse.csr_matrix,
    "csc32": lambda x: scipy.sparse.csc_array(x.astype("f4")),
}


@pytest.mark.parametrize("name", MIRRORED)
@pytest.mark.parametrize("columns", [6, 70])
def test_values_and_types_are_scikit_learns_in_any_form(name, columns, rng):
    x, y = (rng.integers(-3, 4, (n, columns)) * 1.0 for n in (31, 50))
    x[2] = 0
    for form in FORMS.values():
        for arguments in (form(x),), (form(x), form(y)), (form(x), y):
            found, expected = getattr(pairwise, name)(*arguments), getattr(peer, name)(*arguments)
            assert found.dtype == expected.dtype
            slack = 1e-5 if found.dtype == "f4" else 1e-12
            assert_allclose(found, expected, rtol=slack, atol=slack)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pairwise_distances", {"metric": "sqeuclidean"}),
        ("pairwise_distances", {"metric": "l2", "squared": True}),
        ("pairwise_distances", {"metric": "minkowski", "p": 3}),
        ("pairwise_distances", {"metric": lambda a, b: abs(a - b).max()}),
        ("pairwise_kernels", {"metric": "rbf", "gamma": 2, "degree": 5, "filter_params": True}),
        ("pairwise_kernels", {"metric": "poly", "degree": 2.5, "coef0": 0.1}),
        ("pairwise_kernels", {"metric": "chi2"}),
        ("rbf_kernel", {"gamma": 0}),
        ("euclidean_distances", {"squared": True}),
    ],
)
def test_options_mean_what_scikit_learns_do(name, options, rng):
    x, y = rng.random((5, 3)), rng.random((4, 3))
    assert_allclose(getattr(pairwise, name)(x, y, **options), getattr(peer, name)(x, y, **options))


def test_other_names_are_scikit_learns_and_ours_pickle():
    assert pairwise.paired_distances is peer.paired_distances
    assert gramian.metrics.r2_score is sklearn.metrics.r2_score
    assert pickle.loads(pickle.dumps(pairwise.rbf_kernel)) is pairwise.rbf_kernel
    assert scipy.sparse.issparse(pairwise.linear_kernel(scipy.sparse.eye(3), dense_output=False))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("columns", [3, 30])
def test_units_do_not_matter(unit, columns, rng):
    x = rng.normal(size=(20, columns))
    assert_allclose(pairwise.euclidean_distances(x * unit) / unit, peer.euclidean_distances(x))
    assert_allclose(pairwise.cosine_distances(x * unit**3), peer.cosine_distances(x))


@pytest.mark.parametrize("columns", [3, 200])
def test_float32_far_from_the_origin(columns, rng):
    x = (1e4 * rng.integers(0, 3, (60, 1)) + rng.normal(size=(60, columns))).astype("f4")
    exact = np.linalg.norm(x[:, None].astype("f8") - x, axis=2)
    assert_allclose(pairwise.euclidean_distances(x), exact, rtol=1e-6)


@pytest.mark.parametrize("name", MIRRORED)
@pytest.mark.parametrize("form", [np.array, np.float32, scipy.sparse.csr_array])
def test_bad_input_is_named(name, form):
    function, good = getattr(pairwise, name), np.eye(90)
    for bad in np.nan, np.inf:
        x = good.copy()
        x[-1, 3] = bad
        for arguments in (form(x),), (form(x), form(good)), (form(good), form(x)):
            with pytest.raises(ValueError, match="NaN or infinity"):
                function(*arguments)
    with pytest.raises(ValueError, match="Incompatible dimension"):
        function(good, good[:, 1:])


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="gamma"):
        pairwise.rbf_kernel([[1]], gamma=-1)
    with pytest.raises(ValueError, match="Y_norm_squared"):
        pairwise.euclidean_distances([[1]], Y_norm_squared=[1, 2])
    with pytest.raises(ValueError, match="too large to square"):
        pairwise.euclidean_distances([[1e200]])
    with pytest.raises(ValueError, match="too small to square"):
        pairwise.euclidean_distances([[1e-200], [0]])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("function", [pairwise.rbf_kernel, pairwise.cosine_similarity])
def test_the_thread_count_changes_no_bit(function, dtype, rng):
    x = rng.normal(size=(700, 90)).astype(dtype)
    with threadpool_limits(1):
        alone = function(x)
    assert_array_equal(function(x), alone)
    assert_array_equal(alone, alone.T)


def test_conversions_follow_the_geometry(rng):
    x = rng.normal(size=(43, 4)) + 1
    x[5] = 0
    k, centred = x @ x.T, x - x.mean(0)
    distances = np.linalg.norm(x[:, None] - x, axis=2)
    for found, expected in [
        (pairwise.center_kernel(k), centred @ centred.T),
        (pairwise.normalize_kernel(k), peer.cosine_similarity(x)),
        (pairwise.kernel_to_distances(k), distances),
        (pairwise.kernel_to_distances(k, squared=True), distances**2),
        (pairwise.distances_to_kernel(distances), centred @ centred.T),
        (pairwise.distances_to_kernel(distances**2, squared=True), centred @ centred.T),
    ]:
        assert_allclose(found, expected, atol=1e-12)
        assert_array_equal(found, found.T)
    assert pairwise.center_kernel(k.astype("f4")).dtype == "f4"
    whole = np.rint(k)
    assert_allclose(pairwise.center_kernel(whole + 1e15), pairwise.center_kernel(whole), atol=1e-12)


@pytest.mark.parametrize(
    ("method", "change"),
    [("clip", lambda v: v.clip(0)), ("flip", abs), ("shift", lambda v: v - v.min())],
)
def test_repair_changes_only_the_eigenvalues(method, change, rng):
    a = rng.normal(size=(20, 20))
    values, vectors = np.linalg.eigh(a + a.T)
    expected = (vectors * change(values)) @ vectors.T
    assert_allclose(pairwise.repair_kernel(a + a.T, method), expected, atol=1e-12)
    assert_array_equal(pairwise.repair_kernel([[2, 1], [1, 2]], method), [[2, 1], [1, 2]])


@pytest.mark.parametrize(
    ("function", "matrix", "message"),
    [
        (pairwise.center_kernel, [[1, 2], [0, 1]], "not symmetric"),
        (pairwise.center_kernel, [[1, 2]], "square"),
        (pairwise.repair_kernel, [[np.nan]], "NaN"),
        (pairwise.normalize_kernel, [[-1, 0], [0, 1]], "negative"),
        (pairwise.distances_to_kernel, [[0, -1], [-1, 0]], "negative"),
        (pairwise.distances_to_kernel, [[1, 1], [1, 1]], "diagonal"),
    ],
)
def test_conversions_refuse_the_wrong_sort_of_matrix(function, matrix, message):
    with pytest.raises(ValueError, match=message):
        function(matrix)


def test_options_keep_the_digits_far_from_the_origin():
    x = 1.7e9 + np.array([[0.0], [1], [3]])
    assert_array_equal(pairwise.pairwise_distances(x, ensure_all_finite=False)[0], [0, 1, 3])
    assert_allclose(pairwise.rbf_kernel(x, gamma=np.array(1.0))[0], np.exp([0, -1, -9]))
