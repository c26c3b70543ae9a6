"""`fit`, `train --budget` and `replay` by default settings, on public labelled logs.

The first table gives held-out accuracy beside round robin's and two classifiers' at the same cost. Its last columns
give the least multiple of our budget, of those tried, at which each reaches our accuracy.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from edgesched_cli.printing import print_table
from edgesched_models.fitting import fit
from edgesched_train import Settings, train
from edgesched_train.replay import replay

MULTIPLES = (2, 4, 8, 32)
RIVALS = {"round robin": ["round_robin"], "classifier": ["decision_tree", "logistic"]}


def tasks(folder):
    """Name -> training logs, held-out logs, states, ignored columns, budget. The first six are the main ones."""
    rooms = [folder / f"occupancy/{name}.txt" for name in ("datatraining", "datatest", "datatest2")]
    valves = [folder / f"skab/valve1/{number}.csv" for number in range(16)] + sorted(folder.glob("skab/valve2/*.csv"))
    others = [folder / f"skab/other/{number}.csv" for number in range(1, 15)]
    rig = {name: [folder / f"hydraulic/{name}.csv"] for name in ("train", "test", "chrono_train", "chrono_test")}
    room, pump, both = ("Occupancy", ["HumidityRatio"]), ("anomaly", ["changepoint"]), (["cooler", "pump"], [])
    return {
        "Occupancy": (rooms[:1], rooms[1:], *room, 0.15),
        "Valves": (valves[:8], valves[8:], *pump, 0.05),
        "Other faults, odd": (others[::2], others[1::2], *pump, 0.2),
        "Other faults, even": (others[1::2], others[::2], *pump, 0.2),
        "Hydraulic": (rig["train"], rig["test"], *both, 0.55),
        "Hydraulic, in time order": (rig["chrono_train"], rig["chrono_test"], *both, 0.55),
        "Occupancy, reversed": (rooms[2:], rooms[:2], *room, 0.05),
        "Occupancy, no light sensor": (rooms[:1], rooms[1:], "Occupancy", ["HumidityRatio", "Light"], 0.15),
        "Valves, reversed": (valves[12:], valves[:12], *pump, 0.1),
        "All pump faults": ((valves + others)[::2], (valves + others)[1::2], *pump, 0.2),
        "Hydraulic, reversed": (rig["test"], rig["train"], *both, 0.3),
        "Hydraulic, pump alone": (rig["train"], rig["test"], "pump", ["cooler"], 0.25),
    }


def air_tasks(folder):
    """As `tasks`. The state is the band in which an analyser's reading lies, and the sensors are other columns."""
    city = pd.read_csv(next(folder.glob("air/PRSA*.csv")))
    city["time"] = pd.to_datetime(city[["year", "month", "day", "hour"]])
    road = pd.read_csv(folder / "air/AirQualityUCI.csv", sep=";", decimal=",", na_values=["-200", "-200,0", "5,NaN"])
    road = road.dropna(how="all")
    road["time"] = pd.to_datetime(road["Date"] + road["Time"], format="%d/%m/%Y%H.%M.%S")
    weather, oxides = ["TEMP", "PRES", "DEWP", "WSPM"], [*road.filter(like="PT08"), "T", "RH"]

    def task(log, column, limits, sensors, split, end, budget):
        bands = pd.cut(log[column], [-np.inf, *limits, np.inf], labels=False)
        table = log[["time", *sensors]].assign(band=bands)
        return table[:split], table[split:end], "band", [], budget

    return {
        "Smog": task(city, "PM2.5", [100], ["SO2", "NO2", "CO", "O3", *weather], 8760, 13000, 0.2),
        "Rain": task(city, "RAIN", [0], ["O3", "PM10", *weather], 8760, 15000, 0.3),
        "Ozone": task(city, "O3", [20, 100], ["NO2", "CO", *weather], 8760, 14000, 0.3),
        "Carbon monoxide": task(road, "CO(GT)", [3], oxides, 2000, 6000, 0.25),
        "Benzene": task(road, "C6H6(GT)", [5, 15], oxides, 1000, 5000, 0.5),
        "Nitrogen dioxide": task(road, "NO2(GT)", [130], oxides, 5000, 9400, 0.25),
    }


def best(result, names):
    return max(result.policies[name]["accuracy"].mean for name in names)


def multiples_to_match(result, model, training, held_out, budget):
    ours = best(result, ["bundle"])
    found = {rival: "1" for rival, names in RIVALS.items() if best(result, names) >= ours}
    for multiple in MULTIPLES:
        if len(found) < len(RIVALS):
            bundle = train(model, Settings(policy="round_robin", budget=multiple * budget, effort=0.01))
            richer = replay(bundle, held_out, policies=[], training=training)
            for rival, names in (RIVALS | {"round robin": ["bundle"]}).items():
                if best(richer, names) >= ours:
                    found.setdefault(rival, str(multiple))
    return [found.get(rival, "never") for rival in RIVALS]


def measure(training, held_out, states, ignored, budget, options):
    model, start = fit(training, states, ignore=ignored).model, time.process_time()
    bundle = train(model, Settings(budget=budget, **({"policy": options.policy} if options.policy else {})))
    seconds = time.process_time() - start
    result = replay(bundle, held_out, policies=["round_robin", "greedy", "no_reads"], training=training)
    own = result.policies["bundle"]
    figures = [own["accuracy"].mean, own["confidence"].mean, own["flagged"].mean]
    figures += [best(result, [name]) for name in ("greedy", "round_robin", "decision_tree", "logistic", "no_reads")]
    print(f"{figures[0]:.1%} right, after {seconds:.0f} CPU seconds of training.", file=sys.stderr, flush=True)
    return figures, ["", ""] if options.quick else multiples_to_match(result, model, training, held_out, budget)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[3] / "shared/data")
    parser.add_argument("--further", action="store_true", help="other splits of the same files, in place of the six")
    parser.add_argument("--air", action="store_true", help="tasks made from the air-quality logs, in place of the six")
    parser.add_argument("--quick", action="store_true", help="leave out the multiples")
    parser.add_argument("--policy", help="train this policy, and not the default")
    options = parser.parse_args()
    chosen = list(tasks(options.folder).items())[slice(6, None) if options.further else slice(6)]
    chosen = air_tasks(options.folder).items() if options.air else chosen
    results = {name: measure(*task, options) for name, task in chosen}
    results["Mean"] = np.mean([figures for figures, _ in results.values()], axis=0), ["", ""]
    head = ["task", "accuracy", "confidence", "flagged", "greedy", "round robin", "tree", "logistic", "no reads"]
    rows = [[name, *(f"{100 * each:.1f}" for each in figures), *rest] for name, (figures, rest) in results.items()]
    print_table([[*head, *(f"x {rival}" for rival in RIVALS)], *rows])


if __name__ == "__main__":
    main()
