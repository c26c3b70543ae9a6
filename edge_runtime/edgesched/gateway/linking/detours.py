"""Steering an asset's choices away from sensors that cannot be reached.

Such a sensor is not blamed, so its policy would choose it in every step, and starve the sensors that do work.
"""

from collections.abc import Mapping

from edgesched.links.base import Delivery, Reply, SiteLink, Wanted
from edgesched.links.panel import Channel
from edgesched.links.serial.nodes import NodeLink
from edgesched.site import Site

_LONGEST_DETOUR = 16  # steps; it doubles with each failure


class Detours:
    def __init__(self, site: Site, routes: Mapping[Channel, SiteLink]) -> None:
        self._site, self._routes = site, routes
        self._failures: dict[Channel, int] = {}  # in a row
        self._ends: dict[Channel, int] = {}  # the last step of each detour
        self._avoided: dict[str, list[str]] = {}

    def note(self, step: int, wanted: Wanted, replies: Mapping[str, Reply]) -> None:
        for asset in wanted.keys() & replies.keys():
            for name in wanted[asset]:
                delivery = replies[asset].delivery_of(name)
                if delivery is not Delivery.ANSWERED or self._failures:
                    self._count(step, (asset, name), delivery)
        if self._ends or self._avoided:
            self._steer(step)

    def _steer(self, step: int) -> None:
        self._ends = {channel: end for channel, end in self._ends.items() if end > step}
        avoided: dict[str, list[str]] = {}
        for asset, name in self._ends:
            avoided.setdefault(asset, []).append(name)
        # An asset with nothing else to read goes on asking, which is how a site finds that it is blind.
        avoided = {asset: names for asset, names in avoided.items() if len(names) < len(self._names(asset))}
        for asset in avoided.keys() | self._avoided.keys():
            if avoided.get(asset) != self._avoided.get(asset):
                self._site.avoid(asset, avoided.get(asset, []))
        self._avoided = avoided

    def _names(self, asset: str) -> list[str]:
        group, _ = self._site.find(asset)
        return [name for name, askable in zip(group.sensor_names, group.assets.rules.askable, strict=True) if askable]

    def _count(self, step: int, channel: Channel, delivery: Delivery) -> None:
        """A node answers for all of its sensors or for none."""
        link, (asset, name) = self._routes[channel], channel
        names = [
            each
            for each in self._names(asset)
            if each == name or (isinstance(link, NodeLink) and self._routes[asset, each] is link)
        ]
        failures = 0 if delivery is Delivery.ANSWERED else self._failures.get(channel, 0) + 1
        for each in names:
            self._failures.pop((asset, each), None)
            self._ends.pop((asset, each), None)
            if failures:  # one lost step is no outage
                self._failures[asset, each] = failures
                self._ends[asset, each] = step + min((1 << min(failures, 8)) - 2, _LONGEST_DETOUR)
