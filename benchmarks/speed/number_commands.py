"""Time and peak memory of each command on made-up logs of numbers. Usage: number_commands.py [CASE...]

The last quarter of a log is held out, for `replay` and `check`.
"""

import sys
import tempfile
from pathlib import Path

from stopwatch import apart, measure

CASES = {  # rows of each asset, tracked numbers, helpers, and assets
    "usual": (8_000, 1, 2, 1),
    "long": (80_000, 1, 2, 1),
    "helpers": (8_000, 1, 20, 1),
    "tracked": (8_000, 10, 2, 1),
    "assets": (8_000, 1, 2, 10),
}


def write_logs(paths, rows, tracked, helpers, assets):
    """Each tracked number drifts, and follows the time of day and some of the helpers."""
    import numpy as np
    import pandas as pd
    from scipy.signal import lfilter

    rng, times = np.random.default_rng(0), pd.date_range("2026-01-01", periods=rows, freq="15min")
    day, weights, frames = np.cos(np.arange(rows) * np.pi / 48)[:, None], rng.laplace(size=(helpers, tracked)), []
    for asset in range(assets):
        free = 3 * day + lfilter([1], [1, -0.98], rng.normal(size=(rows, helpers)), axis=0)
        costly = 100 + free @ weights + 5 * day + rng.normal(0, 0.3, (rows, tracked)).cumsum(axis=0)
        names = [f"h{each}" for each in range(helpers)] + [f"x{each}" for each in range(tracked)]
        frames.append(pd.DataFrame(np.hstack([free, costly]).round(2), columns=names).assign(time=times, site=asset))
    log = pd.concat(frames)
    for path, part in zip(paths, (log.index < 0.75 * rows, log.index >= 0.75 * rows), strict=True):
        log[part].to_csv(path, index=False)


def main(names=CASES):
    for name in names:
        _, tracked, helpers, _ = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            early, late, model, bundle = (Path(folder, each) for each in ("a.csv", "b.csv", "m.toml", "m.msgpack"))
            apart(write_logs, (early, late), *CASES[name])
            columns = [f"--track=x{each}" for each in range(tracked)] + [f"--always=h{each}" for each in range(helpers)]
            measure(f"{name}: fit", "fit", early, "--asset", "site", *columns, "-o", model)
            measure(f"{name}: train", "train", model, "-o", bundle, "--budget", f"{6 * tracked}/day")
            measure(f"{name}: replay", "replay", bundle, late, "--asset", "site")
            measure(f"{name}: check", "check", bundle, late, "--asset", "site")


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
