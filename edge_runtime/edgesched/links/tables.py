"""A table of the config, as it reads for one asset of a group."""

import os
from dataclasses import dataclass
from pathlib import Path

from edgesched.model.durations import parse_duration
from edgesched.storage.sections import Section


@dataclass(frozen=True)
class AssetTable:
    """In its text, `{asset}` stands for the asset's name, and `{n}` for its number in the group, from 1."""

    section: Section
    asset: str
    place: int
    count: int  # of the assets in the group
    folder: Path

    def fill(self, text: str) -> str:
        return text.replace("{n}", str(self.place + 1)).replace("{asset}", self.asset)

    def each_own(self, key: str) -> Section:
        """The table with this asset's item under `key`, if a list there has one for each asset."""
        section = self.section
        if not isinstance(items := section.data.get(key), list):
            return section
        if len(items) != self.count:
            section.fail(key, f"lists {len(items)}, for {self.count} assets. Give one for each.")
        return Section({key: items[self.place]}, section.source, section.place)

    def text(self, key: str) -> str:
        text = str(self.each_own(key).get(key, str | Path, "text in quotes"))
        if not text.strip() or not text.isprintable():
            self.section.fail(key, "must be printable text, and not empty.")
        return self.fill(text)

    def path(self, key: str) -> Path:
        return self.folder / os.path.expanduser(self.text(key))


def read_seconds(section: Section, key: str, default: float, low: float = 0.0, high: float = 3600.0) -> float:
    """A number of seconds, or a duration such as "500ms"."""
    given = section.data.get(key)
    if not isinstance(given, str):
        return section.number(key, low=low, high=high) if key in section else default
    seconds = parse_duration(given)
    if seconds is None or not low <= seconds <= high:
        section.fail(key, f'is {given!r:.60}; give from {low:g} to {high:g} seconds, as a number or such as "500ms".')
    return seconds
