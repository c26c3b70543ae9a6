"""What a fit found in the logs, as plain data."""

from typing import Any

import numpy as np

from edgesched.model.durations import format_duration
from edgesched_models.fitting.channels import Channel
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.validation import Choice, Score

FEW_EVENTS = 5
_FEW_ROWS = 500
_FEW_USES = 20
_INFORMS = 0.02  # of the doubt about the state


def verdict(channel: Channel) -> str:
    return "informs" if channel.information >= _INFORMS else "weak" if channel.temper else "says nothing"


def findings(data: Dataset, channels: list[Channel], choice: Choice, score: Score) -> dict[str, Any]:
    names, labels = list(data.states), data.labels[data.labelled]
    states = {}
    for index, (name, values) in enumerate(data.states.items()):
        rows = np.bincount(labels[:, index], minlength=len(values)).tolist()
        events = np.bincount(labels[data.run_starts(index), index], minlength=len(values)).tolist()
        states[name] = {str(value): {"rows": rows[at], "events": events[at]} for at, value in enumerate(values)}
    guess = float(np.mean([np.bincount(each).max() / len(each) for each in labels.T]))
    return {
        "rows": len(data.labels),
        "labelled_rows": len(labels),
        "step": format_duration(data.step_seconds),
        "gaps": data.gap_count,
        "states": states,
        "controls": list(data.control_names),
        "sensors": {
            channel.name: {
                "verdict": verdict(channel),
                "information": channel.information,
                "watches": [names[each] for each in channel.watches],
                "bins": channel.size,
                "tempering": temper,
                "empty": float((channel.bins < 0).mean()),
            }
            for channel, temper in zip(channels, choice.tempers, strict=True)
        },
        "left_out": data.left_out,
        "regimes": {name: split.count for name, split in zip(names, choice.splits, strict=True)},
        "validation": {
            "read_every": score.every,
            "accuracy": score.accuracy,
            "log_loss": score.loss,
            "accuracy_of_commonest_value": guess,
        },
        "warnings": [*data.notes, *_warnings(data, channels, states)],
    }


def _warnings(data: Dataset, channels: list[Channel], states: dict[str, dict[str, dict[str, int]]]) -> list[str]:
    found = []
    if len(data.labelled) < _FEW_ROWS:
        found.append(f"Too little data: {len(data.labelled)} labelled rows. Expect a poor model below {_FEW_ROWS}.")
    for name, values in states.items():
        if rare := [f"{value} ({each['events']})" for value, each in values.items() if each["events"] < FEW_EVENTS]:
            found.append(f"Too little data: these values of {name} occur under {FEW_EVENTS} times: {', '.join(rare)}.")
    uses = zip(data.control_names, data.control_uses, strict=True)
    if rare := [f"{name} ({n})" for name, n in uses if n < _FEW_USES]:
        found.append(f"Too little data: these controls occur under {_FEW_USES} times: {', '.join(rare)}.")
    if all(channel.information < _INFORMS for channel in channels):
        found.append("No sensor informs on held-out time, so a policy is unlikely to beat reading nothing.")
    for channel in channels:
        bins, labels = channel.bins[data.labelled], data.labels[data.labelled, channel.watches[0]]
        pairs = np.unique((bins.astype(int) * (labels.max() + 1) + labels)[bins >= 0])
        if channel.edges is None and channel.temper and len(pairs) == len(np.unique(bins[bins >= 0])):
            found.append(f"{channel.name} gives the state without fail. If it is a label, leave it out with --ignore.")
    return found
