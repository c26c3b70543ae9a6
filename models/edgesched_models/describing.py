"""What a model file or bundle holds, as plain data for `inspect`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgesched.bundle import Blueprint, Bundle
from edgesched.filters import FilterSpec, Particles
from edgesched.filters.discrete.operators import Contraction, Dense, Operators, Sparse
from edgesched.model import Model
from edgesched.model.sensors import Binned, Categorical, Sensor
from edgesched.policies import Greedy, Network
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
    names, schedule = list(model.variable_index), model.schedule
    return {
        "name": model.name,
        "step_seconds": model.step_seconds,
        "states": model.state_count,
        "variables": {
            each.name: {"values": each.values, "regimes": each.regimes, "parents": [names[p] for p in each.parents]}
            for each in model.variables
        },
        "sensors": {sensor.name: _sensor(sensor, names) for sensor in model.sensors},
        "controls": {
            each.name: {"probability": each.probability, "changes": [names[index] for index in each.tables]}
            for each in model.controls
        },
        "schedule": asdict(schedule)
        | {
            "subsets": schedule.subsets and _named(model, schedule.subsets),
            "exclusive": _named(model, schedule.exclusive),
        },
        "alarms": {
            each.name: {
                "variable": names[each.variable],
                "value": model.variables[each.variable].values[each.value],
                "raise_at": each.raise_at,
                "clear_at": each.clear_at,
            }
            for each in model.alarms
        },
        "episode": {"steps": model.episode_steps, "score_from": model.score_from},
    }


def _named(model: Model, subsets: tuple[tuple[int, ...], ...]) -> list[list[str]]:
    return [[model.sensors[sensor].name for sensor in subset] for subset in subsets]


def _sensor(sensor: Sensor, variables: list[str]) -> Facts:
    response = sensor.response
    return {
        "watches": [variables[index] for index in sensor.watches],
        "type": type(response).__name__.lower(),
        "readings": response.readings if isinstance(response, Categorical) else None,
        "edges": response.edges if isinstance(response, Binned) else None,
        "valid": [bound if math.isfinite(bound) else None for bound in sensor.valid],
        "cost": sensor.cost,
        "switch_on_cost": sensor.switch_on_cost,
        "warmup": sensor.warmup,
    }


def _engine(engine: FilterSpec) -> Facts:
    if isinstance(engine, Particles):
        return {"filter": "particles", "particles": engine.count, "operator": None}
    return {"filter": "exact", "particles": None, "operator": _operator(engine)}


def _operator(operators: Operators) -> str:
    stages = [operators.stages[stage] for stage in operators.routes[0]]
    count = sum(isinstance(stage, Contraction) for stage in stages)
    contractions = f"{count} contraction{'s' * (count != 1)}"
    match stages[0]:
        case Dense():
            return "a dense matrix"
        case Sparse(sources=None):
            return f"a gather, then {contractions}"
        case Sparse(targets=targets):
            return f"a sparse matrix of {len(targets):,} entries"
    return contractions


def _trained(contents: Blueprint) -> Facts:
    model, policy, objective = contents.model, contents.policy, contents.objective
    subsets = _named(model, contents.choices.subsets)
    if isinstance(policy, Network):
        described: Facts = {"kind": "network", "sees": policy.inputs.view, "onnx_bytes": len(policy.onnx)}
    elif isinstance(policy, Greedy):
        described = {"kind": "greedy"}
    else:
        described = {"kind": "cycle", "cycle": [subsets[subset] for subset in policy.cycle]}
    return {
        "subsets": subsets,
        "budget": contents.choices.budget,
        "price": contents.choices.price,
        "objective": {"kind": objective.kind, "focus": [model.variables[each].name for each in objective.focus]},
        "policy": described,
        "training": contents.training,
    }
