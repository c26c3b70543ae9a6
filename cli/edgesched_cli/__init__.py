"""The `edgesched` command."""

import os
import signal
import sys

# Read when numpy is imported. The products here are small, so more threads only spin and cost memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if sys.argv[1:2] == ["run"]:  # SIGHUP means reload, and must not kill a gateway that is still importing
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
