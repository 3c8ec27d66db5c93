"""Ctrl-C stops every long call from inside, and leaves the library as it was.

How soon it does so is a benchmark: `python -m bench threads/ctrl_c`.
"""

import pickle
import signal
import time
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone

from gramian import (
    cluster,
    decomposition,
    factor,
    kernel_ridge,
    linalg,
    linear_model,
    recommend,
    svm,
)
from gramian.metric_learning import ITML
from gramian.neural_network import MLPClassifier
from gramian.scipy import linalg as scipy_linalg
from support.calls import assert_same_bits
from support.matrices import gaussian

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers"),
    pytest.mark.usefixtures("two_threads"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

# A call that has had this much processor time has passed dozens of polls.
AMPLE_SECONDS = 5


def is_stopped_from_inside(job):
    """Signals arrive all the time, and the third in a row to find Python at one place raises.

    Python itself would handle one as a kernel starts and one as it ends.
    """
    place, count = None, 0

    def handle(_, frame):
        nonlocal place, count
        here = frame, frame.f_lasti
        place, count = here, count + 1 if here == place else 1
        if count == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handle)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        job()
    except KeyboardInterrupt:
        return True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return False


def interrupt(make_job, n):
    """Make the job ever larger until it lasts long enough to be stopped, and return that job."""
    while True:
        job, start = make_job(n), time.process_time()
        if is_stopped_from_inside(job):
            return job
        assert time.process_time() - start < AMPLE_SECONDS
        n = n * 3 // 2


def noise(m, n):
    return np.random.default_rng(0).random((m, n)) - 0.5


def dominant(n):
    a = noise(n, n)
    a.flat[:: n + 1] = n
    return a


CALLS = {
    "solve": (3000, lambda n: partial(linalg.solve, noise(n, n), np.ones(n))),
    "inv": (1900, lambda n: partial(linalg.inv, noise(n, n))),
    "cholesky": (3300, lambda n: partial(linalg.cholesky, dominant(n))),
    "qr": (1700, lambda n: partial(linalg.qr, noise(n, n))),
    "pivoted qr": (1400, lambda n: partial(scipy_linalg.qr, noise(n, n), pivoting=True)),
    "lstsq": (1400, lambda n: partial(linalg.lstsq, noise(n, n), np.ones(n))),
    "eigh": (1100, lambda n: partial(linalg.eigh, noise(n, n))),
    "eigvalsh": (1700, lambda n: partial(linalg.eigvalsh, noise(n, n))),
    "svd": (800, lambda n: partial(linalg.svd, noise(n, n))),
    "svdvals": (1300, lambda n: partial(linalg.svdvals, noise(n, n))),
    "tall lstsq": (
        10**7,
        lambda n: partial(
            linalg.lstsq, np.broadcast_to(noise(1, 50), (n, 50)), np.broadcast_to(1.0, n)
        ),
    ),
    "stack": (10**6, lambda n: partial(linalg.det, np.broadcast_to(noise(24, 24), (n, 24, 24)))),
    "solution_set": (1300, lambda n: partial(factor.solution_set, noise(n, n + 9), np.ones(n))),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_long_factorization(name):
    n, make_job = CALLS[name]
    before = linalg.inv(gaussian(300, 300))
    interrupt(make_job, n)
    assert_same_bits(linalg.inv(gaussian(300, 300)), before)


@pytest.mark.parametrize("method", ["update", "downdate"])
def test_an_interrupted_update_changes_nothing(method):
    cholesky = factor.Cholesky(dominant(1000))
    before = pickle.dumps(cholesky)

    def make_job(k):
        return partial(getattr(pickle.loads(before), method), noise(1000, k) / k)

    assert pickle.dumps(interrupt(make_job, 1500).func.__self__) == before


def dense(n):
    return noise(2 * n, n)


def sparse(n):
    """Columns that are near copies of their neighbours keep iterative solvers busy."""
    rows = 30 * n
    starts = np.random.default_rng(0).integers(0, 5 * n - 20, (rows, 1))
    parts = 1 + noise(rows, 20).ravel() / 100, (starts + np.arange(20)).ravel()
    return scipy.sparse.csr_array((*parts, 20 * np.arange(rows + 1)), shape=(rows, 5 * n))


TIGHT = {"tol": 1e-12, "max_iter": 10**6}
FITS = {
    "normal equations": (linear_model.LinearRegression(), dense, 1400),
    "lsqr": (linear_model.Ridge(1e-6, **TIGHT), sparse, 2000),
    "sparse coordinate descent": (linear_model.Lasso(1e-8, **TIGHT), sparse, 1000),
    "logistic": (linear_model.LogisticRegression(C=1e4, **TIGHT), sparse, 1000),
    "logistic path": (linear_model.LogisticRegressionCV(Cs=2, cv=2, **TIGHT), sparse, 1000),
    "poisson": (linear_model.PoissonRegressor(alpha=1e-8, **TIGHT), sparse, 1000),
    "squared hinge": (svm.LinearSVC(C=1e3, **TIGHT), sparse, 1000),
    "hinge": (svm.LinearSVC(loss="hinge", **TIGHT), sparse, 1000),
    "ranking": (svm.RankSVM(), sparse, 1000),
    "one against the rest": (linear_model.SGDClassifier(tol=None, max_iter=10**6), dense, 100),
}


@pytest.mark.parametrize("name", FITS)
def test_a_long_fit_leaves_the_model_unfitted_and_usable(name):
    template, make_x, n = FITS[name]

    def make_job(n):
        x = make_x(n)
        return partial(clone(template).fit, x, np.random.default_rng(1).integers(0, 3, x.shape[0]))

    model = interrupt(make_job, n).func.__self__
    assert vars(model) == vars(template)
    x, y = noise(60, 2), np.arange(60) % 2
    if "max_iter" in vars(model):
        model.set_params(max_iter=5)
    assert np.isfinite(model.fit(x, y).predict(x)).all()


def pairs(n):
    return np.random.default_rng(0).integers(0, n, (100 * n, 2))


def positive(n):
    return dense(n) + 0.5


OTHERS = {
    "k-means": (cluster.KMeans(300, tol=0, max_iter=10**6), dense, 1200),
    "nmf": (decomposition.NMF(100, init="random", **TIGHT), positive, 300),
    "ratings": (recommend.MatrixFactorization(300, solver="cd"), pairs, 500),
    "kernel ridge": (kernel_ridge.KernelRidge(kernel="laplacian"), dense, 1200),
    "svc": (svm.SVC(), lambda n: noise(n, 20), 8000),
    "network": (MLPClassifier(tol=0, max_iter=10**6), dense, 300),
    "itml": (ITML(tol=0, max_iter=10**9), dense, 50),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_models_are_left_unfitted(name):
    template, make_x, n = OTHERS[name]

    def make_job(n):
        x = make_x(n)
        return partial(clone(template).fit, x, np.random.default_rng(1).integers(0, 3, len(x)))

    assert vars(interrupt(make_job, n).func.__self__) == vars(template)
