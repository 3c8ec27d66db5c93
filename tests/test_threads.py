"""Threads change nothing but speed, and survive forks, other threads and Ctrl-C."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import gramian
from support.calls import FUNCTIONS, arguments, assert_same_bits, call, every_function
from support.matrices import gaussian, of_rank
from support.process import is_sanitized, run_python

THREAD_COUNTS = (1, 2, 3, 16)


@pytest.fixture(autouse=True)
def restore_thread_count():
    count = gramian.get_num_threads()
    yield
    gramian.set_num_threads(count)


def at_every_thread_count(action):
    for count in THREAD_COUNTS:
        gramian.set_num_threads(count)
        yield action()


def assert_threads_do_not_matter(name, *args, **options):
    serial, *threaded = at_every_thread_count(lambda: call(name, *args, **options))
    for result in threaded:
        assert_same_bits(result, serial)


@every_function
@pytest.mark.parametrize(
    ("n", "stack"), [(130, ()), (263, ()), (611, ()), (5, (1001,)), (40, (37,)), (263, (2,))]
)
def test_the_same_bits_at_any_thread_count(name, n, stack):
    assert_threads_do_not_matter(name, *arguments(name, n, stack))


@pytest.mark.parametrize("name", ["qr", "lstsq"])
@pytest.mark.parametrize(("rows", "n"), [(30011, 3), (9001, 50), (3000, 200), (200, 500)])
def test_the_same_bits_for_tall_and_wide_matrices(name, rows, n):
    assert_threads_do_not_matter(name, *arguments(name, n, rows=rows))


def test_the_same_bits_with_many_right_hand_sides():
    assert_threads_do_not_matter("solve", gaussian(150, 150), gaussian(150, 1001))
    assert_threads_do_not_matter("solve", gaussian(8, 8), gaussian(8, 20011))
    assert_threads_do_not_matter("lstsq", gaussian(300, 40), gaussian(300, 501))


def test_the_same_bits_when_lstsq_refines_or_drops_columns():
    assert_threads_do_not_matter("lstsq", *arguments("lstsq", 12, rows=20011, condition=1e9))
    assert_threads_do_not_matter("lstsq", of_rank(400, 263, 200), gaussian(400, 2))


@pytest.mark.parametrize("name", ["solve", "inv", "cholesky"])
@pytest.mark.parametrize(("n", "count"), [(5, 1001), (40, 37)])
def test_the_first_bad_matrix_is_named_at_any_thread_count(name, n, count):
    args = arguments(name, n, (count,))
    args[0][count // 2 :] = 0

    def message():
        with pytest.raises(np.linalg.LinAlgError, match=rf"matrix {count // 2}\b") as caught:
            call(name, *args)
        return str(caught.value)

    assert len(set(at_every_thread_count(message))) == 1


def test_python_threads_may_call_at_once():
    gramian.set_num_threads(3)
    jobs = [(name, *arguments(name, n)) for n in (4, 40, 263) for name in FUNCTIONS]
    expected = [call(*job) for job in jobs]
    with ThreadPoolExecutor(8) as executor:
        results = executor.map(lambda job: call(*job), jobs * 4)
        for result, alone in zip(results, expected * 4, strict=True):
            assert_same_bits(result, alone)


def test_the_thread_count_may_change_during_a_call():
    args = arguments("solve", 611)
    expected = call("solve", *args)
    with ThreadPoolExecutor(1) as executor:
        running = executor.map(lambda _: call("solve", *args), range(2 * len(THREAD_COUNTS)))
        for count, result in zip(THREAD_COUNTS * 2, running, strict=True):
            gramian.set_num_threads(count)
            assert_same_bits(result, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.skipif(is_sanitized(), reason="a child can inherit the sanitizer's allocator locked")
def test_a_forked_child_can_compute_even_if_the_pool_was_busy():
    statuses = run_python(
        """
        import os, signal, threading
        from gramian import linalg
        from support.matrices import gaussian

        a = gaussian(400, 400)
        expected = linalg.inv(a)

        def status_of_a_child():
            if (child := os.fork()) == 0:
                signal.alarm(20)  # A child that hangs must not outlive the test.
                is_wrong = (linalg.inv(a) != expected).any()
                tasks = "/proc/self/task"
                has_no_pool = os.path.isdir(tasks) and len(os.listdir(tasks)) < 2
                os._exit(int(is_wrong) + 2 * has_no_pool)
            return os.waitpid(child, 0)[1]

        def keep_the_pool_busy():
            while not done.is_set():
                linalg.inv(a)

        statuses, done = [status_of_a_child()], threading.Event()
        threading.Thread(target=keep_the_pool_busy).start()
        statuses += [status_of_a_child() for _ in range(3)]
        done.set()
        report(statuses)
        """,
        GRAMIAN_NUM_THREADS="3",
    )
    assert statuses == [0] * 4


@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_a_call_and_the_next_one_works(threads):
    # Each stack would take far longer than run_python waits, so it must be stopped from inside.
    interrupted = run_python(
        """
        import signal, threading
        import numpy as np
        from support.calls import assert_like_numpy, call
        from support.matrices import gaussian

        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, interrupted = gaussian(1500, 1500), []
        endless = np.broadcast_to(a, (10_000, 1500, 1500))
        for name, *args in (("slogdet", endless), ("solve", endless, a[0]), ("qr", a), ("inv", a)):
            try:
                threading.Timer(0.03, signal.raise_signal, [signal.SIGINT]).start()
                while True:
                    call(name, *args)
            except KeyboardInterrupt:
                interrupted.append(name)
            assert_like_numpy("inv", a[:200, :200] + 50 * np.eye(200))
        report(interrupted)
        """,
        GRAMIAN_NUM_THREADS=threads,
    )
    assert interrupted == ["slogdet", "solve", "qr", "inv"]


def test_the_thread_count_is_what_was_set():
    assert tuple(at_every_thread_count(gramian.get_num_threads)) == THREAD_COUNTS
    assert gramian.show_config(mode="dicts")["threads"] == THREAD_COUNTS[-1]


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), (1.5, TypeError)])
def test_a_bad_thread_count_is_refused_and_changes_nothing(count, error):
    gramian.set_num_threads(3)
    with pytest.raises(error):
        gramian.set_num_threads(count)
    assert gramian.get_num_threads() == 3


def test_threadpoolctl_lists_the_pool_once():
    gramian.set_num_threads(3)
    (pool,) = (pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "gramian")
    assert (pool["internal_api"], pool["num_threads"]) == ("gramian", 3)


@pytest.mark.parametrize(("user_api", "inside"), [(None, 1), ("gramian", 1), ("blas", 3)])
def test_threadpoolctl_limits_the_pool_and_restores_it(user_api, inside):
    gramian.set_num_threads(3)
    with threadpoolctl.threadpool_limits(1, user_api):
        assert gramian.get_num_threads() == inside
    assert gramian.get_num_threads() == 3
