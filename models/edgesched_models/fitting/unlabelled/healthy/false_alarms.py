"""The false alarms that a user accepts, and keeping a model to them on the healthy logs themselves."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Ints
from edgesched.errors import InputError
from edgesched.filters.walking import filter_codes
from edgesched.model import UNKNOWN, Model
from edgesched.model.durations import parse_duration
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.unlabelled.healthy.change_model import CLEAR_AT, RAISE_AT, change_model
from edgesched_models.fitting.unlabelled.healthy.margins import Margin
from edgesched_models.fitting.unlabelled.healthy.modes import Modes
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.windows import Windows, usual_gap

DEFAULT_RATE = "1/month"
_PERIODS = {"hour": "1h", "day": "1d", "week": "7d", "month": "30d", "year": "365d"}
_WIDENING, _MOST_ROUNDS = 1.25, 12
_NOTABLY_WIDER = 1.9
_WINDOW = 500
_MOST_WORK = 1 << 26  # rows x sensors x states, in one round


def parse_rate(text: str) -> float:
    """False alarms a second, from text such as "2/week" or "1/12h"."""
    count, _, period = text.partition("/")
    seconds = parse_duration(_PERIODS.get(period.strip().lower(), period))
    try:
        rate = float(count) / seconds if seconds else math.nan
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise InputError(
            f"--false-alarms is {text!r}; give a number above 0 and a period, such as 2/week. "
            f"The period is a length such as 12h, or one of {', '.join(_PERIODS)}."
        )
    return rate


@dataclass(frozen=True)
class AlarmCount:
    alarms: int
    steps: int

    def warnings(self, margins: list[Margin], chance: float) -> list[str]:
        found = [
            f"{each.name} strays in these logs, so its margin was made {each.widened:.1f} times as wide. "
            "If that was a fault, leave it out with --from or --until."
            for each in margins
            if each.widened > _NOTABLY_WIDER
        ]
        if self.alarms > chance * self.steps:
            found.append("These logs raise more alarms than you accept. Leave out any faults in them.")
        return found


def calibrate(margins: list[Margin], modes: Modes, series: Series, chance: float) -> tuple[list[Margin], AlarmCount]:
    """Widen the margins of the sensors that raise alarms, until few enough are left with every sensor read."""
    model = change_model(margins, modes, chance)
    series = series[Windows(series.steps, _WINDOW).sample(_MOST_WORK // (len(margins) * model.state_count))]
    windows, steps = Windows(series.steps, _WINDOW), len(series) * usual_gap(series.steps)
    sensor_of = np.array([index for index, each in enumerate(margins) for _ in each.signs])
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        blamed = sensor_of[_signs_raised(change_model(margins, modes, chance), series, windows)]
        if len(blamed) <= chance * steps or not rounds_left:
            break
        margins = [each.wider(_WIDENING) if index in blamed else each for index, each in enumerate(margins)]
    return margins, AlarmCount(len(blamed), steps)


def _signs_raised(model: Model, series: Series, windows: Windows) -> Ints:
    """For each alarm that the series raises, the likeliest value of `shown_by`, not counting "none"."""
    belief_filter, found = compile_model(model).build(model), []
    for grid in windows.grids(model.state_count // 4):
        codes = dict(enumerate(np.where(grid >= 0, series.codes[:, grid], np.nan)))
        marginals = filter_codes(belief_filter, codes, np.full(grid.shape, UNKNOWN))
        raised = np.zeros(grid.shape[1], bool)
        for now in marginals:
            before, raised = raised, now[:, 1] >= np.where(raised, CLEAR_AT, RAISE_AT)
            found.append(now[raised & ~before, 3:].argmax(axis=1))
    return np.concatenate(found)
