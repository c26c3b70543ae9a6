"""Policies trained by default settings, scored beside the baselines on fresh episodes.

Usage: policies.py [SEED [CASE...]]. Cases whose files in ../shared are absent are left out.
"""

import sys
import tempfile
import time
from pathlib import Path

from edgesched_models.importing import import_model
from edgesched_train import Settings, evaluate, train

SHARED = Path(__file__).parents[3] / "shared"
PAPER = {"episodes": 10_000, "policies": ["greedy_entropy", "greedy_map", "round_robin"]}
LONG = {"episodes": 300, "steps": 1000, "policies": ["greedy", "timer"]}
CASES = {  # model, settings, the figure of interest, and how it is scored
    "bag10-entropy": ("bag10", {}, "entropy", PAPER),
    "bag10-map": ("bag10", {"objective": "map"}, "map_probability", PAPER),
    "cellcycle10-entropy": ("cellcycle10", {}, "entropy", PAPER),
    "cellcycle10-map": ("cellcycle10", {"objective": "map"}, "map_probability", PAPER),
    "bag10-budget": ("bag10", {"budget": 0.25}, "entropy", LONG),
    "cellcycle10-budget": ("cellcycle10", {"budget": 0.45}, "entropy", LONG),
    "gearbox": (SHARED / "reference/gearbox.toml", {"objective": "map", "price": 1}, "reward", LONG),
    "60-genes": (
        SHARED / "data/networks/pyboolnet_zhang_tlgl.bnet",
        {},
        "accuracy",
        {"episodes": 200, "policies": ["greedy_map", "best_rota", "round_robin"]},
    ),
}


def measure(case, seed, folder):
    model, settings, figure, scoring = CASES[case]
    if isinstance(model, Path) and not model.exists():
        return
    if isinstance(model, Path) and model.suffix != ".toml":
        import_model(model, output=(model := folder / "imported.toml"))
    start = time.perf_counter()
    bundle = train(model, Settings(seed=seed, **settings))
    seconds = time.perf_counter() - start
    results = evaluate(bundle, seed=1000 + seed, **scoring).results
    figures = ", ".join(f"{name} {result.figures[figure]:.4f}" for name, result in results.items())
    print(f"{case}: trained in {seconds:.0f} s; {figure}: {figures}", flush=True)


def main(seed=0, *cases):
    with tempfile.TemporaryDirectory() as folder:
        for case in cases or CASES:
            measure(case, int(seed), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
