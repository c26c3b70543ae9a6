"""Forced onsets. An alarm's event may be too rare for any episode to hold one, so a drill brings it about."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.policies.rules import Choices, Rules
from edgesched_train.simulation.conditions import Conditions, conditions_of
from edgesched_train.simulation.simulators import PolicySimulator, site_rows
from edgesched_train.simulation.workload import affordable_episodes, step_microseconds
from edgesched_train.spaces import Space

_STREAM = 3
_MOST_STEPS = 12_000
# Lengths are in laps of round robin. In a site the onsets are spread out, as they would share the follow-ups.
_QUIET_LAPS, _ONSET_LAPS, _SITE_ONSET_LAPS = 2, 3, 10
_FEWEST_LAPS = 8
_MOST_MICROSECONDS = 1e7  # of waiting
_MOST_ONSETS, _MOST_SITE_RUNS, _SAMPLED_ALARMS = 600, 6, 32


@dataclass(frozen=True, eq=False)
class Onsets:
    """One event each."""

    alarms: Ints
    delays: Ints  # steps from the onset until the alarm rose, or until the drill gave up
    missed: Bools  # it never rose, or only after the event would have ended by itself

    def of(self, alarm: int) -> "Onsets":
        own = self.alarms == alarm
        return Onsets(self.alarms[own], self.delays[own], self.missed[own])


@dataclass(frozen=True)
class DrillSize:
    effort: float = 1.0  # below 1, it scales the number of onsets
    laps: int = 40  # for which an alarm is waited for
    is_sample: bool = False  # whether a few of many alarms may stand for them all


FULL_DRILL = DrillSize()


class Drill:
    """The same onsets for every policy. Each event lasts until its alarm rises."""

    def __init__(self, space: Space, choices: Choices, size: DrillSize) -> None:
        rules, model = Rules(space.model, choices), space.model
        assert rules.patrol is not None
        self._conditions, self._seed = conditions_of(model), space.seed
        lap, site = math.ceil(rules.patrol.lap), site_rows(choices)
        # A passive sensor's readings are not simulated, as nothing says when they come.
        self._alarms = np.flatnonzero(rules.patrol.is_watched & (lap * _FEWEST_LAPS <= _MOST_STEPS))
        if size.is_sample and len(self._alarms) > _SAMPLED_ALARMS:
            self._alarms = np.random.default_rng(_STREAM).choice(self._alarms, _SAMPLED_ALARMS, replace=False)
        saving = rules.patrol.reserve / rules.income if rules.income and not site else 0
        self._quiet = min(math.ceil(max(_QUIET_LAPS * lap + 2 * saving, 20)), _MOST_STEPS // 4)
        self._spread = lap * min(max(_SITE_ONSET_LAPS if site else _ONSET_LAPS, 30 // lap), _MOST_STEPS // 4 // lap)
        self._patience = min(max(size.laps * lap, 200), _MOST_STEPS // 2)
        steps, count = self._quiet + self._spread + 5 * lap, len(self._alarms)
        # With regimes, looking ahead forms every posterior.
        seconds = min(size.effort, 1.0) / (min(max(space.entries / 12, 1), 6) if model.has_regimes else 1)
        onsets = affordable_episodes(space, rules, steps, seconds, max(12, count), max(_MOST_ONSETS, 40 * count))
        affordable = _MOST_MICROSECONDS / ((site or onsets) * step_microseconds(space, rules))
        self._patience = min(self._patience, max(_FEWEST_LAPS * lap, int(affordable)))
        self._is_site = site is not None
        self._rows, self._runs = site or onsets, min(math.ceil(onsets / site), _MOST_SITE_RUNS) if site else 1

    @property
    def is_possible(self) -> bool:
        return bool(self._alarms.size)

    def __call__(self, simulator: PolicySimulator) -> Onsets:
        runs = [self._run(simulator, run) for run in range(self._runs if self.is_possible else 0)]
        return Onsets(*(np.concatenate(each) for each in zip(*runs, strict=True))) if runs else NO_ONSETS

    def _run(self, simulator: PolicySimulator, run: int) -> tuple[Ints, Ints, Bools]:
        count, rng = self._rows, np.random.default_rng((self._seed, _STREAM, run, 1))
        rows = np.arange(count)
        alarms = self._alarms[(rows + run * count) % len(self._alarms)]
        # Every phase of a timer is met equally often.
        due = self._quiet + 1 + ((rows + rng.random()) * self._spread / count).astype(int)
        events = _Events(self._conditions, alarms, due, rng)
        episodes = simulator.begin(count, (self._seed, _STREAM, run))
        episodes.steer = events.steer
        delays, was_raised = np.full(count, -1), np.zeros(count, bool)
        while events.is_open.any():
            simulator.play(episodes)
            step, raised = episodes.step, episodes.alarms.raised[rows, alarms]
            has_begun = events.began <= step
            is_over = events.is_open & ((has_begun & raised) | (step >= due + self._patience))
            if is_over.any():
                # An alarm that was up already, wrongly, says nothing of the delay.
                delays[is_over] = np.where(has_begun & ~was_raised, step - events.began, -1)[is_over]
                events.has_ended |= is_over & ~raised
                events.is_open &= ~is_over
                episodes.restart(np.flatnonzero(is_over))
                if not self._is_site:  # there, an asset that is done still takes its share
                    episodes.is_heard &= ~is_over
            was_raised = raised
        return alarms[delays >= 0], delays[delays >= 0], events.has_ended[delays >= 0]


NO_ONSETS = Onsets(np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool))


class _Events:
    """In each row one alarm's condition is kept off until it is `due`, and is then brought on."""

    def __init__(self, conditions: Conditions, alarms: Ints, due: Ints, rng: np.random.Generator) -> None:
        self._conditions, self._alarms, self._due, self._rng = conditions, alarms, due, rng
        self.began = np.full(len(due), np.iinfo(int).max)
        self.is_open, self.has_ended = np.ones(len(due), bool), np.zeros(len(due), bool)

    def steer(self, step: int, before: Floats, moved: Floats) -> None:
        conditions = self._conditions
        if (rows := np.flatnonzero(self._due > step)).size:
            moved[rows] = conditions.keep_off(self._alarms[rows], before[rows], moved[rows])
        if (rows := np.flatnonzero((self._due <= step) & self.is_open)).size:
            alarms = self._alarms[rows]
            self.has_ended[rows] |= (self.began[rows] < step) & conditions.would_end(alarms, moved[rows])
            moved[rows] = conditions.bring_on(alarms, before[rows], moved[rows], self._rng)
            begun = rows[conditions.holds(alarms, moved[rows])]
            self.began[begun] = np.minimum(self.began[begun], step)
