"""Accuracy against budget, for sizing a battery."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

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
from edgesched_train.simulation.simulators import whole_sites
from edgesched_train.simulation.workload import affordable_episodes, long_run
from edgesched_train.spaces import space_of
from edgesched_train.training import fit_policy, why_greedy

CURVE_EFFORT = 0.25
CURVE_STEPS = 1000
_SECONDS_A_POINT = 0.7


def choices_at(contents: Blueprint, budget: float) -> Choices:
    """The bundle's own, but for the budget, which is the whole site's."""
    own = contents.choices
    return replace(make_choices(contents.model, budget, bank=own.bank, assets=own.assets), checks=own.checks)


def default_budgets(evaluation: Evaluation) -> list[Choices]:
    """From a quarter to four times what the bundle may spend, if it was trained to save energy."""
    contents, all_choices = evaluation.bundle.contents, []
    centre = contents.choices.budget or (
        evaluation.results["bundle"].figures["cost"].mean if contents.choices.price else 0
    )
    rules = Rules(contents.model, contents.choices)
    most = max(rules.dearest + rules.standing_cost, centre)
    for budget in {min(centre * factor, most) for factor in (0.25, 0.5, 1, 2, 4)}:
        with suppress(InputError):  # a budget that cannot be met has no point on the curve
            all_choices.append(choices_at(contents, budget * contents.choices.assets))
    return all_choices


def budget_curve(
    contents: Blueprint, baselines: Baselines, all_choices: Sequence[Choices], seed: int, progress: bool
) -> tuple[CurvePoint, ...]:
    """One policy serves every budget, as it would under `run --budget`. The timer is made for each.

    `baselines` are the bundle's.
    """
    if not all_choices:
        return ()
    space, objective = space_of(contents.model, contents.engine, seed), contents.objective
    all_choices = sorted(all_choices, key=lambda choices: choices.budget or 0)
    rules, points = Rules(contents.model, all_choices[0]), []
    steps = max(CURVE_STEPS, long_run(rules, 10 * CURVE_STEPS))
    episodes = whole_sites(affordable_episodes(space, rules, steps, _SECONDS_A_POINT, 4, 200), contents.choices)
    with progress_bar("trying other budgets", len(all_choices), progress) as bar:
        centre = contents.choices
        if centre.budget is None:
            centre = all_choices[len(all_choices) // 2]
            baselines = Baselines(space, centre, objective)
        served = _network(contents, Problem(space, centre, objective, objective), baselines, progress)
        served |= baselines.make(["greedy"])
        for choices in all_choices:
            entries = {name: each.at_budget(choices.budget) for name, each in served.items()}
            entries |= baselines.under(choices).make(["timer"])
            results = compare(space, entries, objective, episodes=episodes, steps=steps, drills=None)
            budget = (choices.budget or 0.0) * choices.assets
            points.append(CurvePoint(budget, {name: result.figures for name, result in results.items()}))
            bar.update()
    return tuple(points)


def _network(contents: Blueprint, problem: Problem, baselines: Baselines, progress: bool) -> dict[str, Baseline]:
    """The bundle's own if that has a budget. Else a quick one, unless it is known to gain nothing."""
    if isinstance(contents.policy, Network):
        if contents.choices.budget is not None:
            return {"network": Baseline(contents.policy, contents.choices)}
    elif why_greedy(problem, baselines):
        return {}
    settings = Settings(policy="network", effort=CURVE_EFFORT, seed=problem.space.seed)
    return {"network": fit_policy(problem, baselines, settings, progress)[0]}
