"""What every importer is given, and what it gives back."""

import unicodedata
from dataclasses import asdict, dataclass
from pathlib import Path

from edgesched.errors import InputError
from edgesched.storage.files import read_bounded
from edgesched_models.step_option import step_option

MOST_BYTES = 32 << 20


@dataclass(frozen=True)
class Assumptions:
    """What the formats do not hold."""

    flip: float = 0.05
    sensor_error: float = 0.2
    exploit_probability: float | None = None  # a step; by default the attack graph's importer sets it by the step
    compromised: float = 0.01  # the chance that each fact of an attack graph holds already
    step: str | None = None

    def __post_init__(self) -> None:
        if self.step is not None:
            step_option(self.step)
        for name, probability in asdict(self).items():
            if name != "step" and probability is not None and not 0 <= probability <= 1:
                raise InputError(f"--{name.replace('_', '-')} is {probability}; it must be from 0 to 1.")


@dataclass(frozen=True)
class Translation:
    """Another tool's file, as the parts of a model file."""

    path: Path
    kind: str
    name: str  # for the model
    variables: dict[str, list[str]]  # the lines of each one's table
    notes: list[str]
    step: str | None


@dataclass(frozen=True)
class GeneRules:
    format: str
    rules: dict[str, str | None]  # gene -> its rule, or None for an input


def read_text(path: Path) -> str:
    try:
        return unicodedata.normalize("NFC", read_bounded(path, MOST_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
