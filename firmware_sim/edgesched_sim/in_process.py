"""Simulated sensors in the gateway's own process, behind the same interfaces as real links."""

from collections.abc import Sequence

import numpy as np

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply, Wanted
from edgesched.links.panel import Channel, passive_names, sensor_of
from edgesched.model import Model
from edgesched_sim.board import Warmth
from edgesched_sim.world import ModelWorld


class SimulatedSite:
    """Groups of like assets, each sampled as one batch. A passive sensor sends a reading in every step."""

    source = "simulated"

    def __init__(self, models: Sequence[tuple[Sequence[str], Model]], seed: int | None = None) -> None:
        seeds = [seed, *np.random.SeedSequence(seed).spawn(len(models) + 1)[2:]]  # the first world spawns two itself
        self._groups = [
            (assets, ModelWorld(model, each, len(assets)), tuple(sorted(passive_names(model))))
            for (assets, model), each in zip(models, seeds, strict=True)
        ]
        self._seats = {asset: (world, row) for assets, world, _ in self._groups for row, asset in enumerate(assets)}
        self._passive = {asset: passive for assets, _, passive in self._groups if passive for asset in assets}
        by_asset = {asset: model for assets, model in models for asset in assets}
        self._warmth = Warmth[Channel](lambda channel: sensor_of(by_asset[channel[0]], channel[1]).warmup)
        self._steered = {
            name: Reply(Delivery.ANSWERED, control=name) for _, model in models for name in model.control_index
        }
        self._always_heard = list(self._seats) if len(self._seats) == 1 else []  # so that its every step is scored

    def open(self) -> dict[str, str]:
        return {
            asset: control
            for assets, world, _ in self._groups
            for asset, control in zip(assets, world.controls, strict=False)
        }

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        if step != self._warmth.step + 1:  # as the scheduler assumes of missed steps
            self._warmth.power_off()
        elapsed, warm = self._warmth.power(step, [(asset, name) for asset in wanted for name in wanted[asset]])
        for _, world, _ in self._groups:
            world.advance(elapsed)
        controls = self.open()
        replies = dict(zip(controls, map(self._steered.__getitem__, controls.values()), strict=False))
        sensors: dict[str, list[str]] = {}
        for asset in (*self._always_heard, *self._passive, *wanted):
            sensors[asset] = list(self._passive.get(asset, ()))
        for asset, name in warm:
            sensors[asset].append(name)
        for asset, names in sensors.items():
            replies[asset] = self._reply(asset, names, controls.get(asset))
        return replies

    def close(self) -> None:
        self._warmth.power_off()

    def truth(self, asset: str) -> dict[str, Value]:
        world, row = self._seats[asset]
        return world.truth_of(row)

    def _reply(self, asset: str, sensors: list[str], control: str | None) -> Reply:
        world, row = self._seats[asset]
        readings = {name: world.read(name, row, asset) for name in sensors}
        return Reply(
            Delivery.ANSWERED, readings, control, truth=world.truth_of(row), pushed=self._passive.get(asset, ())
        )


class SimulatedLink:
    """One asset."""

    source = SimulatedSite.source

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._site = SimulatedSite([([""], model)], seed)

    def open(self) -> str | None:
        return self._site.open().get("")

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        return self._site.exchange(step, {"": sensors})[""]

    def close(self) -> None:
        self._site.close()
