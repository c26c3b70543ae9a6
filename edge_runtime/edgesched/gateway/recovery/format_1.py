"""Checkpoints of format 1. They hold one asset, with no names, and know their model only by a hash."""

import hashlib
from dataclasses import dataclass, replace

from edgesched.arrays import Floats
from edgesched.bundle.format import MODEL
from edgesched.errors import Malformed
from edgesched.gateway.clock import Moment
from edgesched.logs.assets import LONE
from edgesched.model import Model, Schedule
from edgesched.site import Site
from edgesched.step.snapshots import HEALTH, Snapshot
from edgesched.storage.packing import ARRAY, FLAG, INTEGER, INTEGERS, NUMBER, TEXT, TEXTS, Many, Maybe, Record, pack
from edgesched.watch.alarms import SavedAlarm
from edgesched.watch.health import SensorHealth


def fingerprint(model: Model) -> str:
    """The same for two models exactly if their states and sensors are. Policy, rules and alarms play no part."""
    essence = replace(model, schedule=Schedule(), alarms=(), episode_steps=0, score_from=0, control_column=None)
    return hashlib.sha256(pack(MODEL, essence)).hexdigest()


@dataclass(frozen=True, eq=False)
class Snapshot1:
    step: int
    layout: tuple[int, ...]  # the order of the variables in `weights`; empty for particles
    weights: Floats
    states: Floats | None
    balance: float
    silent: int
    health: tuple[SensorHealth, ...]


@dataclass(frozen=True, eq=False)
class Checkpoint1:
    model: str  # its fingerprint
    run: str
    snapshot: Snapshot1
    alarms: tuple[str, ...]  # those that stood raised
    saved: Moment
    next_step_in: float
    final: bool

    def snapshots(self, site: Site) -> dict[str, Snapshot]:
        """Raises Malformed unless the site is a lone asset with the very same model and filter."""
        old, group = self.snapshot, site.groups[0]
        model, layout = group.bundle.model, getattr(group.bundle.contents.engine, "layout", ())
        if LONE not in site.assets or (fingerprint(model), layout) != (self.model, old.layout):
            raise Malformed("is of format 1, and from another model")
        arrays = {"weights": old.weights} | ({} if old.states is None else {"states": old.states})
        belief = replace(site.snapshot()[LONE].belief, arrays=arrays)
        health = dict(zip(model.sensor_index, old.health, strict=False))
        alarms = dict.fromkeys(self.alarms, SavedAlarm(is_raised=True))
        return {LONE: Snapshot(old.step, belief, old.balance, old.silent, health, alarms)}


MOMENT = Record("Moment", Moment, boot=Maybe(TEXT), monotonic=NUMBER, wall=Maybe(NUMBER))
_SNAPSHOT = Record(
    "Snapshot",
    Snapshot1,
    step=INTEGER,
    layout=INTEGERS,
    weights=ARRAY,
    states=Maybe(ARRAY),
    balance=NUMBER,
    silent=INTEGER,
    health=Many(HEALTH),
)
CHECKPOINT_1 = Record(
    "Checkpoint",
    Checkpoint1,
    model=TEXT,
    run=TEXT,
    snapshot=_SNAPSHOT,
    alarms=TEXTS,
    saved=MOMENT,
    next_step_in=NUMBER,
    final=FLAG,
)
