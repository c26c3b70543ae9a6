"""`fit`, `train --budget` and `replay` by default settings, on Occupancy and SKAB.

Usage: public_data.py [FOLDER], where FOLDER holds occupancy/ and skab/ (default: ../shared/data).
"""

import sys
import time
from pathlib import Path

from edgesched_cli.printing import print_table
from edgesched_models.fitting import fit
from edgesched_train import Settings, train
from edgesched_train.replay import replay

SHOWN = ["all_sensors", "no_reads", "round_robin", "timer", "greedy"]


def tasks(folder):
    """Name -> training logs, held-out logs, state, ignored column, budget."""
    room, pump = folder / "occupancy", folder / "skab"
    valves = [pump / f"valve1/{number}.csv" for number in range(16)] + sorted(pump.glob("valve2/*.csv"))
    return {
        "Occupancy": (
            [room / "datatraining.txt"],
            sorted(room.glob("datatest*.txt")),
            "Occupancy",
            "HumidityRatio",
            0.15,
        ),
        "SKAB": (valves[:8], valves[8:], "anomaly", "changepoint", 0.05),
    }


def measure(training, held_out, state, ignored, budget):
    start = time.process_time()
    model = fit(training, state, ignore=ignored).model
    fitted = time.process_time()
    bundle = train(model, Settings(budget=budget))
    trained = time.process_time()
    result = replay(bundle, held_out, policies=SHOWN)
    print(f"CPU seconds: fit {fitted - start:.1f}, train {trained - fitted:.1f}. Budget {budget}. {result.description}")
    for title in ("States", "Events"):
        print_table(result.tables()[title])
    print(result.recommendation.reason)
    for fault in ("stuck", "dead", "out_of_range"):
        faulty = replay(bundle, held_out, policies=[], faults=[fault])
        accuracy, confidence = (faulty.policies["bundle"][key] for key in ("accuracy", "confidence"))
        print(f"{faulty.detections[0]} Over the whole logs: accuracy {accuracy:.1%}, confidence {confidence:.1%}.")


def main(folder=Path(__file__).parents[2] / "shared/data"):
    for name, task in tasks(Path(folder)).items():
        print(f"\n{name}")
        measure(*task)


if __name__ == "__main__":
    main(*sys.argv[1:])
