"""A model and the user's settings, checked and turned into the problem that a policy must solve."""

import re
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError, unknown_name
from edgesched.filters import FilterSpec, Particles
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Choices
from edgesched_models import ModelFile, compile_model, make_choices, read_model_file, restrict_sensors
from edgesched_train.settings import Settings
from edgesched_train.simulation.goals import Goal
from edgesched_train.simulation.workload import JOINT_STATES, needs_joint

_PERIODS = {"day": 86400, "d": 86400, "hour": 3600, "h": 3600}


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    engine: FilterSpec
    choices: Choices
    objective: Objective  # what the bundle records
    goal: Goal  # what is optimised: the objective, or the user's function


def parse_budget(budget: float | str | None, model: Model) -> float | None:
    """The mean cost a step, from that number or from an amount a day or an hour."""
    if not isinstance(budget, str):
        return budget
    match = re.fullmatch(r"([^/]*)(?:/\s*(step|day|d|hour|h)\s*)?", budget.lower())
    try:
        amount = float(match[1] if match else "")
    except ValueError:
        raise InputError(
            f"--budget is {budget!r}; give a mean cost a step, such as 0.25, or an amount such as 500/day."
        ) from None
    return amount * model.step_seconds / _PERIODS[match[2]] if match and match[2] in _PERIODS else amount


def pose(source: ModelFile | Model | str | Path, settings: Settings) -> Problem:
    if not isinstance(source, ModelFile):
        source = ModelFile(source, source.name) if isinstance(source, Model) else read_model_file(source)
    model = source.model if settings.sensors is None else restrict_sensors(source.model, settings.sensors)
    for name in settings.focus:
        if name not in model.variable_index:
            raise InputError(f"--focus: {unknown_name('variable', name, model.variable_index)}")
    focus = tuple(sorted({model.variable_index[name] for name in settings.focus}))
    choices = make_choices(model, parse_budget(settings.budget, model), settings.price)
    method = settings.filter or ("particles" if settings.particles else source.filter)
    engine = compile_model(model, method, settings.particles or source.particles)

    on_particles = isinstance(engine, Particles)
    joint_in_reach = not on_particles and model.state_count <= JOINT_STATES
    default = Objective("entropy" if joint_in_reach else "marginal", focus)
    objective = Objective(settings.objective, focus) if isinstance(settings.objective, str) else default
    goal = settings.objective if callable(settings.objective) else objective
    if needs_joint(model, goal) and not joint_in_reach and (on_particles or settings.policy == "network"):
        raise InputError(
            f"{source.origin}: this objective is over the joint distribution, which needs the exact filter and, "
            f"to train a network, at most {JOINT_STATES:,} states. Use --objective marginal, or --focus on a few "
            f"variables{'' if on_particles else ', or --policy greedy'}."
        )
    return Problem(model, engine, choices, objective, goal)
