"""All that a replay plays, whatever the kind of model and whether or not the logs have labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from edgesched.bundle import Bundle
from edgesched.watch.unknown_assets import levels_notes
from edgesched_models.fitting.unlabelled.series import asset_names
from edgesched_models.recordings import Tape, account
from edgesched_sim.sensor_faults import Fault
from edgesched_train.baselines import Baseline
from edgesched_train.progress import progress_bar
from edgesched_train.replay.faults import inject
from edgesched_train.replay.playback import Playback, TapePlayer

WITHOUT_FAULT = "bundle_without_fault"


@dataclass(eq=False)
class Trial:
    """Making one plays the bundle. Then `tapes` have the faults in them, and each of `faults` names its sensor."""

    bundle: Bundle
    tapes: list[Tape]
    faults: Sequence[Fault] = ()
    shared: bool = False  # the tapes are a site's assets, on one budget
    seed: int = 0
    progress: bool = False

    def __post_init__(self) -> None:
        contents, model = self.bundle.contents, self.bundle.model
        entry = Baseline(contents.policy, contents.choices)
        self._player = self._load_tapes()
        self.clean = self.own = self.play("bundle", entry)
        if self.faults:
            most_read = max(model.sensor_index, key=self.clean.reads.__getitem__)
            self.faults = [replace(fault, sensor=fault.sensor or most_read) for fault in self.faults]
            for fault in self.faults:
                sensor = model.sensors[model.sensor_index[fault.sensor or most_read]]
                self.tapes = [inject(tape, fault, sensor) for tape in self.tapes]
            self._player = self._load_tapes()
            self.own = self.play("bundle", entry)

    def _load_tapes(self) -> TapePlayer:
        return TapePlayer(self.bundle, self.tapes, self.seed, shared=self.shared, cut=not self.faults)

    @property
    def rows(self) -> int:
        return sum(map(len, self.tapes))

    def play(self, name: str, entry: Baseline) -> Playback:
        with threadpool_limits(1), progress_bar(f"replaying {name}", self.rows, self.progress) as bar:
            return self._player(entry, bar.update)

    def playbacks(self, entries: dict[str, Baseline]) -> Iterator[tuple[str, Playback]]:
        """The bundle's, and then each other entry's. They are made one at a time, as each may be large."""
        yield "bundle", self.own
        if self.faults:
            yield WITHOUT_FAULT, self.clean
        yield from ((name, self.play(name, entry)) for name, entry in entries.items() if name != "bundle")

    def facts(self) -> dict[str, Any]:
        """The fields that every kind of `Replay` takes from its trial."""
        return {
            "rows": self.rows,
            "recordings": len(self.tapes),
            "misfit": float(self.own.flagged("misfit:").mean()),
            "read": account([tape.recording for tape in self.tapes]),
            "notes": self._notes(),
        }

    def _notes(self) -> list[str]:
        notes = []
        if flags := [flag for flag in self.clean.flag_rows if flag != "degraded"]:
            notes.append(
                f"The bundle flagged {self.clean.flagged().mean():.1%} of the steps: {', '.join(sorted(flags)[:8])}."
            )
        notes += levels_notes(self.bundle.model, asset_names(tape.recording for tape in self.tapes))
        if lead := self._player.lead_in(self.bundle.contents.choices):
            notes.append(f"Long logs were played in windows, each after {lead:,} rows to settle.")
        return notes
