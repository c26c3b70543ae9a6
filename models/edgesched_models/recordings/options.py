"""What a user can say about their logs. `fit`, `replay`, `check` and `sim` share it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from edgesched.errors import InputError, unknown_name
from edgesched_models.step_option import step_option

Log = str | Path | pd.DataFrame | NDArray[Any] | Mapping[str, Any]
Logs = Log | Sequence[Log]
Names = str | Sequence[str]  # a list, or one text with commas

_CHOICES = {"dates": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "labels_are": ("changes", "moments", "events")}


@dataclass(frozen=True, eq=False)
class LogOptions:
    """Each field is the command-line option of that name; `since` is `--from`."""

    time: Names | None = None
    step: str | None = None
    timezone: str | None = None
    since: str | float | datetime | None = None  # inclusive
    until: str | float | datetime | None = None  # exclusive
    asset: str | None = None
    only_assets: Names | None = None
    sensors: Names | None = None
    missing: str | float | Sequence[str | float] = ()
    labels: Log | None = None
    labels_are: str | None = None
    columns: Names | None = None
    long: Names | None = None
    hold: Names | None = None
    dates: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"--{name.replace('_', '-')}: {unknown_name('value', getattr(self, name), choices)}")
        if self.step is not None:
            step_option(self.step)

    @property
    def step_seconds(self) -> float | None:
        return None if self.step is None else step_option(self.step)

    @property
    def missing_codes(self) -> list[str]:
        codes = [self.missing] if isinstance(self.missing, str | int | float) else self.missing or ()
        return [str(code).strip() for code in codes]


def name_list(names: Names, whole: Collection[str] = ()) -> list[str]:
    """A text is split at its commas, but for those within one of the names in `whole`."""
    if not isinstance(names, str):
        return [str(name) for name in names]
    found, parts = [], names.split(",")
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in whole), 1)
        found.append(",".join(parts[:length]).strip())
        parts = parts[length:]
    return found


def log_list(logs: Logs) -> list[Log]:
    return list(logs) if isinstance(logs, Sequence) and not isinstance(logs, str) else [logs]
