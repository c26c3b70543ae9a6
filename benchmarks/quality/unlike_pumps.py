"""`fit --healthy` on a site of made-up pumps that differ from each other: which faults are found, and what is false.

    python benchmarks/quality/unlike_pumps.py [PUMPS]

Two weeks of healthy running are fitted. In the week that is replayed, one pump in ten develops a fault half way.
The policy is greedy and untuned, with one poll a step for every five pumps.
"""

import sys

import numpy as np
import pandas as pd

from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched_cli.printing import print_table
from edgesched_export import make_bundle
from edgesched_models import compile_model
from edgesched_models.choices import make_choices
from edgesched_models.fitting import fit
from edgesched_train.replay import replay

STEPS_A_DAY = 144
FAULTS = (("flow", 0.85), ("current", 1.15), ("vibration", 1.5), ("bearing", 1.2))
SITES = {"on and off": (0, 1), "off and two speeds": (0, 0.7, 1)}


def export(count, speeds, start, days, seed, faulty=()):
    """Each pump has its own size and offsets. A bearing takes time to warm, and all follow the daily cycle."""
    fleet, rng, steps = np.random.default_rng(0), np.random.default_rng(seed), days * STEPS_A_DAY
    times, logs = pd.date_range(start, periods=steps, freq="10min"), []
    day = np.sin(2 * np.pi * np.arange(steps) / STEPS_A_DAY)
    for pump in range(count):
        size, shake, heat = fleet.lognormal(0, 0.35), fleet.normal(2.5, 0.4), fleet.normal(0, 4)
        spells = rng.integers(1, len(speeds), steps).cumsum() % len(speeds)
        speed = np.take(speeds, spells[(rng.random(steps) < 1 / 50).cumsum()]) if pump % 8 else np.ones(steps)
        warmth = pd.Series(speed, dtype=float).ewm(alpha=0.7).mean()
        log = {
            "flow": size * speed * (50 + 1.5 * day + rng.normal(0, 1, steps)),
            "current": size * speed**2 * (12 + 0.2 * day + rng.normal(0, 0.25, steps)),
            "vibration": 0.1 + speed * (shake + rng.normal(0, 0.15, steps)) + rng.normal(0, 0.02, steps),
            "bearing": 22 + warmth * (33 + heat) + 2 * day + rng.normal(0, 0.6, steps),
        }
        if pump in faulty:
            sensor, factor = FAULTS[faulty.index(pump) % len(FAULTS)]
            log[sensor] *= np.where((speed > 0) & (np.arange(steps) >= steps // 2), factor, 1)
        logs.append(pd.DataFrame({"time": times, "pump": f"P{pump}", **log})[rng.random(steps) > 0.02])
    return pd.concat(logs).round(dict.fromkeys(log, 2))


def main(count=60):
    rows, faulty = [], range(3, count, 10)
    for name, speeds in SITES.items():
        fitted = fit(export(count, speeds, "2026-09-01", 14, 1), healthy=True, asset="pump", hold="none")
        model, entropy = fitted.model, Objective("entropy")
        choices = make_choices(model, 0.2, 0.0)
        bundle = make_bundle(Blueprint(model, compile_model(model), choices, entropy, Greedy(entropy, commits=True)))
        later = export(count, speeds, "2026-09-15", 7, 2, faulty)
        raised = replay(bundle, later, asset="pump", hold="none", policies=[]).raised
        found = [each for each in raised if int(each.asset[1:]) in faulty and each.stands_since]
        false = [each for each in raised if int(each.asset[1:]) not in faulty]
        hours = [
            (pd.Timestamp(each.stands_since) - pd.Timestamp("2026-09-18 12:00")).total_seconds() / 3600
            for each in found
        ]
        a_month = sum(each.times for each in false) / (count - len(faulty)) * 30 / 7
        standing = sum(bool(each.stands_since) for each in false)
        rows.append(
            [
                name,
                str(len(fitted.findings["modes"])),
                f"{len(found)} of {len(faulty)}",
                f"{np.median(hours):.1f}",
                f"{a_month:.2f}",
                str(standing),
            ]
        )
    header = ["pumps", "modes", "faults found", "median hours", "false alarms a pump a month", "false at the end"]
    print_table([header, *rows])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
