"""Events in the rows whose truth is known: whether each was caught, and how soon."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched_models.recordings import Tape
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.blocks import Blocks


@dataclass(frozen=True, eq=False)
class KnownRows:
    """Arrays are [known row], here and in the arguments."""

    rows: Ints  # among those of all tapes
    steps: Ints
    breaks: Bools  # where another tape begins

    @classmethod
    def of(cls, tapes: list[Tape], rows: Ints) -> "KnownRows":
        tape_of = np.cumsum(list(map(len, tapes))).searchsorted(rows, side="right")
        return cls(rows, np.concatenate([tape.gaps for tape in tapes]).cumsum()[rows], np.diff(tape_of, prepend=-1) > 0)

    def spells(self, series: Ints | Bools) -> Ints:
        """The first place of each run of one value."""
        return np.flatnonzero((np.diff(series.astype(int), prepend=-1) != 0) | self.breaks)

    def _first_hits(self, series: Ints | Bools, is_event: Bools, hits: Bools) -> tuple[Ints, Floats]:
        """The row in which each event begins, and the steps until its first hit; NaN if it has none."""
        firsts, places = self.spells(series), np.flatnonzero(hits)
        first_hits = np.append(places, len(hits))[places.searchsorted(firsts)]
        within = first_hits < np.append(firsts[1:], len(hits))
        delays = np.where(within, self.steps.take(first_hits, mode="clip") - self.steps[firsts], np.nan)
        return self.rows[firsts[is_event[firsts]]], delays[is_event[firsts]]

    def catching(self, blocks: Blocks, series: Ints | Bools, is_event: Bools, hits: Bools) -> tuple[Floats, Floats]:
        """The sums for the share of events with a hit in them, and for the steps until the first."""
        began, delays = self._first_hits(series, is_event, hits)
        caught = ~np.isnan(delays)
        return blocks.mean(began, caught), blocks.mean(began[caught], delays[caught])

    def slow_delay(self, name: str, is_due: Bools, raised: Bools) -> dict[str, Measurement]:
        """The 95th percentile of an alarm's delays. `raised` is for every row, known or not."""
        delays = self._first_hits(is_due, is_due, raised[self.rows])[1]
        delays = delays[~np.isnan(delays)]
        return {f"alarm_delay_95:{name}": Measurement(float(np.quantile(delays, 0.95)) if delays.size else np.nan)}

    def alarm_sums(self, blocks: Blocks, name: str, is_due: Bools, raised: Bools) -> dict[str, Floats]:
        """`raised` is for every row, known or not."""
        raised = raised[self.rows]
        (caught, events), delays = self.catching(blocks, is_due, is_due, raised)
        return {
            f"alarm_delay:{name}": delays,
            f"alarms_missed:{name}": np.array([events - caught, events]),
            f"false_alarm_time:{name}": blocks.mean(self.rows[~is_due], raised[~is_due]),
        }
