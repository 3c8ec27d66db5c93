"""Check a wheel as a user would meet it: in a new environment, with no compiler on the path."""

import argparse
import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from collections.abc import Mapping
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
MOST_BYTES = 15_000_000
TIMEOUT = 900
ON_X86 = platform.machine().lower() in ("x86_64", "amd64")
LEVELS = ("baseline", "avx2", "avx512") if ON_X86 else ("neon",)
# OPENBLAS_CORETYPE would have NumPy run instructions that the emulated processor lacks.
NOT_INHERITED = ("PYTHON", "GRAMIAN_", "OPENBLAS_CORETYPE")
INTERFACE_FILES = ("py.typed", "_native/_kernels/__init__.pyi", "cython_linalg.pxd")
NOTICES = {
    "LICENSE": ["the Gramian contributors"],
    "licenses/pybind11.txt": ["Wenzel Jakob"],
    "licenses/xsimd.txt": ["QuantStack", "Boost Software License", "Sun Microsystems", "sse2neon"],
}

# Reaches the small, stacked and blocked kernels and a model, on the module that argv names.
SOLVE = """
import sys
import numpy as np
import gramian, gramian.linalg, gramian.linear_model

level = gramian.show_config("dicts")["instruction_set"]
assert level == sys.argv[1], level
rng = np.random.default_rng(0)
for shape in [(4, 4), (40, 8, 8), (150, 150)]:
    a = rng.standard_normal(shape) + shape[-1] * np.eye(shape[-1])
    b = rng.standard_normal((*shape[:-1], 3))
    np.testing.assert_allclose(a @ gramian.linalg.solve(a, b), b, atol=1e-12)
    q, r = gramian.linalg.qr(a)
    np.testing.assert_allclose(q @ r, a, atol=1e-11)
    lower = gramian.linalg.cholesky(a @ a.mT)
    np.testing.assert_allclose(lower @ lower.mT, a @ a.mT, atol=1e-9)
x, w = rng.standard_normal((300, 10)), rng.standard_normal(10)
np.testing.assert_allclose(gramian.linalg.lstsq(x, x @ w)[0], w, atol=1e-12)
assert gramian.linear_model.LogisticRegression().fit(x, x @ w > 0).score(x, x @ w > 0) > 0.95
print("Solved on", level)
"""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(f"check_wheel: {complaint}")


def run(*command: str | Path, env: Mapping[str, str], cwd: Path | None = None) -> None:
    code = subprocess.run(command, env=env, cwd=cwd, timeout=TIMEOUT, check=False).returncode
    require(code == 0, f"{command[0]} failed with status {code}")


def check_files() -> None:
    distribution = importlib.metadata.distribution("gramian")
    package = Path(str(distribution.locate_file("gramian")))
    for name in INTERFACE_FILES:
        require((package / name).is_file(), f"{name} is missing")
    for level in LEVELS:
        require(any(package.glob(f"_native/_gramian_{level}.*")), f"no module for {level}")
    for name, holders in NOTICES.items():
        text = distribution.read_text(f"licenses/{name}") or ""
        for holder in holders:
            require(holder in text, f"{name} lacks the notice of {holder}")


def check_installed() -> None:
    """Check the files, each module that this processor runs, and the demo."""
    import gramian

    check_files()
    for name in ("numpy", "scipy", "scikit-learn"):
        print(name, importlib.metadata.version(name), flush=True)
    levels = gramian.show_config("dicts")["available_instruction_sets"]
    require(bool(levels), "no compiled module runs here")
    env = {**os.environ, "GRAMIAN_FALLBACK": "error"}
    for level in levels:
        run(sys.executable, "-I", "-c", SOLVE, level, env={**env, "GRAMIAN_ISA": level})
    run(sys.executable, "-I", PROJECT / "examples/demo.py", env=env)


def oldest_dependencies() -> list[str]:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    return [bounds.partition(",")[0].replace(">=", "==") for bounds in project["dependencies"]]


def check_wheel(wheel: Path, pins: list[str]) -> None:
    """Install a Linux wheel and check it, then run it on a processor without AVX."""
    size = wheel.stat().st_size
    require(size < MOST_BYTES, f"{wheel.name} has {size} bytes; the limit is {MOST_BYTES}")
    qemu = shutil.which("qemu-x86_64") or ""
    require(bool(qemu) or not ON_X86, "qemu-x86_64 is missing; Debian has it in qemu-user")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder, with_pip=True, symlinks=True)
        python = folder / "bin/python"
        env = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        env |= {"PATH": str(python.parent), "GRAMIAN_FALLBACK": "error"}
        install = ("-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:")
        run(python, *install, wheel, *pins, env=env, cwd=folder)
        run(python, "-I", Path(__file__).resolve(), "--installed", env=env, cwd=folder)
        if ON_X86:
            print("\nOn an emulated Nehalem:", flush=True)
            run(qemu, "-cpu", "Nehalem", python, "-I", "-c", SOLVE, "baseline", env=env, cwd=folder)
    print(f"{wheel.name} ({size / 1e6:.1f} MB) passed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("wheel", nargs="?", type=Path, help="a Linux wheel for this interpreter")
    subject.add_argument("--installed", action="store_true", help="check this environment's copy")
    parser.add_argument("--oldest", action="store_true", help="install the oldest dependencies")
    arguments = parser.parse_args()
    if arguments.installed and arguments.oldest:
        parser.error("--oldest needs a wheel to install")
    if arguments.installed:
        check_installed()
    else:
        check_wheel(arguments.wheel.resolve(), oldest_dependencies() if arguments.oldest else [])


if __name__ == "__main__":
    main()
