"""`python -m gramian` runs a program as `python` would, only under the patch."""

import os
import py_compile
import re
import subprocess
import sys
import textwrap
import zipapp

import pytest

from support.process import TIMEOUT

INTROSPECTION = """
    import atexit, pickle, sys
    class Point: pass
    atexit.register(lambda: print(pickle.loads(pickle.dumps(Point)), sys.argv))
    print(sys.argv, sys.path, sorted(globals()), sys.modules[__name__].__dict__ is globals())
    print(__name__, __file__, __package__, __spec__ and __spec__.name, type(__loader__), __doc__)
"""
CALLS = """
    import numpy as np, scipy.linalg, sys
    from concurrent.futures import ThreadPoolExecutor
    list(ThreadPoolExecutor(3).map(np.linalg.inv, [np.eye(2)] * 30))
    np.linalg.inv([[1j]])
    scipy.linalg.det(np.eye(2))
"""


@pytest.fixture
def write(tmp_path):
    def write(name, code):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(code))
        return path

    return write


@pytest.fixture
def python(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")

    def python(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT, check=False
        )
        return done.returncode, done.stdout, done.stderr

    return python


@pytest.mark.parametrize(
    ("flags", "program"),
    [
        ("", "app/link.py"),
        ("-P", "app/link.py"),
        ("", "compiled.pyc"),
        ("", "app.pyz"),
        ("", "-m app"),
    ],
)
def test_the_program_sees_what_python_would_show_it(python, write, tmp_path, flags, program):
    script = write("app/__main__.py", INTROSPECTION)
    zipapp.create_archive(script.parent, tmp_path / "app.pyz")
    py_compile.compile(script, tmp_path / "compiled.pyc")
    (script.parent / "link.py").symlink_to(write("elsewhere/real.py", INTROSPECTION))
    command = [*program.split(), "--", "--report", "-m", "-h", "two words"]
    expected = python(*flags.split(), *command)
    assert expected[0] == 0
    assert python(*flags.split(), "-m", "gramian", *command) == expected


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("job.py", "raise SystemExit('a message')"),
        ("job.py", "def f():\n    1 / 0\nf()"),
        ("job.py", "raise KeyboardInterrupt"),
        ("job.py", "not python at all"),
        ("job.py", "import sys\nsys.excepthook = lambda *e: print(e[2].tb_lineno)\n1 / 0"),
        ("-m job", "1 / 0"),
        ("-m missing", ""),
    ],
)
def test_a_failure_looks_as_it_would_in_python(python, write, program, code):
    write("job.py", code)
    assert python("-m", "gramian", *program.split()) == python(*program.split())


@pytest.mark.parametrize(("arguments", "cause"), [([], "name a script"), (["no.py"], "'no.py'")])
def test_a_bad_command_line_is_explained(python, arguments, cause):
    status, _, errors = python("-m", "gramian", *arguments)
    assert status == 2
    assert cause in errors


def test_without_a_report_nothing_is_counted(python, write):
    check = """
    import gramian.scipy.linalg
    assert scipy.linalg.det is gramian.scipy.linalg.det
    assert np.linalg.inv.func is gramian.linalg.inv
    """
    write("job.py", CALLS + check)
    assert python("-m", "gramian", "job.py") == (0, "", "")


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("sys.exit(7)", 7), ("1 / 0", 1)])
def test_the_report_comes_last_however_the_program_ends(python, write, ending, status):
    write("job.py", f"{CALLS}    {ending}")
    *outcome, errors = python("-m", "gramian", "--report", "job.py")
    assert outcome == [status, ""]
    assert [re.sub(" +", " ", line.strip()) for line in errors.splitlines()[-4:]] == [
        "Gramian served 31 of 32 calls.",
        "30 numpy.linalg.inv served",
        "1 numpy.linalg.inv fell back: complex input",
        "1 scipy.linalg.det served",
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_processes(python, write):
    code = """
        import multiprocessing, os, sys, numpy as np, scipy.linalg, gramian

        def is_patched():
            return "gramian" in repr(np.linalg.solve)

        if __name__ == "__main__":
            if os.fork() == 0:
                sys.exit(print(is_patched()))
            os.wait()
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(is_patched), pool.apply(scipy.linalg.det, [[[2.0]]]))
            with multiprocessing.get_context("spawn").Pool(1, gramian.patch) as pool:
                print(pool.apply(is_patched))
    """
    write("job.py", code)
    status, output, errors = python("-m", "gramian", "--report", "job.py")
    assert (status, output.split()) == (0, ["True", "False", "2.0", "True"]), errors
    assert errors.count("Gramian served") == 1
