"""An alarm as the model declares it, and which sensors can see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.sensors import Sensor

if TYPE_CHECKING:
    from edgesched.model import Model

PLAIN_SIGHT = 1.5
"""The sight of a sensor that leaves no doubt. Sight is a Bhattacharyya distance, so it adds up over readings."""
_LEAST_SIGHT = 1e-9  # below this is rounding
_FADING = 0.3  # for each move that lies between the alarm's variable and what the sensor watches


@dataclass(frozen=True)
class Alarm:
    """Raised when P(variable = value) reaches `raise_at`; cleared when it falls below `clear_at`."""

    name: str
    variable: int
    value: int  # index into the variable's values
    raise_at: float
    clear_at: float
    within: int | None = None  # the most steps between readings that could show it; None lets the budget decide

    def sight(self, model: "Model") -> Floats:
        """[sensor]. A sensor sees the variable itself, or its effects. Only if none does, its causes count."""
        children: list[set[int]] = [set() for _ in model.variables]
        for index, variable in enumerate(model.variables):
            for parent in variable.parents:
                children[parent].add(index)
        effects = self._sight_along(model, children.__getitem__)
        if effects.any():
            return effects
        return self._sight_along(model, lambda index: children[index] | set(model.variables[index].parents))

    def _sight_along(self, model: "Model", neighbours: Callable[[int], set[int]]) -> Floats:
        moves, layer = {self.variable: 0}, [self.variable]
        for index in layer:
            for new in sorted(neighbours(index) - moves.keys()):
                moves[new] = moves[index] + 1
                layer.append(new)

        def of(sensor: Sensor, index: int) -> float:
            distances = _distances(model, sensor, index)
            seen = distances[self.value] if index == self.variable else distances.max()
            return float(seen * _FADING ** min(moves[index], 12)) if seen > _LEAST_SIGHT else 0.0

        return np.array(
            [max((of(each, index) for index in each.watches if index in moves), default=0.0) for each in model.sensors]
        )

    def fits(self, model: "Model") -> bool:
        return 0 <= self.variable < len(model.variables) and 0 <= self.value < len(
            model.variables[self.variable].values
        )

    def describe(self, model: "Model") -> dict[str, Any]:
        variable = model.variables[self.variable]
        value = variable.values[self.value]
        return {"variable": variable.name, "value": value, "when": f"{variable.name} = {value}"}


def _distances(model: "Model", sensor: Sensor, index: int) -> Floats:
    """[value]: how far the sensor's readings under each value of a variable lie from those under the others."""
    variable, table = model.variables[index], sensor.response.table
    count, after = len(variable.values), model.combinations(sensor.watches[sensor.watches.index(index) + 1 :])
    by_value = table.reshape(-1, count, variable.regimes, after, table.shape[1]).mean(axis=2)
    roots = np.sqrt(by_value).swapaxes(1, 2).reshape(-1, count, table.shape[1])  # [the other variables, value, outcome]
    pairs = -np.log(np.clip(roots @ roots.swapaxes(1, 2), np.exp(-PLAIN_SIGHT), 1))
    distances: Floats = pairs.mean(axis=0).sum(axis=1) / max(count - 1, 1)
    return distances
