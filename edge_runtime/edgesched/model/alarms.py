"""An alarm as the model declares it, and which sensors can see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.sensors import Sensor

if TYPE_CHECKING:
    from edgesched.model import Model

PLAIN_SIGHT = 1.5
"""The sight of a sensor that leaves no doubt. Sight is a Bhattacharyya distance, so it adds up over readings."""
_LEAST_SIGHT = 1e-9  # below this is rounding
_LONG_RUN = 10_000  # steps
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
        children, _ = _links(model)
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

        sights, (_, watchers) = np.zeros(len(model.sensors)), _links(model)
        for index, count in moves.items():
            for sensor, distances in watchers[index].items():
                seen = distances[self.value] if index == self.variable else max(distances)
                if seen > _LEAST_SIGHT:
                    sights[sensor] = max(sights[sensor], seen * _FADING ** min(count, 12))
        return sights

    def fits(self, model: "Model") -> bool:
        return 0 <= self.variable < len(model.variables) and 0 <= self.value < len(
            model.variables[self.variable].values
        )

    def describe(self, model: "Model") -> dict[str, Any]:
        variable = model.variables[self.variable]
        value = variable.values[self.value]
        return {"variable": variable.name, "value": value, "when": f"{variable.name} = {value}"}


@lru_cache(maxsize=2)  # each of hundreds of alarms asks for the same
def _links(model: "Model") -> tuple[list[set[int]], list[dict[int, list[float]]]]:
    """For each variable: its children, and the `_distances` of each sensor that watches it."""
    children: list[set[int]] = [set() for _ in model.variables]
    for index, variable in enumerate(model.variables):
        for parent in variable.parents:
            children[parent].add(index)
    watchers: list[dict[int, list[float]]] = [{} for _ in model.variables]
    for place, sensor in enumerate(model.sensors):
        for index in sensor.watches:
            watchers[index][place] = _distances(model, sensor, index).tolist()
    return children, watchers


@lru_cache(maxsize=16)
def _regime_shares(model: "Model", index: int) -> Floats:
    """[value, regime]: each one's share of its value's time. A rare one that looks like another value hides little."""
    variable = model.variables[index]
    if variable.regimes == 1:
        return np.ones((variable.size, 1))
    moves = variable.table.mean(axis=0, keepdims=True).repeat(variable.size, axis=0)
    if index in variable.parents:
        after = model.combinations(variable.parents[variable.parents.index(index) + 1 :])
        moves = variable.table.reshape(-1, variable.size, after, variable.size).mean(axis=(0, 2))
    visits = np.linalg.solve(np.eye(variable.size) - (1 - 1 / _LONG_RUN) * moves.T, variable.initial)
    visits = np.maximum(visits, 1e-300).reshape(-1, variable.regimes)
    shares: Floats = visits / visits.sum(axis=1, keepdims=True)
    return shares


def _distances(model: "Model", sensor: Sensor, index: int) -> Floats:
    """[value]: how far the sensor's readings under each value of a variable lie from those under the others."""
    variable, table = model.variables[index], sensor.response.table
    count, after = len(variable.values), model.combinations(sensor.watches[sensor.watches.index(index) + 1 :])
    by_regime = table.reshape(-1, count, variable.regimes, after, table.shape[1])
    by_value = (by_regime * _regime_shares(model, index)[..., None, None]).sum(axis=2)
    roots = np.sqrt(by_value).swapaxes(1, 2).reshape(-1, count, table.shape[1])  # [the other variables, value, outcome]
    pairs = -np.log(np.clip(roots @ roots.swapaxes(1, 2), np.exp(-PLAIN_SIGHT), 1))
    distances: Floats = pairs.mean(axis=0).sum(axis=1) / max(count - 1, 1)
    return distances
