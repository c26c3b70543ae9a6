"""Trained policies on random models with warm-ups and switch-on costs, beside the bound from value iteration."""

import sys
from pathlib import Path

from edgesched_models import parse_model
from edgesched_train import Settings, evaluate, train

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from value_iteration import as_toml, best_reward, random_warmup_problem


def main(seeds=range(8)):
    for seed in seeds:
        problem = random_warmup_problem(seed)
        bundle = train(parse_model(as_toml(problem)), Settings(objective="map", price=1))
        results = evaluate(bundle, episodes=300, steps=1000, seed=7, policies=["greedy", "timer"]).results
        rewards = ", ".join(f"{name} {result.figures['reward'].mean:.4f}" for name, result in results.items())
        warmups = [sensor["warmup"] for sensor in problem["sensors"]]
        print(f"warm-up model {seed} (warm-ups {warmups}): bound {best_reward(problem):.4f}, {rewards}", flush=True)


if __name__ == "__main__":
    main(*([map(int, sys.argv[1:])] if sys.argv[1:] else []))
