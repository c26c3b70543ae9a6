"""A model of numbers as a file that people can read and edit."""

import math
from collections.abc import Sequence

from edgesched.model import Model
from edgesched.model.durations import format_duration
from edgesched.model.numbers import Number, sensor_sd
from edgesched_models.fitting.model_text import ADVICE, common_keys, schedule_lines
from edgesched_models.model_file import writing

_FORM = (
    "Each number is a level that drifts, plus a `daily` pattern, its `swings`, which fade, and a share of each number "
    "that it `follows`. Remove all three, and its estimate is the last reading."
)


def number_text(model: Model, preface: str, remarks: Sequence[str]) -> str:
    """`remarks` has a comment for each number."""
    top = {"name": model.name, "step": format_duration(model.step_seconds), "timezone": model.timezone}
    comments = [line for text in (preface, _FORM, ADVICE) for line in ("#", *writing.comment(text))]
    paragraphs = [[*comments[1:], *writing.entries(top)]]
    for number, remark in sorted(zip(model.numbers, remarks, strict=True), key=lambda pair: pair[0].helper):
        paragraphs.append([*writing.comment(remark), writing.header("numbers", number.name), *_lines(number, model)])
    for sensor in model.sensors:
        entries = {"watches": model.numbers[sensor.watches[0]].name, "sd": _short(sensor_sd(sensor.response), 2)}
        paragraphs.append([writing.header("sensors", sensor.name), *writing.entries(entries | common_keys(sensor))])
    return writing.document(*paragraphs, schedule_lines(model))


def _lines(number: Number, model: Model) -> list[str]:
    warp = number.warp
    given = {
        "helper": number.helper or None,
        "unit": None if number.helper else number.unit,
        "range": number.range if any(map(math.isfinite, number.range)) else None,
        "tolerance": None if number.helper else _short(number.tolerance, 2),
        "proportional": None if warp.is_straight else {"floor": _short(warp.floor, 10), "knee": _short(warp.knee)},
        "start": _short(number.start, max(4, 4 + math.ceil(math.log10(abs(number.start) / number.spread + 1e-9)))),
        "spread": _short(number.spread, 2),
        "half_life": _duration(number.half_life, model),
        "trend": _short(number.trend) or None,
    }
    figures = estimated_keys(number, model)
    swings = figures.pop("swings")
    return writing.entries(given | figures) + (writing.rows("swings", swings) if isinstance(swings, list) else [])


def estimated_keys(number: Number, model: Model) -> dict[str, object]:
    """The entries that say how a number moves. None stands for a key that is not written."""

    def follows(weights: dict[int, float]) -> dict[str, float] | None:
        return {model.numbers[other].name: _short(weight) for other, weight in weights.items()} or None

    swings = [
        {
            "half_life": _duration(s.half_life, model),
            "period": _duration(s.period, model),
            "sd": _short(s.sd, 3),
            "smooth": s.smooth or None,
            "follows": follows(s.follows),
        }
        for s in number.swings
    ]
    return {
        "drift": _short(number.drift, 3),
        "daily": [[_short(cos, 3), _short(sin, 3)] for cos, sin in number.daily] or None,
        "follows": follows(number.follows),
        "swings": [{key: value for key, value in each.items() if value is not None} for each in swings] or None,
    }


def _duration(steps: float | None, model: Model) -> str | None:
    return None if steps is None else format_duration(round(steps * model.step_seconds, 6))


def _short(figure: object, digits: int = 4) -> float:
    return float(f"{figure:.{digits}g}")
