"""Trained policies on random models with warm-ups and switch-on costs, beside the bound from value iteration."""

import sys
from itertools import product
from pathlib import Path

from edgesched_models import parse_model
from edgesched_train import Settings, evaluate, train

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from value_iteration import as_toml, best_reward, random_warmup_problem, sluggish_warmup_problem

STEPS = 1000


def main(seeds=range(6)):
    for seed, family in product(seeds, (random_warmup_problem, sluggish_warmup_problem)):
        problem = family(seed)
        bundle = train(parse_model(as_toml(problem)), Settings(objective="map", price=1))
        results = evaluate(bundle, episodes=500, steps=STEPS, seed=7, policies=["greedy", "timer"]).results
        rewards = ", ".join(f"{name} {result.figures['reward']:.4f}" for name, result in results.items())
        warmups, bound = [sensor["warmup"] for sensor in problem["sensors"]], best_reward(problem, STEPS, cuts=120)
        print(f"{family.__name__}({seed}), warm-ups {warmups}: bound {bound:.4f}, {rewards}", flush=True)


if __name__ == "__main__":
    main(*([map(int, sys.argv[1:])] if sys.argv[1:] else []))
