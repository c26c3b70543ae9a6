"""Made-up logs of several kinds, none of them drawn from a model that `fit` could write."""

import numpy as np
import pandas as pd


def spells(rng, rows, values, dwell):
    """A series that keeps each value for a gamma-distributed time, with mean `dwell` (one number, or one a value)."""
    dwells, series, value = np.broadcast_to(dwell, values), [], 0
    while len(series) < rows:
        series += [value] * (1 + int(rng.gamma(3, dwells[value] / 3)))
        value = (value + rng.integers(1, values)) % values
    return np.array(series[:rows])


def wander(rng, rows, memory):
    """Noise of unit variance that lasts about `memory` rows."""
    smooth = pd.Series(rng.normal(size=rows + 5 * memory)).ewm(span=memory).mean().to_numpy()[-rows:]
    return smooth * memory**0.5


def timed(columns, step="10s"):
    frame = pd.DataFrame(columns).round(3)
    frame.insert(0, "time", pd.date_range("2026-03-14", periods=len(frame), freq=step))
    return frame


def plain(rng, rows):
    state = spells(rng, rows, 2, 60)
    good, noise = 3 * state + rng.normal(size=rows), rng.normal(size=rows)
    return timed({"good": good.round(3), "noise": noise.round(3), "state": state})


def many_classes(rng, rows):
    """Ten activities with text labels. Each sensor tells only some apart."""
    state, means = spells(rng, rows, 10, 80), np.random.default_rng(0).normal(0, 2, (5, 10))
    sensors = {
        f"axis {i}": mean[state] + 0.6 * rng.normal(size=rows) + 0.4 * wander(rng, rows, 40)
        for i, mean in enumerate(means)
    }
    names = np.array(["None", "walk", "run", "sit", "lie", "cycle", "climb", "drive", "cook", "swim"])
    return timed({**sensors, "state": names[state]})


def categorical(rng, rows):
    state = spells(rng, rows, 3, 100)
    colour = np.where(rng.random(rows) < 0.8, state, rng.integers(0, 3, rows))
    motion = rng.random(rows) < np.array([0.01, 0.3, 0.7])[state]
    names = np.array(["away", "asleep", "awake"])
    return timed({"lamp": np.array(["off", "dim", "bright"])[colour], "motion": motion, "state": names[state]})


def drift(rng, rows):
    """One honest sensor, one that lags and wanders, and one that only wanders."""
    state = spells(rng, rows, 2, 300)
    lagging = 4 * pd.Series(state).ewm(span=80).mean() + wander(rng, rows, 1500)
    honest = 2.5 * state + rng.normal(size=rows)
    return timed({"honest": honest, "lagging": lagging, "weather": wander(rng, rows, 3000), "state": state})


def rare_events(rng, rows):
    state = spells(rng, rows, 2, [1200, 40])
    spikes = rng.standard_t(3, rows) + 6 * state
    return timed({"vibration": spikes, "load": wander(rng, rows, 200) + 0.5 * state, "state": state})


def coarse(rng, rows):
    """A sensor of whole numbers, whose level depends on an unlabelled setting."""
    state, setting = spells(rng, rows, 2, 250), spells(rng, rows, 2, 700)
    level = 20 + setting - 2 * state + 0.35 * rng.normal(size=rows)
    return timed({"level": level.round(), "hum": rng.normal(size=rows).round(1), "state": state})


def two_states(rng, rows):
    door, heater = spells(rng, rows, 2, 70), spells(rng, rows, 3, 150)
    noise = rng.normal(size=(3, rows))
    sensors = {
        "draught": 3 * door + noise[0],
        "current": 3 * heater + noise[1],
        "warmth": 2 * (heater - door) + noise[2],
    }
    return timed({**sensors, "door": np.array(["shut", "open"])[door], "state": heater})


def controlled(rng, rows):
    """A filter that clogs at random, and that flushing nearly always clears."""
    flush, state = rng.random(rows) < 0.02, np.zeros(rows, int)
    for row, luck in enumerate(rng.random(rows - 1), 1):
        state[row] = state[row - 1] and luck < 0.1 if flush[row] else state[row - 1] or luck < 0.015
    pressure = (2 * state + rng.normal(size=rows)).round(2)
    return timed({"pressure": pressure, "action": np.where(flush, "flush", ""), "state": state})
