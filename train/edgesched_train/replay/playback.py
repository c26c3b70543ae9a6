"""One policy over one recording, a step at a time, as a gateway would run it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.scheduler import Scheduler
from edgesched_models.recordings import Tape

_ROWS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Playback:
    marginals: Floats  # [row, value]: every value of every variable
    costs: Floats  # [row]
    flagged: Bools  # [row]: a reading was not believed, or a sensor is out of use
    reads: Counter[str]
    flag_rows: dict[str, list[int]]  # flag -> the rows in which it was raised anew


def play(scheduler: Scheduler, tape: Tape, advance: Callable[[int], object] = lambda rows: None) -> Playback:
    """From a fresh start. The scheduler is shown only what it asked for, and only once that sensor is warm."""
    scheduler.reset()
    width = scheduler.filter.value_slices[-1].stop
    done = Playback(np.empty((len(tape), width)), np.empty(len(tape)), np.zeros(len(tape), bool), Counter(), {})
    cells = {name: readings.item for name, readings in tape.readings.items()}
    warms_up = any(sensor.warmup for sensor in scheduler.model.sensors)
    shown = dict.fromkeys(tape.samples, -1)  # the sample of each slow sensor that was last given out
    flags: tuple[str, ...] = ()
    for start in range(0, len(tape), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        marginals, costs, reads = [], [], []
        for row, (gap, control) in enumerate(zip(tape.gaps[part].tolist(), tape.controls[part], strict=True), start):
            if gap > 1:
                scheduler.age(gap - 1)
            names = scheduler.choose(control)
            if warms_up:
                names = scheduler.ready
            readings = {name: cells[name](row) for name in names}
            for name in shown.keys() & names if shown else ():
                if shown[name] == tape.samples[name][row]:  # the log has nothing newer, which is no fault
                    readings[name] = None
                    scheduler.unanswered()
                shown[name] = tape.samples[name][row]
            posterior = scheduler.observe(readings)
            marginals.append(posterior.marginal_vector)
            costs.append(scheduler.cost)
            reads += names
            if posterior.flags:
                done.flagged[row] = True
                for flag in posterior.flags:
                    if flag not in flags:
                        done.flag_rows.setdefault(flag, []).append(row)
            flags = posterior.flags
        done.marginals[part], done.costs[part] = marginals, costs
        done.reads.update(reads)
        advance(len(costs))
    return done
