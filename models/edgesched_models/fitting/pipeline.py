"""`fit`: from labelled logs to a model file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.model.durations import parse_duration
from edgesched.storage.files import check_named, file_errors, write_atomically
from edgesched_models.fitting.channels import Channel, fit_channels
from edgesched_models.fitting.dataset import gather
from edgesched_models.fitting.findings import findings, verdict
from edgesched_models.fitting.limits import with_limits
from edgesched_models.fitting.model_text import model_text
from edgesched_models.fitting.validation import choose
from edgesched_models.model_file import MOST_SENSORS, parse_model
from edgesched_models.recordings.sources import Paths, path_list, read_logs


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model  # as read back from `text`
    text: str
    findings: dict[str, Any]  # what `fit --json` prints


def fit(
    logs: Paths,
    states: str | Sequence[str],
    *,
    ignore: str | Sequence[str] = (),
    control: str | None = None,
    time: str | None = None,
    step: str | None = None,
    labels: str | Path | None = None,
    output: str | Path | None = None,
    tell: Callable[[str], object] = lambda message: None,
) -> Fit:
    """Each keyword is the `fit` option of the same name. `tell` is given a line as each stage begins."""
    paths = path_list(logs)
    if output is not None:
        check_named(Path(output), "a model file", ".toml")  # else it could be one of the logs
    seconds = parse_duration(step) if step else None
    if step and not (seconds and 1e-6 <= seconds <= 1e9):
        raise InputError(f'--step is {step!r}; give a length of time above 0, such as "500ms", "1s" or "5min".')
    states, ignore = ([each] if isinstance(each, str) else list(each) for each in (states, ignore))
    data = gather(read_logs(paths, time_column=time, labels=labels), states, ignore, control, seconds)
    if len(data.sensors) > MOST_SENSORS:
        raise InputError(f"{paths[0]}: has {len(data.sensors)} sensors; the limit is {MOST_SENSORS}. Use fewer.")
    files = ", ".join(Path(path).name for path in paths[:3]) + (f" and {len(paths) - 3} more" if paths[3:] else "")
    tell(f"Loaded {len(data.labels):,} rows from {files}. Choosing bins.")
    with threadpool_limits(1):
        channels = fit_channels(data)
        tell("Choosing regimes and tempering.")
        model, choice, score = choose(data, channels)
    sensors = tuple(with_limits(sensor, data.sensors[sensor.name], data.steps) for sensor in model.sensors)
    model = replace(model, name=Path(output).stem if output else model.name, sensors=sensors)
    preface = f"Fitted by `edgesched fit` to {len(data.labelled):,} labelled rows of {files}."
    text = model_text(model, preface, list(map(_remark, channels, choice.tempers)))
    result = Fit(parse_model(text, str(output or "model.toml")), text, findings(data, channels, choice, score))
    if output is not None:
        if kept := _keep_earlier(Path(output), text.encode()):
            tell(f"The earlier {output} is kept as {kept}, in case you set costs or warm-ups in it.")
        write_atomically(output, text.encode())
    return result


def _keep_earlier(path: Path, data: bytes) -> Path | None:
    """Users edit a fitted file, and then fit again."""
    with file_errors(path, "read"):
        if not path.exists() or (earlier := path.read_bytes()) == data:
            return None
    kept = next(name for number in count(1) if not (name := Path(f"{path}.{number}.bak")).exists())
    write_atomically(kept, earlier)
    return kept


def _remark(channel: Channel, temper: float) -> str:
    if not channel.temper:
        return "It said nothing about the state on held-out time, so its rows are all alike."
    return (
        f"{verdict(channel).capitalize()}: one reading removes {channel.information:.0%} of the doubt on held-out "
        f"time. Its evidence is tempered to {temper:.2g}."
    )
