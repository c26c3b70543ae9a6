"""What all commands print alike. Figures go to stdout; notes and progress go to stderr."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures alone, as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def comma_list(text: str | None) -> list[str] | None:
    return None if text is None else [part.strip() for part in text.split(",")]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(figures: object) -> None:
    print(json.dumps(figures, indent=2, allow_nan=False))


def table_lines(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns hold words and are aligned left. The others hold figures and are aligned right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.ljust if place < left else str.rjust for place in range(len(widths))]
    cells = (zip(aligns, row, widths, strict=True) for row in rows)
    return ["  ".join(align(cell, width) for align, cell, width in row).rstrip() for row in cells]


def print_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    for line in table_lines(rows, left):
        print(line)
