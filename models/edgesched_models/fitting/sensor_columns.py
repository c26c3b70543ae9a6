"""Which columns of some recordings can be sensors."""

from collections.abc import Sequence

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError, unknown_name
from edgesched_models.model_file import MOST_SENSORS
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.recording import Recording

MOST_VALUES = 64  # of a state, a control or a sensor that gives text
FEWEST_ROWS = 20
_CONSTANT, _RISING = "never changes", "rises with every row, like a row number or a clock"


def find_sensors(
    recordings: list[Recording],
    ignore: Sequence[str],
    taken: Sequence[str],
    keep_constant: bool,
    tracked: Sequence[str],
) -> tuple[dict[str, Column], dict[str, str]]:
    """The columns that can be sensors, and why each other cannot."""
    source = recordings[0].source
    names = {plain_name(name): name for each in reversed(recordings) for name in (*each.columns, *each.time_columns)}
    for name in ignore:
        if plain_name(name) not in names:
            raise InputError(f"{source}: --ignore: {unknown_name('column', name, names.values())}")
    sensors, left_out = {}, {}
    for name in dict.fromkeys(_spelling(name, recordings) for each in recordings for name in each.columns):
        if plain_name(name) in map(plain_name, ignore):
            left_out[name] = "--ignore"
        elif plain_name(name) not in map(plain_name, taken):
            column = _joined(recordings, name)
            reason = _reason_to_leave_out(column, [len(each) for each in recordings])
            is_meter = reason == _RISING and plain_name(name) in map(plain_name, tracked)
            if reason and not (is_meter or (keep_constant and reason.startswith(_CONSTANT))):
                left_out[name or "(unnamed)"] = reason
            else:
                sensors[name] = column
    if not sensors:
        reasons = "".join(f" {name}: {reason}." for name, reason in left_out.items())
        raise InputError(f"{source}: has no column that could be a sensor.{reasons}")
    if len(sensors) > MOST_SENSORS:
        raise InputError(f"{source}: has {len(sensors)} sensors; the limit is {MOST_SENSORS}. Choose with --sensors.")
    return sensors, left_out


def sensor_named(option: str, name: str, sensors: dict[str, Column], left_out: dict[str, str]) -> str:
    """As the logs spell it."""
    similar = [each for each in (*sensors, *left_out) if plain_name(each) == plain_name(name)]
    if not similar:
        raise InputError(f"{option}: {unknown_name('sensor', name, sensors)}")
    found = name if name in similar else similar[0]
    if found in left_out:
        raise InputError(f"{option}: {found} is left out of the model ({left_out[found]}), so drop it from {option}.")
    return found


def _spelling(name: str, recordings: list[Recording]) -> str:
    """As the first recording that has the column spells it."""
    return next(found for each in recordings if (found := each.find(name)) is not None)


def _joined(recordings: list[Recording], name: str) -> Column:
    parts = [Column(np.full(len(r), np.nan)) if r.find(name) is None else r.column(name) for r in recordings]
    return Column.joined(parts)


def _reason_to_leave_out(column: Column, lengths: list[int]) -> str | None:
    filled = int(column.filled.sum())
    if filled < FEWEST_ROWS / 2:
        return f"only {filled} cells are filled" if filled else "empty"
    constant = _CONSTANT + "; if it marks actions, give it as --control" * (2 * filled < sum(lengths))
    if column.words:
        count = len(column.distinct())
        if count > min(MOST_VALUES, filled / 3):
            return f"free text, with {count:,} different entries such as {column.words[0][:30]!r}"
        return constant if count == 1 else None
    if np.nanmin(column.numbers) == np.nanmax(column.numbers):
        return constant
    changes: Floats = np.delete(np.diff(column.numbers), np.cumsum(lengths)[:-1] - 1)
    if (changes > 0).mean() > 0.99:
        return _RISING
    return None
