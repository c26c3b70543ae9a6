"""A native node as a link of a site. A node that serves several assets names each sensor ASSET/SENSOR."""

from collections.abc import Callable, Mapping, Sequence

from edgesched.links.base import Delivery, Link, Reply, Wanted
from edgesched.links.panel import Panel, full_name, passive_names, sensor_of
from edgesched.links.replies import Replies
from edgesched.model import Model

_FAULT = "fault:"


class NodeLink:
    def __init__(self, served: Mapping[str, tuple[Model, Sequence[str]]], make: Callable[[Panel], Link]) -> None:
        """`served` has each asset's model, and those of its sensors that are on this node."""
        self._first = next(iter(served))  # it bears the news that the node is down, if no asset is asked
        self._lone = self._first if len(served) == 1 else None
        self._controls = {asset: model.control_index for asset, (model, _) in served.items() if model.controls}
        self._channels = {
            self._name(asset, sensor): (asset, sensor) for asset, (_, sensors) in served.items() for sensor in sensors
        }
        models = {asset: model for asset, (model, _) in served.items()}
        channels = self._channels.items()
        panel = Panel(
            " and ".join(dict.fromkeys(model.name for model in models.values())),
            {name: sensor_of(models[asset], sensor) for name, (asset, sensor) in channels},
            frozenset(control for controls in self._controls.values() for control in controls),
            frozenset(name for name, (asset, sensor) in channels if sensor in passive_names(models[asset])),
        )
        self._link = make(panel)
        self.source = self._link.source

    def open(self) -> dict[str, str]:
        return self._by_asset(self._link.open())

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        if self._lone is not None:
            return {self._lone: self._link.exchange(step, wanted.get(self._lone, ()))}
        names = [self._name(asset, sensor) for asset, sensors in wanted.items() for sensor in sensors]
        whole, replies = self._link.exchange(step, names), Replies(wanted)
        if whole.delivery is not Delivery.ANSWERED:
            return dict.fromkeys(wanted or [self._first], whole)
        for name, reading in whole.readings.items():
            replies.read(self._channels[name], reading)
        for flag in whole.flags:
            if flag.startswith(_FAULT):
                replies.fault(self._channels[flag.removeprefix(_FAULT)])
            else:
                for asset in wanted:
                    replies.flag(asset, flag)
        for name in names if whole.power_lost else ():
            replies.unpowered(self._channels[name])
        for asset, control in self._by_asset(whole.control).items():
            replies.control(asset, control)
        return replies.finish()

    def close(self) -> None:
        self._link.close()

    def _name(self, asset: str, sensor: str) -> str:
        return full_name(asset, sensor) if self._lone is None else sensor

    def _by_asset(self, control: str | None) -> dict[str, str]:
        """A node has one control, which governs all of its assets."""
        return {asset: control for asset, known in self._controls.items() if control in known} if control else {}
