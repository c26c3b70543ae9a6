"""How soon a fitted model notices a sensor that is wrong, on the held-out Occupancy and valve logs.

The sensor that the bundle reads most goes wrong a quarter of the way into each log. A fault that gives plausible
readings can be noticed only against other sensors, which a policy on a budget seldom reads.
Usage: fitted_faults.py [FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from edgesched import Scheduler
from edgesched_cli.printing import print_table
from edgesched_models.fitting import fit
from edgesched_models.recordings import read_tapes
from edgesched_train import Settings, train
from edgesched_train.replay import replay
from labelled import tasks

NOTICED = ("outlier", "misfit", "stuck", "out_of_range")


def faults(own, other, rng):
    """Name -> the sensor's readings under that fault. `other` is another sensor's."""
    return {
        "wrong units (x 10)": 10 * own,
        "wrong units (/ 10)": own / 10,
        "offset (+ 3 sd)": own + 3 * own.std(),
        "swapped": other,
        "stuck with noise": own[len(own) // 4] + rng.normal(0, own.std() / 100, len(own)),
    }


def reads_to_notice(bundle, tape, sensor, readings):
    start, scheduler, reads = len(tape) // 4, Scheduler(bundle), 0
    tape = replace(tape, readings={**tape.readings, sensor: np.append(tape.readings[sensor][:start], readings[start:])})
    for row in range(len(tape)):
        asked = scheduler.choose()
        flags = scheduler.observe({name: tape.reading(name, row) for name in asked}).flags
        reads += row >= start and sensor in asked
        if reads and any(f"{kind}:{sensor}" in flags for kind in NOTICED):
            return reads, True
        if reads >= 200:
            break
    return reads, False


def main(folder=Path(__file__).parents[3] / "shared/data"):
    rng = np.random.default_rng(0)
    for name, (training, held_out, states, ignored, budget) in list(tasks(Path(folder)).items())[:2]:
        bundle = train(fit(training, states, ignore=ignored).model, Settings(policy="greedy", budget=budget))
        clean = replay(bundle, held_out, policies=["all_sensors"])
        sensor, found = next(iter(clean.reads["bundle"])), {}
        other = next(each for each in ("CO2", "Thermocouple") if each in bundle.model.sensor_index)
        # A valve log is too short for 200 reads, so they are joined in sixes, without their times.
        tables = [pd.read_csv(path, sep=";").drop(columns="datetime") for path in held_out if name == "Valves"]
        logs = [pd.concat(tables[first : first + 6]) for first in range(0, len(tables), 6)] or held_out
        for tape in read_tapes(logs, bundle.model):
            for fault, readings in faults(tape.readings[sensor], tape.readings[other], rng).items():
                found.setdefault(fault, []).append(reads_to_notice(bundle, tape, sensor, readings))
        flagged = [f"{clean.policies[each]['flagged'].mean:.1%}" for each in ("bundle", "all_sensors")]
        print(f"\n{name}: with no fault, {flagged[0]} of steps are flagged ({flagged[1]} if all sensors are read).")
        rows = [
            [
                fault,
                f"{sum(hit for _, hit in each)} of {len(each)}",
                str(max((n for n, hit in each if hit), default="")),
                str(min((n for n, hit in each if not hit), default="")),
            ]
            for fault, each in found.items()
        ]
        print_table([[f"fault of {sensor}", "logs flagged", "most reads to a flag", "fewest reads with none"], *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
