"""Time and peak memory of `edgesched fit` and `edgesched replay`, on made-up logs of 16 sensors.

Usage: long_logs.py [ROWS...]
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kills import EDGESCHED

SENSORS, VALUES, SPELL_ROWS = 16, 4, 200


def write_log(path, rows):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    spells = rng.integers(1, VALUES, rows).cumsum() % VALUES
    state = spells[(rng.random(rows) < 1 / SPELL_ROWS).cumsum()]
    means = np.random.default_rng(1).normal(size=(SENSORS, VALUES))
    columns = {f"sensor {at}": (mean[state] + rng.normal(size=rows)).round(3) for at, mean in enumerate(means)}
    times = pd.date_range("2026-01-01", periods=rows, freq="s")
    pd.DataFrame({"time": times, **columns, "state": state}).to_csv(path, index=False)


def measure(label, *arguments):
    start = time.perf_counter()
    with subprocess.Popen(
        [*EDGESCHED, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"edgesched {arguments[0]} failed.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{label:36} {wall:6.1f} s wall {cpu:6.1f} s CPU {usage.ru_maxrss / 1024:6.0f} MiB", flush=True)


def main(sizes=(100_000, 1_000_000)):
    with tempfile.TemporaryDirectory() as name:
        log, model = Path(name, "log.csv"), Path(name, "model.toml")
        for rows in sizes:
            # A child's peak memory starts at its parent's, so this process must stay small.
            writer = multiprocessing.Process(target=write_log, args=(log, rows))
            writer.start()
            writer.join()
            measure(f"fit, {rows:,} rows", "fit", log, "--state", "state", "-o", model)
            for policy in ("network", "greedy"):
                bundle = Path(name, f"{policy}.msgpack")
                options = [
                    "--policy",
                    policy,
                    "--budget",
                    "0.5",
                    "--effort",
                    "0.1",
                ]  # effort does not change a step's time
                subprocess.run([*EDGESCHED, "train", model, "-o", bundle, *options], check=True, capture_output=True)
                measure(f"replay of {policy}, {rows:,} rows", "replay", bundle, log, "--policies", "bundle")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or (100_000, 1_000_000))
