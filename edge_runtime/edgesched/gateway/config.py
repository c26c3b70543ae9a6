"""Settings from a TOML file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from edgesched.gateway.settings import Settings
from edgesched.storage.files import read_bounded
from edgesched.storage.options import read_table
from edgesched.storage.sections import Section

_MOST_BYTES = 1 << 20


def load_settings(path: str | Path | None = None, **overrides: Any) -> Settings:
    """The settings in a TOML file, if one is given. Each override that is not None replaces the file's value.

    Paths in the file are relative to its folder.
    """
    given = {key: value for key, value in overrides.items() if value is not None}
    if path is None:
        return Settings(**given)
    path = Path(path)
    top = Section.parse(read_bounded(path, _MOST_BYTES), str(path))
    values = read_table(Settings, top, path.parent)
    if given.get("simulate"):
        values |= dict.fromkeys(("port", "sensors", "links"))
    elif "port" in given:
        values.pop("simulate", None)
    settings = Settings(**values | given, config=path)
    if values.get("simulate") and not given.get("simulate") and replace(settings, simulate=False).is_real:
        top.fail("simulate", "is true, yet the file names real sensors. Remove it; --simulate is for a trial.")
    if not (settings.is_real or settings.simulate):
        top.fail("port", "is missing. Give a port or [sensors], or `simulate = true` if you mean to invent readings.")
    if not all(group.bundle for group in settings.groups()):
        top.fail("bundle", "is missing. Give the path of a .msgpack file.")
    return settings
