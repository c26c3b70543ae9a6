"""What a sensor reads in one state, in its own units."""

from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.unlabelled.readings import significant


def describe_readings(sensor: Sensor, codes: Floats, weights: Floats) -> dict[str, Any]:
    """`mean` and `sd`, or the `commonest` reading and its `share`; empty if there are none. `weights` is [row]."""
    read = ~np.isnan(codes)
    codes, weights = codes[read], weights[read]
    if (total := weights.sum()) < 0.5:
        return {}
    if sensor.response.readings:
        shares = np.bincount(codes.astype(int), weights) / total
        return {"commonest": sensor.response.readings[shares.argmax()], "share": float(shares.max())}
    mean = float(weights @ codes / total)
    return {"mean": mean, "sd": float(np.sqrt(weights @ (codes - mean) ** 2 / total))}


def in_words(described: dict[str, Any]) -> str:
    if "mean" not in described:
        return f"{described['commonest']} ({described['share']:.0%})" if described else "never read"
    mean, sd = described["mean"], described["sd"]
    mean, sd = significant(np.array([mean, sd]), max(sd, 1e-4 * abs(mean)) or 1, 2)
    return f"{mean:.10g} +/- {sd:.10g}"
