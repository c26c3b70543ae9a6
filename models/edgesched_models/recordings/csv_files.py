"""Reading a CSV log as it was published or exported."""

import re
import unicodedata
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.storage.files import file_errors
from edgesched_models.recordings.layout import GROUPED_BY, Layout, find_layout
from edgesched_models.recordings.recording import Column, Recording
from edgesched_models.recordings.timestamps import find_clock, time_order

MOST_BYTES = 4 << 30
MOST_COLUMNS = 2000
_HEAD_LINES = 400
_LONGEST_LINE = 1 << 17
# Not pandas's own list, which holds "None": that is a likely label.
_EMPTY = ["", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL"]
_FOOTER = re.compile(r"(grand )?totals?:?|sum|average|mean|```", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LATE_MINUS = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_SPACED = re.compile(r"[-+]?\d{1,3}([ '\u2019]\d{3})+([.,]\d+)?")
_TRUTHS = {"true": 1, "false": 0}


def read_csv_log(path: str | Path, time_column: str | None = None) -> Recording:
    """The separator, decimal mark, header and time columns are found from the file itself."""
    source = str(path)
    frame, layout = _read_frame(Path(path))
    notes: list[str] = []
    frame = _data_rows(frame, notes)
    if frame.empty:
        raise InputError(f"{source}: has a header but no rows of data. Export it again.")
    clock = find_clock(frame, source, time_column)
    if clock is None:
        order = np.arange(len(frame))
    else:
        order = time_order(clock.seconds, notes)
        frame = frame.drop(columns=list(clock.columns))
    lines = frame.index.to_numpy()[order]
    columns = {name: _column(frame.pop(name), layout.decimal, source)[order] for name in list(frame.columns)}
    if clock is None:
        return Recording(source, columns, lines, notes=notes)
    elapsed = clock.seconds[order]
    times = elapsed if clock.dated else None
    return Recording(source, columns, lines, elapsed, times, notes, time_columns=clock.columns, unitless=clock.unitless)


def _read_frame(path: Path) -> tuple[pd.DataFrame, Layout]:
    """The named columns, indexed by line number."""
    try:
        with file_errors(path, "read"), path.open(encoding="utf-8-sig") as file, warnings.catch_warnings():
            if path.stat().st_size > MOST_BYTES:
                raise InputError(f"{path}: larger than the limit of {MOST_BYTES >> 30} GiB. Use a part of it.")
            head = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEAD_LINES))
            layout = find_layout(head, str(path))
            _check_names(layout, path)
            file.seek(0)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `_column` sorts out mixed cells
            warnings.simplefilter("error", pd.errors.ParserWarning)  # fields would be dropped
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal="," if layout.decimal == "," and layout.separator != "," else ".",
                skiprows=layout.skipped,
                names=list(range(len(layout.names) + 1)),  # one spare, for a separator at the end of a line
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=_EMPTY,
            )
    except UnicodeDecodeError:
        raise InputError(f'{path}: is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("error: ")[2].strip().rstrip(".")
        raise InputError(f"{path}: its rows do not match its header ({cause}). Mend or remove that line.") from None
    frame.index += layout.skipped + 1
    frame, spilled = frame.iloc[:, :-1], frame.iloc[:, -1].dropna()
    if len(spilled):
        raise InputError(f"{path}: line {spilled.index[0]} has more fields than the header. Mend or remove it.")
    frame.columns = pd.Index(layout.names)
    return frame.loc[:, [bool(name) or _is_time(frame.iloc[:, at]) for at, name in enumerate(layout.names)]], layout


def _is_time(cells: pd.Series) -> bool:
    """pandas writes an index of timestamps with no name above it."""
    return cells.head(1).astype(str).str.match(r"\d{4}-\d\d-\d\d").all().item()


def _check_names(layout: Layout, path: Path) -> None:
    if len(layout.names) > MOST_COLUMNS:
        raise InputError(f"{path}: has {len(layout.names)} columns; the limit is {MOST_COLUMNS}. Use fewer.")
    for place, name in enumerate(layout.names):
        if name and name in layout.names[:place]:
            raise InputError(f"{path}: line {layout.header + 1} names two columns {name!r}. Rename one.")


def _data_rows(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Without empty rows, repeats of the header, and totals at the foot."""
    if frame.empty:
        return frame
    kept = frame.notna().any(axis=1) & (frame.iloc[:, -1] != frame.columns[-1])
    if kept.sum() < len(frame):
        frame = frame[kept]
    while len(frame) > 1 and _FOOTER.fullmatch(first := str(frame.iloc[-1].dropna().iloc[0]).strip()):
        if frame.iloc[:-1].tail(100).eq(first).any(axis=None):  # a label, then
            break
        notes.append(f"skipped line {frame.index[-1]} ({first})")
        frame = frame.iloc[:-1]
    return frame


def _column(cells: pd.Series, decimal: str | None, source: str) -> Column:
    if pd.api.types.is_numeric_dtype(cells):
        numbers = cells.to_numpy(float)
        return Column(np.where(np.abs(numbers) < 1e150, numbers, np.nan))
    codes, distinct = pd.factorize(cells)
    values = [_value(cell, decimal) if isinstance(cell, str) else float(cell) for cell in distinct.tolist()]
    for code, value in enumerate(values):
        if decimal is None and isinstance(value, str) and GROUPED_BY[","].fullmatch(value):
            raise InputError(
                f"{source}: line {cells.index[codes == code][0]}, column {cells.name}: the comma in {value!r} "
                "may mark decimals or thousands. Export the numbers with a decimal point and no grouping."
            )
    return Column.of(codes, [None if isinstance(each, float) and not abs(each) < 1e150 else each for each in values])


def _value(cell: str, decimal: str | None) -> Value | None:
    cell = cell.strip()
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if late := _LATE_MINUS.fullmatch(text):
        text = "-" + (late[1] or late[2])
    if _SPACED.fullmatch(text):
        text = re.sub(r"[ '\u2019]", "", text)
    if decimal:
        grouping = "." if decimal == "," else ","
        text = (text.replace(grouping, "") if GROUPED_BY[grouping].fullmatch(text) else text).replace(decimal, ".")
    if _NUMBER.fullmatch(text):
        return float(text)
    return None if cell in _EMPTY else _TRUTHS.get(cell.lower(), cell)
