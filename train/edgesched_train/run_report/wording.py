"""What the page and the command both say of a log's figures."""

from typing import Any

from edgesched.logs.lines import describe_source


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_reading(figures: dict[str, Any]) -> str:
    read = f"{_counted(figures['steps'], 'step')} in {_counted(figures['files'], 'file')}."
    if not (figures["torn_lines"] or figures["nul_runs"]):
        return read
    damage = f"{_counted(figures['torn_lines'], 'torn line')} and {_counted(figures['nul_runs'], 'run')} of NUL bytes"
    return f"{read} Skipped {damage}, such as a power cut leaves."


def describe_part(part: dict[str, Any]) -> str:
    return f"{part['model']} on {describe_source(part['source'])}{', in shadow mode' * bool(part['shadow'])}"
