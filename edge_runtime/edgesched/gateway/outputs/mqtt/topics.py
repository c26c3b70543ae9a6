"""The names of a gateway's topics."""

from dataclasses import dataclass
from functools import cache
from urllib.parse import quote


@cache
def level(name: str) -> str:
    """A user's name as one level of a topic, whatever it holds."""
    return quote(name, safe="")


@dataclass(frozen=True)
class Topics:
    root: str

    @property
    def status(self) -> str:
        return f"{self.root}/status"

    @property
    def posterior(self) -> str:
        return f"{self.root}/posterior"

    @property
    def site(self) -> str:
        return f"{self.root}/site"

    def state(self, asset: str) -> str:
        return f"{self._of(asset)}/state"

    def alarm(self, asset: str, name: str) -> str:
        return f"{self._of(asset)}/alarms/{level(name)}"

    def _of(self, asset: str) -> str:
        return f"{self.root}/assets/{level(asset)}" if asset else self.root
