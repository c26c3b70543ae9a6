"""`edgesched import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from edgesched_cli.force_option import ForceOption
from edgesched_cli.printing import JsonOption, note, print_json


def command(
    file: Annotated[
        Path, typer.Argument(help="A .bnet, BoolNet, BooleanNet, AEON or SBML-qual file; or MulVAL's folder or CSV.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    flip: Annotated[float, typer.Option(help="Networks: the chance that a gene flips after each update.")] = 0.05,
    sensor_error: Annotated[float, typer.Option(help="The chance that a sensor reads the wrong value.")] = 0.2,
    exploit_probability: Annotated[
        float | None,
        typer.Option(
            help="Attack graphs: the chance a step that a rule with no metric succeeds. [default: 0.01 a minute]"
        ),
    ] = None,
    compromised: Annotated[float, typer.Option(help="Attack graphs: the chance that each fact holds already.")] = 0.01,
    step: Annotated[
        str | None, typer.Option(metavar="30s", help="A step's length. [default: 1min for attack graphs, else 1s]")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Turn a Boolean network or a MulVAL attack graph into a model file."""
    from edgesched_models.importing import Assumptions, import_model

    assumptions = Assumptions(flip, sensor_error, exploit_probability, compromised, step)
    imported = import_model(file, output, assumptions, force=force, tell=note)
    names = list(imported.model.variable_index)
    note(f"Loaded the {imported.kind} {file}.")
    if as_json:
        print_json({"model": str(output), "source": imported.kind, "variables": names, "notes": imported.notes})
        return
    print(f"Wrote {output}, with {len(names)} variables.", *imported.notes, sep="\n  ")
    print("Next:", shlex.join(["edgesched", "train", str(output), "-o", str(output.with_suffix(".msgpack"))]))
