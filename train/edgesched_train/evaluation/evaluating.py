"""`eval`: a bundle's policy beside the baselines, on the same simulated episodes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.model.budgets import parse_budget
from edgesched.policies.rules import Rules
from edgesched_train.baselines import Baseline, baselines_for
from edgesched_train.evaluation.budget_curve import budget_curve, choices_at, default_budgets
from edgesched_train.evaluation.comparison import compare
from edgesched_train.evaluation.results import Evaluation
from edgesched_train.reports.page_path import check_page_path
from edgesched_train.simulation.goals import PosteriorFunction
from edgesched_train.simulation.simulators import site_rows, whole_sites
from edgesched_train.simulation.workload import affordable_episodes, long_run, steps_to_read
from edgesched_train.spaces import space_of

DEFAULT_EPISODES = 1000
MOST_STEPS = 1_000_000
_FEWEST_READS = 5  # of the slowest kind, in an episode of the default length
_SECONDS_A_POLICY = 1.8  # a large model gets fewer episodes by default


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
    force: bool = False,
    progress: bool = False,
) -> Evaluation:
    """`policies` names the baselines to play beside the bundle; `objective` replaces its own in the figures.

    `report` is an HTML page to write. `budgets` are those of the curve of accuracy against budget;
    by default there is a curve only in the report of a bundle that was trained to save energy.
    """
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    contents, model = bundle.contents, bundle.model
    space, rules = space_of(model, contents.engine, seed), Rules(model, contents.choices)
    steps = _episode_steps(rules, steps)
    if episodes is not None and episodes < 1:
        raise InputError("--episodes must be at least 1.")
    if report is not None:
        check_page_path(report, force=force)
    curve_choices = [choices_at(contents, parse_budget(budget, model.step_seconds)) for budget in budgets or ()]
    if episodes is None:
        episodes = affordable_episodes(space, rules, steps, _SECONDS_A_POLICY, fewest=3, most=DEFAULT_EPISODES)
    episodes = whole_sites(episodes, contents.choices)

    baselines = baselines_for(contents, seed)
    names = [name for name in dict.fromkeys(baselines.names() if policies is None else policies) if name != "bundle"]
    entries = {"bundle": Baseline(contents.policy, contents.choices)}
    if site_rows(contents.choices) and (policies is None or "alone" in names):
        entries["alone"] = Baseline(contents.policy, replace(contents.choices, assets=1))
    entries |= baselines.make([name for name in names if name not in entries], progress)
    goal = objective or contents.objective
    results = compare(space, entries, goal, episodes=episodes, steps=steps, progress=progress)
    evaluation = Evaluation(bundle, episodes, steps, seed, results)

    if budgets is None and report is not None:
        curve_choices = default_budgets(evaluation)
    evaluation = replace(evaluation, curve=budget_curve(contents, baselines, curve_choices, seed, progress))
    if report is not None:
        from edgesched_train.reports.evaluation import write_evaluation_report  # matplotlib is slow to import

        write_evaluation_report(evaluation, report)
    return evaluation


def _episode_steps(rules: Rules, asked: int | None) -> int:
    """The model's own, unless that is too short to show what its slowest sensor can do."""
    needed, steps = steps_to_read(rules), rules.model.episode_steps
    if asked is None:
        asked = min(long_run(rules, MOST_STEPS), MOST_STEPS) if needed > 1 and steps < _FEWEST_READS * needed else steps
    if not 1 <= asked <= MOST_STEPS:
        raise InputError(f"--steps must be from 1 to {MOST_STEPS:,}.")
    if asked < needed:
        raise InputError(
            f"{rules.model.name}: it takes {needed:,} steps to pay for and warm up its slowest sensor, so episodes of "
            f"{asked:,} would show nothing. Raise --steps, or the budget."
        )
    return asked
