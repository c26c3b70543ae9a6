"""The assets of a run, as groups of like ones."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.logs.assets import LONE
from edgesched.storage.options import path_or_builtin
from edgesched.storage.sections import Section

__all__ = ["LONE", "GroupSettings", "read_groups"]

GROUP_KEYS = ("bundle", "count", "names", "weight")
"""Any other key of a group's table is its wiring."""

_MOST_COUNTED = 100_000  # far past the limit of a Site, which then says what that is
_LONGEST_NAME = 100


@dataclass(frozen=True)
class GroupSettings:
    assets: tuple[str, ...]
    bundle: str | Path | Bundle
    weight: float
    wiring: Section  # where its sensors are; empty in a simulation


def read_groups(top: Section, bundle: str | Path | Bundle, wiring: Section, folder: Path) -> list[GroupSettings]:
    """From `assets`, which is a count, a list of names or tables. `bundle` and `wiring` serve those that give none."""
    assets = top.get("assets", int | list | tuple | dict, "a count, a list of names, or [assets.NAME] tables", None)
    if assets is None:
        return [GroupSettings((LONE,), bundle, 1.0, wiring)]
    if isinstance(assets, dict):
        groups = [_group(name, table, bundle, wiring, folder) for name, table in top.sections("assets").items()]
    else:
        names = _counted(top, "assets", "asset") if isinstance(assets, int) else _listed(top, "assets")
        groups = [GroupSettings(tuple(names), bundle, 1.0, wiring)]
    counts = Counter(name for group in groups for name in group.assets)
    for name, count in counts.most_common(1) or top.fail("assets", "is empty. Name an asset, or leave it out."):
        if count > 1:
            top.fail("assets", f"has {count} assets named {name!r}. Give each its own name.")
    return groups


def _group(name: str, table: Section, bundle: Any, wiring: Section, folder: Path) -> GroupSettings:
    if "count" in table and "names" in table:
        table.fail("", "has both count and names. Give one of them.")
    names = _listed(table, "names") if "names" in table else _counted(table, "count", name)
    if "bundle" in table:
        given = table.data["bundle"]
        bundle = given if isinstance(given, Bundle | Path) else path_or_builtin(table, "bundle", folder)
    elif not bundle:
        table.fail("bundle", "is missing. Give the path of a .msgpack file, here or at the top.")
    own = {key: value for key, value in table.data.items() if key not in GROUP_KEYS}
    weight = table.number("weight", 1.0, low=1e-6, high=1e6)
    return GroupSettings(tuple(names), bundle, weight, Section(own or wiring.data, table.source, table.place))


def _counted(table: Section, key: str, stem: str) -> list[str]:
    if key not in table:
        return [stem]
    return [f"{stem}{number}" for number in range(1, table.integer(key, low=1, high=_MOST_COUNTED) + 1)]


def _listed(table: Section, key: str) -> list[str]:
    names = list(table.get(key, list | tuple, "a list of names in square brackets"))
    for name in names or [""]:
        if not (isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            table.fail(key, f"holds {name!r:.60}. Give names in quotes, of 1 to {_LONGEST_NAME} printable characters.")
    return names
