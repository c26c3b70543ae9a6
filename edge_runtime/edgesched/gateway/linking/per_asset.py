"""A user's own `Link`, made once for each asset, as the link of a site."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from edgesched.links.base import Link, Reply, SiteLink, Wanted
from edgesched.model import Model

LinkMaker = Callable[[Model, int | None], Link]
"""Makes a link for a model and a seed, as `edgesched_sim.in_process.SimulatedLink` does."""

SiteLinkMaker = Callable[[Sequence[tuple[Sequence[str], Model]], int | None], SiteLink]
"""Makes a link for groups of assets, each with its model, and a seed, as `SimulatedSite` there does."""


class LinkPerAsset:
    """Every link is asked in every step, so that it can switch sensors off and give a control."""

    def __init__(self, make: LinkMaker, groups: Sequence[tuple[Sequence[str], Model]], seed: int | None) -> None:
        models = enumerate((asset, model) for assets, model in groups for asset in assets)
        self._links: Mapping[str, Link] = {
            asset: make(model, None if seed is None else seed + place) for place, (asset, model) in models
        }
        self.source = ", ".join(list(dict.fromkeys(link.source for link in self._links.values()))[:4])

    def open(self) -> dict[str, str]:
        return {asset: control for asset, link in self._links.items() if (control := link.open()) is not None}

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        return {asset: link.exchange(step, wanted.get(asset, [])) for asset, link in self._links.items()}

    def close(self) -> None:
        with ExitStack() as stack:  # one that fails must not leave the others' sensors on
            for link in self._links.values():
                stack.callback(link.close)
