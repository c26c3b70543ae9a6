"""The option of every command that writes a file."""

from typing import Annotated

import typer

ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file even if edgesched did not write it.")]
