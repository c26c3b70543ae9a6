"""Fifty engines side by side on one budget, beside round robin over them. The last 30 cycles of each are `failing`.

It fits units 1 to 50 of NASA's FD001, and replays 51 to 100. Usage: engines.py [FOLDER [POLICY]]
"""

import sys
from pathlib import Path

import pandas as pd

from edgesched_cli.printing import print_table
from edgesched_models.fitting import fit
from edgesched_train import Settings, train
from edgesched_train.replay import replay

SHOWN = ["greedy", "round_robin", "best_fixed", "no_reads"]


def main(folder=Path(__file__).parents[3] / "shared/data", policy=None):
    names = ["unit", "cycle", *(f"setting{n}" for n in range(1, 4)), *(f"sensor{n}" for n in range(1, 22))]
    frame = pd.read_csv(Path(folder) / "engines/train_FD001.txt", sep=r"\s+", names=names)
    frame["failing"] = (frame.groupby("unit").cycle.transform("max") - frame.cycle < 30).astype(int)
    model = fit(frame, "failing", asset="unit", time="cycle", only_assets="1..50").model
    rows = [["polls an engine", "bundle", *SHOWN]]
    for share in (0.05, 0.1):
        bundle = train(model, Settings(budget=50 * share, assets=50, **({"policy": policy} if policy else {})))
        result = replay(bundle, frame, asset="unit", time="cycle", only_assets="51..100", policies=SHOWN)
        figures = [result.policies[name] for name in ("bundle", *SHOWN)]
        rows.append([str(share), *(f"{1 - own['accuracy'].mean:.1%} at {own['cost'].mean:.3f}" for own in figures)])
    print("The share of wrong estimates, at the cost an engine:")
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
