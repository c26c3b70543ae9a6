"""What every kind of fit is asked, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgesched_models.recordings import Recording


@dataclass(frozen=True, eq=False)
class Request:
    recordings: list[Recording]
    name: str = "fitted"  # of the model
    ignore: Sequence[str] = ()
    control: str | None = None
    always: Sequence[str] = ()
    costs: Mapping[str, float] = field(default_factory=dict)
    seed: int = 0
    tell: Callable[[str], object] = lambda message: None  # given a line as each stage begins

    @property
    def files(self) -> str:
        """The logs' names, for the model file's first comment."""
        names = list(dict.fromkeys(Path(each.source).name for each in self.recordings))
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


@dataclass(frozen=True, eq=False)
class Draft:
    text: str  # the model file
    findings: dict[str, Any]  # what `fit --json` prints; the lines under "warnings" are shown in any case
