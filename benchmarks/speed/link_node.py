"""The simulated node that the gateway's benchmarks talk to, in a process of its own."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

EDGESCHED = [sys.executable, "-m", "edgesched_cli"]


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@contextmanager
def simulator(bundle, *options):
    """A scratch folder in which `port` is the node's."""
    with TemporaryDirectory() as folder:
        command = [*EDGESCHED, "sim", f"--bundle={bundle}", "--link=port", "--seed=1"]
        with subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.PIPE) as process:
            try:
                process.stderr.readline()
                yield Path(folder)
            finally:
                process.terminate()
