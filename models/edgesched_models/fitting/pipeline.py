"""`fit`: from logs to a model file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.storage.files import write_with_backup
from edgesched_models.fitting.labelled.drafting import fit_labelled
from edgesched_models.fitting.numbers import fit_numbers
from edgesched_models.fitting.request import Request
from edgesched_models.model_file import parse_model
from edgesched_models.model_path import check_model_path
from edgesched_models.recordings import LogOptions, Logs, account, read_logs

Names = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model  # as read back from `text`
    text: str
    findings: dict[str, Any]  # what `fit --json` prints


def fit(
    logs: Logs,
    states: Names = (),
    *,
    track: Names = (),
    ignore: Names = (),
    control: str | None = None,
    always: Names = (),
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    output: str | Path | None = None,
    force: bool = False,
    tell: Callable[[str], object] = lambda message: None,
    **log_options: Any,
) -> Fit:
    """Each keyword is the `fit` option of the same name. `tell` is given a line as each stage begins."""
    named = (states, track, ignore, always)
    states, track, ignore, always = ([each] if isinstance(each, str) else list(each) for each in named)
    if bool(states) == bool(track):
        raise InputError("Give either --state, for each column of true states, or --track, for each number to follow.")
    if output is not None:
        check_model_path(output, force=force)
    keep = [*states, *track, *always, *filter(None, [control])]
    recordings = read_logs(logs, LogOptions(**log_options), keep=keep, tell=tell)
    name = Path(output).stem if output else "fitted"
    request = Request(recordings, name, ignore, control, always, costs or {}, seed, tell)
    with threadpool_limits(1):
        draft = fit_numbers(request, track) if track else fit_labelled(request, states)
    result = Fit(
        parse_model(draft.text, str(output or "model.toml")),
        draft.text,
        {"read": account(recordings), **draft.findings},
    )
    if output is not None:
        write_with_backup(output, draft.text.encode(), tell)
    return result
