"""The simulated node that the link benchmarks talk to, in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def simulator(bundle, *options):
    """A scratch folder in which `port` is the node's."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "edgesched_cli", "sim", f"--bundle={bundle}", "--link=port", "--seed=1"]
        with subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.PIPE) as process:
            try:
                process.stderr.readline()
                yield Path(folder)
            finally:
                process.terminate()
