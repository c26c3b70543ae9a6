"""`edgesched import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from edgesched_cli.printing import JsonOption, note, print_json


def command(
    file: Annotated[
        Path, typer.Argument(help="A .bnet, BoolNet, BooleanNet or SBML-qual file; or MulVAL's folder or either CSV.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    flip: Annotated[float, typer.Option(help="Networks: the chance that a gene flips after each update.")] = 0.05,
    sensor_error: Annotated[float, typer.Option(help="The chance that a sensor reads the wrong value.")] = 0.2,
    exploit_probability: Annotated[
        float, typer.Option(help="Attack graphs: the chance a step that a rule with no metric succeeds.")
    ] = 0.1,
    as_json: JsonOption = False,
) -> None:
    """Turn a Boolean network or a MulVAL attack graph into a model file."""
    from edgesched_models.importing import Assumptions, import_model

    imported = import_model(file, output, Assumptions(flip, sensor_error, exploit_probability))
    names = list(imported.model.variable_index)
    note(f"Loaded the {imported.kind} {file}.")
    if as_json:
        print_json({"model": str(output), "source": imported.kind, "variables": names, "notes": imported.notes})
        return
    print(f"Wrote {output}, with {len(names)} variables.", *imported.notes, sep="\n  ")
    print("Next:", shlex.join(["edgesched", "train", str(output), "-o", str(output.with_suffix(".msgpack"))]))
