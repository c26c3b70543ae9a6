"""New figures for an existing model of numbers. Its form stays as it was written."""

from dataclasses import replace

import numpy as np

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.model.numbers import sensor_sd
from edgesched_models.fitting.numbers.choosing import FEWEST_READINGS, gaps_to_serve
from edgesched_models.fitting.numbers.estimation import estimate
from edgesched_models.fitting.numbers.excerpts import draw_excerpts
from edgesched_models.fitting.numbers.number_log import LONGEST_GAP, joined_log
from edgesched_models.fitting.numbers.number_text import estimated_keys
from edgesched_models.recordings import Tape


def refit(model: Model, tapes: list[Tape], seed: int = 0) -> dict[tuple[str, ...], object]:
    """The path of each estimated key in the model file -> its new value. A number with few readings keeps its own."""
    readings = np.column_stack([np.concatenate([tape.fresh(each.name) for tape in tapes]) for each in model.sensors])
    lows, highs = np.array([each.valid for each in model.sensors]).T
    readings = np.where((readings >= lows) & (readings <= highs), readings, np.nan)
    counts = (~np.isnan(readings)).sum(axis=0)
    # Each number is fitted to the sensor of it that has said most.
    worth = counts / np.array([sensor_sd(each.response) for each in model.sensors]) * (counts >= FEWEST_READINGS)
    worth = worth * (np.arange(len(model.numbers))[:, None] == [each.watches[0] for each in model.sensors])
    sensors, is_read = worth.argmax(axis=1), worth.any(axis=1)
    if not any(read and not number.helper for read, number in zip(is_read, model.numbers, strict=True)):
        raise InputError(f"Too little data: an update needs {FEWEST_READINGS} readings of a tracked number.")

    steps = np.concatenate([[LONGEST_GAP, *tape.gaps[1:]] for tape in tapes]).cumsum()
    values = np.where(is_read, readings[:, sensors], np.nan)
    log, rng = (
        joined_log(values, steps, [tape.recording for tape in tapes], model.timezone),
        np.random.default_rng(seed),
    )
    changes: dict[tuple[str, ...], object] = {}
    for index, number in enumerate(model.numbers):
        followed = number.followed
        if is_read[index] and is_read[followed].all():
            gaps = (1.0, 4.0) if sensors[index] in model.schedule.always else gaps_to_serve(model.step_seconds)
            excerpts = draw_excerpts(log.usable_rows(index, followed), log.steps, gaps, rng)
            sd = sensor_sd(model.sensors[sensors[index]].response)
            found = estimate(number, index, model.numbers, log, excerpts, sd).number
            keys = estimated_keys(found if log.times is not None else replace(found, daily=number.daily), model)
            changes |= {("numbers", number.name, key): value for key, value in keys.items() if value is not None}
    return changes
