"""`train`: from a model to a bundle, scored beside the baselines."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from edgesched.bundle import Blueprint, Bundle
from edgesched.model import Model
from edgesched.policies import Greedy, Network, Timer
from edgesched.policies.rules import Rules
from edgesched_export import make_bundle, save_bundle
from edgesched_export.bundles import check_bundle_path
from edgesched_models import ModelFile, read_model_file
from edgesched_train.baselines import Baseline, Baselines
from edgesched_train.baselines.checks import tune_checks
from edgesched_train.evaluation.comparison import compare, scored_from
from edgesched_train.evaluation.results import conclusions, figures_as_json
from edgesched_train.problem import Problem, pose
from edgesched_train.settings import Settings
from edgesched_train.simulation.drills import DrillSize
from edgesched_train.simulation.simulators import whole_sites
from edgesched_train.simulation.workload import LONG_RUN_STEPS, affordable_episodes, long_run, steps_to_read
from edgesched_train.spaces import space_of

_SCORING_SECONDS = 1.0  # for each policy
_SCORING_PARTICLES = 1000
_SITE_EPISODES = 250
_MOST_SCORING_STEPS = 10_000


def train(
    model: ModelFile | Model | str | Path,
    settings: Settings | None = None,
    *,
    output: str | Path | None = None,
    force: bool = False,
    progress: bool = False,
) -> Bundle:
    """Train a policy for a model, given as a path, a built-in name or an object.

    With `output`, the bundle is written there, and any Q-network beside it as ONNX. `force` lets them replace
    files of another kind. The scores are in `bundle.contents.training`.
    """
    settings = settings or Settings()
    source = read_model_file(model) if isinstance(model, str | Path) else model
    problem = pose(source, settings)
    if output is not None:
        check_bundle_path(output, network=settings.may_learn, force=force)
    problem = replace(
        problem, choices=tune_checks(problem.space, problem.choices, problem.objective, settings.effort, progress)
    )
    baselines = Baselines(problem.space, problem.choices, problem.objective)
    entry, learned = fit_policy(problem, baselines, settings, progress)
    record = {
        "model_file": Path(source.origin.removeprefix("built-in ")).name if isinstance(source, ModelFile) else None,
        "options": settings.options(),
        "objective": "a Python function" if callable(settings.objective) else problem.objective.kind,
        "seed": settings.seed,
        **learned,
        **_scores(problem, baselines, entry, settings, progress),
    }
    assert isinstance(entry.spec, Network | Greedy | Timer)
    contents = Blueprint(problem.model, problem.engine, entry.choices, problem.objective, entry.spec, record)
    bundle = make_bundle(contents, str(output or "bundle"))
    if output is not None:
        save_bundle(bundle, output, force=force)
    return bundle


def fit_policy(
    problem: Problem, baselines: Baselines, settings: Settings, progress: bool
) -> tuple[Baseline, dict[str, Any]]:
    """The policy that the settings ask for, and a record of how it was learned."""
    if not any(problem.choices.subsets):
        return baselines.make(["best_fixed"])["best_fixed"], {"policy": "best_fixed"}
    if not settings.may_learn:
        name = "best_rota" if settings.policy == "rota" else str(settings.policy)
        return baselines.make([name], progress)[name], {"policy": settings.policy}
    is_free = settings.policy is None and settings.algorithm == "expected" and problem.goal == problem.objective
    why = why_greedy(problem, baselines) if is_free else None
    if why is None:
        from edgesched_train.learners.fitting import fit_network  # torch takes seconds to import

        network, learned = fit_network(problem, settings, progress)
        entry = network and Baseline(network, problem.choices)
        if entry and not (is_free and _loses_as_a_site(entry, problem, baselines)):
            return entry, {"policy": "network", "algorithm": settings.algorithm, "settings": learned}
        why = "a network gains nothing here"
    return baselines.make(["greedy"], progress)["greedy"], {"policy": "greedy", "because": why}


def why_greedy(problem: Problem, baselines: Baselines) -> str | None:
    """Where a network is known to gain nothing."""
    if baselines.is_quiet:
        return "events are too rare for a network to learn from"
    if not problem.space.can_look_ahead(problem.objective):
        return "a network would be too slow on so many connected variables"
    if problem.model.numbers:
        return "for numbers, a network is no better on real logs"
    if problem.model.has_regimes and not Rules(problem.model, problem.choices).has_memory:
        return "on a fitted model with no warm-ups, a network is no better on real logs"
    return None


def _loses_as_a_site(network: Baseline, problem: Problem, baselines: Baselines) -> bool:
    if problem.choices.assets == 1:
        return False
    space, entries = problem.space.stand_in(problem.goal, _SCORING_PARTICLES), baselines.make(["greedy"])
    steps = long_run(Rules(problem.model, problem.choices), _MOST_SCORING_STEPS)
    steps = max(steps, min(problem.model.episode_steps, 1000))
    episodes = whole_sites(_SITE_EPISODES if space.is_listed else 1, problem.choices)
    episodes = min(episodes, whole_sites(4 * problem.choices.assets, problem.choices))
    results = compare(space, {"network": network, **entries}, problem.goal, episodes=episodes, steps=steps, drills=None)
    return results["greedy"].differences["reward"].mean < 0


def _scores(
    problem: Problem, baselines: Baselines, entry: Baseline, settings: Settings, progress: bool
) -> dict[str, Any]:
    """On fresh episodes. Where energy is saved or sensors warm up, they are long enough to show it."""
    model, steps = problem.model, problem.model.episode_steps
    space, rules = space_of(model, problem.engine, settings.seed + 1), Rules(model, problem.choices)
    if baselines.is_quiet or problem.choices.assets > 1:  # long episodes would add nothing, or cost too much
        steps = min(steps, max(LONG_RUN_STEPS, 2 * model.score_from))
    if baselines.saves_energy or rules.has_state:
        steps = max(steps, long_run(rules, _MOST_SCORING_STEPS))
    if steps < steps_to_read(rules):
        return {
            "conclusions": {"unscored": f"No score: a reading takes more than {steps:,} steps to pay for or warm up."}
        }
    if not space.is_listed:
        space = space.stand_in(problem.goal, _SCORING_PARTICLES)
    usual = baselines.names()
    rivals = ["greedy"] if "greedy" in usual else ["greedy_entropy", "greedy_map"]
    names = [name for name in (*rivals, "round_robin") if name in usual]
    entries = {"bundle": entry, **baselines.make(names, progress)}
    seconds = _SCORING_SECONDS * min(1.0, settings.effort) * (not baselines.is_quiet)
    episodes = whole_sites(affordable_episodes(space, rules, steps, seconds, fewest=4, most=2000), problem.choices)
    drills = DrillSize(settings.effort, is_sample=True)
    results = compare(space, entries, problem.goal, episodes=episodes, steps=steps, drills=drills, progress=progress)
    return {
        "scored_on": {
            "episodes": episodes,
            "steps": steps,
            "score_from": scored_from(model, steps),
            "filter": space.engine.name,
        },
        "scores": {name: figures_as_json(result.figures) for name, result in results.items()},
        "bundle_minus": {name: results[name].differences["reward"].as_json() for name in names},
        "conclusions": conclusions(results),
    }
