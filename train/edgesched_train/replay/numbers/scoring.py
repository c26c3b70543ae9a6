"""Each policy's figures for the tracked numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model
from edgesched.model.numbers import Threshold
from edgesched_models.recordings import Tape
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.events import KnownRows
from edgesched_train.replay.numbers.excursions import Band
from edgesched_train.replay.numbers.target import Target
from edgesched_train.replay.playback import Playback

Figures = dict[str, Measurement]
TIMER_HOLD, HALVING_HOLD = "timer_hold", "halving_hold"
_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class NumberCard:
    model: Model
    targets: list[Target]
    bands: list[Band]
    read_costs: Floats  # [sensor], from cold
    tapes: list[Tape]
    seed: int

    def spending(self, playback: Playback) -> Floats:
        """[target]: the cost a step of its own sensors, and an equal part of what the helpers took of the budget."""
        shares = playback.asked.sum(axis=0) * self.read_costs
        standing = sum(self.model.sensors[each].cost for each in self.model.schedule.always)
        own = np.array([shares[target.sensors].sum() for target in self.targets])
        spent: Floats = (own + (shares.sum() - own.sum()) / len(own)) / (shares.sum() or 1)
        return spent * max(float(playback.costs.mean()) - standing, 0)

    def of_playback(self, playback: Playback) -> Figures:
        blocks, rows = self.targets[0].blocks, np.arange(len(playback.costs))
        figures = {"cost": blocks.estimate(blocks.mean(rows, playback.costs))}
        figures["flagged"] = blocks.estimate(blocks.mean(rows, playback.flagged()))
        for place, (target, spent) in enumerate(zip(self.targets, self.spending(playback).tolist(), strict=True)):
            value, low, high = playback.estimates[:, place].T
            held = ((low <= target.truth) & (target.truth <= high))[target.rows]
            figures |= self._of_estimates(place, [value], spent)
            figures[f"coverage:{target.number.name}"] = blocks.estimate(blocks.mean(target.rows, held))
            figures |= self._of_alarms(target, playback)
        return figures

    def _of_alarms(self, target: Target, playback: Playback) -> Figures:
        sums, known = dict[str, Floats](), KnownRows.of(self.tapes, target.rows)
        for alarm, raised in zip(self.model.alarms, playback.alarms.T, strict=True):
            if isinstance(alarm, Threshold) and self.model.numbers[alarm.variable] is target.number:
                sums |= known.alarm_sums(target.blocks, alarm.name, alarm.holds(target.truth[target.rows]), raised)
        return {key: target.blocks.estimate(each) for key, each in sums.items()}

    def of_holding(self, name: str, spent: float) -> Figures:
        """A holding policy that shares this cost a step equally among the numbers, each on its best sensor."""
        figures, share = {"cost": Measurement(spent, np.nan)}, spent / len(self.targets)
        for place, target in enumerate(self.targets):
            tried = []
            for cost, holder in target.holders:
                gap = min(max(cost / share, 1), len(target.truth))
                for reads in [list(holder.timers(gap))] if name == TIMER_HOLD else ([r] for r in holder.halving(gap)):
                    used = cost * float(np.mean([len(each) for each in reads])) / len(target.truth)
                    tried.append(self._of_estimates(place, [holder.held(each) for each in reads], used))
            figures |= min(tried, key=lambda each: each[f"error:{target.number.name}"].mean, default={})
        return figures

    def _of_estimates(self, place: int, runs: Sequence[Floats], spent: float) -> Figures:
        """For the [row] estimates of one run, or the means over a few."""
        target, band = self.targets[place], self.bands[place]
        blocks, errors = target.blocks, np.array([target.errors(each) for each in runs])
        sums = blocks.mean(target.rows, errors.mean(axis=0))
        figures = {
            "error": blocks.estimate(sums),
            "p95_error": Measurement(float(np.quantile(errors, 0.95)), np.nan),
            "excursions_missed": blocks.estimate(np.mean([band.missed(target, each) for each in runs], axis=0)),
            "saving": self._saving(target, sums[0], spent),
            "cost": Measurement(spent, np.nan),
        }
        return {f"{key}:{target.number.name}": each for key, each in figures.items()}

    def _saving(self, target: Target, sums: Floats, spent: float) -> Measurement:
        """The timer and the policy are resampled over the same blocks of time."""
        if not (spent and target.holders):
            return Measurement(np.nan, np.nan)
        count = len(sums)
        resamples = np.random.default_rng(self.seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        savings = [
            target.timer_cost(float(sums @ each), target.timer_sums @ each) / spent
            for each in (np.ones(count), *resamples)
        ]
        return Measurement(savings[0], float(np.ptp(np.quantile(savings[1:], (0.025, 0.975))) / 2))
