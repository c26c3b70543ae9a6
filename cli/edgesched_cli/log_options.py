"""The options of every command that reads logs. They are the fields of `recordings.LogOptions`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

LogsArgument = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="CSV, Parquet or xlsx files, or a gateway's log files or folder.")
]


def _option(metavar: str, meaning: str, *flags: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=meaning)]


_OPTIONS = {
    "time": _option("COLUMN", "The time column, or several with commas, if it is not found."),
    "step": _option("30s", "Resample to this step. Default: the model's, else the usual time from row to row."),
    "timezone": _option("ZONE", "The zone of times that name none, such as Europe/Oslo or +01:00."),
    "since": _option("TIME", "Use rows from this time on.", "--from"),
    "until": _option("TIME", "Use rows before this time."),
    "asset": _option("COLUMN", "The column that says which asset a row is about; or none."),
    "only_assets": _option("A,B,1..50", "Use only these assets."),
    "sensors": _option("A,B", "Only these columns are sensors."),
    "missing": _option("CODE", "A cell that means no reading, such as -999. Repeatable.", kind=list[str]),
    "labels": _option("FILE", "True states by time or step, for logs that have none.", kind=Path),
    "labels_are": _option("changes|moments", "Whether each label holds until the next, or only at its own time."),
    "columns": _option("A,B", "Names for the columns of a file with no header."),
    "long": _option("NAME,VALUE", "The columns of a log with a row for each sensor and time."),
    "hold": _option("A,B|all|none", "The sensors that report only on change, and so hold their value."),
    "dates": _option("dmy|mdy|ymd", "The order of dates such as 01/02/03."),
    "decimal": _option(".|,", "The decimal mark, for numbers such as 1,234."),
    "sheet": _option("NAME", "The sheet of a workbook, if it has several."),
}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options in the place of the command's `**log_options`, which gets those that were given."""
    own = [each for each in signature(command).parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in _OPTIONS.items()]

    @wraps(command)
    def run(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if name not in _OPTIONS or value not in (None, [])})

    run.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + added}
    return run
