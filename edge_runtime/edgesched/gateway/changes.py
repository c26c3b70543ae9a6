"""Which assets have changed enough to be logged and published. It works on whole batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from edgesched.arrays import Floats
from edgesched.posterior import Posteriors
from edgesched.step.findings import Findings

if TYPE_CHECKING:
    from edgesched.filters.kalman.beliefs import Normals
    from edgesched.filters.kalman.filter import KalmanFilter

_PROBABILITY = 0.05  # a smaller move is no change
_SHARE_OF_INTERVAL = 0.25
_REFRESH_STEPS = 1000  # so that old logs can be deleted, and the rest still tell of every asset


def _figures(findings: Findings) -> tuple[Floats, Floats]:
    """[asset, figure] values, and how far each may move."""
    belief_filter, alarms = findings.filter, findings.alarms
    values = np.hstack([belief_filter.marginals(findings.beliefs), *((alarms.raised, alarms.blind) if alarms else ())])
    slack = np.full(values.shape, _PROBABILITY)
    if not belief_filter.model.numbers:
        return values, slack
    is_tracked = [not number.helper for number in belief_filter.model.numbers]
    intervals = cast("KalmanFilter", belief_filter).intervals(cast("Normals", findings.beliefs))
    ends = intervals[:, :, is_tracked].transpose(1, 2, 0)
    widths = (ends[..., 2] - ends[..., 1]).repeat(3, axis=1)
    return np.hstack([values, ends.reshape(len(ends), -1)]), np.hstack([slack, _SHARE_OF_INTERVAL * widths])


@dataclass
class _Reference:
    """A batch, with each asset as it was when it last changed."""

    values: Floats
    slack: Floats
    faults: Mapping[int, tuple[str, ...]]

    def update(self, findings: Findings) -> list[int]:
        values, slack = _figures(findings)
        moved = (np.abs(values - self.values) > self.slack).any(axis=1)
        if findings.faults != self.faults:
            moved[[row for row, _ in findings.faults.items() ^ self.faults.items()]] = True
            self.faults = findings.faults
        rows = np.flatnonzero(moved)
        self.values[rows], self.slack[rows] = values[rows], slack[rows]
        changed: list[int] = rows.tolist()
        return changed


class Changes:
    def __init__(self) -> None:
        self._references: list[_Reference] = []

    def find(self, posteriors: Posteriors) -> list[str]:
        """At first, that is every asset."""
        if not self._references:
            self._references = [_Reference(*_figures(each), each.faults) for _, each in posteriors.batches]
            return list(posteriors)
        pairs = zip(self._references, posteriors.batches, strict=True)
        return [names[row] for reference, (names, findings) in pairs for row in reference.update(findings)]


def due_for_refresh(posteriors: Posteriors, step: int) -> Iterator[str]:
    for names, _ in posteriors.batches:
        yield from names[step % _REFRESH_STEPS :: _REFRESH_STEPS]
