"""What every output is."""

from typing import TYPE_CHECKING, Any

from edgesched.bundle import Bundle
from edgesched.logs.steps import SiteStep, Step

if TYPE_CHECKING:
    from edgesched.gateway.totals import RunTotals


class Output:
    """Something that follows a run. Override what you need; no method may block."""

    def attach(self, totals: "RunTotals") -> None:
        """Once, first of all. `totals` will always hold the counts so far, and how each asset stands."""

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        """Before the first step, and again after each reload. For a site, `bundle` is that of its first asset."""

    def write(self, step: Step) -> None:
        """After each step. In a site, once for each asset that was powered or changed."""

    def write_site(self, step: SiteStep) -> None:
        """After each step, with all those assets at once."""
        for each in step.assets.values():
            self.write(each)

    def idle(self) -> None:
        """A few times a second, while waiting for a step."""

    def close(self) -> None:
        """Once, however the run ends."""
