"""Time and peak memory of `edgesched fit` and `edgesched replay`, on made-up logs of 16 sensors.

Usage: long_logs.py [ROWS...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from link_node import EDGESCHED
from stopwatch import apart, measure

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


def main(sizes=(100_000, 1_000_000)):
    with tempfile.TemporaryDirectory() as name:
        log, model = Path(name, "log.csv"), Path(name, "model.toml")
        for rows in sizes:
            apart(write_log, log, rows)
            measure(f"fit, {rows:,} rows", "fit", log, "--state", "state", "-o", model)
            for policy in ("network", "greedy"):
                bundle = Path(name, f"{policy}.msgpack")
                # Effort does not change the time of a step.
                options = ["--policy", policy, "--budget", "0.5", "--effort", "0.1"]
                subprocess.run([*EDGESCHED, "train", model, "-o", bundle, *options], check=True, capture_output=True)
                measure(f"replay of {policy}, {rows:,} rows", "replay", bundle, log, "--policies", "bundle")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or (100_000, 1_000_000))
