"""Reading a log with a row for each sensor and time, beside `pandas.read_csv` and `pivot`.

Usage: long_layout.py [VALUES]

Each is timed by the CPU, in a process of its own, after its imports. pandas leaves the times as text.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from edgesched_models.recordings import read_logs

SENSORS = 20
LAYOUTS = {"by time": ("time", "sensor", "value"), "by sensor": ("last_changed", "entity_id", "state")}


def write(path, values, layout):
    steps, rows = values // SENSORS, np.arange(values)
    step, sensor = np.divmod(rows, SENSORS) if layout == "by time" else np.divmod(rows, steps)[::-1]
    times = np.char.add(np.datetime_as_string(np.datetime64("2026-01-01T00:00:00") + 10 * np.arange(steps)), "Z")
    names = [f"sensor.number_{each}" for each in range(SENSORS)]
    readings = np.random.default_rng(0).normal(20, 5, values).round(2)
    table = pa.table([pa.array(times).take(step), pa.array(names).take(sensor), readings], LAYOUTS[layout])
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def by_pandas(path, layout):
    index, columns, values = LAYOUTS[layout]
    return pd.read_csv(path).pivot(index=index, columns=columns, values=values).count().sum()


def by_edgesched(path, layout):
    return sum(column.filled.sum() for column in read_logs(path)[0].columns.values())


def measured(read, *arguments):
    start = time.process_time()
    values = read(*arguments)
    return values, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(values=10_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for layout in LAYOUTS:
            apart(write, path, values, layout)
            theirs, ours = (apart(measured, read, path, layout) for read in (by_pandas, by_edgesched))
            assert ours[0] == theirs[0] == values
            print(
                f"{values:,} values {layout}: edgesched {ours[1]:.1f} s and {ours[2]:,.0f} MiB, "
                f"pandas {theirs[1]:.1f} s and {theirs[2]:,.0f} MiB; {ours[1] / theirs[1]:.2f} times its time"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
