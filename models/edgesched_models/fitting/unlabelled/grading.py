"""How well a model of any kind foresaw each reading of a log, by its filter's own evidence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.base import Filter
from edgesched.filters.walking import walk
from edgesched.model import UNKNOWN
from edgesched.watch.misfit import OUTLYING
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.windows import Windows


@dataclass(frozen=True, eq=False)
class Graded:
    cells: Ints  # [sensor, row] for the misfit test
    chances: Floats  # [sensor, row] of those cells; NaN where there is no reading
    log_densities: Floats  # [sensor, row]; 0 where there is no reading, and unless they were asked for
    alarm_log_odds: Floats  # [row, alarm]
    modes: Ints  # [row, variable] the likeliest values

    def pairs(self, sensor: int, rows: Ints) -> list[tuple[int, float]]:
        return list(zip(self.cells[sensor, rows].tolist(), self.chances[sensor, rows].tolist(), strict=True))


def grade(
    belief_filter: Filter, series: Series, window: int, *, densities: bool = False, tell: Callable[[str], object] = len
) -> Graded:
    """In windows of up to so many rows. Each begins as a gateway does after a restart."""
    model, shape = belief_filter.model, series.codes.shape
    low, high = np.array([each.plausible for each in model.sensors]).T[..., None]
    outlying = (series.codes < low) | (series.codes > high)
    codes = np.clip(series.codes, low, high)
    for own, far in zip(codes, outlying, strict=True):  # as on a gateway, an outlier counts only once it repeats
        read = np.flatnonzero(~np.isnan(own))
        own[read[far[read] & ~np.append(False, far[read][:-1])]] = np.nan
    done = Graded(
        np.zeros(shape, np.int16),
        np.full(shape, np.nan),
        np.zeros(shape),
        np.empty((len(series), len(model.alarms))),
        np.empty((len(series), len(model.variables)), np.int16),
    )
    for grid in Windows(series.steps, window).grids(len(codes) + min(model.state_count, 1 << 22) // window):
        tell(f"Filtering rows {grid[0, 0] + 1:,} to {grid.max() + 1:,} of {len(series):,}.")
        present = grid >= 0
        times = series.times[grid[0]] + model.step_seconds * np.arange(len(grid))[:, None]
        steps = walk(
            belief_filter,
            belief_filter.loosen(belief_filter.start(grid.shape[1])),
            dict(enumerate(np.where(present, codes[:, grid], np.nan))),
            np.where(present, series.controls[grid], UNKNOWN),
            None if np.isnan(times).any() else times,
        )
        for rows, here, (beliefs, heard) in zip(grid, present, steps, strict=True):
            for sensor, windows, evidence in heard:
                done.cells[sensor, rows[windows]], done.chances[sensor, rows[windows]] = evidence.grades()
                if densities:
                    done.log_densities[sensor, rows[windows]] = evidence.log_density()
            if model.alarms:
                done.alarm_log_odds[rows[here]] = belief_filter.alarm_log_odds(beliefs)[here]
                done.modes[rows[here]] = belief_filter.mode(beliefs)[0][here]
    done.cells[outlying], done.chances[outlying] = OUTLYING
    return done
