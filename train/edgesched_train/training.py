"""`train`: from a model to a bundle, scored beside the baselines."""

from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from edgesched.bundle import Blueprint, Bundle
from edgesched.filters import Particles
from edgesched.model import Model
from edgesched.policies import Greedy, Network, Timer
from edgesched.policies.rules import Rules
from edgesched_export import make_bundle, save_bundle
from edgesched_export.bundles import check_bundle_path
from edgesched_models import ModelFile, read_model_file
from edgesched_train.baselines import Baseline, Baselines
from edgesched_train.evaluation.comparison import compare, scored_from
from edgesched_train.evaluation.results import figures_as_json
from edgesched_train.problem import Problem, pose
from edgesched_train.settings import Settings
from edgesched_train.simulation.trials import LONG_RUN_STEPS
from edgesched_train.simulation.workload import JOINT_STATES, affordable_episodes, stand_in

_SCORING_SECONDS = 1.0  # for each policy
_SCORING_PARTICLES = 1000


def train(
    model: ModelFile | Model | str | Path,
    settings: Settings | None = None,
    *,
    output: str | Path | None = None,
    progress: bool = False,
) -> Bundle:
    """Train a policy for a model, given as a path, a built-in name or an object.

    With `output`, the bundle is written there, and any Q-network beside it as ONNX. The scores are
    in `bundle.contents.training`.
    """
    settings = settings or Settings()
    if output is not None:
        check_bundle_path(output)
    source = read_model_file(model) if isinstance(model, str | Path) else model
    problem = pose(source, settings)
    baselines = Baselines(problem.model, problem.engine, problem.choices, problem.objective, settings.seed)
    policy, learned = fit_policy(problem, baselines, settings, progress)
    record = {
        "model_file": Path(source.origin.removeprefix("built-in ")).name if isinstance(source, ModelFile) else None,
        "options": settings.options(),
        "policy": settings.policy,
        "objective": "a Python function" if callable(settings.objective) else problem.objective.kind,
        "seed": settings.seed,
        **learned,
        **_scores(problem, baselines, policy, settings, progress),
    }
    contents = Blueprint(problem.model, problem.engine, problem.choices, problem.objective, policy, record)
    bundle = make_bundle(contents, str(output or "bundle"))
    if output is not None:
        save_bundle(bundle, output)
    return bundle


def fit_policy(
    problem: Problem, baselines: Baselines, settings: Settings, progress: bool
) -> tuple[Network | Greedy | Timer, dict[str, Any]]:
    """The policy that the settings ask for, and a record of how it was learned."""
    if settings.policy == "network":
        from edgesched_train.learners.fitting import fit_network  # torch takes seconds to import

        network, record = fit_network(problem, settings, progress)
        return network, {"algorithm": settings.algorithm, "settings": record}
    with threadpool_limits(1):
        if settings.policy == "greedy":
            return baselines.greedy(), {}
        return baselines.rota() if settings.policy == "rota" else baselines.timer(), {}


def _scores(
    problem: Problem, baselines: Baselines, policy: Network | Greedy | Timer, settings: Settings, progress: bool
) -> dict[str, Any]:
    """On fresh episodes. Where energy is saved or sensors warm up, they are long enough to show it."""
    model, engine, steps = problem.model, problem.engine, problem.model.episode_steps
    rules = Rules(model, problem.choices)
    if baselines.saves_energy or rules.has_state:
        steps = max(steps, LONG_RUN_STEPS)
    if model.state_count > JOINT_STATES:
        engine = stand_in(model, engine, problem.goal, _SCORING_PARTICLES)
    names = (
        ["greedy", "round_robin"] if "greedy" in baselines.names() else ["greedy_entropy", "greedy_map", "round_robin"]
    )
    entries = {"bundle": Baseline(policy, problem.choices), **baselines.make(names, progress)}
    seconds = _SCORING_SECONDS * min(1.0, settings.effort)
    episodes = affordable_episodes(engine.build(model), rules, steps, seconds, fewest=4, most=2000)
    results = compare(
        model, engine, entries, problem.goal, episodes=episodes, steps=steps, seed=settings.seed + 1, progress=progress
    )
    return {
        "scored_on": {
            "episodes": episodes,
            "steps": steps,
            "score_from": scored_from(model, steps),
            "filter": f"particles ({engine.count})" if isinstance(engine, Particles) else "exact",
        },
        "scores": {name: figures_as_json(result.figures) for name, result in results.items()},
        "bundle_minus": {name: results[name].differences["reward"].as_json() for name in names},
    }
