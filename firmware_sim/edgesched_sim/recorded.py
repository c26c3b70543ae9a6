"""A world that plays back a CSV log. This needs the `[train]` extra."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path

from edgesched.arrays import Value
from edgesched.model import Model
from edgesched.model.sensors import Categorical
from edgesched_models.recordings import Column, read_csv_log
from edgesched_sim.world import WorldEnded

_Cells = Callable[[int], Value | None]


def _cells(column: Column, values: Sequence[Value]) -> _Cells:
    """Each row's cell, in the model's spelling if it is one of these values."""
    places = column.places_in(values) if values else None
    return lambda row: column.cell(row) if places is None or places[row] < 0 else values[places[row]]


class RecordedWorld:
    """The first row is step 1. An empty cell, or a step that falls in a gap, gives no reading."""

    def __init__(self, model: Model, path: Path) -> None:
        log = read_csv_log(path)
        self.notes, self._source = log.notes, log.source
        self._steps: list[int] = log.gaps(model.step_seconds).cumsum().tolist()  # of each row
        self._step = 0
        self._sensors = {
            each.name: _cells(
                log.column(each.name), each.response.readings if isinstance(each.response, Categorical) else ()
            )
            for each in model.sensors
        }
        self._labels = {
            each.name: _cells(log.column(each.name), each.values) for each in model.variables if log.find(each.name)
        }
        column = log.find(model.control_column or "control") if model.controls else None
        self._controls = _cells(log.column(column), tuple(model.control_index)) if column else None

    def _cell(self, cells: _Cells | None, step: int) -> Value | None:
        row = bisect_left(self._steps, step)
        return cells(row) if cells and row < len(self._steps) and self._steps[row] == step else None

    @property
    def control(self) -> str | None:
        control = self._cell(self._controls, self._step + 1)
        return None if control is None else str(control)

    @property
    def truth(self) -> dict[str, Value]:
        labels = {name: self._cell(cells, self._step) for name, cells in self._labels.items()}
        return {name: label for name, label in labels.items() if label is not None}

    def advance(self, steps: int = 1) -> None:
        self._step += steps
        if self._step > self._steps[-1]:
            raise WorldEnded(f"{self._source} ends at step {self._steps[-1]:,}.")

    def read(self, sensor: str) -> Value | None:
        return self._cell(self._sensors[sensor], self._step)
