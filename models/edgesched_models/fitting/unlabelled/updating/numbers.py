"""The update of a model whose state is numbers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from edgesched.model import Model
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.numbers import refit
from edgesched_models.fitting.unlabelled.grading import grade
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.updating.editing import Document, Edits
from edgesched_models.fitting.unlabelled.updating.refusal import HeldOut
from edgesched_models.model_file import parse_model, writing
from edgesched_models.recordings import Tape, align

_LEARNED_SHARE = 0.75  # of each asset's time; the rest is held out
_WINDOW = 2500
_SHOWN_CHARACTERS = 40


def update_numbers(
    old: Model, series: Series, tapes: list[Tape], document: Document, seed: int, tell: Callable[[str], object]
) -> tuple[Edits, dict[str, Any]]:
    """`tapes` are in the order of the rows of `series`."""
    tell("Learning, with the last quarter of the time held out.")
    firsts, counts = np.unique(series.assets, return_index=True, return_counts=True)[1:]
    held = np.arange(len(series)) >= (firsts + np.ceil(_LEARNED_SHARE * counts))[series.assets]
    parts = np.split(~held, np.cumsum([len(each) for each in tapes])[:-1])
    earlier = [align(tape.recording[: part.sum()], old) for tape, part in zip(tapes, parts, strict=True) if part.any()]
    trial = Document(document.text(""))
    trial.edit(refit(old, earlier, seed))
    # Helpers are read in every step, and foreseeing them is not what the model is for.
    tracked = [not old.numbers[each.watches[0]].helper for each in old.sensors]
    before, after = (
        math.fsum(
            grade(compile_model(model).build(model), series, _WINDOW, densities=True)
            .log_densities[tracked][:, held]
            .ravel()
        )
        for model in (old, parse_model(trial.text("")))
    )
    held_out = HeldOut(int(np.count_nonzero(~np.isnan(series.codes[tracked][:, held]))), before, after)
    held_out.require_no_loss()
    tell("Learning from all of the time.")
    edits = {path: new for path, new in refit(old, tapes, seed).items() if document.plain(*path) != new}
    moved = [
        {"part": path[1], "when": path[2], "before": _short(document.plain(*path)), "after": _short(new)}
        for path, new in edits.items()
    ]
    return edits, {"labelled_rows": 0, "moved": moved, "held_out": held_out.as_json(), "warnings": []}


def _short(value: object) -> str:
    text = "not given" if value is None else writing.value(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."
