"""Extra memory, on matrices so large that one copy too many cannot hide in the workspace."""

from bench.case import MemoryCase
from bench.cases import linalg
from bench.inputs import drawn, fixed

SQUARE = drawn(3000, 3300, count=1)
TALL = fixed((2_000_000, 10), (20_000, 500))

CASES = [
    *(
        MemoryCase(f"memory/{build.__name__}", build, SQUARE, copies=1)
        for build in (linalg.cholesky, linalg.solve, linalg.slogdet, linalg.inv, linalg.qr)
    ),
    MemoryCase("memory/qr_tall", linalg.qr, TALL, copies=1),
    MemoryCase("memory/lstsq_tall", linalg.lstsq, TALL, copies=0),
]
