"""How far each sensor's own history beats the fitted model on its logs, which the misfit test must allow for."""

import numpy as np

from edgesched.filters.kalman import KalmanFilter
from edgesched.model import Model
from edgesched.watch.misfit import least_slack
from edgesched_models.fitting.numbers.number_log import NumberLog

_PIECES, _PIECE_ROWS = 12, 500
_GAPS = np.array([1, 5, 23])  # steps between reads; the budget is not known yet
_MARGIN = 1.5  # for seasons that the logs do not hold


def misfit_slacks(model: Model, log: NumberLog) -> list[float]:
    """[sensor], each of which reads the number at its own place. Pieces of the logs are filtered side by side."""
    length = min(_PIECE_ROWS, len(log.steps))
    firsts = np.linspace(0, len(log.steps) - length, min(_PIECES, len(log.steps) // length)).astype(int)
    gaps, firsts = _GAPS.repeat(len(firsts)), np.tile(firsts, len(_GAPS))
    kalman = KalmanFilter(model)
    beliefs = kalman.start(len(firsts))
    grades: list[list[list[tuple[int, float]]]] = [[[] for _ in firsts] for _ in model.sensors]
    for step in range(length):
        beliefs = kalman.predict(beliefs, -1, None if log.times is None else log.times[firsts + step])
        for sensor, readings in enumerate(log.values[firsts + step].T):
            rows = np.flatnonzero(~np.isnan(readings) & ((step % gaps == 0) | (sensor in model.schedule.always)))
            if rows.size:
                beliefs[rows], evidence = kalman.update(beliefs[rows], sensor, readings[rows])
                for row, cell, chance in zip(
                    rows.tolist(), *(each.tolist() for each in evidence.grades()), strict=True
                ):
                    grades[sensor][row].append((cell, chance))
    by_gap = [
        [[grade for row in np.flatnonzero(gaps == gap) for grade in each[row]] for gap in _GAPS] for each in grades
    ]
    return [float(f"{_MARGIN * least_slack(runs):.2g}") for runs in by_gap]
