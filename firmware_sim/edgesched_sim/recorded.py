"""A world that plays back a log. This needs the `[train]` extra."""

from collections.abc import Callable

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched_models.recordings import Log, LogOptions, read_tapes
from edgesched_sim.world import WorldEnded


class RecordedWorld:
    """The first row is step 1. An empty cell, or a step that falls in a gap, gives no reading."""

    def __init__(
        self, model: Model, log: Log, options: LogOptions | None = None, tell: Callable[[str], object] = lambda _: None
    ) -> None:
        self._tape, *others = read_tapes(log, model, options, tell=tell)
        if others:
            remedy = (
                "Name one with --only-assets." if others[0].recording.asset else "Pick one with --from and --until."
            )
            raise InputError(
                f"{self._tape.source}: holds {len(others) + 1} assets or runs, and a node plays one. {remedy}"
            )
        self._variables, self._steps = model.variables, self._tape.recording.steps + 1
        self._step, self.length = 0, int(self._steps[-1])

    def _row(self, step: int) -> int | None:
        row = int(self._steps.searchsorted(step))
        return row if row < len(self._steps) and self._steps[row] == step else None

    @property
    def control(self) -> str | None:
        row = self._row(self._step + 1)
        return None if row is None else self._tape.controls[row]

    @property
    def truth(self) -> dict[str, Value]:
        row = self._row(self._step)
        places = () if row is None else zip(self._variables, self._tape.labels[row].tolist(), strict=True)
        return {variable.name: variable.values[place] for variable, place in places if place >= 0}

    def advance(self, steps: int = 1) -> None:
        self._step += steps
        if self._step > self.length:
            raise WorldEnded(f"{self._tape.source} ends at step {self.length:,}.")

    def read(self, sensor: str) -> Value | None:
        row = self._row(self._step)
        return None if row is None else self._tape.reading(sensor, row)
