"""`fit --healthy` on SKAB's leaderboard protocol, at 0.25 reads a step, beside round robin and a 4-sigma rule.

    python benchmarks/quality/healthy.py

Each of the 34 files is learned from its first 400 rows, without labels. The later rows of all files are scored
together: a row is called faulty if the alarm is raised in it. Needs ../shared/data/skab.

`train` runs once, with its defaults. It gives a greedy policy, which has no weights and so serves every file's model.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from edgesched import Scheduler
from edgesched.policies import Greedy
from edgesched_export import make_bundle
from edgesched_models import compile_model
from edgesched_models.fitting import fit
from edgesched_train import Settings, train
from edgesched_train.replay.entries import make_entries

FILES = sorted((Path(__file__).parents[3] / "shared/data/skab").glob("*/*.csv"))
HEALTHY_ROWS, BUDGET = 400, 0.25


def play(scheduler, rows):
    """Whether the alarm stood in each row, and how many readings were taken."""
    raised, reads = [], 0
    for row in rows.to_dict("records"):
        asked = scheduler.choose()
        raised.append(bool(scheduler.observe({name: row[name] for name in asked}).alarms))
        reads += len(asked)
    return np.array(raised), reads


def four_sigma(healthy, rows, budget):
    """Faulty while any sensor's last reading is over 4 sd from its healthy mean. The sensors are read in turn."""
    far, steps = ((rows - healthy.mean()).abs() > 4 * healthy.std()).astype(float), np.arange(len(rows))[:, None]
    lap = round(rows.shape[1] / budget)
    read = steps % lap == np.arange(rows.shape[1]) * lap // rows.shape[1]
    return far.where(read).ffill().eq(1).any(axis=1).to_numpy(), read.sum()


def main():
    truth, calls, trained = [], defaultdict(list), None
    for path in FILES:
        log = pd.read_csv(path, sep=";")
        sensors = log.drop(columns=["datetime", "anomaly", "changepoint"])
        healthy, rows = sensors[:HEALTHY_ROWS], sensors[HEALTHY_ROWS:]
        truth.append(log.anomaly[HEALTHY_ROWS:] > 0)
        model = fit(healthy, healthy=True).model
        trained = trained or train(model, Settings(budget=BUDGET)).contents
        assert isinstance(trained.policy, Greedy)
        bundle = make_bundle(replace(trained, model=model, engine=compile_model(model)))
        for name, entry in make_entries(bundle.contents, ["round_robin"], 0, False).items():
            calls[name].append(play(Scheduler(bundle, policy=entry.spec, choices=entry.choices), rows))
        calls["4 sigma, in turn"].append(four_sigma(healthy, rows, BUDGET))
        calls["4 sigma, all sensors"].append(four_sigma(healthy, rows, rows.shape[1]))
    faulty = np.concatenate(truth)
    print(f"{len(FILES)} files, {len(faulty):,} rows\n{'':22} reads a step     F1  normal rows called faulty")
    for name, runs in calls.items():
        raised, reads = np.concatenate([each for each, _ in runs]), sum(each for _, each in runs)
        f1 = 2 * (raised & faulty).sum() / (raised.sum() + faulty.sum())
        print(f"{name:22} {reads / len(raised):12.2f} {f1:6.3f} {raised[~faulty].mean():26.1%}")


if __name__ == "__main__":
    main()
