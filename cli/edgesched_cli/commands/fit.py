"""`edgesched fit`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgesched.errors import InputError
from edgesched_cli.force_option import ForceOption
from edgesched_cli.labelled_findings import print_labelled_findings
from edgesched_cli.log_options import LogsArgument, with_log_options
from edgesched_cli.number_findings import print_number_findings
from edgesched_cli.printing import JsonOption, SeedOption, note, print_json


def _columns(meaning: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(metavar=metavar, help=f"{meaning} Repeatable.")


@with_log_options
def command(
    logs: LogsArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.toml", help="The model file to write.")],
    state: Annotated[list[str] | None, _columns("A column of true states.")] = None,
    track: Annotated[list[str] | None, _columns("A number to follow; no labels are needed.")] = None,
    ignore: Annotated[list[str] | None, _columns("Not a sensor.")] = None,
    always: Annotated[list[str] | None, _columns("A sensor that is read in every step, at cost 0.")] = None,
    cost: Annotated[list[str] | None, _columns("What a sensor costs a step. Default: 1.", "NAME=X")] = None,
    control: Annotated[str | None, typer.Option(metavar="COLUMN", help="A column that holds a known input.")] = None,
    seed: SeedOption = 0,
    force: ForceOption = False,
    json: JsonOption = False,
    **log_options: Any,
) -> None:
    """Fit a model file to logs."""
    from edgesched_models.fitting import fit

    found = fit(
        logs,
        state or (),
        track=track or (),
        ignore=ignore or (),
        always=always or (),
        costs=dict(map(_cost, cost or ())),
        control=control,
        seed=seed,
        output=output,
        force=force,
        tell=note,
        **log_options,
    ).findings
    if json:
        print_json(found)
    elif track:
        print_number_findings(found)
    else:
        print_labelled_findings(found)
    for warning in found["warnings"]:
        note(f"note: {warning}")
    note(f"Wrote {output}. Set each sensor's cost in it, then `edgesched train` it and `replay` other logs.")


def _cost(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number if name else "")
    except ValueError:
        raise InputError(f"--cost is {text!r}; write NAME=X, such as flow=2.5.") from None
