"""Tables that come with their types: DataFrames, arrays and Parquet files."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from edgesched.errors import InputError
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.tables.table import Table, check_names, numbered, renamed


def frame_table(log: object, source: str, options: LogOptions, ledger: Ledger) -> Table:
    """The caller's frame is left as it is. Rows are counted from 1."""
    frame = _with_index_as_columns(_frame(log, source))
    spelt = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    names = renamed([name.strip() for name in spelt], options.columns, source)
    check_names(names, source)
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    ledger.rows += len(frame)
    if nested := [name for name in names if frame[name].dtype == object and _is_nested(frame[name])]:
        ledger.note(source, f"left out {', '.join(nested)}, whose cells are lists or tables")
    return Table(source, frame.drop(columns=nested), options.decimal)


def _frame(log: object, source: str) -> pd.DataFrame:
    """pandas takes a masked cell as empty."""
    if isinstance(log, pd.DataFrame):
        return log
    if isinstance(log, pd.Series):
        return log.to_frame()
    if isinstance(log, np.ndarray) and log.dtype.names and log.ndim == 1:
        return _frame({name: log[name] for name in log.dtype.names}, source)
    if isinstance(log, np.ndarray) and log.ndim in (1, 2):
        columns = log.T if log.ndim == 2 else [log]
        return _frame(dict(zip(numbered(len(columns)), columns, strict=True)), source)
    if isinstance(log, Mapping):
        return pd.DataFrame({name: pd.Series(cells) for name, cells in log.items()})
    raise InputError(f"{source}: a log is a path, a DataFrame or an array of rows and columns, not {log!r:.60}.")


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index counts if it has a name or holds times."""
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.set_axis(frame.index.to_timestamp())
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _is_nested(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells).startswith("mixed") and not all(map(pd.api.types.is_hashable, cells))
