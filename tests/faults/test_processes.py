"""The pool among other threads and processes, and at exit."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

from support.model_table import MODELS, solution
from support.process import is_sanitized, run_python


@pytest.mark.usefixtures("two_threads")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_eight_threads_may_fit_and_predict_at_once(rng):
    jobs = [(model, *model.data(rng, rows=2000, columns=20)) for model in MODELS]
    shared = jobs[0][0].fit(*jobs[0][1:])
    start = threading.Barrier(8)

    def run(index):
        model, x, y = jobs[index % len(jobs)]
        x = scipy.sparse.csr_array(x) if index % 2 else x
        return np.hstack([*solution(model.fit(x, y)), shared.predict(x)])

    def together(first):
        start.wait()
        return [run(first + 8 * k) for k in range(3)]

    with ThreadPoolExecutor(8) as executor:
        found = list(executor.map(together, range(8)))
    np.testing.assert_equal(found, [[run(first + 8 * k) for k in range(3)] for first in range(8)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_before_any_use_leaves_both_sides_a_pool():
    agree = run_python(
        """
        import hashlib, os, signal
        from gramian import linalg
        from support.matrices import gaussian

        a, (source, sink) = gaussian(400, 400), os.pipe()
        child = os.fork()
        signal.alarm(50)  # A child that hangs must not outlive the test.
        digest = hashlib.sha256(linalg.inv(a)).digest()
        if child == 0:
            os.write(sink, digest)
            os._exit(0)
        report([os.waitpid(child, 0)[1] == 0, os.read(source, 32) == digest])
        """,
        GRAMIAN_NUM_THREADS="3",
    )
    assert agree == [True, True]


def test_joblib_workers_give_the_same_bits_with_their_share_of_the_threads():
    same, counts = run_python(
        """
        import joblib
        import gramian
        from gramian import linalg
        from support.matrices import gaussian

        a, same = gaussian(400, 400), {}
        expected = linalg.inv(a)
        for backend in ("threading", "multiprocessing", "loky"):
            calls = [joblib.delayed(linalg.inv)(a)] * 3  # Processes get it as a memory map.
            same[backend] = all((x == expected).all() for x in joblib.Parallel(2, backend)(calls))
        with joblib.parallel_config("loky"):
            counts = joblib.Parallel(2)([joblib.delayed(gramian.get_num_threads)()] * 2)
        report([same, [count == max(joblib.cpu_count() // 2, 1) for count in counts]])
        """,
        GRAMIAN_NUM_THREADS=None,
        OMP_NUM_THREADS=None,
    )
    assert same == {"threading": True, "multiprocessing": True, "loky": True}
    assert counts == [True, True]


def test_the_interpreter_exits_cleanly_with_daemon_threads_inside_kernels():
    # The threads ask for the GIL as a kernel returns, as it polls, and as it reports progress.
    usable_at_exit = run_python(
        """
        import atexit, sys, threading, time
        import numpy as np
        from gramian import factor, linalg
        from gramian._native import kernels
        from support.matrices import definite, gaussian

        a, x, y = gaussian(300, 300), gaussian(2000, 50), np.sign(gaussian(2000, seed=1))
        cholesky, endless = factor.Cholesky(definite(300)), np.broadcast_to(a, (10**7, 300, 300))
        expected = linalg.inv(a)
        levels, queries = (y > 0).astype(int), np.zeros(2000, int)

        def fit_with_progress():
            model = np.zeros((1, 50)), np.zeros(1)
            kernels.fit_ranking(x, levels, queries, 1.0, *model, 0, 99, lambda _: time.sleep(0.01))

        def forever(job, started):
            started.release()
            while True:
                job()

        started = threading.Semaphore(0)
        for job in (
            lambda: linalg.slogdet(endless),
            lambda: linalg.inv(a),
            lambda: cholesky.update(a[0]),
            fit_with_progress,
        ):
            threading.Thread(target=forever, args=(job, started), daemon=True).start()
            started.acquire()

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        sys.modules["slow_exit"] = SlowExit()
        atexit.register(lambda: report(bool((linalg.inv(a) == expected).all())))
        time.sleep(0.1)
        """,
        GRAMIAN_NUM_THREADS="3",
    )
    assert usable_at_exit


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' states from /proc")
@pytest.mark.skipif(is_sanitized(), reason="a sanitizer may start a thread of its own")
def test_an_idle_pool_sleeps_and_is_never_woken():
    workers, stirred = run_python(
        """
        import os, time
        from pathlib import Path
        from gramian import linalg
        from support.matrices import gaussian

        others = set(os.listdir("/proc/self/task"))
        linalg.inv(gaussian(600, 600))
        workers = set(os.listdir("/proc/self/task")) - others

        def activity():
            files = [Path(f"/proc/self/task/{worker}/status").read_text() for worker in workers]
            lines = [line for text in files for line in text.splitlines()]
            return [line for line in lines if line.startswith("State") or "ctxt_switches" in line]

        # A busy machine may take a while to let each worker reach its sleep.
        for _ in range(100):
            before = activity()
            time.sleep(0.2)
            stirred = activity() != before or any("running" in line for line in before)
            if not stirred:
                break
        report([len(workers), stirred])
        """,
        GRAMIAN_NUM_THREADS="4",
    )
    assert workers >= 3
    assert not stirred


@pytest.mark.skipif(sys.platform != "linux", reason="sets the affinity, and counts in /proc")
@pytest.mark.skipif(is_sanitized(), reason="a sanitizer may start a thread of its own")
def test_no_more_threads_run_than_there_are_cores():
    count, workers, cores = run_python(
        """
        import os
        import gramian
        from gramian import linalg
        from support.matrices import gaussian

        cores = sorted(os.sched_getaffinity(0))[:2]
        os.sched_setaffinity(0, cores)
        gramian.set_num_threads(16)
        before = len(os.listdir("/proc/self/task"))
        linalg.inv(gaussian(600, 600))
        report([gramian.get_num_threads(), len(os.listdir("/proc/self/task")) - before, len(cores)])
        """,
        GRAMIAN_OVERSUBSCRIBE=None,
    )
    assert (count, workers) == (16, cores - 1)
