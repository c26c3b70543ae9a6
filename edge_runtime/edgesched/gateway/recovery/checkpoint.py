"""The checkpoint file: what a gateway must remember across a restart."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from edgesched.bundle.format import MODEL
from edgesched.gateway.clock import Moment
from edgesched.model import Model, Schedule
from edgesched.step.snapshots import SNAPSHOT, Snapshot
from edgesched.storage.envelope import seal, unseal
from edgesched.storage.files import read_bounded
from edgesched.storage.packing import (
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    Maybe,
    Record,
    pack,
    unpack,
)

FORMAT = "edgesched-checkpoint"
FORMAT_VERSION = 2
_MOST_BYTES = 512 << 20


def fingerprint(model: Model) -> str:
    """The same for two models exactly if a belief means the same in both. Policy, rules and alarms play no part."""
    essence = replace(model, schedule=Schedule(), alarms=(), episode_steps=0, score_from=0, control_column=None)
    return hashlib.sha256(pack(MODEL, essence)).hexdigest()


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The names of these classes and their fields are the file format."""

    model: str  # its fingerprint
    run: str  # as in the headers of the logs that follow it
    snapshot: Snapshot
    alarms: tuple[str, ...]
    saved: Moment
    next_step_in: float  # seconds after `saved`
    final: bool  # the run stopped cleanly, so nothing was spent after this

    def to_bytes(self) -> bytes:
        return seal(FORMAT, FORMAT_VERSION, pack(_CHECKPOINT, self))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Raises ValueError, saying what is wrong."""
        data = read_bounded(path, _MOST_BYTES)
        try:
            payload, _ = unseal(FORMAT, FORMAT_VERSION, data)
            checkpoint: Checkpoint = unpack(_CHECKPOINT, payload)
        except ValueError as error:
            raise ValueError(f"{path} {error}") from None
        if not abs(checkpoint.next_step_in) < 1e10:
            raise ValueError(f"{path} holds figures that are out of range")
        return checkpoint


_MOMENT = Record("Moment", Moment, boot=Maybe(TEXT), monotonic=NUMBER, wall=Maybe(NUMBER))
_CHECKPOINT = Record(
    "Checkpoint",
    Checkpoint,
    model=TEXT,
    run=TEXT,
    snapshot=SNAPSHOT,
    alarms=TEXTS,
    saved=_MOMENT,
    next_step_in=NUMBER,
    final=FLAG,
)
