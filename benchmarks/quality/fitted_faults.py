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
from edgesched_models.checking import check
from edgesched_models.fitting import fit
from edgesched_models.recordings import read_tapes
from edgesched_train import Settings, train
from edgesched_train.replay import replay
from labelled import tasks

NOTICED = ("outlier", "misfit", "stuck", "out_of_range")


def faults(own, other, rng):
    """Name -> the sensor's readings under that fault. `other` is another sensor's."""
    return {
        "none": own,
        "halved": own / 2,
        "wrong units (x 10)": 10 * own,
        "wrong units (/ 10)": own / 10,
        "offset (+ 3 sd)": own + 3 * own.std(),
        "swapped": other,
        "stuck with noise": own[len(own) // 4] + rng.normal(0, own.std() / 100, len(own)),
    }


def notice(bundle, tape, sensor, readings):
    """The reads of the sensor until a flag, or None. Then whether `check` names it from what the gateway read."""
    start, scheduler, reads, flagged, log = len(tape) // 4, Scheduler(bundle), 0, None, []
    tape = replace(tape, readings={**tape.readings, sensor: np.append(tape.readings[sensor][:start], readings[start:])})
    for row in range(len(tape)):
        log.append({name: tape.reading(name, row) for name in scheduler.choose()})
        flags = scheduler.observe(log[-1]).flags
        reads += row >= start and sensor in log[-1]
        if reads and not flagged and any(f"{kind}:{sensor}" in flags for kind in NOTICED):
            flagged = reads
    return flagged, sensor in check(bundle, pd.DataFrame(log), hold="none").misfits


def main(folder=Path(__file__).parents[3] / "shared/data"):
    rng = np.random.default_rng(0)
    for name, (training, held_out, states, ignored, budget) in list(tasks(Path(folder)).items())[:2]:
        bundle = train(
            fit(training, states, ignore=ignored).model, Settings(policy="greedy", budget=budget, effort=0.1)
        )
        clean = replay(bundle, held_out, policies=["all_sensors"])
        sensor, found = next(iter(clean.reads["bundle"])), {}
        other = next(each for each in ("CO2", "Thermocouple") if each in bundle.model.sensor_index)
        # A valve log is too short for 200 reads, so they are joined in sixes, without their times.
        tables = [pd.read_csv(path, sep=";").drop(columns="datetime") for path in held_out if name == "Valves"]
        logs = [pd.concat(tables[first : first + 6]) for first in range(0, len(tables), 6)] or held_out
        for tape in read_tapes(logs, bundle.model):
            for fault, readings in faults(tape.readings[sensor], tape.readings[other], rng).items():
                found.setdefault(fault, []).append(notice(bundle, tape, sensor, readings))
        flagged = [f"{clean.policies[each]['flagged'].mean:.1%}" for each in ("bundle", "all_sensors")]
        print(f"\n{name}: with no fault, {flagged[0]} of steps are flagged ({flagged[1]} if all sensors are read).")
        rows = [
            [fault, ", ".join(str(reads or "never") for reads, _ in each), str(sum(named for _, named in each))]
            for fault, each in found.items()
        ]
        print_table([[f"fault of {sensor}", "reads to a flag, in each log", "logs in which check names it"], *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
