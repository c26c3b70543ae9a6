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
from edgesched_train.simulation.players import whole_sites
from edgesched_train.simulation.workload import affordable_episodes, long_run, steps_to_read
from edgesched_train.spaces import space_of

_SCORING_SECONDS = 1.0  # for each policy
_SCORING_PARTICLES = 1000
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
        check_bundle_path(output, network=settings.policy == "network", force=force)
    problem = replace(problem, choices=tune_checks(problem.space, problem.choices, problem.objective))
    baselines = Baselines(problem.space, problem.choices, problem.objective)
    entry, learned = fit_policy(problem, baselines, settings, progress)
    record = {
        "model_file": Path(source.origin.removeprefix("built-in ")).name if isinstance(source, ModelFile) else None,
        "options": settings.options(),
        "policy": settings.policy,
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
    name, record = {"rota": "best_rota"}.get(settings.policy, settings.policy), dict[str, Any]()
    if not any(problem.choices.subsets):
        name, record = "best_fixed", {"policy": "best_fixed"}
    elif (
        name == "network"
        and settings.algorithm == "expected"
        and problem.goal == problem.objective
        and baselines.is_quiet
    ):
        name, record = "greedy", {"policy": "greedy"}
    elif name == "network":
        from edgesched_train.learners.fitting import fit_network  # torch takes seconds to import

        network, learned = fit_network(problem, settings, progress)
        if network is not None:
            return Baseline(network, problem.choices), {"algorithm": settings.algorithm, "settings": learned}
        name, record = "greedy", {"policy": "greedy"}
    return baselines.make([name], progress)[name], record


def _scores(
    problem: Problem, baselines: Baselines, entry: Baseline, settings: Settings, progress: bool
) -> dict[str, Any]:
    """On fresh episodes. Where energy is saved or sensors warm up, they are long enough to show it."""
    model, steps = problem.model, problem.model.episode_steps
    space, rules = space_of(model, problem.engine, settings.seed + 1), Rules(model, problem.choices)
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
    seconds = _SCORING_SECONDS * min(1.0, settings.effort)
    episodes = whole_sites(affordable_episodes(space, rules, steps, seconds, fewest=4, most=2000), problem.choices)
    results = compare(space, entries, problem.goal, episodes=episodes, steps=steps, progress=progress)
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
