"""Several links as one. They work side by side, and a step does not wait for one that is down."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait

from edgesched.links.base import Reply, SiteLink, Wanted
from edgesched.links.lanes import Lane
from edgesched.links.panel import Channel
from edgesched.links.replies import Replies

_CHANCE_SECONDS = 0.01  # that a link which is down gets to show that it is back
_LEAST_WAIT_SECONDS = 1.0  # links keep their own deadlines, so this is only for one that is stuck
_CLOSING_SECONDS = 60.0


class SeveralLinks:
    def __init__(
        self,
        routes: Mapping[Channel, SiteLink],
        links: Sequence[SiteLink],
        period: float,
        notify: Callable[[str], None],
    ) -> None:
        self._lanes = {link: Lane(link, notify) for link in links}
        self._routes = routes
        self._longest = max(0.95 * period, _LEAST_WAIT_SECONDS) if period else None
        sources = [link.source for link in links]
        self.source = ", ".join(sources[:4]) + (f" and {len(sources) - 4} more" if len(sources) > 4 else "")

    def open(self) -> dict[str, str]:
        openings = [lane.submit(link.open) for link, lane in self._lanes.items()]
        wait(openings)
        return {asset: control for opening in openings for asset, control in opening.result().items()}

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        shares = self._share(wanted)
        exchanges = {lane: lane.begin(step, shares[link]) for link, lane in self._lanes.items()}
        running = {lane: each for lane, each in exchanges.items() if each}
        sound = [each for lane, each in running.items() if not lane.is_down]
        wait(sound or running.values(), self._longest)
        wait(running.values(), _CHANCE_SECONDS)
        replies = Replies(wanted)
        for link, lane in self._lanes.items():
            for asset, reply in lane.finish(exchanges[lane], shares[link]).items():
                replies.add(asset, shares[link].get(asset, []), reply)
        return replies.finish()

    def close(self) -> None:
        closings = [lane.submit(link.close) for link, lane in self._lanes.items()]
        done, _ = wait(closings, _CLOSING_SECONDS)
        for lane in self._lanes.values():
            lane.stop()
        for closing in done:
            closing.result()

    def _share(self, wanted: Wanted) -> dict[SiteLink, dict[str, list[str]]]:
        shares: dict[SiteLink, dict[str, list[str]]] = {link: {} for link in self._lanes}
        for asset, sensors in wanted.items():
            for sensor in sensors:
                shares[self._routes[asset, sensor]].setdefault(asset, []).append(sensor)
        return shares
