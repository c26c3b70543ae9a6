"""Accuracy against budget, for sizing a battery: each policy is made afresh for each budget."""

from collections.abc import Sequence
from contextlib import suppress

from edgesched.bundle import Blueprint
from edgesched.errors import InputError
from edgesched.policies import Network
from edgesched.policies.rules import Choices, Rules
from edgesched_models import make_choices
from edgesched_train.baselines import Baseline, Baselines
from edgesched_train.evaluation.comparison import compare
from edgesched_train.evaluation.results import CurvePoint, Evaluation
from edgesched_train.problem import Problem
from edgesched_train.progress import progress_bar
from edgesched_train.settings import Settings
from edgesched_train.simulation.workload import affordable_episodes
from edgesched_train.spaces import space_of
from edgesched_train.training import fit_policy

CURVE_EFFORT = 0.25
CURVE_STEPS = 1000
_SECONDS_A_POINT = 0.7


def default_budgets(evaluation: Evaluation) -> list[Choices]:
    """From a quarter to four times what the bundle may spend, if it was trained to save energy."""
    contents, all_choices = evaluation.bundle.contents, []
    centre = contents.choices.budget or (
        evaluation.results["bundle"].figures["cost"].mean if contents.choices.price else 0
    )
    most = max(Rules(contents.model, contents.choices).dearest, centre)
    for budget in {min(centre * factor, most) for factor in (0.25, 0.5, 1, 2, 4)}:
        with suppress(InputError):  # a budget that cannot be met has no point on the curve
            all_choices.append(make_choices(contents.model, budget))
    return all_choices


def budget_curve(
    contents: Blueprint, all_choices: Sequence[Choices], seed: int, progress: bool
) -> tuple[CurvePoint, ...]:
    """The networks get less than the usual training, except the bundle's own at its own budget."""
    space, objective = space_of(contents.model, contents.engine, seed), contents.objective
    rules = Rules(contents.model, contents.choices)
    episodes = affordable_episodes(space, rules, CURVE_STEPS, _SECONDS_A_POINT, fewest=4, most=200)
    points = []
    with progress_bar("training at other budgets", len(all_choices), progress and bool(all_choices)) as bar:
        for choices in all_choices:
            baselines, policy = Baselines(space, choices, objective), Baseline(contents.policy, choices)
            if choices != contents.choices or not isinstance(policy.spec, Network):
                problem = Problem(space, choices, objective, objective)
                policy, _ = fit_policy(problem, baselines, Settings(effort=CURVE_EFFORT, seed=seed), progress=False)
            entries = {"network": policy, **baselines.make(["greedy", "timer"])}
            results = compare(space, entries, objective, episodes=episodes, steps=CURVE_STEPS)
            points.append(CurvePoint(choices.budget or 0.0, {name: result.figures for name, result in results.items()}))
            bar.update()
    return tuple(sorted(points, key=lambda point: point.budget))
