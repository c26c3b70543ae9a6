"""The update of a model whose state is discrete variables."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.readings import present, significant, without_glitches
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import MOST_STATES
from edgesched_models.fitting.unlabelled.updating.changes import edits, moved
from edgesched_models.fitting.unlabelled.updating.choosing import Chosen, choose_update
from edgesched_models.fitting.unlabelled.updating.editing import Document, Edits
from edgesched_models.fitting.unlabelled.updating.objections import LASTING, drift_is_proven
from edgesched_models.fitting.unlabelled.updating.parts import parts_of
from edgesched_models.fitting.unlabelled.updating.refusal import Refusal
from edgesched_models.fitting.unlabelled.windows import Windows

_MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 1 << 22, 400_000, 5000  # a cell is one state in one row
_MOST_MOVES = 1 << 25
_WINDOW = 1000
FEWEST_READINGS = 100
_OUTLIERS = 0.01  # of the readings


def update_variables(
    old: Model, series: Series, document: Document, tell: Callable[[str], object]
) -> tuple[Edits, dict[str, Any]]:
    parts = list(parts_of(old, series, FEWEST_READINGS // 2))
    if not parts:
        raise Refusal("there is too little data: each independent part of the model has few readings. Log for longer.")
    if max(model.state_count for model, _ in parts) > MOST_STATES:
        raise Refusal(f"the model has over {MOST_STATES:,} states that depend on each other, which is the limit.")
    if max(model.state_count**2 * len(model.controls) for model, _ in parts) > _MOST_MOVES:
        raise Refusal(f"the model's states squared, times its controls, pass the limit of {_MOST_MOVES:,}.")
    changes, found = zip(*(_update_part(model, own, document, tell) for model, own in parts), strict=True)
    readings = sum(each["held_out"].readings for each in found)
    updated = {name for model, _ in parts for name in model.sensor_index}
    unread = [
        f"{each.name} was seldom or never read, so it is as it was. A shadow run reads every sensor."
        for each, codes in zip(old.sensors, series.codes, strict=True)
        if each.name not in updated or np.isnan(codes).all()
    ]
    return {path: new for each in changes for path, new in each.items()}, {
        "labelled_rows": int((series.labels >= 0).any(axis=0).sum()),
        "moved": [move for each in found for move in each["moved"]],
        "held_out": {
            "readings": readings,
            "gain": sum(e["held_out"].after - e["held_out"].before for e in found) / readings,
        },
        "warnings": unread + [line for each in found for line in each["warnings"]],
    }


def _update_part(
    old: Model, series: Series, document: Document, tell: Callable[[str], object]
) -> tuple[Edits, dict[str, Any]]:
    series, notes = without_glitches(series, old.sensors)
    series = _affordable(series, max(min(_MOST_CELLS // old.state_count, _MOST_ROWS), _FEWEST_ROWS), tell)
    # A shorthand has no table to change, and nor has a variable to which a control gives more parents.
    written = [document.plain("variables", each.name, "transition") or () for each in old.variables]
    movable = [index for index, each in enumerate(old.variables) if len(written[index]) == len(each.table)]
    chosen = choose_update(old, series, movable, tell)
    findings = {
        "moved": moved(old, chosen.candidate),
        "held_out": chosen.held_out,
        "warnings": notes + _warnings(old, series, chosen),
    }
    new, codes = chosen.candidate.model, series.codes[:, chosen.candidate.current]
    if findings["moved"] and not is_change_model(old):
        new = replace(new, sensors=tuple(map(_with_usual, new.sensors, codes)))
    return edits(old, new, document), findings


def _with_usual(sensor: Sensor, codes: Floats) -> Sensor:
    """Readings that the model has now learned from are no longer outliers."""
    numbers, (low, high) = present(codes), sensor.usual
    if np.count_nonzero((numbers < low) | (numbers > high)) < max(_OUTLIERS * len(numbers), LASTING):
        return sensor
    ends = np.quantile(numbers, [_OUTLIERS / 2, 1 - _OUTLIERS / 2])
    room = (ends[1] - ends[0]) / 2 or abs(ends[0]) / 10 or 1.0
    least, most = significant(ends + np.array([-room, room]), room, 2).tolist()
    return replace(sensor, usual=(min(low, least), max(high, most)))


def _affordable(series: Series, rows: int, tell: Callable[[str], object]) -> Series:
    """Windows from all of the time, with each asset's last, and those that hold rare events."""
    if len(series) <= rows:
        return series
    windows = Windows(series.steps, _WINDOW)
    events = np.flatnonzero((series.labels >= 0).any(axis=0))
    wanted = [
        windows.sample(rows),
        np.flatnonzero(np.diff(series.assets)),
        events if len(events) < _WINDOW else events[:0],
    ]
    kept = series[np.isin(windows.of_row, windows.of_row[np.concatenate(wanted)])]
    tell(f"Using {len(kept):,} of the {len(series):,} rows, from all parts of the time.")
    return kept


def _warnings(old: Model, series: Series, chosen: Chosen) -> list[str]:
    candidate, found = chosen.candidate, []
    for sensor, offset in zip(old.sensors, candidate.offsets, strict=True):
        if offset and not any(
            drift_is_proven(old, at, series, chosen.values, candidate.current) for at in sensor.watches
        ):
            found.append(
                f"{sensor.name} has moved by {offset:+.3g}, which was taken as drift. The state has not changed since, "
                "so a slowly growing fault would look the same. Look at the machine before you deploy this."
            )
    for alarm in old.alarms:
        if (chosen.values[alarm.variable, series.read][-LASTING:] == alarm.value).all():
            found.append(
                f"The alarm {alarm.name} stands at the end of the logs, and that time was not learned as normal. "
                "If all was well, say so with --events."
            )
    return found
