"""Scoring playbacks. Every figure is a ratio of two sums over blocks of time, which the bootstrap resamples."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model, Variable
from edgesched_models.recordings import Tape
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.blocks import Blocks
from edgesched_train.replay.events import KnownRows
from edgesched_train.replay.playback import Playback

_SPELLS_IN_A_BLOCK = 3
_LEAST_PROBABILITY = 1e-15  # so that one wrong certainty leaves the log loss finite

Sums = dict[str, Floats]
"""Figure -> [2, block]: the sums above and below the line."""


@dataclass(frozen=True, eq=False)
class Truth:
    """One labelled variable. Arrays are [labelled row]."""

    variable: Variable
    values: slice  # in the marginals
    known: KnownRows
    labels: Ints

    @property
    def rows(self) -> Ints:
        return self.known.rows

    @property
    def usual(self) -> int:
        """Spells of any other value are events. It is the 0 of 0 and 1, and otherwise the commonest value."""
        return 0 if self.variable.values == (0, 1) else int(np.bincount(self.labels).argmax())

    def confusion(self, playback: Playback) -> Ints:
        """[true value, most probable value] rows."""
        size, guesses = len(self.variable.values), playback.marginals[self.rows, self.values].argmax(axis=1)
        return np.bincount(self.labels * size + guesses, minlength=size**2).reshape(size, size)


class Scorecard:
    def __init__(self, model: Model, variables: list[int], tapes: list[Tape], seed: int) -> None:
        """`variables` are those to score. An alarm is scored if its variable is labelled."""
        labels, self._model = np.concatenate([tape.labels for tape in tapes]).astype(int), model
        ends = np.cumsum([0, *(len(variable.values) for variable in model.variables)]).tolist()
        self._truths = {
            at: Truth(variable, slice(*ends[at : at + 2]), KnownRows.of(tapes, rows), labels[rows, at])
            for at, variable in enumerate(model.variables)
            if len(rows := np.flatnonzero(labels[:, at] >= 0))
        }
        self.scored = [self._truths[at] for at in variables]
        # Errors last about as long as the states do, so a block holds a few spells of the slowest one.
        spells = min(len(truth.known.spells(truth.labels)) for truth in self.scored)
        self.blocks = Blocks(len(labels), spells // _SPELLS_IN_A_BLOCK, seed)

    def sums(self, playback: Playback) -> Sums:
        sums: Sums = defaultdict(lambda: np.zeros((2, self.blocks.count)))
        for truth in self.scored:
            self._score_states(sums, truth, playback.marginals[truth.rows, truth.values])
            self._score_events(sums, truth, playback.marginals[truth.rows, truth.values].argmax(axis=1))
        for known, name, is_due, raised in self._alarms(playback):
            sums |= known.alarm_sums(self.blocks, name, is_due, raised)
        rows = np.arange(len(playback.costs))
        sums["cost"], sums["flagged"] = (self.blocks.mean(rows, each) for each in (playback.costs, playback.flagged()))
        return dict(sums)

    def slow_delays(self, playback: Playback) -> dict[str, Measurement]:
        found: dict[str, Measurement] = {}
        for known, name, is_due, raised in self._alarms(playback):
            found |= known.slow_delay(name, is_due, raised)
        return found

    def _alarms(self, playback: Playback) -> Iterator[tuple[KnownRows, str, Bools, Bools]]:
        """For each that can be scored: its labelled rows, its name, where it is due, and where it is raised."""
        for alarm, raised in zip(self._model.alarms, playback.alarms.T, strict=True):
            if truth := self._truths.get(alarm.variable):
                yield truth.known, alarm.name, truth.labels == alarm.value, raised

    def _score_states(self, sums: Sums, truth: Truth, marginals: Floats) -> None:
        labels = truth.labels
        hits = marginals.argmax(axis=1) == labels
        losses = -np.log(np.maximum(marginals[np.arange(len(labels)), labels], _LEAST_PROBABILITY))
        for name, values in (("accuracy", hits), ("log_loss", losses), ("confidence", marginals.max(axis=1))):
            sums[name] += self.blocks.mean(truth.rows, values)
        for index, value in enumerate(truth.variable.values):
            true = labels == index
            sums[f"recall:{truth.variable.name}={value}"] += self.blocks.mean(truth.rows[true], hits[true])

    def _score_events(self, sums: Sums, truth: Truth, guesses: Ints) -> None:
        """An event is caught if its value is the most probable at some step.

        A claimed spell is false if it begins wrongly and is wrong for most of its length.
        """
        hits, usual = guesses == truth.labels, truth.usual
        caught, delay = truth.known.catching(self.blocks, truth.labels, truth.labels != usual, hits)
        sums["events_caught"] += caught
        sums["delay"] += delay
        claims = truth.known.spells(guesses)
        mostly_wrong = 2 * np.add.reduceat(hits.astype(int), claims) < np.diff(claims, append=len(hits))
        false = np.zeros(len(hits))
        false[claims] = 1000 * (mostly_wrong & ~hits[claims] & (guesses[claims] != usual))
        sums["false_alarms"] += self.blocks.mean(truth.rows, false) / [[1], [len(self.scored)]]
