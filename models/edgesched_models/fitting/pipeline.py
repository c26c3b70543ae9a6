"""`fit`: from logs to a model file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.storage.files import write_with_backup
from edgesched_models.fitting.labelled.drafting import fit_labelled
from edgesched_models.fitting.numbers import fit_numbers
from edgesched_models.fitting.request import Draft, Request
from edgesched_models.fitting.unlabelled.healthy import fit_healthy
from edgesched_models.fitting.unlabelled.states import fit_states
from edgesched_models.fitting.unlabelled.updating import update_model
from edgesched_models.model_file import parse_model
from edgesched_models.model_path import check_model_path
from edgesched_models.recordings import Log, LogOptions, Logs, account, read_logs

Names = str | Sequence[str]

_ONE_KIND = (
    "Say what the logs hold, by one of: --state COLUMN (true states), --track COLUMN (a number to follow), "
    "--healthy (only normal running), --states N (states to find), or --update MODEL (news for a model)."
)


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model  # as read back from `text`
    text: str
    findings: dict[str, Any]  # what `fit --json` prints


def fit(
    logs: Logs,
    states: Names | int = (),
    *,
    track: Names = (),
    healthy: bool = False,
    false_alarms: str | None = None,
    update: str | Path | None = None,
    events: Log | None = None,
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
    """Each keyword is the `fit` option of the same name. `tell` is given a line as each stage begins.

    `states` names the columns of true states (`--state`), or is the number of states to find (`--states`).
    """
    count = int(states) if isinstance(states, Integral) else None
    named = (states if isinstance(states, str | Sequence) else (), track, ignore, always)
    states, track, ignore, always = ([each] if isinstance(each, str) else list(each) for each in named)
    if sum([bool(states), bool(track), healthy, count is not None, update is not None]) != 1:
        raise InputError(_ONE_KIND)
    _check_options(healthy, count, update, false_alarms, events, control, bool(ignore or always or costs))
    if output is not None:
        check_model_path(output, force=force)
    options, keep = LogOptions(**log_options), [*states, *filter(None, [control])]
    with threadpool_limits(1):
        if update is not None:
            draft = update_model(update, logs, options, events, seed, tell)
        else:
            recordings = read_logs(logs, options, keep=keep, named=[*track, *always], tell=tell)
            name = Path(output).stem if output else "fitted"
            request = Request(recordings, name, ignore, control, always, costs or {}, seed, tell)
            if healthy:
                draft = fit_healthy(request, false_alarms)
            elif count is not None:
                draft = fit_states(request, count)
            else:
                draft = fit_numbers(request, track) if track else fit_labelled(request, states)
            draft = Draft(draft.text, {"read": account(recordings), **draft.findings})
    result = Fit(parse_model(draft.text, str(output or "model.toml")), draft.text, draft.findings)
    if output is not None:
        write_with_backup(output, draft.text.encode(), tell)
    return result


def _check_options(
    healthy: bool,
    count: int | None,
    update: object,
    false_alarms: object,
    events: object,
    control: object,
    per_sensor: bool,
) -> None:
    """An option that would be ignored is refused."""
    if false_alarms is not None and not healthy:
        raise InputError("--false-alarms applies only with --healthy.")
    if events is not None and update is None:
        raise InputError("--events applies only with --update.")
    if control and (healthy or count is not None):
        raise InputError("--control needs true states (--state). Without it, the column is taken as a sensor.")
    if update is not None and (control or per_sensor):
        raise InputError("--update keeps the model's sensors, costs and controls. Edit the model file to change them.")
