"""Reading a table of text as it was published or exported."""

import io
import re
import warnings
from collections.abc import Callable
from itertools import islice
from typing import TextIO

import numpy as np
import pandas as pd

from edgesched.arrays import Bools
from edgesched.errors import InputError
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.tables.cells import EMPTY
from edgesched_models.recordings.tables.layout import Layout, find_layout
from edgesched_models.recordings.tables.table import Table, check_names, renamed

_HEAD_LINES = 400
_LONGEST_LINE = 1 << 17
_FOOTER = re.compile(r"(grand )?totals?:?|sum|average|mean|```", re.IGNORECASE)


def text_table(file: TextIO, source: str, options: LogOptions, ledger: Ledger, separator: str | None = None) -> Table:
    """The separator, decimal mark and header are found from the text itself."""
    try:
        file = file if file.seekable() else io.StringIO(file.read())
        head = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEAD_LINES))
        layout = find_layout(head, source, separator, options.decimal)
        names = renamed(layout.header.names, options.columns, source)
        check_names(names, source)
        file.seek(0)
        frame = _parse(file, layout, source)
    except UnicodeDecodeError:
        raise InputError(f'{source}: is not UTF-8 text. Save it as "CSV UTF-8".') from None
    for note in layout.header.notes:
        ledger.note(source, note)
    ledger.rows += len(frame)
    frame = _data_rows(frame, layout, ledger)
    _check_fields(frame, layout, source)
    kept = [place for place, name in enumerate(names) if name or _is_time(frame[place])]
    if unnamed := [str(place + 1) for place in range(len(names)) if place not in kept and _matters(frame[place])]:
        ledger.note(source, f"left out column {', '.join(unnamed)}, which has no name (--columns)")
    return Table(source, frame[kept].set_axis([names[place] for place in kept], axis=1), layout.decimal)


def _parse(file: TextIO, layout: Layout, source: str) -> pd.DataFrame:
    """Columns by their places, with one spare for a separator at the end of a line; rows by their line numbers."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `read_cells` sorts out mixed cells
            warnings.simplefilter("error", pd.errors.ParserWarning)  # fields would be dropped
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal or ".",
                skiprows=len(layout.header.above),
                names=list(range(len(layout.header.names) + 1)),
                index_col=False,
                dtype=dict.fromkeys(layout.repetitive, "category"),  # as text, names and times take most of the memory
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=EMPTY,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("error: ")[2].strip().rstrip(".")
        raise InputError(f"{source}: its rows do not match its header ({cause}). Mend or remove that line.") from None
    frame.index += len(layout.header.above) + 1
    return frame


def _is_time(cells: pd.Series) -> bool:
    """pandas writes an index of timestamps with no name above it."""
    return cells.name == 0 and bool(cells.head(1).astype(str).str.match(r"\d{4}-\d\d-\d\d").all())


def _matters(cells: pd.Series) -> bool:
    """Of a column with no name: whether it holds more than the rows' numbers."""
    return bool(cells.count()) and not (cells.name == 0 and cells.is_unique)


def _is_text(cells: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(cells)


def _check_fields(frame: pd.DataFrame, layout: Layout, source: str) -> None:
    if (line := frame.iloc[:, -1].first_valid_index()) is not None:
        raise InputError(f"{source}: line {line!s} has more fields than the header. Mend or remove it.")
    # A quotation mark that is left open takes the rows up to the next one into its cell.
    for _, cells in frame.items():
        if _is_text(cells):
            broken = cells[_where(cells, lambda text: text.str.contains("\n", regex=False))]
            for line, cell in broken.items():
                if cell.partition("\n")[2].count(layout.separator) >= len(layout.header.names) - 1:
                    raise InputError(f'{source}: line {line} opens a quotation (") that takes in other rows. Close it.')


def _data_rows(frame: pd.DataFrame, layout: Layout, ledger: Ledger) -> pd.DataFrame:
    """Without empty rows, repeats of the header, remarks, and totals at the foot."""
    for why, find in (("empty", _empty), ("repeats of the header", _repeats), ("remarks", _remarks)):
        if len(frame) and (unwanted := find(frame, layout)).any():
            ledger.skip(why, unwanted.sum())
            frame = frame[~unwanted]
    while len(frame) > 1 and _FOOTER.fullmatch(first := str(frame.iloc[-1].dropna().iloc[0]).strip()):
        if frame.iloc[:-1].tail(1000).eq(first).any(axis=None):  # a label, then
            break
        ledger.skip(f"a footer ({first})", 1)
        frame = frame.iloc[:-1]
    return frame


def _empty(frame: pd.DataFrame, layout: Layout) -> Bools:
    return frame.isna().all(axis=1).to_numpy()


def _repeats(frame: pd.DataFrame, layout: Layout) -> Bools:
    """Rows that equal one of those above the data in every cell, as in files that were joined end to end."""
    found = np.zeros(len(frame), bool)
    for row in layout.header.above:
        words = {place: cell for place, cell in enumerate(row[: frame.shape[1]]) if cell not in EMPTY}
        if not any(_is_text(frame[place]) for place in words):
            continue
        rows = np.arange(len(frame))
        for place, word in sorted(words.items(), key=lambda pair: _is_text(frame[pair[0]])):  # numbers rule out fastest
            rows = rows[_equals(frame[place] if len(rows) == len(frame) else frame[place].iloc[rows], word)]
        found[rows[frame.iloc[rows].count(axis=1).to_numpy() == len(words)]] = True
    return found


def _equals(cells: pd.Series, word: str) -> Bools:
    if _is_text(cells):
        return _where(cells, lambda text: text.str.strip("\ufeff ") == word)
    return (cells == (float(word) if word.isdecimal() else np.nan)).to_numpy()


def _where(cells: pd.Series, test: Callable[[pd.Series], pd.Series]) -> Bools:
    """[row]: the test of its text. A category is tested once."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return np.append(_where(cells.cat.categories.to_series(), test), False)[cells.cat.codes.to_numpy()]
    return test(cells.astype(str)).to_numpy(bool, na_value=False)


def _remarks(frame: pd.DataFrame, layout: Layout) -> Bools:
    """Lines that start with #, unless that is how the first column's cells are written, as in "#2"."""
    if not _is_text(frame[0]):
        return np.zeros(len(frame), bool)
    marked = _where(frame[0], lambda text: text.str.startswith(("# ", "##", "#group", "#datatype", "#default")))
    return marked if marked.mean() < 0.5 else np.zeros(len(frame), bool)
