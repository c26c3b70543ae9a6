"""One policy over some recordings, through the gateway's own step. It serves any kind of model."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgesched import Bundle, Site
from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model
from edgesched.policies.rules import Choices
from edgesched.step.findings import Findings
from edgesched.step.hearing import Arrivals
from edgesched.watch.unknown_assets import NoLevelsWarning
from edgesched_models.recordings import Tape, joined_wall_times
from edgesched_train.baselines import Baseline
from edgesched_train.replay.lanes import Lanes, apart, is_cut, lead_in, together

_STEPS_AT_ONCE = 500
_SEATS_SLACK = 0.1  # a new budget is slow to set, so a few absent assets are settled through the balance
Advance = Callable[[int], object]


@dataclass(frozen=True, eq=False)
class Playback:
    """Rows are those of all tapes, end to end."""

    marginals: Floats  # [row, value]: every value of every variable
    estimates: Floats  # [row, tracked number, 3]: its value, low and high
    alarms: Bools  # [row, alarm]: raised
    costs: Floats  # [row]
    sensors: tuple[str, ...]
    asked: Bools  # [row, sensor]: it was warm, and owed a reading
    flag_rows: dict[str, list[int]]  # a sensor's flag -> the rows in which it stood

    @classmethod
    def blank(cls, model: Model, rows: int) -> "Playback":
        values = sum(len(variable.values) for variable in model.variables)
        estimates, alarms = np.zeros((rows, len(model.tracked), 3)), np.zeros((rows, len(model.alarms)), bool)
        asked = np.zeros((rows, len(model.sensors)), bool)
        return cls(np.zeros((rows, values)), estimates, alarms, np.zeros(rows), tuple(model.sensor_index), asked, {})

    @property
    def reads(self) -> Counter[str]:
        return +Counter(dict(zip(self.sensors, self.asked.sum(axis=0).tolist(), strict=True)))

    def flagged(self, kind: str = "") -> Bools:
        """[row]: whether any flag stood, or any that begins with `kind`."""
        flagged = np.zeros(len(self.costs), bool)
        for flag, rows in self.flag_rows.items():
            flagged[rows] |= flag.startswith(kind)
        return flagged


class TapePlayer:
    """Each tape starts afresh. A policy is shown only what it asked for, and only once that sensor is warm."""

    def __init__(
        self, bundle: Bundle, tapes: list[Tape], seed: int = 0, *, shared: bool = False, cut: bool = True
    ) -> None:
        """With `shared`, the tapes are a site's assets, on one budget. Without `cut`, long tapes are played whole."""
        self.bundle, self.tapes, self.seed, self.shared, self._cut = bundle, tapes, seed, shared, cut
        model = bundle.model
        self.firsts: Ints = np.cumsum([0, *map(len, tapes)])  # each tape's first row, and then the count of rows
        self.cells = [np.concatenate([tape.readings[name] for tape in tapes]) for name in model.sensor_index]
        self.samples = {  # for a slow sensor, the row whose reading each row repeats
            index: np.concatenate(
                [
                    first + tape.samples.get(name, np.arange(len(tape)))
                    for first, tape in zip(self.firsts, tapes, strict=False)
                ]
            )
            for name, index in model.sensor_index.items()
            if any(name in tape.samples for tape in tapes)
        }
        self.controls = [control for tape in tapes for control in tape.controls]
        recordings = [tape.recording for tape in tapes]
        self.times = joined_wall_times(recordings, model.timezone) if model.follows_clock else None

    def __call__(self, entry: Baseline, advance: Advance = lambda rows: None) -> Playback:
        """`advance` is told of the rows as they are done."""
        done = Playback.blank(self.bundle.model, self.firsts[-1])
        shared = self._shares_budget(entry.choices)
        for lanes in [together(self.tapes)] if shared else apart(self.tapes, self.lead_in(entry.choices)):
            _Run(self, entry, lanes, shared, done).play(advance)
        return done

    def lead_in(self, choices: Choices) -> int | None:
        """The rows that each window of a long tape plays to settle. None if every tape is played whole."""
        if not self._cut or self._shares_budget(choices):
            return None
        lead = lead_in(self.bundle.model, choices)
        return lead if is_cut(max(self.tapes, key=len), lead) else None

    def _shares_budget(self, choices: Choices) -> bool:
        return self.shared and choices.budget is not None and len(self.tapes) > 1


