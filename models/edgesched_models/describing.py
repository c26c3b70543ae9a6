"""What a model file or bundle holds, as plain data for `inspect`."""

import math
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import Any

from edgesched.bundle import Blueprint, Bundle
from edgesched.filters import FilterSpec
from edgesched.model import Model
from edgesched.model.numbers import Number
from edgesched.model.sensors import Sensor
from edgesched.policies.patrol import NEVER
from edgesched.policies.rules import Rules
from edgesched.storage.envelope import looks_sealed
from edgesched.storage.files import file_errors
from edgesched_models.compiler import compile_model
from edgesched_models.model_file import read_model_file

Facts = dict[str, Any]


def describe(name: str | Path) -> Facts:
    """Of a path or a built-in name. A model file is checked and compiled, and a bundle passes its self-test."""
    if not _is_bundle(Path(name)):
        file = read_model_file(name)
        engine = compile_model(file.model, file.filter, file.particles)
        return {"kind": "model", "origin": file.origin, **_model(file.model), **_engine(engine)}
    bundle = Bundle.load(name)
    facts = {"kind": "bundle", "origin": bundle.origin, "sha256": bundle.sha256}
    return facts | _model(bundle.model) | _engine(bundle.contents.engine) | _trained(bundle.contents)


def _is_bundle(path: Path) -> bool:
    if path.suffix.lower() == ".msgpack":
        return True
    with file_errors(path, "read"):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return looks_sealed(file.read(64))


def _model(model: Model) -> Facts:
    names, schedule = model.part_names, model.schedule
    return {
        "name": model.name,
        "step_seconds": model.step_seconds,
        "states": model.state_count,
        "variables": {
            each.name: {
                "values": each.values,
                "regimes": each.regimes,
                "parents": [names[parent] for parent in each.parents],
                "daily": each.daily is not None,
            }
            for each in model.variables
        },
        "numbers": {each.name: _number(each, names) for each in model.numbers},
        "timezone": model.timezone,
        "sensors": {sensor.name: _sensor(sensor, names) for sensor in model.sensors},
        "controls": {
            each.name: {"probability": each.probability, "changes": [names[index] for index in each.tables]}
            for each in model.controls
        },
        "schedule": asdict(schedule)
        | {
            "subsets": schedule.subsets and _named(model, schedule.subsets),
            "exclusive": _named(model, schedule.exclusive),
            **dict(zip(("always", "passive"), _named(model, (schedule.always, schedule.passive)), strict=True)),
        },
        "alarms": {
            each.name: each.describe(model)
            | {"raise_at": each.raise_at, "clear_at": each.clear_at, "within": each.within}
            for each in model.alarms
        },
        "episode": {"steps": model.episode_steps, "score_from": model.score_from},
    }


def _number(number: Number, names: list[str]) -> Facts:
    return {
        **{key: getattr(number, key) for key in ("unit", "start", "drift", "tolerance", "helper", "adapts")},
        "proportional": not number.warp.is_straight,
        "daily": bool(number.daily),
        "swings": len(number.swings),
        "follows": [names[other] for other in number.followed],
    }


def _named(model: Model, subsets: tuple[tuple[int, ...], ...]) -> list[list[str]]:
    return [[model.sensors[sensor].name for sensor in subset] for subset in subsets]


def _sensor(sensor: Sensor, variables: list[str]) -> Facts:
    return {
        "watches": [variables[index] for index in sensor.watches],
        **sensor.response.describe(),
        "valid": [bound if math.isfinite(bound) else None for bound in sensor.valid],
        "usual": [bound if math.isfinite(bound) else None for bound in sensor.usual],
        "cost": sensor.cost,
        "switch_on_cost": sensor.switch_on_cost,
        "warmup": sensor.warmup,
    }


def _engine(engine: FilterSpec) -> Facts:
    return {"particles": None, "operator": None} | engine.describe()


def _trained(contents: Blueprint) -> Facts:
    model, policy, objective = contents.model, contents.policy, contents.objective
    subsets = _named(model, contents.choices.subsets)
    return {
        "subsets": subsets,
        "budget": contents.choices.budget,
        "bank": contents.choices.bank,
        "assets": contents.choices.assets,
        "checks": _checks(contents),
        "price": contents.choices.price,
        "objective": {"kind": objective.kind, "focus": [model.part_names[each] for each in objective.focus]},
        "policy": policy.describe(subsets),
        "training": contents.training,
    }


def _checks(contents: Blueprint) -> Facts:
    """For each alarm: the sensors that can show it, and the steps between checks and before it is blind."""
    model, patrol = contents.model, Rules(contents.model, contents.choices).patrol
    if patrol is None:
        return {}
    return {
        alarm.name: {
            "shown_by": list(compress(model.sensor_index, patrol.shows[at])),
            "every": int(patrol.every[at]) if patrol.is_guarded[at] else None,
            "blind_after": int(patrol.blind_after[at]) if patrol.blind_after[at] < NEVER else None,
        }
        for at, alarm in enumerate(model.alarms)
    }
