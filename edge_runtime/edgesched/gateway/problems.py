"""Telling the operator of things, and the gateway's own alarms."""

from collections.abc import Callable, Sequence

Notify = Callable[[str], None]

PARTS = ("log", "checkpoint", "metrics", "mqtt", "control", "budget", "reload", "pace")
_MOST_NAMED = 8


def listed(names: Sequence[str]) -> str:
    """For a note, which must stay short however large the site."""
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)


class Problems(dict[str, str]):
    """Why each failing part of the gateway is failing now."""

    def __init__(self, notify: Notify = lambda _: None) -> None:
        super().__init__()
        self._notify = notify

    def note(self, part: str, reason: str | None, began: str, ended: str | None = None) -> None:
        """Record how a part is doing, and tell the operator of a change. `began` has {} for the reason."""
        if reason:
            if part not in self:
                self._notify(began.replace("{}", reason.rstrip("."), 1))
            self[part] = reason
        elif self.pop(part, None) and ended:
            self._notify(ended)
