"""Drawing states and readings from a model, for simulators and for the particle filter."""

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.model import Model
from edgesched.model.number_sampling import NumberSampler
from edgesched.model.tables import Tables


class Sampler:
    """States are [..., variable] integer arrays. All variables move in one vectorised step."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._control_sums = np.cumsum([control.probability for control in model.controls] or [1.0])

        # A variable's own table is followed by those that controls give it.
        variants = [[variable.table] for variable in model.variables]
        first_rows = np.zeros((len(variants), len(self._control_sums)), int)
        for index, control in enumerate(model.controls):
            for replaced, table in control.tables.items():
                first_rows[replaced, index] = len(variants[replaced]) * len(table)
                variants[replaced].append(table)
        self.tables = Tables([np.concatenate(each) for each in variants])
        self.dtype, self._first_row = self.tables.state_dtype, first_rows.astype(self.tables.row_dtype)

        shape = (max(len(variable.parents) for variable in model.variables), len(variants))
        self._parents, self._strides = np.zeros(shape, np.intp), np.zeros(shape, self.tables.row_dtype)
        for index, variable in enumerate(model.variables):
            for place, parent in enumerate(variable.parents):
                self._parents[place, index] = parent
                self._strides[place, index] = model.combinations(variable.parents[place + 1 :])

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
        return self.tables.draw(self.rows(states, controls), rng).T.reshape(states.shape)

    def rows(self, states: Ints, controls: Ints) -> Ints:
        """[variable, count]: the row of `tables` that each moves by. The leading axes are flattened."""
        flat = states.transpose(-1, *range(states.ndim - 1)).reshape(states.shape[-1], -1)
        each_own = np.size(controls) > 1 and len(self._control_sums) > 1
        controls = np.broadcast_to(controls, states.shape[:-1]).ravel() if each_own else np.ravel(controls)[:1]
        parents = flat.astype(self._strides.dtype, copy=False).take(self._parents, axis=0)
        rows: Ints = np.einsum("pvc,pv->vc", parents, self._strides)
        rows += self._first_row.take(controls, axis=1)
        return rows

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
