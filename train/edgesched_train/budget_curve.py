"""Accuracy against budget, for sizing a battery: each policy is made afresh for each budget."""

from collections.abc import Sequence
from contextlib import suppress

from edgesched.bundle import Contents
from edgesched.errors import InputError
from edgesched.filters import make_filter
from edgesched.policies import Network
from edgesched.rules import Rules, Terms
from edgesched_models import make_terms
from edgesched_train.baselines import Baseline, Baselines
from edgesched_train.comparison import compare
from edgesched_train.evaluation import CurvePoint, Evaluation
from edgesched_train.problem import Problem
from edgesched_train.progress import progress_bar
from edgesched_train.settings import Settings
from edgesched_train.training import fit_policy
from edgesched_train.workload import affordable_episodes

CURVE_EFFORT = 0.25
CURVE_STEPS = 1000
_SECONDS_A_POINT = 0.7


def default_budgets(evaluation: Evaluation) -> list[Terms]:
    """From a quarter to four times what the bundle may spend, if it was trained to save energy."""
    contents, all_terms = evaluation.bundle.contents, []
    centre = contents.terms.budget or (evaluation.results["bundle"].figures["cost"].mean if contents.terms.price else 0)
    most = max(Rules(contents.model, contents.terms).dearest, centre)
    for budget in {min(centre * factor, most) for factor in (0.25, 0.5, 1, 2, 4)}:
        with suppress(InputError):  # a budget that cannot be met has no point on the curve
            all_terms.append(make_terms(contents.model, budget))
    return all_terms


def budget_curve(contents: Contents, all_terms: Sequence[Terms], seed: int, progress: bool) -> tuple[CurvePoint, ...]:
    """The networks get less than the usual training, except the bundle's own at its own budget."""
    model, engine, objective = contents.model, contents.engine, contents.objective
    belief_filter, rules = make_filter(model, engine), Rules(model, contents.terms)
    episodes = affordable_episodes(belief_filter, rules, CURVE_STEPS, _SECONDS_A_POINT, fewest=4, most=200)
    points = []
    with progress_bar("training at other budgets", len(all_terms), progress and bool(all_terms)) as bar:
        for terms in all_terms:
            baselines, policy = Baselines(model, engine, terms, objective, seed), contents.policy
            if terms != contents.terms or not isinstance(policy, Network):
                problem = Problem(model, engine, terms, objective, objective)
                policy, _ = fit_policy(problem, baselines, Settings(effort=CURVE_EFFORT, seed=seed), progress=False)
            entries = {"network": Baseline(policy, terms), **baselines.make(["greedy", "timer"])}
            results = compare(model, engine, entries, objective, episodes=episodes, steps=CURVE_STEPS, seed=seed)
            points.append(CurvePoint(terms.budget or 0.0, {name: result.figures for name, result in results.items()}))
            bar.update()
    return tuple(sorted(points, key=lambda point: point.budget))
