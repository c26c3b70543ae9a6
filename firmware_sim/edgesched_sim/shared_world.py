"""Many like assets behind one simulated node, which names each sensor and variable ASSET/NAME."""

from collections.abc import Sequence
from dataclasses import replace

from edgesched.arrays import Value
from edgesched.links.panel import full_name
from edgesched.model import Model
from edgesched_sim.world import ModelWorld


class SharedWorld:
    def __init__(self, model: Model, assets: Sequence[str], seed: int | None = None) -> None:
        self._assets = assets
        self._world = ModelWorld(model, seed, len(assets), one_control=True)  # a node has but one
        self._seats = {
            full_name(asset, sensor.name): (sensor, row) for row, asset in enumerate(assets) for sensor in model.sensors
        }
        renamed = tuple(replace(sensor, name=name) for name, (sensor, _) in self._seats.items())
        self.model = replace(model, sensors=renamed)
        """What the node has. Only its sensors mean anything."""

    @property
    def control(self) -> str | None:
        return self._world.control

    @property
    def truth(self) -> dict[str, Value]:
        truths = {asset: self._world.truth_of(row) for row, asset in enumerate(self._assets)}
        return {full_name(asset, name): value for asset, truth in truths.items() for name, value in truth.items()}

    def advance(self, steps: int = 1) -> None:
        self._world.advance(steps)

    def read(self, sensor: str) -> Value:
        own, row = self._seats[sensor]
        return self._world.read(own.name, row, self._assets[row])
