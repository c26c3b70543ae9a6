"""What one asset must remember across a restart, matched by name so that it outlasts an edit to the model."""

from dataclasses import dataclass, field

from edgesched.errors import InputError
from edgesched.filters.base import SavedBelief
from edgesched.storage.packing import ARRAY, FLAG, INTEGER, NUMBER, TEXT, VALUE, Map, Maybe, Record, later
from edgesched.watch.alarms import SavedAlarm
from edgesched.watch.health import SensorHealth
from edgesched.watch.misfit import Misfit
from edgesched.watch.steadiness import Steadiness


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It does not depend on the policy."""

    step: int
    belief: SavedBelief
    balance: float = 0.0  # in a site with one budget, this asset's share of it
    silent: int = 0
    health: dict[str, SensorHealth] = field(default_factory=dict)
    alarms: dict[str, SavedAlarm] = field(default_factory=dict)
    time: float | None = None  # of the step, on the model's wall clock
    on_for: dict[str, int] = field(default_factory=dict)  # powered steps in a row, of the sensors that were on
    unheard: int = 0  # in a site: requests in a row that brought nothing
    read_at: int = 0  # in a site: the last step in which it won its bid
    turns: int = 0  # in a site: how many it has won
    price: float = 0.0  # in a site: the worth of a unit of cost at which bids were last refused
    emptied_at: int = 0  # the step after which the bank was last forfeited

    def check(self) -> None:
        counts, size = [self.step, self.silent, self.read_at, self.turns], abs(self.balance) + abs(self.time or 0)
        counts += [self.emptied_at, *self.on_for.values()]
        for alarm in self.alarms.values():
            counts += [alarm.unseen, alarm.early, alarm.follow_ups]
            size += abs(alarm.lead)
        if not (all(0 <= count < 1 << 61 for count in counts) and size + abs(self.price) < 1e300):
            raise InputError("The snapshot holds figures that are out of range.")


_STEADINESS = Record(
    "Steadiness", Steadiness, centre=NUMBER, since=INTEGER, reads=INTEGER, counted_at=INTEGER, is_too_long=FLAG
)
_MISFIT = Record("Misfit", Misfit, score=NUMBER, is_flagged=FLAG, total=NUMBER, counts=Map(INTEGER, NUMBER))
HEALTH = Record(
    "Record",
    SensorHealth,
    fault=Maybe(TEXT),
    failures=INTEGER,
    value=Maybe(NUMBER),
    since=INTEGER,
    repeats=INTEGER,
    probe_at=INTEGER,
    probe_wait=INTEGER,
    counted_at=INTEGER,
    outlying=later(INTEGER),
    steadiness=later(Maybe(_STEADINESS)),
    misfit=later(Maybe(_MISFIT)),
)
_BELIEF = Record("Belief", SavedBelief, marginals=Map(TEXT, Map(VALUE, NUMBER)), form=TEXT, arrays=Map(TEXT, ARRAY))
_ALARM = Record(
    "AlarmState",
    SavedAlarm,
    is_raised=FLAG,
    unseen=INTEGER,
    early=later(INTEGER),
    is_suspect=later(FLAG),
    lead=later(NUMBER),
    follow_ups=later(INTEGER),
    witness=later(Maybe(TEXT)),
)
SNAPSHOT = Record(
    "Asset",
    Snapshot,
    step=INTEGER,
    belief=_BELIEF,
    balance=NUMBER,
    silent=INTEGER,
    health=Map(TEXT, HEALTH),
    alarms=Map(TEXT, _ALARM),
    time=Maybe(NUMBER),
    on_for=later(Map(TEXT, INTEGER)),
    unheard=later(INTEGER),
    read_at=later(INTEGER),
    turns=later(INTEGER),
    price=later(NUMBER),
    emptied_at=later(INTEGER),
)
