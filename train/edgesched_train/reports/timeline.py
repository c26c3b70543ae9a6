"""Charts over the rows of a replay's logs, with their times along the axis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from edgesched.arrays import Bools, Floats
from edgesched_models.recordings import Tape
from edgesched_train.replay.playback import Playback

BLUE, GREY, PALE, RED = "#1f63b5", "#8793a1", "#d5dbe2", "#c0392b"
_MOST_POINTS = 1200
_MOST_BORDERS = 100


class Timeline:
    """The logs lie end to end, without the time between them."""

    def __init__(self, tapes: Sequence[Tape]) -> None:
        self._tapes, self._ends = tapes, np.cumsum(list(map(len, tapes)))
        self.edges = np.unique(np.linspace(0, self._ends[-1], _MOST_POINTS + 1).astype(int))

    def means(self, series: Floats | Bools) -> Floats:
        """One for each of `edges`, to draw as steps. NaN is left out of a mean."""
        known = np.add.reduceat((series == series).astype(int), self.edges[:-1])
        means = np.add.reduceat(np.nan_to_num(series.astype(float)), self.edges[:-1]) / np.where(known, known, np.nan)
        return np.append(means, means[-1])

    def dress(self, panels: Sequence[Axes]) -> None:
        """Part the logs in each panel, and put the times under the last."""
        for axes in panels:
            for end in self._ends[:-1] if len(self._ends) <= _MOST_BORDERS else ():
                axes.axvline(end, color=GREY, linestyle=":", linewidth=0.8)
        panels[-1].set_xlim(0, self._ends[-1])
        panels[-1].xaxis.set_major_locator(MaxNLocator(7, integer=True))
        panels[-1].xaxis.set_major_formatter(FuncFormatter(lambda row, _: self._moment(int(row))))

    def spending(self, axes: Axes, playback: Playback) -> None:
        costs, flagged = self.means(playback.costs), self.means(playback.flagged()) > 0
        axes.fill_between(self.edges, costs, color=GREY, step="post", linewidth=0)
        axes.fill_between(self.edges, flagged * (costs.max() or 1), color=RED, alpha=0.2, step="post", linewidth=0)
        axes.set_title("cost a step")

    def _moment(self, row: int) -> str:
        if not 0 <= row < self._ends[-1]:
            return ""
        place = int(self._ends.searchsorted(row, side="right"))
        recording = self._tapes[place].recording
        row -= int(self._ends[place]) - len(recording)
        asset, times = f"\n{recording.asset}" * (recording.asset is not None), recording.local_times
        if times is None:
            return f"step {recording.steps[row]:,}{asset}"
        return format(pd.Timestamp(times[row], unit="s"), "%Y-%m-%d\n%H:%M:%S") + asset
