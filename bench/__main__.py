import os
import sys

# Set before Gramian loads, so that a call which fell back to a peer is never timed as ours.
os.environ["GRAMIAN_FALLBACK"] = "error"

from bench.cli import main

sys.exit(main())
