"""`edgesched report`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from edgesched_cli.force_option import ForceOption
from edgesched_cli.printing import JsonOption, note, print_json, print_table

_DEFAULT_PAGE = Path("edgesched-report.html")
_MOST_ASSETS = 12


def _show_progress(steps: int) -> None:
    if sys.stderr.isatty():
        print(f"{steps:,} steps read", end="\r", file=sys.stderr, flush=True)
    elif steps % 1_000_000 == 0:
        note(f"{steps:,} steps read")


def _print_assets(part: dict[str, Any]) -> None:
    rows = [["asset", "at the end", "alarms", "in alarm", "blind", "powered"]]
    for name, about in list(part["assets"].items())[:_MOST_ASSETS]:
        counts = (*(about["steps_by_status"].get(status, 0) for status in ("alarm", "blind")), about["steps_powered"])
        shares = (f"{count / part['steps']:.1%}" for count in counts)
        rows.append([repr(name)[1:-1], about["status"], f"{about['times_raised']:,}", *shares])
    print()
    print_table(rows, left=2)
    if (more := len(part["assets"]) - _MOST_ASSETS) > 0:
        print(f"and {more:,} more; --json lists them all")


def command(
    logs: Annotated[Path, typer.Argument(metavar="LOGDIR", help="A folder that `run` logged to, or one log file.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help=f"The HTML page. [default: {_DEFAULT_PAGE}, unless --csv or --json is given]"
        ),
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Export every step to this CSV file.")] = None,
    asset: Annotated[
        list[str] | None,
        typer.Option(help="Of a site, chart and export this asset; may be repeated. [default: chart the most urgent]"),
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Chart a gateway's logs: beliefs over time, sensor use, cost, alarms and faults."""
    from edgesched_train.run_report import report
    from edgesched_train.run_report.wording import describe_part, describe_reading

    page = output or (None if csv or as_json else _DEFAULT_PAGE)
    if page and not output and not find_spec("matplotlib"):
        note("Charts need the [train] extra, so here are the figures alone. --csv exports every step.")
        page = None
    figures = report(logs, page, csv, _show_progress, assets=asset or None, force=force)
    note(f"Read {logs}: {describe_reading(figures)}")
    if as_json:
        print_json(figures)
    else:
        rows = [
            [
                repr(describe_part(part))[1:-1],
                f"{part['steps']:,}",
                f"{part['absent_steps']:,}",
                f"{part['cost']:.4g}",
                f"{part['entropy']:.3f}" if part.get("estimates") == {} else "-",
                repr(", ".join(part["alarms"]))[1:-1] or "none" if "alarms" in part else "see below",
            ]
            for part in figures["parts"]
        ]
        print_table([["", "steps", "absent", "mean cost", "mean entropy", "alarms at the end"], *rows])
        for part in figures["parts"]:
            if "assets" in part:
                _print_assets(part)
    for written in filter(None, (page, csv)):
        note(f"Wrote {written}.")
