"""Malformed sparse matrices and tampered objects are refused before any kernel reads them."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from gramian import factor, linear_model
from support.matrices import definite, gaussian
from support.model_table import MODELS

ROWS, COLUMNS = 24, 6
X = np.random.default_rng(0).integers(0, 4, (ROWS, COLUMNS)) * 1.0
X[0] = X[-1] = 1
Y = np.arange(ROWS) % 2

fitted_ridge = linear_model.Ridge().fit(X, Y)
# Each of these reaches a sparse matrix by another road.
USES = (
    fitted_ridge.predict,
    lambda x: linear_model.Ridge().fit(x, Y),
    lambda x: linear_model.SGDClassifier().partial_fit(x, Y, classes=[0, 1]),
    lambda x: linear_model.LassoCV(cv=[(np.arange(12), np.arange(6, 20))]).fit(x, Y),
    lambda x: linear_model.LogisticRegressionCV(cv=2).fit(x, Y),
    lambda x: linear_model.lasso_path(x, Y),
)


def put(at, value):
    def change(array):
        array = array.astype(np.result_type(array, np.min_scalar_type(value), np.int32))
        array[at] = value
        return array

    return change


# The first index is 0, so 2³² would wrap to what it was.
BAD_INDICES = (
    *(put(at, value) for at in (0, -1) for value in (-1, ROWS, 2**31 - 1, 2**32, -(2**40))),
    lambda a: a[:-1],
    lambda a: a + 0.5,
    lambda a: a[:, None],
)
BAD_INDPTR = (
    *(put(at, value) for at in (0, 1, -1) for value in (-1, 10**9, 2**32)),
    put(0, 1),
    put(2, 0),
    put(-1, 0),
    lambda a: a[:-1],
    lambda a: a[:0],
    lambda a: np.append(a, a[-1]),
    lambda a: a + 0.5,
)
BAD_DATA = (lambda a: a[:-1], lambda a: a[..., None])


def first_row(entries):
    def change(rows):
        rows[0] = entries(rows[0])
        return rows

    return change


COMPRESSED = {"indices": BAD_INDICES, "indptr": BAD_INDPTR, "data": BAD_DATA}
DAMAGE = {
    "csr": COMPRESSED,
    "csc": COMPRESSED,
    "bsr": COMPRESSED | {"data": (*BAD_DATA, lambda a: a.repeat(5, 1))},
    "coo": {
        "coords": [lambda c, bad=bad: (bad(c[0]), c[1]) for bad in BAD_INDICES]
        + [lambda c, bad=bad: (c[0], bad(c[1])) for bad in BAD_INDICES],
        "data": BAD_DATA,
    },
    "dia": {"offsets": (*BAD_INDICES[-3:], np.zeros_like), "data": BAD_DATA},
    "lil": {
        "rows": [first_row(lambda r, j=j: [*r[:-1], j]) for j in (-1, COLUMNS, 2**32)]
        + [first_row(lambda r: r[:-1]), lambda a: a[:-1]],
        "data": (first_row(lambda r: r * 1000), lambda a: a[:-1]),
    },
}


def sparse(kind, dtype="f8", interface="array"):
    options = {"blocksize": (2, 3)} if kind == "bsr" else {}
    return getattr(scipy.sparse, f"{kind}_{interface}")(X.astype(dtype), **options)


@pytest.mark.parametrize("dtype", ["f8", "u1"])
@pytest.mark.parametrize(("kind", "part"), [(k, part) for k in DAMAGE for part in DAMAGE[k]])
def test_malformed_structure_is_refused_in_every_format(kind, part, dtype):
    for damage in DAMAGE[kind][part]:
        for interface, canonical in [("array", True), ("matrix", False)]:
            x = sparse(kind, dtype, interface)
            if hasattr(x, "has_canonical_format"):
                x.has_canonical_format = canonical  # SciPy keeps this, whatever changes later.
            setattr(x, part, damage(getattr(x, part)))
            for use in USES:
                with pytest.raises(ValueError, match="sparse structure of X is malformed"):
                    use(x)


def test_indices_reordered_under_a_stale_flag_are_refused_with_a_remedy_that_works():
    x = sparse("csr")
    assert x.has_canonical_format
    x.indices[:] = COLUMNS - 1 - x.indices
    with pytest.raises(ValueError, match="has_canonical_format = False"):
        fitted_ridge.predict(x)
    x.has_canonical_format = False
    np.testing.assert_allclose(fitted_ridge.predict(x), fitted_ridge.predict(X[:, ::-1]))


@given(
    st.sampled_from(["csr", "csc", "bsr"]),
    st.sampled_from(["f8", "f4", "i2"]),
    st.lists(st.tuples(st.booleans(), st.integers(0, 200), st.integers(-1, 30)), max_size=3),
)
def test_any_edit_of_the_structure_is_honoured_or_refused(kind, dtype, edits):
    x = sparse(kind, dtype)
    for in_indptr, at, value in edits:
        array = x.indptr if in_indptr else x.indices
        array[at % len(array)] = value
    x.has_canonical_format = False
    before = [array.copy() for array in (x.data, x.indices, x.indptr)]
    used, size = x.indices[: x.indptr[-1]], {"csr": COLUMNS, "csc": ROWS, "bsr": 2}[kind]
    rises = x.indptr[0] == 0 and (np.diff(x.indptr) >= 0).all() and x.indptr[-1] <= len(x.indices)
    if rises and ((used >= 0) & (used < size)).all():
        dense = type(x)(tuple(copy.deepcopy(before)), shape=x.shape).toarray()
        np.testing.assert_allclose(fitted_ridge.predict(x), fitted_ridge.predict(dense), atol=1e-12)
    else:
        with pytest.raises(ValueError, match="malformed"):
            fitted_ridge.predict(x)
    np.testing.assert_equal([x.data, x.indices, x.indptr], before)


MISSHAPEN = (
    lambda a: np.resize(a, (*np.shape(a)[:-1], np.size(a) + 4)),
    lambda a: np.atleast_1d(a)[..., :0],
    lambda a: np.array([[a, a]] * 2),
    lambda a: "text",
)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_tampered_coefficients_are_refused(model, rng):
    x, y = model.data(rng)
    fitted = model.fit(x, y)
    for name in {"coef_", "intercept_"} & vars(fitted).keys():
        for change in MISSHAPEN:
            tampered = copy.copy(fitted)
            setattr(tampered, name, change(getattr(fitted, name)))
            with pytest.raises(ValueError, match=r"do not fit|could not convert"):
                tampered.predict(x)
    fitted.n_features_in_ += 1
    with pytest.raises(ValueError, match="coef_"):
        fitted.predict(scipy.sparse.csr_array(np.c_[x, x[:, 0]]))


@pytest.mark.parametrize("name", ["coef_", "intercept_", "state_"])
@pytest.mark.parametrize("change", MISSHAPEN)
def test_partial_fit_refuses_a_tampered_model(name, change):
    model = linear_model.SGDClassifier(random_state=0).fit(X, np.arange(ROWS) % 3)
    setattr(model, name, change(getattr(model, name)))
    with pytest.raises(ValueError, match=r"shape|does not fit|could not convert"):
        model.partial_fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    st.sampled_from([{}, {"penalty": "l1", "average": True}, {"learning_rate": "optimal"}]),
    st.integers(0, 10**4),
    st.sampled_from([np.nan, np.inf, -1.0, 0.0, 1e300, -1e300, 2.0**63]),
)
def test_no_number_in_the_stored_state_passes_for_a_model(options, at, value):
    model = linear_model.SGDClassifier(random_state=0, **options).partial_fit(X, Y, classes=[0, 1])
    model.state_[at % len(model.state_)] = value
    before = model.coef_.copy()
    try:
        model.partial_fit(X, Y)
    except ValueError:
        np.testing.assert_equal(model.coef_, before)
    assert np.isfinite(np.c_[model.coef_, model.intercept_]).all()


OBJECTS = {
    "LU": lambda: factor.LU(gaussian(5, 5)),
    "Cholesky": lambda: factor.Cholesky(definite(5)),
    "QR": lambda: factor.QR(gaussian(5, 5)),
    "longer QR": lambda: factor.QR(gaussian(7, 5)).append_rows(gaussian(2, 5)),
    "Woodbury": lambda: factor.Woodbury(definite(5), gaussian(5, 2), gaussian(5, 2, seed=1)),
}


def damaged(value):
    """Each way to spoil one array in a part of a state."""
    if isinstance(value, np.ndarray):
        yield from (value[:-1], value[None], value.astype(complex), None)
        if value.dtype.kind == "i":
            yield from (value - 5, value + 5)
    elif isinstance(value, list | tuple):
        for i, item in enumerate(value):
            yield from ([*value[:i], bad, *value[i + 1 :]] for bad in damaged(item))


@pytest.mark.parametrize("name", OBJECTS)
def test_a_damaged_factorization_is_refused_as_it_is_loaded(name):
    whole = OBJECTS[name]()
    saved, state = pickle.dumps(whole), whole.__getstate__()
    for key, value in state.items():
        for bad in damaged(value):
            if bad is None and key == "recent":  # That only closes the last stage.
                continue
            if name == "longer QR" and key == "stages" and np.shape(bad[0][0]) == (6, 5):
                continue  # The shapes are those of a matrix with one row fewer.
            with pytest.raises(ValueError, match="damaged"):
                whole.__setstate__(state | {key: bad})
    assert pickle.dumps(whole) == saved


@pytest.mark.parametrize(
    ("name", "part", "bad"),
    [
        ("LU", "_swaps", np.full(5, 5, np.int32)),
        ("LU", "_swaps", np.full(5, -1, np.int32)),
        ("LU", "_swaps", np.zeros(4, np.int32)),
        ("LU", "_packed", np.ones((5, 4))),
        ("Cholesky", "_upper", np.ones((5, 4))),
    ],
)
def test_kernels_refuse_the_arrays_of_a_tampered_factorization(name, part, bad):
    tampered = OBJECTS[name]()
    setattr(tampered, part, bad)
    with pytest.raises(ValueError, match=r"do not fit|does not have"):
        tampered.solve(np.ones(5))
