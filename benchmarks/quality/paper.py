"""Rebuilds Tables 1 and 2 and Figures 2, 4 and 5 of the paper with the default trainer, run to its end.

Usage: python benchmarks/quality/paper.py [FOLDER]. It writes tables.md and three pictures there.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgesched.model.responses import Categorical
from edgesched_models import load_model
from edgesched_train import Settings, train
from edgesched_train.baselines import Baseline, make_baselines
from edgesched_train.evaluation.comparison import compare
from edgesched_train.spaces import space_of

EPISODES = 4000
SENSOR_SETS = {"all": range(1, 11), "OR": (1, 3, 5, 6, 7, 9, 10), "three OR": (1, 6, 7), "AND": (2, 4, 8)}
ACCURACIES = (1.0, 0.85, 0.7, 0.5)
BASELINES = ["greedy_entropy", "greedy_map", "random"]
MONITORS = ["tree", "mmse", "vulnerability"]
TRAINED = ["trained: entropy", "trained: map"]
TABLE_2_STEPS = (20, 40, 60, 80, 100)

# Tables 1 and 2 as published, in the order of TRAINED + BASELINES: entropies, then hit rates.
PAPER_TABLE_1 = [
    (1.552, 1.726, 1.854, 1.639, 0.478, 0.408, 0.370, 0.402),
    (1.520, 1.728, 1.881, 1.629, 0.491, 0.446, 0.390, 0.416),
    (1.686, 1.856, 1.941, 1.684, 0.356, 0.348, 0.339, 0.368),
    (1.802, 1.926, 1.986, 1.734, 0.349, 0.339, 0.342, 0.362),
    (1.968, 1.969, 1.985, 1.850, 0.321, 0.343, 0.337, 0.341),
]
PAPER_TABLE_2 = [
    (3.186, 3.195, 3.182, 3.189, 3.196, 0.301, 0.309, 0.324, 0.319, 0.312),
    (3.179, 3.189, 3.189, 3.180, 3.190, 0.332, 0.339, 0.326, 0.325, 0.329),
    (3.334, 3.346, 3.348, 3.327, 3.342, 0.270, 0.276, 0.263, 0.277, 0.248),
    (3.252, 3.245, 3.251, 3.245, 3.239, 0.210, 0.208, 0.180, 0.241, 0.226),
    (3.449, 3.448, 3.435, 3.462, 3.436, 0.223, 0.204, 0.209, 0.195, 0.191),
]


def study(scenario):
    """Train for both objectives, and play both beside the baselines: {objective: {policy: Result}}.

    The differences in each are those of that objective's trained policy.
    """
    name, sensor_set, accuracy = scenario
    model, sensors = load_model(name), None
    if name == "bag10":
        check = Categorical((0, 1), np.array([[1, 0], [1 - accuracy, accuracy]]))
        model = replace(model, sensors=tuple(replace(sensor, response=check) for sensor in model.sensors))
        sensors = [f"node_{node}" for node in SENSOR_SETS[sensor_set]]
    results = {}
    for objective, label in zip(("entropy", "map"), TRAINED, strict=True):
        contents = train(model, Settings(objective=objective, sensors=sensors, policy="network")).contents
        names = BASELINES + (MONITORS if scenario == ("bag10", "all", 0.7) else [])
        names = names if objective == "entropy" else BASELINES[:2]
        entries = {label: Baseline(contents.policy, contents.choices), **make_baselines(contents, names=names)}
        results[objective] = compare(
            space_of(contents.model, contents.engine, 5),
            entries,
            contents.objective,
            episodes=EPISODES,
            steps=model.episode_steps,
        )
    print(f"done: {scenario}", file=sys.stderr, flush=True)
    return results


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def beside_paper(columns, published, ours):
    """Two tables, of entropies and of hit rates; `ours(policy, column, figure)` is a number."""
    tables = []
    for figure, title, offset in (("entropy", "Entropy", 0), ("hit_rate", "Hit rate", len(columns))):
        rows = [
            [
                policy,
                *(f"{ours(policy, column, figure):.3f} ({theirs[offset + i]:.3f})" for i, column in enumerate(columns)),
            ]
            for policy, theirs in zip(TRAINED + BASELINES, published, strict=True)
        ]
        tables.append(markdown([title, *map(str, columns)], rows))
    return "\n\n".join(tables)


def leads(studies):
    """Each trained policy's paired lead over the better exact greedy policy, on its own objective."""
    rows = []
    for (name, sensor_set, accuracy), results in studies.items():
        smallest = [
            min((own[g].differences["objective"] for g in BASELINES[:2]), key=lambda e: e.mean)
            for own in results.values()
        ]
        label = f"{name}, {sensor_set}, accuracy {accuracy}" if name == "bag10" else name
        rows.append([label, *(f"{lead:+.4f}" for lead in smallest)])
    return markdown(["Scenario", "Entropy objective, nats", "Map objective, top probability"], rows)


def plot_over_time(path, results, policies, figures):
    picture = Figure(figsize=(3.6 * len(figures) + 1.6, 3.2), layout="constrained")
    for axes, (figure, title) in zip(picture.subplots(1, len(figures)), figures.items(), strict=True):
        for policy in policies:
            series = results[policy].over_time[figure] * (-1 if figure == "entropy" else 1)
            steps = np.arange(1, len(series) + 1)
            axes.plot(steps, series.cumsum() / steps, label=policy)
        axes.set(title=title, xlabel="step")
    picture.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    picture.savefig(path, dpi=90)


def plot_noise(path, merged):
    picture = Figure(figsize=(7, 3.2), layout="constrained")
    axes = picture.subplots()
    for policy in TRAINED + BASELINES:
        rates = [merged["bag10", "all", accuracy][policy].figures["hit_rate"].mean for accuracy in ACCURACIES]
        axes.plot(ACCURACIES, rates, marker="o", label=policy)
    axes.set(title="hit rate", xlabel="sensor accuracy", xticks=ACCURACIES)
    picture.legend(loc="outside right center", frameon=False)
    picture.savefig(path, dpi=90)


def main(folder="paper-results"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    scenarios = [("cellcycle10", "all", None), *(("bag10", "all", accuracy) for accuracy in ACCURACIES)]
    scenarios += [("bag10", sensor_set, 0.7) for sensor_set in list(SENSOR_SETS)[1:]]
    with ProcessPoolExecutor(2) as pool:
        studies = dict(zip(scenarios, pool.map(study, scenarios), strict=True))
    merged = {scenario: results["map"] | results["entropy"] for scenario, results in studies.items()}

    table_1 = beside_paper(
        list(SENSOR_SETS), PAPER_TABLE_1, lambda p, sensors, f: merged["bag10", sensors, 0.7][p].figures[f].mean
    )
    table_2 = beside_paper(
        TABLE_2_STEPS, PAPER_TABLE_2, lambda p, step, f: merged[scenarios[0]][p].over_time[f][step - 1]
    )
    text = (
        f"Table 1 (the paper's figures in brackets)\n\n{table_1}\n\nTable 2\n\n{table_2}\n\nLeads\n\n{leads(studies)}\n"
    )
    (folder / "tables.md").write_text(text)
    print(text)

    standard = merged["bag10", "all", 0.7]
    figures = {"entropy": "mean negative entropy", "map_probability": "mean top probability"}
    plot_over_time(folder / "figure-2.png", standard, TRAINED + BASELINES, figures | {"hit_rate": "hit rate"})
    plot_noise(folder / "figure-4.png", merged)
    plot_over_time(folder / "figure-5.png", standard, TRAINED + MONITORS, figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
