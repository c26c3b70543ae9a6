"""How one setting is declared, so that its default, its key in a config file and its option stand in one place."""

import os
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

from edgesched.storage.files import BUILTIN_FOLDER
from edgesched.storage.sections import Section

STDOUT = "-"

Reader = Callable[[Section, str, Path], Any]
"""Gives the value under a key. Relative paths start at the folder."""


@dataclass(frozen=True)
class Option:
    """The form of a setting on the command line."""

    kind: type
    help: str
    metavar: str | None = None


def setting(
    default: Any, read: Reader, option: Option | None = None, *, wiring: bool = False, secret: bool = False
) -> Any:
    """A field of a settings class. One with no `option` is in the file only. `wiring` says where sensors are."""
    return field(default=default, repr=not secret, metadata={"read": read, "option": option, "wiring": wiring})


def options(holder: Any) -> dict[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(holder) if each.metadata.get("option")}


def wiring_keys(holder: Any) -> list[str]:
    return [each.name for each in fields(holder) if each.metadata.get("wiring")]


def read_table(holder: Any, section: Section, folder: Path) -> dict[str, Any]:
    """The fields of a settings class that a table gives. One with no default is required."""
    known = {each.name: each for each in fields(holder) if "read" in each.metadata}
    section.allow(*known)
    wanted = (key for key, each in known.items() if key in section or each.default is MISSING)
    return {key: known[key].metadata["read"](section, key, folder) for key in wanted}


def text(section: Section, key: str, _: Path) -> str:
    given = section.text(key)
    if not given or not given.isprintable():
        section.fail(key, "must be printable text, and not empty.")
    return given


def path(section: Section, key: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(text(section, key, folder)))


def path_or_builtin(section: Section, key: str, folder: Path) -> str:
    name, whole = text(section, key, folder), path(section, key, folder)
    is_builtin = "/" not in name and any((BUILTIN_FOLDER / each).is_file() for each in (name, f"{name}.msgpack"))
    return name if is_builtin and not os.path.isfile(whole) else whole


def path_or_url(section: Section, key: str, folder: Path) -> str:
    return (text if "://" in section.text(key) else path)(section, key, folder)


def path_or_stdout(section: Section, key: str, folder: Path) -> str:
    return STDOUT if section.text(key) == STDOUT else path(section, key, folder)


def flag(section: Section, key: str, _: Path) -> bool:
    return section.flag(key)


def unchecked(section: Section, key: str, _: Path) -> Any:
    """For what is checked where it is used."""
    return section.data[key]


def whole(low: int, high: int) -> Reader:
    return lambda section, key, _: section.integer(key, low=low, high=high)


def number(low: float, high: float) -> Reader:
    return lambda section, key, _: section.number(key, low=low, high=high)
