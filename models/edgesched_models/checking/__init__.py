"""`check`: does a model still fit? It needs no labels. This needs pandas, from the `[train]` extra."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched_models.checking.advice import next_steps
from edgesched_models.checking.results import Check
from edgesched_models.checking.spells import FEWEST_READINGS
from edgesched_models.checking.verdicts import judge
from edgesched_models.fitting.request import Request
from edgesched_models.fitting.unlabelled.series import asset_names, from_tapes
from edgesched_models.recordings import LogOptions, Logs, read_tapes

__all__ = ["Check", "check"]


def check(
    bundle: Bundle | str | Path, logs: Logs, *, tell: Callable[[str], object] = lambda message: None, **log_options: Any
) -> Check:
    """Each keyword is the `check` option of the same name. `tell` is given a line as each stage begins."""
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    model = bundle.model
    series, tapes = from_tapes(read_tapes(logs, model, LogOptions(**log_options), partial=True, tell=tell), model)
    if (most := np.count_nonzero(~np.isnan(series.codes), axis=1).max()) < FEWEST_READINGS:
        raise InputError(
            f"{Request([each.recording for each in tapes]).files}: too little data: no sensor has more than {most} "
            f"readings, and a check needs {FEWEST_READINGS} of one. Log for longer."
        )
    names = asset_names(each.recording for each in tapes)
    with threadpool_limits(1):
        sensors, alarms = judge(bundle.contents.engine.build(model), series, tapes, tell)
    found = Check(sensors, alarms, [], len(names), model.without_levels(names))
    found.next_steps.extend(next_steps(bundle, logs, log_options, found))
    return found
