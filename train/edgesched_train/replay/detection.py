"""How a bundle met a fault that was injected."""

from dataclasses import dataclass

import numpy as np

from edgesched_models.recordings import Tape
from edgesched_sim.sensor_faults import Fault
from edgesched_train.replay.faults import first_row
from edgesched_train.replay.playback import Playback


@dataclass(frozen=True)
class Detection:
    fault: str
    sensor: str
    recordings: int
    flagged_in: int  # so many of the recordings
    median_delay: float | None  # steps from its start to the flag
    confidence: float | None  # from the flag on
    confidence_without_fault: float | None  # over the same steps

    def __str__(self) -> str:
        found = f"{self.sensor} {self.fault.replace('_', ' ')}: flagged in {self.flagged_in} of {self.recordings} logs"
        if not self.flagged_in:
            return f"{found}."
        found += f", after {self.median_delay:,.0f} steps (median)."
        if self.confidence is None:
            return found
        return (
            f"{found} From then on confidence was {self.confidence:.1%}, against "
            f"{self.confidence_without_fault:.1%} without the fault."
        )


def detect(fault: Fault, tapes: list[Tape], faulty: Playback, clean: Playback, scored: list[slice]) -> Detection:
    """`scored` says where in the marginals each variable lies whose confidence counts."""
    flagged = np.array(sorted(faulty.flag_rows.get(f"{fault.kind}:{fault.sensor}", [])), int)
    delays, confidences, first = [], [], 0
    for tape in tapes:
        start, end = first_row(fault, tape), first + len(tape)
        for row in flagged[(flagged >= first + start) & (flagged < end)][:1].tolist():
            delays.append(tape.gaps[start + 1 : row - first + 1].sum())
            confidences += [[each.marginals[row:end, at].max(axis=1) for each in (faulty, clean)] for at in scored]
        first = end
    with_fault, without = np.hstack(confidences).mean(axis=1).tolist() if confidences else (None, None)
    delay = float(np.median(delays)) if delays else None
    return Detection(fault.kind, fault.sensor or "", len(tapes), len(delays), delay, with_fault, without)
