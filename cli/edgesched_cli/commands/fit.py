"""`edgesched fit`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgesched_cli.printing import JsonOption, note, print_json, print_table

LogsArgument = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="CSV files, or a shadow run's log files or folder.")
]
TimeOption = Annotated[str | None, typer.Option(metavar="COLUMN", help="The time column, if it is not found.")]
LabelsOption = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="True states by time or step, for logs that have none.")
]


def command(
    logs: LogsArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.toml", help="The model file to write.")],
    state: Annotated[list[str], typer.Option(metavar="COLUMN", help="A column of true states. Repeatable.")],
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Not a sensor. Repeatable.")] = None,
    control: Annotated[str | None, typer.Option(metavar="COLUMN", help="A column that holds a known input.")] = None,
    time: TimeOption = None,
    step: Annotated[str | None, typer.Option(metavar="30s", help="Default: the usual time from row to row.")] = None,
    labels: LabelsOption = None,
    json: JsonOption = False,
) -> None:
    """Fit a model file to labelled logs."""
    from edgesched_models.fitting import fit

    found = fit(
        logs, state, ignore=ignore or (), control=control, time=time, step=step, labels=labels, output=output, tell=note
    ).findings
    if json:
        print_json(found)
    else:
        _print_findings(found)
    for warning in found["warnings"]:
        note(f"note: {warning}")
    note(f"Wrote {output}. Set each sensor's cost in it, then `edgesched train` it and `replay` other logs.")


def _print_findings(found: dict[str, Any]) -> None:
    print(
        f"{found['rows']:,} rows, {found['labelled_rows']:,} labelled; step {found['step']}; {found['gaps']:,} gaps.\n"
    )
    states = [
        [f"{name} = {value}", f"{each['rows']:,}", f"{each['events']:,}"]
        for name, values in found["states"].items()
        for value, each in values.items()
    ]
    print_table([["state", "rows", "events"], *states])
    print()
    sensors = [
        [
            name,
            each["verdict"],
            f"{each['information']:.0%}",
            str(each["bins"]),
            f"{each['tempering']:g}",
            f"{each['empty']:.0%}",
        ]
        for name, each in sorted(found["sensors"].items(), key=lambda pair: -pair[1]["information"])
    ]
    print_table([["sensor", "verdict", "doubt removed", "bins", "tempering", "empty"], *sensors])
    print()
    for name, reason in found["left_out"].items():
        print(f"Left out {name}: {reason}.")
    if found["controls"]:
        print(f"Controls: {', '.join(found['controls'])}.")
    print(f"Hidden regimes for each value: {', '.join(f'{n} of {name}' for name, n in found['regimes'].items())}.")
    validation = found["validation"]
    every, guess = validation["read_every"], validation["accuracy_of_commonest_value"]
    print(
        f"On held-out parts of these logs, one reading every {f'{every} steps' if every > 1 else 'step'} gave "
        f"{validation['accuracy']:.1%} accuracy; always guessing the commonest value gives {guess:.1%}."
    )
