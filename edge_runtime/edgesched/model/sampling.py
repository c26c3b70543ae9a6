"""Drawing states and readings from a model, for simulators and for the particle filter."""

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.model import Model
from edgesched.model.number_sampling import NumberSampler

_CACHED_ENTRIES = 1 << 15  # states are moved in pieces of this size, which stay in the cache


class Sampler:
    """States are [..., variable] integer arrays. All variables move in one vectorised step."""

    def __init__(self, model: Model) -> None:
        self._model = model
        count = len(model.variables)
        self.dtype = np.min_scalar_type(max(model.sizes))
        self._control_sums = np.cumsum([control.probability for control in model.controls] or [1.0])

        # strides @ states is each variable's row in its own table: exact in float32 below 2^24.
        self._strides = np.zeros((count, count), np.float32)
        for index, variable in enumerate(model.variables):
            for place, parent in enumerate(variable.parents):
                self._strides[index, parent] = model.combinations(variable.parents[place + 1 :])

        # Every table is stacked in one list of rows; `_first_row` is [variable, control].
        tables = [variable.table for variable in model.variables]
        chosen = np.tile(np.arange(count), (max(len(model.controls), 1), 1))
        for index, control in enumerate(model.controls):
            for replaced, table in control.tables.items():
                chosen[index, replaced] = len(tables)
                tables.append(table)
        self._first_row = np.cumsum([0, *map(len, tables)])[chosen.T]
        self._chance_of_first = np.concatenate([table[:, 0] for table in tables])

        # Variables of more than two states search one rising list of (row + running sum).
        self._wide = np.flatnonzero(np.array(model.sizes) > 2)
        if self._wide.size:
            widths = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
            self._row_start = np.cumsum(widths) - widths
            sums = [table.cumsum(axis=1) for table in tables]
            self._ladder = np.concatenate([(each / each[:, -1:]).ravel() for each in sums])
            self._ladder += np.repeat(np.arange(len(widths)), widths)

    def start(self, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        """States of the given leading shape, from the initial distribution."""
        return self.draw([variable.initial for variable in self._model.variables], shape, rng)

    def draw(self, chances: list[Floats], shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        """States in which each variable follows its own distribution."""
        return np.stack([rng.choice(len(each), shape, p=each) for each in chances], axis=-1).astype(self.dtype)

    def controls(self, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        """Control indices by their probabilities; zeros if the model has no controls."""
        controls: Ints = self._control_sums.searchsorted(rng.random(shape) * self._control_sums[-1], side="right")
        return controls

    def move(self, states: Ints, controls: Ints, rng: np.random.Generator) -> Ints:
        """The next states. `controls` are known, and broadcast against the leading axes."""
        flat = states.transpose(-1, *range(states.ndim - 1)).reshape(states.shape[-1], -1)
        each_own = np.size(controls) > 1 and len(self._control_sums) > 1
        controls = np.broadcast_to(controls, states.shape[:-1]).ravel() if each_own else np.ravel(controls)[:1]
        moved, at_once = np.empty(flat.shape, self.dtype), max(1, _CACHED_ENTRIES // len(flat))
        for start in range(0, flat.shape[1], at_once):
            some = slice(start, start + at_once)
            moved[:, some] = self._move(flat[:, some], controls[some] if each_own else controls, rng)
        return moved.T.reshape(states.shape)

    def _move(self, states: Ints, controls: Ints, rng: np.random.Generator) -> Ints:
        """[variable, count] states one step on."""
        rows = (self._strides @ states.astype(np.float32)).astype(np.intp)
        rows += self._first_row.take(controls, axis=1)
        uniform = rng.random(rows.shape)
        moved: Ints = (uniform >= self._chance_of_first.take(rows)).astype(self.dtype)
        if self._wide.size:
            rows = rows[self._wide]
            heights = np.minimum(rows + uniform[self._wide], np.nextafter(rows + 1.0, 0))
            moved[self._wide] = self._ladder.searchsorted(heights, side="right") - self._row_start[rows]
        return moved

    def times(self, states: Ints) -> None:
        """Discrete states have no time of day."""

    def truth(self, state: Ints) -> dict[str, Value]:
        return self._model.named(self._model.visible(state))

    def read(self, sensor: int, states: Ints, uniform: Floats) -> Floats:
        """Encoded readings of [count, variable] states, from [count, 2] uniform numbers."""
        chosen = self._model.sensors[sensor]
        return chosen.response.draw(self._model.rows(states, chosen.watches), uniform, chosen.plausible)


def make_sampler(model: Model) -> Sampler | NumberSampler:
    return NumberSampler(model) if model.numbers else Sampler(model)
