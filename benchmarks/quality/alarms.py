"""Rare alarms beside busy variables, on random models: the trained policy beside round robin.

Usage: python benchmarks/quality/alarms.py [MODELS [POLICY [BUDGET...]]]. The default is 8 models and greedy.
Each is trained with no budget and with 0.1, and scored on other episodes and onsets than it was tuned on.
"""

import sys

import numpy as np

from edgesched_models import parse_model
from edgesched_train import Settings, evaluate, train

BUSY_COUNTS = (1, 3, 7, 2)


def random_model(seed):
    """Even seeds have categorical sensors, and odd ones sharp Gaussian ones. Many busy variables get two alarms."""
    rng, busy = np.random.default_rng(seed), BUSY_COUNTS[seed // 2 % len(BUSY_COUNTS)]
    onset, lines = 10 ** rng.uniform(-7, -3), ["[episode]", "steps = 1000", "score_from = 200"]

    def sensor(errors):
        if seed % 2:
            return f"mean = [0, {rng.uniform(3, 6)}]\nsd = 1"
        false, missed = rng.uniform(*errors, 2)
        return f"likelihood = [[{1 - false}, {false}], [{missed}, {1 - missed}]]"

    for name in (f"busy{index}" for index in range(busy)):
        up, down = rng.uniform(0.01, 0.1, 2)
        lines += [f"[variables.{name}]", f"transition = [[{1 - up}, {up}], [{down}, {1 - down}]]"]
        lines += [f"[sensors.{name}]", f'watches = ["{name}"]', sensor((0.05, 0.2))]
    for name in (f"rare{index}" for index in range(1 + (busy > 5))):
        lines += [f"[variables.{name}]", "initial = 0", f"transition = [[{1 - onset}, {onset}], [0.002, 0.998]]"]
        lines += [f"[sensors.{name}]", f'watches = ["{name}"]', sensor((0.01, 0.1))]
        lines += [f"[alarms.{name}]", f'variable = "{name}"', "value = 1"]
    return parse_model("\n".join(lines)), f"{busy} busy, {'Gaussian' if seed % 2 else 'categorical'}, {onset:.0e}"


def main(models=8, policy="greedy", *budgets):
    for budget in budgets or (None, 0.1):
        ratios, points = [], []
        for seed in range(int(models)):
            model, label = random_model(seed)
            bundle = train(model, Settings(policy=policy, budget=budget))
            results = evaluate(bundle, episodes=200, seed=100 + seed, policies=["round_robin"]).results
            suffix = "" if len(model.alarms) > 1 else ":rare0"
            delays, false, accuracy = (
                [each.figures[key].mean for each in results.values()]
                for key in (f"alarm_delay{suffix}", f"false_alarm_time{suffix}", "accuracy")
            )
            busy_share = 1 - len(model.alarms) / len(model.variables)
            ratios.append(delays[0] / delays[1])
            points.append(100 * (accuracy[0] - accuracy[1]) / busy_share)
            print(
                f"budget {budget}, {label}: checks {bundle.contents.choices.checks:.2f}, delay {delays[0]:.1f} against "
                f"{delays[1]:.1f} ({ratios[-1]:.2f}), false time {false[0]:.3%} against {false[1]:.3%}, "
                f"busy variables {points[-1]:+.1f} points",
                flush=True,
            )
        print(
            f"budget {budget}: delay ratio median {np.median(ratios):.2f}, worst {max(ratios):.2f}; "
            f"busy variables median {np.median(points):+.1f} points, worst {min(points):+.1f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
