"""One Kalman filter for ten million steps, with storms, wild readings, long gaps and a clock that jumps.

Usage: number_filter.py [STEPS]
"""

import sys

import numpy as np

from edgesched.filters import KalmanFilter
from edgesched_models import parse_model

MODEL = """
step = "1h"
[numbers.gas]
start = 50
drift = 0.3
proportional = { knee = 100 }
daily = [[10, 4], [2, -1]]
follows = { heat = 1.5 }
swings = [{ half_life = 4, sd = 1, follows = { heat = 0.5 } }, { half_life = "14d", period = "1d", sd = 1 }]
[numbers.heat]
helper = true
start = 15
drift = 0.4
[sensors.gas]
watches = "gas"
sd = 1e-6
[sensors.heat]
watches = "heat"
sd = 1e-6
"""
BLOCK = 10_000


def main(steps=10_000_000):
    kalman, rng = KalmanFilter(parse_model(MODEL)), np.random.default_rng(0)
    beliefs, least, furthest = kalman.start(1), 0.0, 0.0
    for block in range(int(steps) // BLOCK):
        clock = rng.uniform(0, 2e9) if block % 10 == 0 else None
        beliefs = kalman.skip(beliefs, 24 * 31 * (block % 7 == 0))
        readings = 50 + rng.normal(0, 10 ** rng.uniform(-3, 1), (BLOCK, 1)).cumsum(axis=0) / 10
        readings[16 * rng.integers(BLOCK // 32)] = rng.choice([0, 65535, -1e149])
        for step, reading in enumerate(readings):
            beliefs = kalman.predict(beliefs, -1, clock and clock + 3600 * step)
            if step % 16 == 0:  # the helper is never read, so some variances grow without end
                beliefs, _ = kalman.update(beliefs, 0, reading)
        beliefs, _ = kalman.update(beliefs, 0, readings[-1])
        variances, interval = np.linalg.eigvalsh(beliefs.covariance[0]), kalman.intervals(beliefs)[:, 0, -1]
        assert all(np.isfinite(each).all() for each in (*beliefs.arrays(), interval)), block
        least = min(least, variances[0] / variances[-1])
        furthest = max(furthest, abs(interval[0] - readings[-1, 0]))
    print(
        f"All finite. Least eigenvalue over the greatest: {least:.1e}. Furthest from a fresh reading: {furthest:.1e}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
