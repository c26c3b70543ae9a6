"""Model files (TOML) to models. docs/reference/model-file.md describes the format."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgesched.errors import ModelError
from edgesched.filters.discrete.particles import MOST_PARTICLES
from edgesched.model import Model, Variable
from edgesched.model.durations import parse_duration
from edgesched.model.zones import named_zone
from edgesched.storage.files import locate, origin, read_bounded
from edgesched.storage.sections import Section
from edgesched_models.compiler import FILTERS
from edgesched_models.model_file.number_sections import read_model_of_numbers
from edgesched_models.model_file.schedule_sections import read_alarm, read_schedule
from edgesched_models.model_file.sensor_sections import read_sensor
from edgesched_models.model_file.steps import read_steps
from edgesched_models.model_file.tables import Outline
from edgesched_models.model_file.variable_sections import read_dynamics, read_outline

FORMAT_VERSION = 1
MOST_BYTES = 256 << 20
MOST_SENSORS = 1000
_LONGEST_DEFAULT_EPISODE = 2000
_DISCRETE_KEYS = ("variables", "controls", "control_column", "filter", "particles", "numbers")
_NUMBER_KEYS = ("numbers",)


@dataclass(frozen=True, eq=False)
class ModelFile:
    model: Model
    origin: str  # a path, or "built-in NAME"
    filter: str = "auto"  # one of FILTERS
    particles: int | None = None


def load_model(name: str | Path) -> Model:
    """The model in the file at this path, else the built-in of this name."""
    return read_model_file(name).model


def read_model_file(name: str | Path) -> ModelFile:
    path = locate(name, ".toml")
    return _read(Section.parse(read_bounded(path, MOST_BYTES), origin(path), ModelError), path.stem)


def parse_model(text: str, source: str = "model.toml") -> Model:
    """The model in this TOML text. Errors name `source`."""
    return _read(Section.parse(text.encode(), source, ModelError), Path(source).stem).model


def _read(top: Section, default_name: str) -> ModelFile:
    if top.integer("format", FORMAT_VERSION, low=1) > FORMAT_VERSION:
        top.fail("format", f"is newer than the {FORMAT_VERSION} that this edgesched reads. Upgrade edgesched.")
    own_keys, read_state = (
        (_NUMBER_KEYS, read_model_of_numbers) if "numbers" in top else (_DISCRETE_KEYS, _read_discrete)
    )
    if "numbers" in top and "variables" in top:
        top.fail("numbers", "cannot stand beside [variables]: a model has one or the other. Make two models.")
    top.allow("format", "name", "step", "timezone", "sensors", "schedule", "episode", "alarms", *own_keys)
    step = parse_duration(top.text("step", "1s"))
    if step is None or not 1e-6 <= step <= 1e9:
        top.fail("step", 'must be a length of time above 0, such as "500ms", "1s", "5min", "2h" or "1d".')
    if (count := len(top.sections("sensors"))) <= MOST_SENSORS:
        model = read_state(top, top.text("name", "") or default_name, step)
    if not 1 <= count <= MOST_SENSORS:
        top.fail("sensors", f"has {count} entries; a model has 1 to {MOST_SENSORS} [sensors.NAME] tables.")
    zone = top.text("timezone", "") or None
    if zone and named_zone(zone) is None:
        top.fail(
            "timezone", f'is {zone[:60]!r}, which is not a zone. Give one such as "Europe/Oslo", "UTC" or "+01:00".'
        )
    episode = top.section("episode")
    episode.allow("steps", "score_from")
    steps = read_steps(episode, "steps", step, model.episode_steps, low=1, high=1_000_000)
    model = replace(
        model,
        schedule=read_schedule(top.section("schedule"), model.sensor_index, step),
        step_seconds=step,
        timezone=zone,
        episode_steps=steps,
        score_from=read_steps(
            episode, "score_from", step, model.score_from if model.score_from < steps else 1, low=1, high=steps
        ),
    )
    particles = top.integer("particles", low=16, high=MOST_PARTICLES) if "particles" in top else None
    return ModelFile(model, top.source, top.choice("filter", FILTERS, "auto"), particles)


def _read_discrete(top: Section, name: str, step: float) -> Model:
    """With no schedule yet."""
    outline = read_outline(top)
    variables, controls = read_dynamics(top, outline)
    return Model(
        name=name,
        variables=variables,
        sensors=tuple(read_sensor(*each, outline, step) for each in top.sections("sensors").items()),
        controls=controls,
        alarms=tuple(read_alarm(*each, outline, step) for each in top.sections("alarms").items()),
        episode_steps=_default_episode(variables, outline),
        control_column=top.text("control_column", "") or None,
    )


def _default_episode(variables: tuple[Variable, ...], outline: Outline) -> int:
    """100 steps, or five times as long as the slowest variable keeps its value, in whole hundreds."""
    longest = 0.0
    for index, variable in enumerate(variables):
        if index in variable.parents:
            stride = outline.rows(variable.parents[variable.parents.index(index) + 1 :])
            own_value = np.arange(len(variable.table)) // stride % variable.size // variable.regimes
            by_value = variable.table.reshape(len(variable.table), -1, variable.regimes).sum(axis=2)
            leaves = 1 - by_value[np.arange(len(by_value)), own_value].mean()
            longest = max(longest, 1 / leaves if leaves > 1e-12 else 0)
    return min(100 * max(1, math.ceil(longest / 20 - 1e-6)), _LONGEST_DEFAULT_EPISODE)
