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
from edgesched_cli.unlabelled_findings import print_healthy, print_states, print_update

_OUTPUT_HELP = "The model file to write. With --update, the default is that model."


def _columns(meaning: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(metavar=metavar, help=f"{meaning} Repeatable.")


@with_log_options
def command(
    logs: LogsArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="MODEL.toml", help=_OUTPUT_HELP)] = None,
    state: Annotated[list[str] | None, _columns("A column of true states.")] = None,
    track: Annotated[list[str] | None, _columns("A number to follow; no labels are needed.")] = None,
    healthy: Annotated[bool, typer.Option("--healthy", help="Every row is normal: learn to see a change.")] = False,
    false_alarms: Annotated[str | None, typer.Option(metavar="1/month", help="How many --healthy may raise.")] = None,
    states: Annotated[int | None, typer.Option(metavar="N", help="Find this many states, with no labels.")] = None,
    update: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Improve this model, keeping your edits.")
    ] = None,
    events: Annotated[Path | None, typer.Option(metavar="FILE", help="For --update: states at a few moments.")] = None,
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

    if (output := output or update) is None:
        raise InputError("Name the model file to write, with -o MODEL.toml.")
    if state and states is not None:
        raise InputError("Give --state COLUMN if the logs hold the true states, or --states N to find them; not both.")
    found = fit(
        logs,
        state or () if states is None else states,
        healthy=healthy,
        false_alarms=false_alarms,
        update=update,
        events=events,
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
    elif update or healthy or states:
        (print_update if update else print_healthy if healthy else print_states)(found)
    elif track:
        print_number_findings(found)
    else:
        print_labelled_findings(found)
    for warning in found["warnings"]:
        note(f"note: {warning}")
    if update:
        note(f"Wrote {output}." + " `edgesched train` it again, then reload the gateway." * bool(found["moved"]))
    else:
        first = "Next," if cost else "Each read costs 1 until you set `cost` in it. Then"
        note(f"Wrote {output}. {first} `edgesched train` it and `replay` other logs.")


def _cost(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number if name else "")
    except ValueError:
        raise InputError(f"--cost is {text!r}; write NAME=X, such as flow=2.5.") from None
