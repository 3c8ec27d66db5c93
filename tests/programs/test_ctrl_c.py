import signal

import numpy as np
import pytest

from gramian.optimize import dual_decomposition, linprog, nnls, solve_qp


def simplex(rng):
    # The largest coefficient takes about 1.6ⁿ pivots on this cube.
    n = 38
    cube = -np.ones(n), np.eye(n) + 2 * np.tri(n, k=-1), 2.0 ** np.arange(1, n + 1) - 1
    return linprog, cube, {"method": "simplex", "options": {"pivot": "dantzig", "maxiter": 10**9}}


def interior_point(rng):
    return solve_qp, (None, np.ones(1500), rng.standard_normal((4000, 1500)), np.ones(4000)), {}


def active_set(rng):
    return nnls, (rng.standard_normal((1800, 3600)), np.ones(1800)), {}


def labelling(rng):
    factors = [(rng.choice(200, 2, False), rng.random((20, 20))) for _ in range(2000)]
    return dual_decomposition, (np.zeros((200, 20)), factors), {}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("make", [simplex, interior_point, active_set, labelling])
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(make, rng):
    solve, arguments, keywords = make(rng)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            solve(*arguments, **keywords)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert linprog([-1], [[1]], [2]).fun == -2
