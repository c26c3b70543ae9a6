"""Scoring playbacks. Every figure is a ratio of two sums over blocks of time, which the bootstrap resamples."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model import Model, Variable
from edgesched_models.recordings import Tape
from edgesched_train.evaluation.intervals import Estimate
from edgesched_train.replay.playback import Playback

_RESAMPLES = 2000
_FEWEST_BLOCKS, _MOST_BLOCKS = 12, 400
_SPELLS_IN_A_BLOCK = 3
_LEAST_PROBABILITY = 1e-15  # so that one wrong certainty leaves the log loss finite

Sums = dict[str, Floats]
"""Figure -> [2, block]: the sums above and below the line."""


@dataclass(frozen=True)
class _Scored:
    variable: Variable
    values: slice  # in the marginals
    usual: int  # spells of any other value are events


class Scorecard:
    """The blocks and resamples that all policies share, so that their differences are paired."""

    def __init__(self, model: Model, variables: list[int], tapes: list[Tape], seed: int) -> None:
        self._tapes = tapes
        labels = np.concatenate([tape.labels for tape in tapes])
        ends = np.cumsum([0, *(len(variable.values) for variable in model.variables)]).tolist()
        self.scored = [
            _Scored(model.variables[at], slice(ends[at], ends[at + 1]), _usual(model.variables[at], column))
            for at, column in zip(variables, labels.T, strict=True)
        ]
        # Errors last about as long as the states do, so a block holds a few spells of the slowest one.
        spells = min(np.count_nonzero(np.diff(column[column >= 0])) + 1 for column in labels.T)
        self.blocks = min(int(np.clip(spells / _SPELLS_IN_A_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS)), len(labels))
        block = np.arange(len(labels)) * self.blocks // len(labels)
        self._block_of = np.split(block, np.cumsum([len(tape) for tape in tapes])[:-1])
        chances = np.full(self.blocks, 1 / self.blocks)
        self._resamples = np.random.default_rng(seed).multinomial(self.blocks, chances, _RESAMPLES).T

    def sums(self, playbacks: list[Playback]) -> Sums:
        sums: Sums = defaultdict(lambda: np.zeros((2, self.blocks)))
        for tape, playback, blocks in zip(self._tapes, playbacks, self._block_of, strict=True):
            for scored, labels in zip(self.scored, tape.labels.T, strict=True):
                rows = np.flatnonzero(labels >= 0)
                self._score(sums, scored, playback.marginals[rows, scored.values], labels[rows], blocks[rows])
                guesses = playback.marginals[rows, scored.values].argmax(axis=1)
                self._score_events(sums, scored, guesses, labels[rows], blocks[rows], tape.gaps.cumsum()[rows])
            sums["cost"] += self._by_block(blocks, playback.costs), self._by_block(blocks)
            sums["flagged"] += self._by_block(blocks, playback.flagged), self._by_block(blocks)
        return dict(sums)

    def _by_block(self, blocks: Ints, weights: Floats | None = None) -> Floats:
        return np.bincount(blocks, weights, self.blocks)

    def _score(self, sums: Sums, scored: _Scored, marginals: Floats, labels: Ints, blocks: Ints) -> None:
        hits, rows = marginals.argmax(axis=1) == labels, self._by_block(blocks)
        losses = -np.log(np.maximum(marginals[np.arange(len(labels)), labels], _LEAST_PROBABILITY))
        for name, values in (("accuracy", hits), ("log_loss", losses), ("confidence", marginals.max(axis=1))):
            sums[name] += self._by_block(blocks, values), rows
        for index, value in enumerate(scored.variable.values):
            true = labels == index
            sums[f"recall:{scored.variable.name}={value}"] += (
                self._by_block(blocks[true], hits[true]),
                self._by_block(blocks[true]),
            )

    def _score_events(
        self, sums: Sums, scored: _Scored, guesses: Ints, labels: Ints, blocks: Ints, steps: Ints
    ) -> None:
        """An event is caught if its value is the most probable at some step. An alarm is false if it is never right."""
        hits = np.flatnonzero(guesses == labels)
        first, first_hit, caught = _spells(labels, hits, scored.usual)
        delays = steps[first_hit[caught]] - steps[first[caught]]
        sums["events_caught"] += self._by_block(blocks[first], caught), self._by_block(blocks[first])
        sums["delay"] += self._by_block(blocks[first[caught]], delays), self._by_block(blocks[first[caught]])
        first, _, right = _spells(guesses, hits, scored.usual)
        sums["false_alarms"] += 1000 * self._by_block(blocks[first], ~right), self._by_block(blocks) / len(self.scored)

    def estimate(self, sums: Floats, less: Floats | None = None) -> Estimate:
        """The ratio of [2, block] sums, less that of others, with the half-width of its bootstrap interval."""
        weights = np.column_stack([np.ones(self.blocks), self._resamples])
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = np.divide(*(sums @ weights)) - (0 if less is None else np.divide(*(less @ weights)))
        resampled = ratios[1:][np.isfinite(ratios[1:])]
        if np.count_nonzero(sums[1]) < 2:
            return Estimate(float(ratios[0]), np.nan)
        return Estimate(float(ratios[0]), float(np.ptp(np.quantile(resampled, (0.025, 0.975))) / 2))


def _usual(variable: Variable, labels: Ints) -> int:
    """The 0 of a variable of 0 and 1; otherwise the commonest value."""
    if variable.values == (0, 1):
        return 0
    return int(np.bincount(labels[labels >= 0], minlength=1).argmax())


def _spells(series: Ints, hits: Ints, usual: int) -> tuple[Ints, Ints, Ints]:
    """For each run of an unusual value: its first row, the first of `hits` from there, and whether that is in it."""
    first = np.flatnonzero(np.diff(series, prepend=-1))
    first_hit = np.append(hits, len(series))[hits.searchsorted(first)]
    within, unusual = first_hit < np.append(first, len(series))[1:], series[first] != usual
    return first[unusual], first_hit[unusual], within[unusual]
