"""The checkpoint file: what a gateway must remember across a restart."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError, Malformed
from edgesched.gateway.clock import Moment
from edgesched.gateway.recovery.format_1 import CHECKPOINT_1, MOMENT, Checkpoint1
from edgesched.site import Site
from edgesched.step.snapshots import SNAPSHOT, Snapshot
from edgesched.storage.envelope import seal, unseal
from edgesched.storage.files import read_bounded
from edgesched.storage.packing import FLAG, NUMBER, TEXT, Map, OneOf, Record, pack, unpack

FORMAT = "edgesched-checkpoint"
FORMAT_VERSION = 2
_MOST_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Checkpoint:
    snapshots: Mapping[str, Snapshot]  # by asset
    saved: Moment
    next_step_in: float  # seconds after `saved`
    final: bool  # the run stopped cleanly, so nothing was spent after this

    @property
    def step(self) -> int:
        return max(each.step for each in self.snapshots.values())

    def to_bytes(self) -> bytes:
        return seal(FORMAT, FORMAT_VERSION, pack(_CHECKPOINT, self))

    @classmethod
    def load(cls, path: Path, site: Site) -> "Checkpoint":
        """Raises InputError, saying what is wrong. Format 1 has no names, so it takes those of the site's model."""
        try:
            payload, _ = unseal(FORMAT, FORMAT_VERSION, read_bounded(path, _MOST_BYTES))
            stored: Checkpoint | Checkpoint1 = unpack(OneOf(_CHECKPOINT, CHECKPOINT_1), payload)
            if isinstance(stored, Checkpoint1):
                stored = cls(stored.snapshots(site), stored.saved, stored.next_step_in, stored.final)
            if not (stored.snapshots and abs(stored.next_step_in) < 1e10):
                raise Malformed("holds figures that are out of range")
        except Malformed as error:
            raise InputError(f"{path} {error}") from None
        for snapshot in stored.snapshots.values():
            snapshot.check()
        return stored


_CHECKPOINT = Record(
    "SiteCheckpoint", Checkpoint, snapshots=Map(TEXT, SNAPSHOT), saved=MOMENT, next_step_in=NUMBER, final=FLAG
)
