"""What every importer is given, and what it gives back."""

import unicodedata
from dataclasses import asdict, dataclass
from pathlib import Path

from edgesched.errors import InputError
from edgesched.storage.files import read_bounded

MOST_BYTES = 32 << 20


@dataclass(frozen=True)
class Assumptions:
    """The probabilities that the formats do not hold."""

    flip: float = 0.05
    sensor_error: float = 0.2
    exploit_probability: float = 0.1

    def __post_init__(self) -> None:
        for name, probability in asdict(self).items():
            if not 0 <= probability <= 1:
                raise InputError(f"--{name.replace('_', '-')} is {probability}; it must be from 0 to 1.")


@dataclass(frozen=True)
class Source:
    """A file that has been read."""

    path: Path
    kind: str
    name: str  # for the model
    variables: dict[str, list[str]]  # the lines of each one's table
    notes: list[str]


def read_text(path: Path) -> str:
    try:
        return unicodedata.normalize("NFC", read_bounded(path, MOST_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
