"""A fitted model as a file that people can read and edit."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import zip_longest

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model, Variable
from edgesched.model.durations import format_duration
from edgesched.model.gaussian import Gaussian
from edgesched.model.levels import Levels
from edgesched.model.responses import Binned, Categorical
from edgesched.model.sensors import DEFAULT_MISFIT_SLACK, Sensor
from edgesched_models.model_file import writing
from edgesched_models.model_file.tables import Outline
from edgesched_models.recordings.column import tidy

ADVICE = (
    "The logs do not show what a sensor costs or how long it takes to warm up: set `cost` and `warmup` below. "
    "`valid` only catches absurd readings, so narrow it to the range in the sensor's data sheet. A reading outside "
    "`usual` is an outlier, and `misfit_slack` is how badly readings may fit before that is flagged. A sensor is "
    "stuck once one value has lasted for more than both limits in `stuck`, or in `stuck_at` for that value."
)
_LEVELS = "Readings are moved from each asset's own levels to the common ones. `others` is for any asset not listed."
_DAILY = "For each hour from midnight, a factor on the odds of a change. Remove it if the routine will not last."
_SCHEDULE = "How many sensors may be powered in one step."


def model_text(model: Model, preface: str, remarks: Sequence[str], regimes: Sequence[Sequence[str]] = ()) -> str:
    """`remarks` has a comment for each sensor, and `regimes` may have one for each state of each variable."""
    variables = model.variables
    outline = Outline(
        list(model.variable_index), [each.values for each in variables], [each.regimes for each in variables]
    )
    top = {"name": model.name, "step": format_duration(model.step_seconds)}
    top |= {key: each for key in ("timezone", "control_column") if (each := getattr(model, key))}
    paragraphs = [[*writing.comment(preface), "#", *writing.comment(ADVICE), *writing.entries(top)]]
    paragraphs += [
        _variable(variable, own, outline)
        for variable, own in zip_longest(variables, regimes, fillvalue=None)
        if variable
    ]
    paragraphs += [_sensor(sensor, remark, outline) for sensor, remark in zip(model.sensors, remarks, strict=True)]
    chances = rounded(np.array([control.probability for control in model.controls])) if model.controls else []
    for control, chance in zip(model.controls, chances, strict=True):
        paragraphs.append([writing.header("controls", control.name), *writing.entries({"probability": chance})])
        for index, table in control.tables.items():
            head = writing.header("controls", control.name, "variables", variables[index].name)
            paragraphs.append([head, *_table("transition", table, variables[index].parents, outline)])
    paragraphs.append(schedule_lines(model))
    for alarm in model.alarms:
        variable = variables[alarm.variable]
        entries = {"variable": variable.name, "value": variable.values[alarm.value], "raise_at": alarm.raise_at}
        paragraphs.append(
            [writing.header("alarms", alarm.name), *writing.entries(entries | {"clear_at": alarm.clear_at})]
        )
    paragraphs += [_levels(each.name, each.levels) for each in model.sensors if each.levels]
    return writing.document(*paragraphs)


def level_entry(mean: Floats, sd: Floats) -> dict[str, list[float]]:
    return {"mean": mean.tolist(), "sd": sd.tolist()}


def _levels(sensor: str, levels: Levels) -> list[str]:
    common, others, *own = map(level_entry, levels.mean, levels.sd)
    return [
        *writing.comment(_LEVELS),
        writing.header("sensors", sensor, "levels"),
        *writing.entries({"common": common, "others": others}),
        writing.header("sensors", sensor, "levels", "assets"),
        *writing.entries(dict(zip(levels.assets, own, strict=True))),
    ]


def schedule_lines(model: Model) -> list[str]:
    entries = {"at_most": 1, "always": [model.sensors[each].name for each in model.schedule.always] or None}
    return [*writing.comment(_SCHEDULE), writing.header("schedule"), *writing.entries(entries)]


def common_keys(sensor: Sensor) -> dict[str, object]:
    """The entries that any fitted sensor has, whatever it watches. None stands for a key that is not written."""
    return {
        "cost": tidy(float(sensor.cost)),
        "warmup": sensor.warmup,
        "valid": sensor.valid if np.isfinite(sensor.valid).any() else None,
        "usual": sensor.usual if np.isfinite(sensor.usual).any() else None,
        "misfit_slack": sensor.misfit_slack if sensor.misfit_slack != DEFAULT_MISFIT_SLACK else None,
        "stuck": sensor.stuck and vars(sensor.stuck),
        "steady": sensor.steady and vars(sensor.steady),
        "stuck_at": [{"value": value, **vars(limit)} for value, limit in sensor.stuck_at.items()] or None,
    }


def _variable(variable: Variable, regimes: Sequence[str] | None, outline: Outline) -> list[str]:
    hidden = variable.regimes > 1
    remark = f"Each value has {variable.regimes} hidden regimes, with a row and a column each. Posteriors sum them."
    entries = {
        "values": variable.values,
        "regimes": variable.regimes if hidden else None,
        "initial": rounded(variable.initial),
        "parents": [outline.names[each] for each in variable.parents] if len(variable.parents) > 1 else None,
    }
    return [
        *writing.comment(remark if hidden else ""),
        *(
            line
            for state, words in enumerate(regimes or ())
            for line in writing.comment(
                f"- {outline.describe_row((outline.index[variable.name],), state)}: {words}" * hidden
            )
        ),
        writing.header("variables", variable.name),
        *writing.entries(entries),
        *_table("transition", variable.table, variable.parents, outline),
        *_daily(variable),
    ]


def _daily(variable: Variable) -> list[str]:
    if variable.daily is None:
        return []
    rows = [[tidy(float(f"{each:.2g}")) for each in row] for row in variable.daily.tolist()]
    return [*writing.comment(_DAILY), *writing.rows("daily", rows, [f"to {value}" for value in variable.values])]


def _sensor(sensor: Sensor, remark: str, outline: Outline) -> list[str]:
    response = sensor.response
    entries = {
        "watches": [outline.names[each] for each in sensor.watches],
        **common_keys(sensor),
        "edges": response.edges if isinstance(response, Binned) else None,
        "readings": response.readings if isinstance(response, Categorical) else None,
    }
    head = [*writing.comment(remark), writing.header("sensors", sensor.name), *writing.entries(entries)]
    if isinstance(response, Gaussian):
        return head + writing.entries({each.name: getattr(response, each.name) for each in fields(response)})
    return head + _table("likelihood", response.table, sensor.watches, outline)


def _table(name: str, table: Floats, over: tuple[int, ...], outline: Outline) -> list[str]:
    return writing.rows(name, map(rounded, table), [outline.describe_row(over, row) for row in range(len(table))])


def rounded(row: Floats) -> list[float]:
    """Three figures each, so that nothing possible becomes 0. The largest takes up the difference."""
    numbers = [float(f"{each:.3g}") for each in row.tolist()]
    largest = int(row.argmax())
    numbers[largest] = round(1 - (sum(numbers) - numbers[largest]), 6)
    return numbers
