"""The update of a healthy model of many assets. Each asset's levels follow its own readings, unless it is in alarm."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from edgesched.arrays import Bools, Floats
from edgesched.model import Model
from edgesched.model.levels import Levels
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.model_text import level_entry
from edgesched_models.fitting.unlabelled.grading import grade
from edgesched_models.fitting.unlabelled.healthy.asset_levels import FEWEST_READINGS, levels_of_newcomer, relearned
from edgesched_models.fitting.unlabelled.healthy.change_model import normal_means
from edgesched_models.fitting.unlabelled.readings import SPIKE_SDS, present
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.updating.editing import Edits
from edgesched_models.fitting.unlabelled.updating.refusal import Refusal
from edgesched_models.recordings.account import some

_WINDOW = 2500
_MOST_IN_ALARM = 0.25  # of an asset's later rows
_LEAST_MOVE = 0.25  # standard deviations
_CLEAR_MOVE = 3.5  # standard errors
_LEAST_GAIN = 3.0  # nats, on the held-out readings


def update_levels(
    old: Model, series: Series, names: list[str], tell: Callable[[str], object]
) -> tuple[Edits, dict[str, Any]]:
    if not any(names):
        raise Refusal("the model has levels for each asset, and the logs name none. Give --asset.")
    graded = grade(compile_model(old).build(old), series.on_common_scale(old.sensors, names), _WINDOW, tell=tell)
    in_alarm = (graded.alarm_log_odds >= logit([each.clear_at for each in old.alarms])).any(axis=1)
    used, vouched, alarmed = _normal_rows(series, names, in_alarm)
    levels = {index: each.levels for index, each in enumerate(old.sensors) if each.levels}
    edits: dict[tuple[str, ...], object] = {}
    moved, gains, drifted, short = [], [np.zeros(0)], [], []
    for asset, codes in zip(names, series.split(np.where(used, series.codes, np.nan)), strict=True):
        joined = levels_of_newcomer(levels, codes, normal_means(old)) if old.without_levels([asset]) else {}
        for index, own in levels.items() if asset and asset not in alarmed else ():
            sensor, numbers, row = old.sensors[index].name, present(codes[index]), own.rows.get(asset)
            if len(numbers) < FEWEST_READINGS:
                short += [f"{asset} {sensor}"] * (asset in vouched or not row)
                continue
            if not row:
                new = joined[index]
            elif (gain := _held_out_gain(own, asset, numbers, asset in vouched)).sum() > _LEAST_GAIN:
                new = relearned(own, asset, numbers, with_sd=asset in vouched)
                gains.append(gain)
                is_far = (np.abs(new[0] - own.mean[row]) > own.sd[row]).any()
                drifted += [f"{asset} {sensor}"] * bool(is_far and asset not in vouched)
            else:
                continue
            edits["sensors", sensor, "levels", "assets", asset] = level_entry(*new)
            before = _in_words(own.mean[row]) if row else "no levels"
            moved.append({"part": sensor, "when": asset, "before": before, "after": _in_words(new[0])})
    warnings = {
        "These are in alarm, so they are as they were: {}. If all is well with one, say so with --events.": alarmed,
        f"These have under {FEWEST_READINGS} readings to learn from, so they are as they were: {{}}.": short,
        "These have moved by over a standard deviation, which was taken as drift: {}. A slowly growing fault would "
        "look the same, so look at them before you deploy this.": drifted,
    }
    held_out = np.concatenate(gains)
    return edits, {
        "labelled_rows": int((series.labels >= 0).any(axis=0).sum()),
        "moved": moved,
        "held_out": {"readings": len(held_out), "gain": float(held_out.sum() / max(len(held_out), 1))},
        "warnings": [text.format(some(which)) for text, which in warnings.items() if which],
    }


def _normal_rows(series: Series, names: list[str], in_alarm: Bools) -> tuple[Bools, list[str], list[str]]:
    """The rows that show what is normal now; the assets that an event calls normal; and those that are in alarm."""
    used, vouched, alarmed = np.zeros(len(series), bool), [], []
    read, events = series.read, series.labels[0]
    for name, rows in zip(names, series.split(np.arange(len(series))), strict=True):
        known, later = rows[events[rows] >= 0], rows[len(rows) // 2 :]
        later = later[read[later]]
        if known.size and events[known[-1]] == 0:
            vouched.append(name)
            rows = rows[rows > known[events[known] > 0].max(initial=-1)]
            start = rows[events[rows] == 0][-1] if len(known) < len(rows) / 2 else rows[0]
            used[rows[rows >= start]] = True
        elif known.size or (later.size and (in_alarm[later[-1]] or in_alarm[later].mean() > _MOST_IN_ALARM)):
            alarmed.append(name)
        else:
            used[later] = ~in_alarm[later]
    return used, vouched, alarmed


def _has_moved(levels: Levels, row: int, numbers: Floats) -> bool:
    """Whether any level has. Readings that follow one another, as in a daily cycle, count as fewer."""
    scores = (numbers[:, None] - levels.mean[row]) / levels.sd[row]
    nearest = np.abs(scores).argmin(axis=1)
    for place in np.flatnonzero(np.bincount(nearest) >= FEWEST_READINGS / 2):
        own = scores[nearest == place, place].clip(-SPIKE_SDS, SPIKE_SDS)
        noise = np.clip(np.mean(np.diff(own) ** 2) / 2, 0.01, 1)  # the share of the level's variance
        error = np.sqrt((2 / noise - 1) / len(own))
        if abs(own.mean()) > max(_LEAST_MOVE, _CLEAR_MOVE * error):
            return True
    return False


def _held_out_gain(levels: Levels, asset: str, numbers: Floats, is_vouched: bool) -> Floats:
    """[reading] nats, in the last quarter, of levels that are learned from the rest. Empty if none has moved."""
    if not is_vouched and not _has_moved(levels, levels.rows[asset], numbers):
        return np.zeros(0)
    learned, held = np.split(numbers, [len(numbers) * 3 // 4])

    def log_density(mean: Floats, sd: Floats) -> Floats:
        scores = np.minimum(np.abs(held[:, None] - mean) / sd, SPIKE_SDS)
        return np.asarray((-0.5 * scores**2 - np.log(sd))[np.arange(len(held)), scores.argmin(axis=1)])

    row = levels.rows[asset]
    return log_density(*relearned(levels, asset, learned, with_sd=is_vouched)) - log_density(
        levels.mean[row], levels.sd[row]
    )


def _in_words(means: Floats) -> str:
    return ", ".join(f"{each:.5g}" for each in means)
