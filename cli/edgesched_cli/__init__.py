"""The `edgesched` command."""

import os

# Read when numpy is imported. The products here are small, so more threads only spin and cost memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
