"""Public series, alone and several on one budget, beside a timer that holds the last value.

Each is fitted, trained and replayed with default settings. Usage: number_series.py [FOLDER [POLICY [NAME...]]]
A name such as CO:2 gives the tracked sensors a warm-up of 2 steps, and the budget for as many reads as before.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from edgesched_cli.printing import print_table
from edgesched_models.fitting import fit
from edgesched_train import Settings, train
from edgesched_train.replay import replay

RIVER = ("river/WaterLab2019.csv", "2019-06-01", ["temp_cor", "stage_cor"])
BEIJING = ("air/PRSA_Data_Dongsi_20130301-20170228.csv", "2016-03-01", ["TEMP", "PRES", "DEWP", "WSPM"])
ROAD = ("air/AirQualityUCI.csv", "2004-11-15 18:00", ["PT08.S1(CO)", "PT08.S2(NMHC)", "PT08.S3(NOx)", "T", "RH"])
OFFICE = ("occupancy/datatraining.txt", "occupancy/datatest2.txt", ["Temperature", "Humidity", "Light"])
TASKS = {  # the log, where its held-out part begins or is, the helpers, the tracked columns, and the steps a read
    "turbidity": (*RIVER, ["turb_cor"], 24),
    "oxygen": (*RIVER, ["do_cor"], 24),
    "conductivity": (*RIVER, ["cond_cor"], 24),
    "PM2.5": (*BEIJING, ["PM2.5"], 8),
    "CO": (*ROAD, ["CO(GT)"], 8),
    "NO2": (*ROAD, ["NO2(GT)"], 8),
    "CO2": (*OFFICE, ["CO2"], 30),
}
OTHERS = {  # they do not count toward the mean
    "PM2.5, 2 helpers": (*BEIJING[:2], ["TEMP", "WSPM"], ["PM2.5"], 8),
    "ozone": (*BEIJING, ["O3"], 8),
    "humidity": (*OFFICE[:2], ["Temperature", "Light"], ["Humidity"], 30),
    "water temperature": (*RIVER[:2], [], ["temp_cor"], 16),
    "pressure": (*BEIJING[:2], [], ["PRES"], 6),
    "PM10": (*BEIJING[:2], [], ["PM10"], 6),
    "river": (*RIVER, ["do_cor", "ph_cor", "cond_cor", "turb_cor"], 6),
    "smog": (*BEIJING[:2], [], ["PM2.5", "PM10", "NO2", "CO"], 2),
}


def run(folder, policy, log, held_out, helpers, track, gap, warmup):
    is_file, began = held_out.endswith(".txt"), time.process_time()
    options = {"sensors": track + helpers, "until": None if is_file else held_out}
    model = fit(folder / log, track=track, always=helpers, **options).model
    sensors = tuple(replace(each, warmup=warmup) if each.name in track else each for each in model.sensors)
    model, fitted = replace(model, sensors=sensors), time.process_time()
    bundle = train(model, Settings(budget=(1 + warmup) / gap, **({"policy": policy} if policy else {})))
    seconds = fitted - began, time.process_time() - fitted
    return replay(bundle, folder / (held_out if is_file else log), since=None if is_file else held_out), seconds


def main(folder=Path(__file__).parents[3] / "shared/data", policy=None, *names):
    columns = [
        "error",
        "hold's",
        "saving",
        "filter's",
        "halving's",
        "held",
        "budget spent",
        "misfit",
        "fit s",
        "train s",
    ]
    rows, savings = [["series", *columns]], []
    tasks = TASKS | OTHERS
    for name in names or tasks:
        series, _, steps = name.partition(":")
        task, warmup = tasks[series], int(steps or 0)
        (result, seconds), (*_, track, gap) = run(Path(folder), policy, *task, warmup), task
        for number in track:
            figures = {
                (who, key.partition(":")[0]): each.mean
                for who, own in result.policies.items()
                for key, each in own.items()
                if key.endswith(f":{number}")
            }
            saved = [figures[each, "saving"] for each in ("bundle", "timer", "halving_hold")]
            savings += [saved] * (name in TASKS)
            shares = figures["bundle", "coverage"], figures["bundle", "cost"] * gap / (1 + warmup), result.misfit
            errors = [f"{figures[each, 'error']:.3g}" for each in ("bundle", "timer_hold")]
            cells = [*(f"{x:.2f}" for x in saved), *(f"{x:.0%}" for x in shares), *(f"{x:.0f}" for x in seconds)]
            rows.append([name if len(track) == 1 else f"{name}: {number}", *errors, *cells])
    print_table(rows)
    if savings:
        means = (geometric_mean(each) for each in zip(*savings, strict=True))
        print("Geometric mean savings: {:.2f}; the filter on a timer {:.2f}; halving {:.2f}.".format(*means))


if __name__ == "__main__":
    main(*sys.argv[1:])
