"""The gateway's own logs as histories."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgesched.errors import InputError
from edgesched.logs import Log, by_asset, read_log
from edgesched.logs.lines import SIMULATED
from edgesched.model.responses import as_number
from edgesched_models.recordings.clocks.zones import given_zone, seconds_of
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.history import History, Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.shapes.assets import is_chosen
from edgesched_models.recordings.shapes.ordering import steady

# The flags of a reading that the gateway did not believe. An outlier or a misfit may be the truth, and stays.
_REJECTED = ("warming", "unasked", "invalid", "impossible", "out_of_range", "stuck", "dead")


class _Reports:
    """Gathers a stream without keeping an object for each cell."""

    def __init__(self) -> None:
        self._rows, self._numbers, self._codes = array("q"), array("d"), array("i")
        self._words: dict[str, int] = {}

    def add(self, row: int, value: object) -> None:
        if value is not None:
            number = as_number(value)
            self._rows.append(row)
            self._numbers.append(np.nan if number is None else number)
            self._codes.append(self._words.setdefault(value, len(self._words)) if isinstance(value, str) else -1)

    def stream(self) -> Stream:
        codes = np.array(self._codes) if self._words else None
        return Stream(np.array(self._rows), Column(np.array(self._numbers), tuple(self._words), codes))


class _Stretch:
    """One asset's steps, from one start of the gateway."""

    def __init__(self, header: dict[str, Any]) -> None:
        self.header, self.steps = header, array("d")
        self._times: list[str] = []
        self._readings = defaultdict(_Reports, {name: _Reports() for name in header.get("sensors", ())})
        self._truths: dict[str, _Reports] = defaultdict(_Reports)
        self._controls = _Reports()
        self._out_of_range: dict[str, set[float]] = defaultdict(set)

    def add(self, step: dict[str, Any], ledger: Ledger) -> None:
        row, flags = len(self.steps), step["flags"]
        self.steps.append(as_number(step["step"]) or 0)
        self._times.append(step["time"])
        self._controls.add(row, step.get("control"))
        for name, reading in step["readings"].items():
            if not flags or not (flag := next((each for each in _REJECTED if f"{each}:{name}" in flags), None)):
                self._readings[name].add(row, reading)
                continue
            ledger.blank(f"Taken as missing, as the gateway flagged them {flag}", name, 1)
            if flag == "out_of_range" and name in step.get("seen", ()) and (number := as_number(reading)) is not None:
                self._out_of_range[name].add(number)
        if isinstance(step.get("truth"), dict):
            for name, value in step["truth"].items():
                self._truths[name].add(row, value)

    def history(self, source: str, asset: str | None, options: LogOptions, ledger: Ledger) -> History:
        step, counter = as_number(self.header.get("step_seconds")) or 1.0, np.array(self.steps)
        return History(
            source,
            {name: self._in_range(name, each.stream(), ledger) for name, each in self._readings.items()},
            lines=np.arange(len(counter)) + 2,
            seconds=steady(counter * step),
            times=seconds_of(pd.to_datetime(pd.Series(self._times), format="ISO8601", errors="coerce", utc=True)),
            zone=given_zone(options.timezone) or UTC,
            counter=counter,
            asset=asset,
            labels={name: each.stream() for name, each in self._truths.items()},
            control=self._controls.stream() if self.header.get("controls") else None,
            sparse=not self.header.get("shadow"),
            count_seconds=step,
            own_step=step,
        )

    def _in_range(self, name: str, stream: Stream, ledger: Ledger) -> Stream:
        """A shadow run judges only the readings that its policy chose. Others as wild as those it refused go too."""
        numbers, refused = stream.cells.numbers, self._out_of_range[name]
        if not refused or np.isnan(numbers).all():
            return stream
        middle = np.nanmedian(numbers)
        low = max((each for each in refused if each < middle), default=-np.inf)
        high = min((each for each in refused if each > middle), default=np.inf)
        wild = (numbers <= low) | (numbers >= high)
        ledger.blank("Taken as missing, being as far out of range as those that were flagged", name, wild.sum())
        return Stream(stream.moments, stream.cells.emptied(wild))


def gateway_histories(paths: Sequence[str | Path], options: LogOptions, ledger: Ledger) -> list[History]:
    """A history for each run and asset. Files that one run rotated through are joined."""
    log = Log([file for path in paths for file in read_log(path).files])
    source = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    runs: dict[tuple[bool, str, str], _Stretch] = {}
    for asset, header, step in by_asset(log):
        key = (header.get("source") == SIMULATED, str(header.get("run")), asset)
        (runs.get(key) or runs.setdefault(key, _Stretch(header))).add(step, ledger)
    if not runs:
        raise InputError(f"{source}: holds no steps. Give the logs of `edgesched run --shadow`.")
    ledger.sources += map(str, paths)
    ledger.rows += log.torn_lines + sum(len(run.steps) for run in runs.values())
    ledger.skip("damaged", log.torn_lines)
    histories, some_are_real = [], not all(simulated for simulated, _, _ in runs)
    for (simulated, _, asset), run in runs.items():
        if simulated and some_are_real:
            ledger.skip("of simulated runs, as there are real ones", len(run.steps))
        elif not is_chosen(asset or None, options):
            ledger.skip("of other assets", len(run.steps))
        else:
            histories.append(run.history(source, asset or None, options, ledger))
    if any(each.sparse for each in histories):
        ledger.note(source, "is not a shadow run, so it holds only the readings that its policy chose")
    return histories
