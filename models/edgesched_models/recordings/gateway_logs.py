"""The gateway's own logs as recordings."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgesched.errors import InputError
from edgesched.logs import Log, read_log
from edgesched.logs.lines import SIMULATED
from edgesched.model.sensors import as_number
from edgesched_models.recordings.recording import Column, Recording


class _Cells:
    """Gathers a column of which some rows are missing, without keeping an object for each cell."""

    def __init__(self) -> None:
        self._rows, self._numbers, self._codes = array("l"), array("d"), array("i")
        self._words: dict[str, int] = {}

    def add(self, row: int, value: object) -> None:
        number = as_number(value)
        self._rows.append(row)
        self._numbers.append(np.nan if number is None else number)
        self._codes.append(self._words.setdefault(value, len(self._words)) if isinstance(value, str) else -1)

    def column(self, length: int) -> Column:
        numbers, codes = np.full(length, np.nan), np.full(length, -1, np.int32)
        numbers[self._rows], codes[self._rows] = self._numbers, self._codes
        return Column(numbers, tuple(self._words), codes if self._words else None)


def read_gateway_logs(paths: Sequence[str | Path]) -> list[Recording]:
    """A recording for each run. Files that one run rotated through are joined."""
    log = Log([file for path in paths for file in read_log(path).files])
    source = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    runs = groupby(log, key=lambda pair: (pair[0].get("source") == SIMULATED, pair[0].get("run")))
    found = [(simulated, _recording(source, pairs)) for (simulated, _), pairs in runs]
    if not found:
        raise InputError(f"{source}: holds no steps. Give the logs of `edgesched run --shadow`.")
    real = [recording for simulated, recording in found if not simulated]
    recordings = real or [recording for _, recording in found]
    if len(recordings) < len(found):
        recordings[0].notes.append(f"left out {len(found) - len(real)} simulated runs, as there are real ones")
    if log.torn_lines:
        recordings[0].notes.append(f"skipped {log.torn_lines:,} damaged lines")
    return recordings


def _recording(source: str, pairs: Iterable[tuple[dict[str, Any], dict[str, Any]]]) -> Recording:
    readings: dict[str, _Cells] = defaultdict(_Cells)
    truths: dict[str, _Cells] = defaultdict(_Cells)
    controls, steps, times = _Cells(), [], []
    for row, (header, step) in enumerate(pairs):  # noqa: B007 (the last header is used below)
        steps.append(step["step"])
        times.append(step["time"])
        controls.add(row, step.get("control"))
        for name, reading in step["readings"].items():
            if f"warming:{name}" not in step["flags"]:
                readings[name].add(row, reading)
        if isinstance(step.get("truth"), dict):
            for name, value in step["truth"].items():
                truths[name].add(row, value)
    stamps = pd.to_datetime(pd.Series(times), format="ISO8601", errors="coerce", utc=True)
    partial = "is not a shadow run, so it holds only the readings that its policy chose"
    return Recording(
        source,
        columns={name: cells.column(len(steps)) for name, cells in readings.items()},
        lines=np.arange(len(steps)) + 2,
        elapsed=np.array(steps, float) * (as_number(header.get("step_seconds")) or 1.0),
        times=(stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(),
        notes=[] if header.get("shadow") else [partial],
        labels={name: cells.column(len(steps)) for name, cells in truths.items()},
        control=controls.column(len(steps)) if header.get("controls") else None,
        step_numbers=np.array(steps),
    )
