"""A model and the user's settings, checked and turned into the problem that a policy must solve."""

from dataclasses import dataclass, replace
from pathlib import Path

from edgesched.errors import InputError, unknown_name
from edgesched.filters import FilterSpec
from edgesched.model import Model
from edgesched.model.budgets import parse_bank, parse_budget
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Choices, Rules
from edgesched_models import ModelFile, compile_model, make_choices, read_model_file, restrict_sensors
from edgesched_train.settings import Settings
from edgesched_train.simulation.goals import Goal
from edgesched_train.spaces import Space, space_of
from edgesched_train.spaces.variables import JOINT_STATES


@dataclass(frozen=True, eq=False)
class Problem:
    space: Space
    choices: Choices
    objective: Objective  # what the bundle records
    goal: Goal  # what is optimised: the objective, or the user's function

    @property
    def model(self) -> Model:
        return self.space.model

    @property
    def engine(self) -> FilterSpec:
        return self.space.engine


def pose(source: ModelFile | Model | str | Path, settings: Settings) -> Problem:
    if not isinstance(source, ModelFile):
        source = ModelFile(source, source.name) if isinstance(source, Model) else read_model_file(source)
    model = source.model if settings.sensors is None else restrict_sensors(source.model, settings.sensors)
    budget = None if settings.budget is None else parse_budget(settings.budget, model.step_seconds)
    choices = make_choices(model, budget, settings.price, assets=settings.assets)
    method = settings.filter or ("particles" if settings.particles else source.filter)
    space = space_of(model, compile_model(model, method, settings.particles or source.particles), settings.seed)
    if settings.bank is None:
        choices = replace(choices, bank=space.default_bank(Rules(model, choices)))
    else:
        choices = replace(choices, bank=parse_bank(settings.bank, model.step_seconds))

    objective = _objective(space, settings)
    goal = settings.objective if callable(settings.objective) else objective
    if not space.affords(goal) and (space.is_sampled or settings.may_learn):
        raise InputError(
            f"{source.origin}: this objective is over the joint distribution, which needs the exact filter and, "
            f"to train a network, at most {JOINT_STATES:,} states. Use --objective {space.default_objective}, or "
            f"--focus on a few variables{'' if space.is_sampled else ', or --policy greedy'}."
        )
    return Problem(space, choices, objective, goal)


def _objective(space: Space, settings: Settings) -> Objective:
    places = {name: place for place, name in enumerate(space.model.part_names)}
    for name in settings.focus:
        if name not in places:
            raise InputError(f"--focus: {unknown_name('variable', name, places)}")
    # What counts in a site is how many of its estimates are wrong.
    usual = "marginal" if settings.assets > 1 and "marginal" in space.objectives else space.default_objective
    kind = settings.objective if isinstance(settings.objective, str) else usual
    if kind not in space.objectives:
        raise InputError(
            f"--objective {kind} does not apply to {space.model.name}. Use {' or '.join(space.objectives)}."
        )
    return Objective(kind, tuple(sorted({places[name] for name in settings.focus})))
