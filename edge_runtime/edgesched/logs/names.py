"""Which files in a folder are logs, and in what order they were written."""

import os
import re
from pathlib import Path

SUFFIXES = (".jsonl", ".jsonl.gz")
_NUMBERED = re.compile(r"edgesched-([0-9]{8,})\.jsonl(\.gz)?")


def numbered_name(number: int) -> str:
    return f"edgesched-{number:08d}.jsonl"


def numbered_files(folder: Path) -> list[tuple[int, Path]]:
    """The files that a gateway wrote, oldest first. No other file is ever compressed or deleted."""
    matches = filter(None, map(_NUMBERED.fullmatch, os.listdir(folder)))
    return sorted((int(match[1]), folder / match[0]) for match in matches)


def log_files(folder: Path) -> list[Path]:
    """Every log in order of name. A crash while compressing can leave two copies, of which one is listed."""
    names = {name for name in os.listdir(folder) if name.endswith(SUFFIXES) and not name.startswith(".")}
    return [folder / name for name in sorted(names) if not (name.endswith(".gz") and name[:-3] in names)]
