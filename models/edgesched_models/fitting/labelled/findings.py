"""What a fit found in the logs, as plain data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgesched.model.durations import format_duration
from edgesched_models.fitting.counting import balance, normalised
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import Channel
from edgesched_models.fitting.labelled.estimation import Structure
from edgesched_models.fitting.labelled.validation import Validation

FEW_EVENTS = 5
_FEW_ROWS = 500
_FEW_USES = 20
_INFORMS = 0.02  # of the doubt about the state


def _information(data: Dataset) -> Callable[[Channel], float]:
    """The share of the doubt that one held-out reading removes, with all values weighed equally."""
    shares = [normalised(balance(np.bincount(each)) + 1e-12) for each in data.labels[data.labelled].T]
    doubt = max(-sum(float(each @ np.log(each)) for each in shares), 1e-6)
    return lambda channel: min(sum(channel.gains.values()) / doubt, 1.0) if channel.temper else 0.0


def _verdict(information: float) -> str:
    return "informs" if information >= _INFORMS else "weak" if information else "says nothing"


def findings(structure: Structure, validation: Validation) -> dict[str, Any]:
    data, channels, information = structure.data, structure.channels, _information(structure.data)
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
                "verdict": _verdict(information(channel)),
                "information": information(channel),
                "watches": [names[each] for each in channel.watches],
                "bins": channel.bins.size,
                "tempering": channel.temper,
                "empty": float(1 - data.sensors[channel.name].filled.mean()),
            }
            for channel in channels
        },
        "left_out": data.left_out,
        "regimes": {name: own.count for name, own in zip(names, structure.regimes, strict=True)},
        "looks_like": {
            f"{name}={values[value]}": {str(values[other]): float(row[other]) for other in np.flatnonzero(row)}
            for (name, values), own in zip(data.states.items(), structure.regimes, strict=True)
            for value, row in enumerate(own.disguised)
            if row.any()
        },
        "validation": {
            "read_every": validation.every,
            "accuracy": validation.accuracy,
            "confidence": validation.confidence,
            "log_loss": validation.log_loss,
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
    if max(map(_information(data), channels)) < _INFORMS:
        found.append("No sensor informs on held-out time, so a policy is unlikely to beat reading nothing.")
    for channel in channels:
        bins, labels = channel.bins.codes, data.labels[data.labelled, channel.watches[0]]
        pairs = np.unique((bins.astype(int) * (labels.max() + 1) + labels)[bins >= 0])
        if channel.bins.edges is None and channel.temper and len(pairs) == len(np.unique(bins[bins >= 0])):
            found.append(f"{channel.name} gives the state without fail. If it is a label, leave it out with --ignore.")
    return found
