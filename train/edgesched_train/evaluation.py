"""`eval`: a bundle's policy beside the baselines, on the same simulated episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.filters import make_filter
from edgesched.model import Model
from edgesched.objectives import Objective
from edgesched.rules import Terms
from edgesched_train.baselines import Baseline, make_baselines
from edgesched_train.comparison import Result, compare, scored_from
from edgesched_train.estimates import Estimate
from edgesched_train.scoring import PosteriorFunction
from edgesched_train.workload import affordable_episodes

DEFAULT_EPISODES = 1000
MOST_STEPS = 1_000_000
_SECONDS_A_POLICY = 6.0  # a large model gets fewer episodes by default


@dataclass(frozen=True, eq=False)
class Evaluation:
    bundle: Bundle
    episodes: int
    steps: int
    seed: int
    results: dict[str, Result]  # "bundle" comes first

    @property
    def score_from(self) -> int:
        return scored_from(self.bundle.model, self.steps)

    @property
    def description(self) -> str:
        return (
            f"{self.episodes:,} simulated episodes of {self.bundle.model.name}, scored on steps {self.score_from} to "
            f"{self.steps:,}; {self.bundle.contents.filter_name} filter; means with 95% intervals."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "episodes": self.episodes,
            "steps": self.steps,
            "score_from": self.score_from,
            "seed": self.seed,
            "policies": {name: figures_as_json(result.figures) for name, result in self.results.items()},
            "bundle_minus": {
                name: figures_as_json(result.differences) for name, result in list(self.results.items())[1:]
            },
        }

    def table(self) -> list[list[str]]:
        contents = self.bundle.contents
        differences = {name: result.differences["reward"] for name, result in list(self.results.items())[1:]}
        figures = {name: result.figures for name, result in self.results.items()}
        return figure_table(figures, contents.objective, contents.terms, differences)


def figures_as_json(figures: Mapping[str, Estimate]) -> dict[str, dict[str, float | None]]:
    return {name: estimate.as_json() for name, estimate in figures.items()}


def describe_reward(model: Model, objective: Objective, terms: Terms) -> str:
    """What the `reward` figure is, in words."""
    what = {
        "entropy": "minus the entropy",
        "map": "the top probability",
        "marginal": "minus the expected number of wrong variables",
    }[objective.kind]
    focus = f" of {', '.join(model.variables[each].name for each in objective.focus)}" if objective.focus else ""
    return what + focus + (f", less {terms.price:g} × cost" if terms.price else "")  # noqa: RUF001


def figure_table(
    figures: Mapping[str, Mapping[str, Estimate]], objective: Objective, terms: Terms, leads: Mapping[str, Estimate]
) -> list[list[str]]:
    """Rows of text. `leads` is how far the bundle's reward is above each policy's."""
    columns = {"entropy": "entropy", "map_probability": "top probability", "hit_rate": "hit rate"}
    if objective.kind == "marginal" or objective.focus:
        columns = {"entropy": "entropy", "accuracy": "accuracy"}
    if terms.price or "accuracy" in columns:
        columns["reward"] = "reward"
    rows = [["policy", *columns.values(), "cost", "bundle's lead"]]
    for name, own in figures.items():
        lead = f"{leads[name]:+.3f}" if name in leads else ""
        rows.append([name, *(f"{own[column]:.3f}" for column in columns), f"{own['cost'].mean:.4g}", lead])
    return rows


def evaluate(
    bundle: Bundle | str | Path,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    policies: Sequence[str] | None = None,
    objective: PosteriorFunction | None = None,
    progress: bool = False,
) -> Evaluation:
    """`policies` names the baselines to play beside the bundle; `objective` replaces its own in the figures."""
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    contents = bundle.contents
    steps = contents.model.episode_steps if steps is None else steps
    if not 1 <= steps <= MOST_STEPS or (episodes is not None and episodes < 1):
        raise InputError(f"--steps must be from 1 to {MOST_STEPS:,}, and --episodes at least 1.")
    if episodes is None:
        belief_filter = make_filter(contents.model, contents.engine)
        episodes = affordable_episodes(belief_filter, steps, _SECONDS_A_POLICY, fewest=3, most=DEFAULT_EPISODES)
    names = policies and [name for name in dict.fromkeys(policies) if name != "bundle"]
    entries = {"bundle": Baseline(contents.policy, contents.terms), **make_baselines(contents, seed, names, progress)}
    results = compare(
        contents.model,
        contents.engine,
        entries,
        objective or contents.objective,
        episodes=episodes,
        steps=steps,
        seed=seed,
        progress=progress,
    )
    return Evaluation(bundle, episodes, steps, seed, results)
