"""Each alarm's delay and misses, from a drill."""

import math

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model
from edgesched_train.evaluation.intervals import Measurement, RunningMeans
from edgesched_train.simulation.drills import Onsets


def alarm_figures(model: Model, onsets: Onsets) -> dict[str, Measurement]:
    """Delays are in steps. With several alarms, the figures without a name are of all their onsets together."""
    groups = {f":{alarm.name}": onsets.of(place) for place, alarm in enumerate(model.alarms)}
    figures = {}
    for suffix, own in (groups | {"": onsets} if len(groups) > 1 else groups).items():
        figures[f"alarm_delay{suffix}"] = _mean(own.delays)
        figures[f"alarm_delay_95{suffix}"] = Measurement(
            float(np.quantile(own.delays, 0.95)) if own.delays.size else math.nan
        )
        figures[f"alarms_missed{suffix}"] = _mean(own.missed)
    return figures


def _mean(samples: Floats) -> Measurement:
    if not samples.size:
        return Measurement(math.nan)
    means = RunningMeans()
    means.add(samples[None].astype(float))
    return means.estimates()[0]
