"""Runs code in a fresh interpreter, for what happens at import or to a whole process."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

# Only a hang comes near this.
TIMEOUT = 60


def run_python(code, **environment):
    """Runs `code` and returns the value that it passes to `report`.

    Keywords set environment variables, and None removes one. The code can import `support`.
    """
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    prelude = "import json\ndef report(value): print(json.dumps(value), flush=True)\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env={name: value for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def is_sanitized():
    """Whether a sanitizer's run-time library, with its own allocator, is in this process."""
    maps = Path("/proc/self/maps")
    return maps.exists() and bool(re.search(r"lib(clang_rt\.)?[at]san", maps.read_text()))
