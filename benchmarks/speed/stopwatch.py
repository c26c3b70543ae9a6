"""Timing one `edgesched` command. A child's peak memory starts at its parent's, so callers must stay small."""

import multiprocessing
import os
import subprocess
import sys
import time

from link_node import EDGESCHED


def measure(label, *arguments):
    start = time.perf_counter()
    with subprocess.Popen(
        [*EDGESCHED, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as child:
        said = child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"edgesched {arguments[0]} failed:\n{said}")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{label:36} {wall:6.1f} s wall {cpu:6.1f} s CPU {usage.ru_maxrss / 1024:6.0f} MiB", flush=True)


def apart(function, *arguments):
    """Call it in a process of its own."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()
