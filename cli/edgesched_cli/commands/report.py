"""`edgesched report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edgesched_cli.printing import JsonOption, note, print_json, print_table

_DEFAULT_PAGE = Path("edgesched-report.html")


def _show_progress(steps: int) -> None:
    if sys.stderr.isatty():
        print(f"{steps:,} steps read", end="\r", file=sys.stderr, flush=True)
    elif steps % 1_000_000 == 0:
        note(f"{steps:,} steps read")


def command(
    logs: Annotated[Path, typer.Argument(metavar="LOGDIR", help="A folder that `run` logged to, or one log file.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help=f"The HTML page. [default: {_DEFAULT_PAGE}, unless --csv or --json is given]"
        ),
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Export every step to this CSV file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Chart a gateway's logs: marginals over time, sensor use, cost, alarms and faults."""
    from edgesched_train.run_report import report

    page = output or (None if csv or as_json else _DEFAULT_PAGE)
    figures = report(logs, page, csv, _show_progress)
    note(
        f"Read {figures['steps']:,} steps from {logs} (files: {figures['files']:,}; "
        f"skipped torn lines: {figures['torn_lines']:,}, runs of NUL: {figures['nul_runs']:,})."
    )
    if as_json:
        print_json(figures)
    else:
        rows = [
            [
                repr(f"{part['model']} on {part['source']}{', shadow' * bool(part['shadow'])}")[1:-1],
                f"{part['steps']:,}",
                f"{part['absent_steps']:,}",
                f"{part['entropy']:.3f}",
                f"{part['cost']:.4g}",
            ]
            for part in figures["parts"]
        ]
        print_table([["", "steps", "absent", "mean entropy", "mean cost"], *rows])
    for written in filter(None, (page, csv)):
        note(f"Wrote {written}.")