class _Run:
    """One batch of lanes, as the assets of a site."""

    def __init__(self, player: TapePlayer, entry: Baseline, lanes: Lanes, shared: bool, done: Playback) -> None:
        self._player, self._lanes, self._shared, self._done = player, lanes, shared, done
        self._names, self._share = list(map(str, range(lanes.rows.shape[1]))), entry.choices.budget or 0.0
        assets = dict.fromkeys(self._names, player.bundle)
        with warnings.catch_warnings(action="ignore", category=NoLevelsWarning):  # lanes are named below
            self._site = Site(assets, apart=not shared, policy=entry.spec, choices=entry.choices, seed=player.seed)
        self._group = self._site.groups[0]
        self._assets, self._model = self._group.assets, player.bundle.model
        tapes = player.firsts.searchsorted(lanes.rows.max(axis=0), side="right") - 1
        self._assets.names[:] = [player.tapes[each].recording.asset or "" for each in tapes.tolist()]
        self._passive = () if not any(entry.choices.subsets) else self._model.schedule.passive
        self._shown: dict[tuple[int, int], int] = {}  # (lane, slow sensor) -> the sample that it last gave
        self._seats = len(assets)  # that the budget is set for
        self._present, self._begun = np.ones(len(assets), bool), lanes.rows[0] >= 0

    def play(self, advance: Advance) -> None:
        lanes, done, belief_filter = self._lanes, self._done, self._assets.filter
        gaps = set(np.flatnonzero(lanes.missed.any(axis=1)).tolist())
        for start in range(0, len(lanes.rows), _STEPS_AT_ONCE):
            part = slice(start, start + _STEPS_AT_ONCE)
            steps, costs, scored = [], [], lanes.scored[part]
            for step, (rows, own) in enumerate(zip(lanes.rows[part].tolist(), scored.tolist(), strict=True), start):
                if step in gaps:
                    self._age(lanes.missed[step])
                findings = self._step(step, rows, own)
                if findings.doubts or findings.faults:
                    self._note_flags(findings, own)
                steps.append((belief_filter.marginals(findings.beliefs), findings.alarms, self._estimates(findings)))
                costs.append(self._assets.costs)
            kept, (marginals, alarms, estimates) = scored >= 0, zip(*steps, strict=True)
            done.marginals[scored[kept]], done.costs[scored[kept]] = np.array(marginals)[kept], np.array(costs)[kept]
            if self._model.numbers:
                done.estimates[scored[kept]] = np.array(estimates)[kept]
            if alarms[0] is not None:
                done.alarms[scored[kept]] = np.array([each.raised for each in alarms])[kept]
            advance(int(kept.sum()))

    def _step(self, step: int, rows: list[int], scored: list[int]) -> Findings:
        player, controls = self._player, None
        if self._shared:
            self._seat(self._lanes.rows[step] >= 0)
        if player.times is not None:
            self._assets.time = player.times[rows] - self._model.step_seconds
        if self._model.controls:
            controls = {name: player.controls[row] for name, row in zip(self._names, rows, strict=True) if row >= 0}
        self._site.choose(controls)
        arrivals: Arrivals = {}
        for lane, sensors in list(self._assets.awaited.items()):
            for sensor in sensors:
                if scored[lane] >= 0:
                    self._done.asked[scored[lane], sensor] = True
                if rows[lane] < 0 or not self._read(lane, sensor, rows[lane], arrivals):
                    self._assets.excuse(lane, (sensor,), sent=True)
        for sensor in self._passive:
            for lane, row in enumerate(rows):
                if row >= 0:
                    self._read(lane, sensor, row, arrivals)
        return self._group.observe(arrivals, is_alone=not self._shared)

    def _read(self, lane: int, sensor: int, row: int, arrivals: Arrivals) -> bool:
        """Add the row's reading, if it has one. False if the log has nothing newer, which is no fault."""
        if (samples := self._player.samples.get(sensor)) is not None:
            if self._shown.get((lane, sensor)) == samples[row]:
                return False
            self._shown[lane, sensor] = samples[row]
        if (reading := self._player.cells[sensor].item(row)) == reading:
            arrivals.setdefault(sensor, {})[lane] = reading
        return True

    def _age(self, missed: Ints) -> None:
        """Across a gap the belief is predicted, but the schedule stands still."""
        tracker = self._assets.tracker
        tracker.own_beliefs()
        for steps in np.unique(missed[missed > 0]).tolist():
            lanes = np.flatnonzero(missed == steps)
            tracker.beliefs[lanes] = tracker.filter.skip(tracker.beliefs[lanes], steps)

    def _seat(self, present: Bools) -> None:
        """An asset with no row in this step is not read, and brings no share of the budget."""
        for lane in np.flatnonzero(present != self._present).tolist():
            self._assets.release(lane) if present[lane] else self._assets.withhold(
                lane, range(len(self._model.sensors))
            )
        if (joined := present & ~self._begun).any():
            self._assets.tracker.restart(np.flatnonzero(joined))
        count = int(present.sum())
        if abs(count - self._seats) > _SEATS_SLACK * self._seats:
            self._seats, self._site.budget = count, self._share * count
        self._site.balance += self._share * (count - self._seats)
        self._present, self._begun = present, self._begun | present

    def _note_flags(self, findings: Findings, scored: list[int]) -> None:
        for lane in {*findings.doubts, *findings.faults}:
            if scored[lane] >= 0:
                for flag in {*findings.doubts.get(lane, ()), *findings.faults.get(lane, ())}:
                    self._done.flag_rows.setdefault(flag, []).append(scored[lane])

    def _estimates(self, findings: Findings) -> list[list[tuple[float, float, float]]]:
        found = findings.filter.estimates(findings.beliefs) if self._model.numbers else []
        return [[(each.value, each.low, each.high) for each in own.values()] for own in found]
