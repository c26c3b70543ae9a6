"""Opening a log of each format that we read, and naming any other."""

import gzip
import io
import warnings
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from edgesched.errors import InputError, unknown_name
from edgesched.storage.files import file_errors
from edgesched_models.file_kinds import GZIP, OLD_OFFICE, PARQUET, UTF_16, ZIP, file_kind
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import Log, LogOptions
from edgesched_models.recordings.tables.cells import GROUPED_BY
from edgesched_models.recordings.tables.frames import frame_table
from edgesched_models.recordings.tables.table import Table
from edgesched_models.recordings.tables.text import text_table

MOST_BYTES = 4 << 30
MOST_PARQUET_CELLS = 500_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_table(log: Log, options: LogOptions, ledger: Ledger) -> Table:
    if isinstance(log, str | Path):
        with file_errors(log, "read"):
            table = _file_table(Path(log), options, ledger)
    else:
        table = frame_table(log, f"table {len(ledger.sources) + 1}", options, ledger)
    if table.frame.empty:
        raise InputError(f"{table.source}: has a header but no rows of data. Export it again.")
    ledger.sources.append(table.source)
    return table


def _file_table(path: Path, options: LogOptions, ledger: Ledger) -> Table:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES >> 30} GiB. Use a part of it.")
    with path.open("rb") as file:
        kind = file_kind(file.peek(512)[:512])
        if kind == PARQUET:
            return frame_table(_parquet(path), str(path), options, ledger)
        if kind in (ZIP, OLD_OFFICE) and path.suffix.lower() in _WORKBOOKS:
            text = _sheet(path, options.sheet, ledger).map(_unambiguous).to_csv(header=False, index=False)
            return text_table(io.StringIO(text), str(path), options, ledger, separator=",")
        if kind == GZIP:
            return _gzipped_table(path, options, ledger)
        _require_text(kind, path)
        return text_table(io.TextIOWrapper(file, "utf-8-sig"), str(path), options, ledger)


def _require_text(kind: str | None, path: Path, within: str = "") -> None:
    if kind == UTF_16:
        raise InputError(f'{path}: is {kind}{within}. Save it as "CSV UTF-8".')
    if kind is not None:
        raise InputError(f"{path}: is {kind}{within}. Give a log as CSV, gzipped CSV, Parquet or xlsx.")


def _gzipped_table(path: Path, options: LogOptions, ledger: Ledger) -> Table:
    try:
        with gzip.open(path) as file:
            _require_text(file_kind(file.read(512)), path, ", gzipped")
            if file.seek(MOST_BYTES + 1) > MOST_BYTES:
                raise InputError(f"{path}: unpacks to more than the limit of {MOST_BYTES >> 30} GiB. Use a part of it.")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: is a damaged gzip file ({error}). Copy it again.") from None
    with gzip.open(path, "rt", encoding="utf-8-sig") as text:
        return text_table(text, str(path), options, ledger)


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        size = parquet.read_metadata(path)
        if size.num_rows * size.num_columns <= MOST_PARQUET_CELLS:
            return pd.read_parquet(path)
    except ArrowException as error:
        raise InputError(f"{path}: is a damaged Parquet file ({error}). Export it again.") from None
    raise InputError(f"{path}: has more than the limit of {MOST_PARQUET_CELLS:,} cells. Use a part of it.")


def _unambiguous(cell: Any) -> Any:
    """A workbook's number 1.125, spelt so that it cannot be taken for a thousand and more."""
    return f"{cell}0" if isinstance(cell, float) and GROUPED_BY["."].fullmatch(str(cell)) else cell


def _sheet(path: Path, wanted: str | None, ledger: Ledger) -> pd.DataFrame:
    """The named sheet, or the one that holds nearly all the cells."""
    from python_calamine import CalamineError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*load_merged_cells")  # about pandas' own call; no cell depends on it
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise InputError(f"{path}: is a damaged or locked workbook ({error}). Save it again, or as CSV.") from None
    if wanted is not None and wanted not in sheets:
        raise InputError(f"{path}: --sheet: {unknown_name('sheet', wanted, sheets)}")
    name = wanted or max(sheets, key=lambda each: sheets[each].size)
    if others := [str(each) for each in sheets if each != name and sheets[each].size]:
        if wanted is None and sheets[name].size < 0.9 * sum(each.size for each in sheets.values()):
            raise InputError(
                f"{path}: has several sheets of data ({name}, {', '.join(others)}). Name one with --sheet."
            )
        ledger.note(str(path), f"read the sheet {name}, and not {', '.join(others)} (--sheet)")
    return sheets[name]
