"""A file of snapshots, with which a script carries its scheduler or site from one run to the next."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError, Malformed
from edgesched.step.snapshots import SNAPSHOT, Snapshot
from edgesched.storage.envelope import seal, unseal
from edgesched.storage.files import check_replaceable, read_bounded, write_atomically
from edgesched.storage.packing import NUMBER, TEXT, Map, Record, pack, unpack

FORMAT, FORMAT_VERSION = "edgesched-state", 1
_MOST_BYTES = 512 << 20


@dataclass(frozen=True, eq=False)
class SavedState:
    snapshots: Mapping[str, Snapshot]
    saved_at: float  # seconds since 1970

    def missed_steps(self, step_seconds: float) -> int | None:
        """Between the saved step and one that begins now. None if the clock has gone back."""
        elapsed = time.time() - self.saved_at
        return max(round(elapsed / step_seconds) - 1, 0) if 0 <= elapsed < 1e10 else None


_STATE = Record("State", SavedState, snapshots=Map(TEXT, SNAPSHOT), saved_at=NUMBER)


def save_state(path: str | Path, snapshots: Mapping[str, Snapshot]) -> None:
    check_replaceable(path, "a saved state", lambda start: FORMAT.encode() in start[:64], force=False)
    write_atomically(path, seal(FORMAT, FORMAT_VERSION, pack(_STATE, SavedState(snapshots, time.time()))))


def load_state(path: str | Path) -> SavedState | None:
    """None if there is no such file yet."""
    if not os.path.lexists(path):
        return None
    try:
        state: SavedState = unpack(_STATE, unseal(FORMAT, FORMAT_VERSION, read_bounded(Path(path), _MOST_BYTES))[0])
    except Malformed as error:
        raise InputError(f"{path} {error}. Remove it to start afresh.") from None
    return state
