"""The results of `eval`, as JSON and as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edgesched.bundle import Bundle
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Choices
from edgesched_train.evaluation.comparison import Result, scored_from
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.evaluation.verdict import verdict
from edgesched_train.simulation.simulators import site_rows


@dataclass(frozen=True)
class CurvePoint:
    budget: float
    figures: dict[str, dict[str, Measurement]]  # by policy: network (where one may gain), greedy, timer


@dataclass(frozen=True, eq=False)
class Evaluation:
    bundle: Bundle
    episodes: int
    steps: int
    seed: int
    results: dict[str, Result]  # "bundle" comes first
    curve: tuple[CurvePoint, ...] = ()

    @property
    def score_from(self) -> int:
        return scored_from(self.bundle.model, self.steps)

    @property
    def description(self) -> str:
        contents = self.bundle.contents
        run = {"episodes": self.episodes, "steps": self.steps, "score_from": self.score_from}
        return describe_run(run | {"filter": contents.filter_name}, contents.model, contents.choices)

    def as_json(self) -> dict[str, Any]:
        return {
            "episodes": self.episodes,
            "steps": self.steps,
            "score_from": self.score_from,
            "seed": self.seed,
            **conclusions(self.results),
            "policies": {name: figures_as_json(result.figures) for name, result in self.results.items()},
            "budget_curve": [
                {
                    "budget": point.budget,
                    "policies": {name: figures_as_json(own) for name, own in point.figures.items()},
                }
                for point in self.curve
            ],
            "bundle_minus": {
                name: figures_as_json(result.differences) for name, result in list(self.results.items())[1:]
            },
        }

    def table(self) -> list[list[str]]:
        contents = self.bundle.contents
        differences = {name: result.differences["reward"] for name, result in list(self.results.items())[1:]}
        figures = {name: result.figures for name, result in self.results.items()}
        return figure_table(figures, contents.objective, contents.choices, differences)


def describe_run(run: Mapping[str, Any], model: Model, choices: Choices) -> str:
    what = f"{run['episodes']:,} simulated episodes of {model.name}"
    if rows := site_rows(choices):
        runs, budget = run["episodes"] // rows, rows * (choices.budget or 0)
        what = (
            f"{runs:,} simulated run{'s' * (runs > 1)} of {rows:,} assets ({model.name}) that share {budget:.6g} a step"
        )
    return (
        f"{what}, scored on steps {run['score_from']} to {run['steps']:,}; {run['filter']} filter; "
        f"means{' for an asset' * bool(rows)} with 95% intervals."
    )


def conclusions(results: Mapping[str, Result]) -> dict[str, str | None]:
    """Who wins, in a name and in a sentence that also says why there is no score."""
    winner, words = verdict(results) if len(results) > 1 else (None, "")
    why = results["bundle"].unscored
    return {"winner": winner, "verdict": words, "unscored": why and f"No score: {why}"}


def figures_as_json(figures: Mapping[str, Measurement]) -> dict[str, dict[str, float | None]]:
    return {name: estimate.as_json() for name, estimate in figures.items()}


def describe_reward(model: Model, objective: Objective, choices: Choices) -> str:
    """What the `reward` figure is, in words."""
    what = {
        "entropy": "minus the entropy",
        "map": "the top probability",
        "marginal": "minus the expected number of wrong variables",
        "error": "minus the expected error, in tolerances",
    }[objective.kind]
    focus = f" of {', '.join(model.part_names[each] for each in objective.focus)}" if objective.focus else ""
    return what + focus + (f", less {choices.price:g} × cost" if choices.price else "")  # noqa: RUF001


def figure_table(
    figures: Mapping[str, Mapping[str, Measurement]],
    objective: Objective,
    choices: Choices,
    leads: Mapping[str, Measurement],
) -> list[list[str]]:
    """Rows of text. `leads` is how far the bundle's reward is above each policy's."""
    columns = {"entropy": "entropy", "map_probability": "top probability", "hit_rate": "hit rate"}
    if objective.kind == "marginal" or objective.focus:
        columns = {"entropy": "entropy", "accuracy": "accuracy"}
    if objective.kind == "error":
        columns = {
            key: key.replace(":", " of ", 1) for key in figures["bundle"] if key.startswith(("error:", "saving:"))
        }
    if choices.price or "hit_rate" not in columns:
        columns["reward"] = "reward"
    rows = [["policy", *columns.values(), "cost", "bundle's lead"]]
    for name, own in figures.items():
        lead = f"{leads[name]:+.3f}" if name in leads else ""
        rows.append([name, *(f"{own[column]:.3f}" for column in columns), f"{own['cost'].mean:.4g}", lead])
    return rows
