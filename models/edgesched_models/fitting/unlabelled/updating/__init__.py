"""`fit --update`: bring a model up to date with new logs, and keep all that a person wrote in it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgesched.errors import InputError
from edgesched.storage.files import locate, read_bounded
from edgesched_models.fitting.request import Draft, Request
from edgesched_models.fitting.unlabelled.series import asset_names, from_tapes
from edgesched_models.fitting.unlabelled.updating.discrete import FEWEST_READINGS, update_variables
from edgesched_models.fitting.unlabelled.updating.editing import Document
from edgesched_models.fitting.unlabelled.updating.levels import update_levels
from edgesched_models.fitting.unlabelled.updating.numbers import update_numbers
from edgesched_models.fitting.unlabelled.updating.refitting import refit_tables
from edgesched_models.fitting.unlabelled.updating.refusal import Refusal
from edgesched_models.model_file import MOST_BYTES, load_model
from edgesched_models.recordings import Log, LogOptions, Logs, account, read_tapes


def update_model(
    path: str | Path, logs: Logs, options: LogOptions, events: Log | None, seed: int, tell: Callable[[str], object]
) -> Draft:
    """The text is the old file's own if nothing moved."""
    old = load_model(path)
    text = read_bounded(locate(path, ".toml"), MOST_BYTES).decode("utf-8-sig")
    if events is not None and options.labels is not None:
        raise InputError("Give --events or --labels, not both. Events are labels that hold only at their own time.")
    options = options if events is None else replace(options, labels=events, labels_are="events")
    series, tapes = from_tapes(read_tapes(logs, old, options, partial=True, tell=tell), old)
    files = Request([each.recording for each in tapes]).files
    if (readings := int(np.count_nonzero(~np.isnan(series.codes)))) < FEWEST_READINGS:
        raise InputError(
            f"{files}: too little data: {readings} readings, and an update needs at least {FEWEST_READINGS}. "
            "Log for longer."
        )
    if events is not None and not (series.labels >= 0).any():
        raise InputError(
            f"--events: none gives a state within the time of {files}. The file needs a time column, and a column "
            f"named {' or '.join(old.variable_index) or 'after a variable'}."
        )
    document = Document(text)
    try:
        if old.numbers:
            edits, findings = update_numbers(old, series, tapes, document, seed, tell)
        elif any(each.levels for each in old.sensors):
            edits, findings = update_levels(old, series, asset_names(each.recording for each in tapes), tell)
        else:
            edits, findings = refit_tables(old, series, tapes, document, tell) or update_variables(
                old, series, document, tell
            )
    except Refusal as refusal:
        raise InputError(f"{path}: the update is refused, and nothing is written: {refusal}") from None
    document.edit(edits)
    return Draft(
        document.text(files) if edits else text,
        {"read": account([each.recording for each in tapes]), "rows": len(series), "readings": readings, **findings},
    )
