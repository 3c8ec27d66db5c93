"""`patch` swaps our functions into NumPy and SciPy, and nothing else notices."""

import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg

import gramian
import gramian.scipy.linalg
from support.calls import (
    ALL_FUNCTIONS,
    arguments,
    assert_close,
    assert_same_bits,
    call,
    every_function,
)
from support.matrices import definite, gaussian
from support.peers import default_as_in_scipy_1_17
from support.process import run_python

FACES = {np.linalg: gramian.linalg, scipy.linalg: gramian.scipy.linalg}
NAMES = [(peer, name) for peer, face in FACES.items() for name in face.ACCELERATED]
every_name = pytest.mark.parametrize(
    ("peer", "name"), NAMES, ids=[f"{peer.__name__}.{name}" for peer, name in NAMES]
)
ORIGINALS = {peer: dict(vars(peer)) for peer in FACES}


def changed():
    return {
        (peer, name)
        for peer, before in ORIGINALS.items()
        for name, value in before.items()
        if vars(peer)[name] is not value
    }


@pytest.fixture(autouse=True)
def allow_fallbacks_and_unpatch(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    yield
    gramian.unpatch()


def test_exactly_the_accelerated_names_change_and_change_back():
    assert set(gramian.linalg.ACCELERATED) == set(ALL_FUNCTIONS)
    gramian.patch()
    assert changed() == set(NAMES)
    gramian.unpatch()
    assert not changed()


@pytest.mark.parametrize("name", ALL_FUNCTIONS)
def test_numpys_name_gives_our_bits(name):
    args = arguments(name, 40)
    with gramian.patch():
        assert_same_bits(getattr(np.linalg, name)(*args), call(name, *args))


def test_scipys_names_hold_our_functions():
    with gramian.patch():
        for name in gramian.scipy.linalg.ACCELERATED:
            assert getattr(scipy.linalg, name) is getattr(gramian.scipy.linalg, name)


def test_patching_and_unpatching_are_idempotent():
    gramian.unpatch()
    gramian.patch()
    first = np.linalg.solve
    gramian.patch()
    assert np.linalg.solve is first
    for _ in range(2):
        gramian.unpatch()
        assert not changed()


def test_a_block_that_raises_unpatches():
    with pytest.raises(KeyError), gramian.patch():
        raise KeyError
    assert not changed()


def test_a_block_leaves_an_outer_patch_in_place():
    with gramian.patch():
        with gramian.patch():
            pass
        assert changed()
    assert not changed()
    gramian.patch()
    with gramian.patch():
        pass
    assert changed()


def test_unpatch_inside_a_block_wins():
    with gramian.patch():
        gramian.unpatch()
        assert not changed()
    assert not changed()


def test_somebody_elses_patch_is_put_back(monkeypatch):
    monkeypatch.setattr(np.linalg, "inv", theirs := lambda a: None)
    with gramian.patch():
        assert np.linalg.inv([[2j]]) == -0.5j
    assert np.linalg.inv is theirs


def test_blocks_may_overlap_in_threads(request):
    def is_patched_throughout(_):
        with gramian.patch():
            return changed() == set(NAMES)

    interval = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(interval))
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_patched_throughout, range(400)))
    assert not changed()


@every_name
def test_signatures_stay_true(peer, name):
    def signature(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, default_as_in_scipy_1_17(name, p)) for p in parameters]

    with gramian.patch():
        patched = getattr(peer, name)
    assert patched.__name__ == name
    assert signature(patched) == signature(ORIGINALS[peer][name])
    assert signature(patched) == signature(getattr(FACES[peer], name))


@every_name
def test_functions_pickle_under_our_public_path(peer, name):
    ours = getattr(FACES[peer], name)
    assert ours.__module__ == FACES[peer].__name__
    with gramian.patch():
        pickled = pickle.dumps(getattr(peer, name))
    assert pickle.loads(pickled) is ours


@every_function
@pytest.mark.parametrize("convert", [lambda x: x + 0j, np.ma.array], ids=["complex", "masked"])
def test_fallbacks_reach_numpy(name, convert):
    args = [convert(x) for x in arguments(name, 4)]
    expected = getattr(np.linalg, name)(*args)
    with gramian.patch():
        assert_same_bits(getattr(np.linalg, name)(*args), expected)


def test_fallbacks_reach_scipy():
    a = definite(4) + 0j
    expected = scipy.linalg.solve(a, a[0])
    with gramian.patch():
        assert_same_bits(scipy.linalg.solve(a, a[0]), expected)


def test_an_error_in_a_fallback_is_the_peers_alone():
    with gramian.patch(), pytest.raises(np.linalg.LinAlgError) as caught:
        np.linalg.inv([[0j]])
    assert caught.value.__context__ is None


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("dtype", [float, complex])
def test_functions_that_call_the_patched_names_still_work(dtype):
    from scipy.sparse.linalg import expm

    a, t = definite(5).astype(dtype), np.arange(9.0)

    def results():
        fit = np.polynomial.polynomial.polyfit(t, gaussian(9).astype(dtype), 2)
        return np.asmatrix(a).I, fit, expm(a), scipy.linalg.solve_discrete_lyapunov(a / 2, a)

    expected = results()
    with gramian.patch():
        assert_close(results(), expected)


def box_class(recognizes):
    class Box:
        """A foreign array whose handler, like Dask's, calls NumPy again and takes no options."""

        def __init__(self, array):
            self.array = array

        def __array_function__(self, function, types, args, kwargs):
            if kwargs or not recognizes(function):
                return NotImplemented
            return Box(getattr(np.linalg, function.__name__)(*(x.array for x in args)))

    return Box


@every_function
@pytest.mark.parametrize("way", ["name", "identity", "old identity", "old table", "new table"])
def test_a_foreign_array_recognizes_the_function(name, way):
    old, args = getattr(np.linalg, name), arguments(name, 4)
    gramian.patch()
    new = getattr(np.linalg, name)
    box = box_class(
        {
            "name": lambda f: (f.__module__, f.__name__) == ("numpy.linalg", name),
            "identity": lambda f: f is new,
            "old identity": lambda f: f is old,
            "old table": {old}.__contains__,
            "new table": {new}.__contains__,
        }[way]
    )
    assert_same_bits(new(*map(box, args)).array, call(name, *args))
    if way == "new table":
        gramian.unpatch()
        assert_same_bits(old(*map(box, args)).array, old(*args))


def test_a_foreign_array_that_declines_gets_numpys_error():
    with gramian.patch(), pytest.raises(TypeError, match="no implementation found"):
        np.linalg.inv(box_class(lambda f: False)(np.eye(2)))


@pytest.mark.parametrize("way", ["super", "_implementation", "__wrapped__"])
def test_a_subclass_can_skip_the_dispatch(way):
    class Tagged(np.ndarray):
        def __array_function__(self, function, types, args, kwargs):
            if way == "super":
                return super().__array_function__(function, types, args, kwargs)
            return getattr(np.linalg.inv, way)(*args, **kwargs)

    with gramian.patch():
        assert type(np.linalg.inv(np.eye(2).view(Tagged))) is Tagged


def test_scipy_loads_with_the_patch_and_not_before():
    code = """
        import sys, gramian
        loaded = [name for name in ("scipy", "sklearn") if name in sys.modules]
        gramian.patch()
        import scipy.linalg
        report([loaded, scipy.linalg.inv([[2j]]).imag.item(), scipy.linalg.inv.__module__])
    """
    assert run_python(code, GRAMIAN_FALLBACK=None) == [[], -0.5, "gramian.scipy.linalg"]
