"""The link of a run: the one that the settings describe, or one that the caller makes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from edgesched.errors import EdgeschedError
from edgesched.gateway.linking.per_asset import SiteLinkMaker
from edgesched.gateway.loading import Loaded
from edgesched.gateway.problems import Notify
from edgesched.gateway.stepper import Stepper
from edgesched.links.base import SiteLink

if TYPE_CHECKING:
    from edgesched.gateway.linking.configured import Links


class LinkKeeper:
    def __init__(self, make_link: SiteLinkMaker | None, until_next_step: Callable[[], float], notify: Notify) -> None:
        self._make_link, self._until_next_step, self._notify = make_link, until_next_step, notify

    def make(self, loaded: Loaded) -> SiteLink:
        models = [(group, bundle.model) for group, bundle in loaded.groups]
        if self._make_link is not None:
            return self._make_link([(group.assets, model) for group, model in models], loaded.settings.seed)
        from edgesched.gateway.linking.configured import connect

        return connect(loaded.settings, models, loaded.period, self._notify)

    def follow(self, stepper: Stepper) -> None:
        """Nodes that sleep are told when they are next wanted, so their link looks ahead, and works between steps."""
        if self._make_link is None:
            links = cast("Links", stepper.link)
            links.follow(stepper.site, self._until_next_step)
            stepper.idle = links.idle

    def replace(self, stepper: Stepper, old: Loaded, new: Loaded) -> None:
        """A link checks the nodes against their models, so other models need another. If it fails, the old is back."""
        from edgesched.gateway.recovery.format_1 import fingerprint

        before, after = ([fingerprint(bundle.model) for _, bundle in each.groups] for each in (old, new))
        if self._make_link is not None and before == after:
            return
        link = self.make(new)
        stepper.link.close()
        try:
            stepper.controls = link.open()
        except EdgeschedError:
            link.close()
            for asset in stepper.site.assets:
                stepper.site.power_lost(asset)
            if self._make_link is None:
                stepper.link = self.make(old)
            stepper.controls = stepper.link.open()
            self.follow(stepper)
            raise
        stepper.link = link
