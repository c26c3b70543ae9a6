"""One bundle at a third of its budget and at three times it, beside a bundle trained there.

Usage: python benchmarks/quality/budgets.py [POLICY [EFFORT]]. The default is the network, at full effort.
"""

import sys

from edgesched_models import parse_model
from edgesched_train import Settings, train
from edgesched_train.baselines import Baseline
from edgesched_train.evaluation.comparison import compare
from edgesched_train.spaces import space_of

ASSET = parse_model("""
[variables.condition]
values = ["ok", "worn", "failing"]
initial = "ok"
transition = [[0.999, 0.0008, 0.0002], [0.004, 0.994, 0.002], [0.02, 0, 0.98]]
[sensors.vibration]
watches = ["condition"]
readings = ["low", "mid", "high"]
likelihood = [[0.85, 0.13, 0.02], [0.2, 0.65, 0.15], [0.05, 0.2, 0.75]]
[episode]
steps = 2000
score_from = 500
""")
CASES = {  # model, budget, other settings
    "one asset": (ASSET, 0.1, {}),
    "120 assets": (ASSET, 10, {"assets": 120}),
    "station": ("station", 174, {"objective": "marginal", "focus": ["air"]}),
}


def main(policy="network", effort=1, *cases):
    for case in cases or CASES:
        model, budget, options = CASES[case]
        bundles = {
            factor: train(model, Settings(policy=policy, budget=budget * factor, effort=float(effort), **options))
            for factor in (1, 1 / 3, 3)
        }
        own = bundles.pop(1).contents
        for factor, there in ((factor, each.contents) for factor, each in bundles.items()):
            entries = {
                "moved": Baseline(own.policy, own.choices).at_budget(there.choices.budget),
                "there": Baseline(there.policy, there.choices),
            }
            space = space_of(own.model, own.engine, seed=9)
            results = compare(space, entries, own.objective, episodes=240, steps=2000, drills=None)
            moved, lead = results["moved"].figures["accuracy"].mean, results["there"].differences["accuracy"]
            print(f"{case} at {factor:.2f}: {moved:.2%} right, {lead:+.2%} beside one trained there", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
