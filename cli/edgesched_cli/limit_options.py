"""`--above` and `--below`: what a replay counts as an excursion of a number."""

from typing import Any

import typer

from edgesched.errors import InputError


def limit_option(side: str) -> Any:
    return typer.Option(metavar="[NAME=]X", help=f"For numbers: count the excursions {side} this. Repeatable.")


def parse_limits(side: str, texts: list[str] | None) -> float | dict[str, float] | None:
    try:
        limits = {name: float(limit) for name, _, limit in (text.rpartition("=") for text in texts or ())}
    except ValueError:
        raise InputError(
            f"--{side} takes a limit such as 35, or a number's name and limit, such as PM2.5=35."
        ) from None
    return limits[""] if list(limits) == [""] else limits or None
