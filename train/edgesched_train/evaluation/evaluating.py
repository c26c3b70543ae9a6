"""`eval`: a bundle's policy beside the baselines, on the same simulated episodes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.model.budgets import parse_budget
from edgesched.policies.rules import Rules
from edgesched.storage.files import check_writable
from edgesched_models import make_choices
from edgesched_train.baselines import Baseline, make_baselines
from edgesched_train.evaluation.budget_curve import budget_curve, default_budgets
from edgesched_train.evaluation.comparison import compare
from edgesched_train.evaluation.results import Evaluation
from edgesched_train.simulation.goals import PosteriorFunction
from edgesched_train.simulation.players import whole_sites
from edgesched_train.simulation.workload import affordable_episodes
from edgesched_train.spaces import space_of

DEFAULT_EPISODES = 1000
MOST_STEPS = 1_000_000
_SECONDS_A_POLICY = 4.0  # a large model gets fewer episodes by default


def evaluate(
    bundle: Bundle | str | Path,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    policies: Sequence[str] | None = None,
    objective: PosteriorFunction | None = None,
    report: str | Path | None = None,
    budgets: Sequence[float | str] | None = None,
    progress: bool = False,
) -> Evaluation:
    """`policies` names the baselines to play beside the bundle; `objective` replaces its own in the figures.

    `report` is an HTML page to write. `budgets` are those of the curve of accuracy against budget;
    by default there is a curve only in the report of a bundle that was trained to save energy.
    """
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    contents, model = bundle.contents, bundle.model
    steps = model.episode_steps if steps is None else steps
    if not 1 <= steps <= MOST_STEPS or (episodes is not None and episodes < 1):
        raise InputError(f"--steps must be from 1 to {MOST_STEPS:,}, and --episodes at least 1.")
    if report is not None:
        check_writable(report, ".html")
    curve_choices = [make_choices(model, parse_budget(budget, model.step_seconds)) for budget in budgets or ()]
    space, rules = space_of(model, contents.engine, seed), Rules(model, contents.choices)
    if episodes is None:
        episodes = affordable_episodes(space, rules, steps, _SECONDS_A_POLICY, fewest=3, most=DEFAULT_EPISODES)
    episodes = whole_sites(episodes, contents.choices)

    names = policies and [name for name in dict.fromkeys(policies) if name != "bundle"]
    entries = {"bundle": Baseline(contents.policy, contents.choices), **make_baselines(contents, seed, names, progress)}
    goal = objective or contents.objective
    results = compare(space, entries, goal, episodes=episodes, steps=steps, progress=progress)
    evaluation = Evaluation(bundle, episodes, steps, seed, results)

    if budgets is None and report is not None:
        curve_choices = default_budgets(evaluation)
    evaluation = replace(evaluation, curve=budget_curve(contents, curve_choices, seed, progress))
    if report is not None:
        from edgesched_train.reports.evaluation import write_evaluation_report  # matplotlib is slow to import

        write_evaluation_report(evaluation, report)
    return evaluation
