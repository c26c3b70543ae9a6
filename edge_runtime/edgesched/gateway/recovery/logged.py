"""What the log remembers, for when the checkpoint is lost or is behind it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.gateway.believing import UNASKED, WARMING
from edgesched.gateway.clock import local_time
from edgesched.gateway.recovery.handover import BELIEF_RESET
from edgesched.gateway.recovery.rebuilding import is_sound, rebuild
from edgesched.logs.assets import Entry, asset_entries, asset_headers, by_asset
from edgesched.logs.lines import SIMULATED
from edgesched.logs.names import log_files
from edgesched.logs.reader import Log
from edgesched.logs.standing import flagged
from edgesched.site import Site
from edgesched.step.snapshots import Snapshot

_FILES_SEARCHED = 50
_LAST_STEP = 1 << 61


class RealLogs:
    """The latest files of a folder that were not simulated."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def __iter__(self) -> Iterator[tuple[Path, Entry, int]]:
        """Newest first, each with its header and the number of its first step."""
        paths = []
        with suppress(OSError):
            paths = log_files(self._folder) if self._folder else []
        for path in islice(reversed(paths), _FILES_SEARCHED):
            for header, first in islice(_lines(path), 1):
                if header.get("source") != SIMULATED:
                    yield path, header, first["step"]

    def begin_after(self, step: int) -> bool:
        return any(first > step for _, _, first in islice(self, 1))

    def latest(self, site: Site, after: int = -1) -> dict[str, Snapshot]:
        """Each asset of the last run as it was last logged, if that was after this step."""
        entries: dict[str, tuple[Entry, Entry]] = {}
        readings: dict[str, dict[str, Value]] = {}  # the last of each sensor
        assets: set[str] | None = None
        for path, header, first in self:
            assets = assets or set(asset_headers(header))
            older_entries = {}
            older_readings: dict[str, dict[str, Value]] = defaultdict(dict)
            for asset, its_header, entry in by_asset(_lines(path)):
                if asset in assets and after < entry["step"] <= _LAST_STEP and is_sound(its_header, entry):
                    older_entries[asset] = its_header, entry
                    older_readings[asset] |= entry["readings"]
            entries = older_entries | entries
            readings |= {asset: own | readings.get(asset, {}) for asset, own in older_readings.items()}
            stuck = (
                (asset, name) for asset, (_, entry) in entries.items() for name in flagged(entry["flags"], "stuck")
            )
            if first <= after + 1 or (
                len(entries) == len(assets) and all(name in readings[asset] for asset, name in stuck)
            ):
                break
        models = {asset: group.bundle.model for group in site.groups for asset in group.names}
        return {asset: rebuild(*own, readings[asset], models.get(asset)) for asset, own in entries.items()}

    def last_step(self) -> int:
        steps = (line["step"] for path, _, _ in islice(self, 1) for _, line in _lines(path))
        return max((step for step in steps if 0 <= step <= _LAST_STEP), default=0)

    def replay(self, site: Site, last_step: int) -> None:
        """Apply the readings that were logged after the site's step."""
        paths = []
        for path, _, first in self:
            paths.append(path)
            if first <= site.step + 1:
                break
        for path in reversed(paths):
            for header, line in _lines(path):
                if site.step < line["step"] <= last_step:
                    _replay(site, line, asset_entries(header, line))
        site.skip(last_step - site.step)


def _lines(path: Path) -> Iterator[tuple[Entry, Entry]]:
    with suppress(InputError):  # no log may stop a restart
        yield from Log([path])


def _time_of(line: Entry) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):  # a damaged line can still be JSON
        return local_time(datetime.fromisoformat(line["time"]).timestamp())
    return None


def _replay(site: Site, line: Entry, entries: dict[str, Entry]) -> None:
    """The model may have been edited since, so only what it knows is used."""
    controls, readings = {}, {}
    for asset in filter(site.assets.__contains__, entries):
        entry, model = entries[asset], site.find(asset)[0].bundle.model
        if isinstance(control := entry.get("control"), str) and control in model.control_index:
            controls[asset] = control
        seen = entry["seen"] if isinstance(entry.get("seen"), list) else entry["readings"]
        readings[asset] = {
            name: reading
            for name, reading in entry["readings"].items()
            if name in model.sensor_index and name in seen
            if UNASKED + name not in entry["flags"] and WARMING + name not in entry["flags"]
        }
    site.skip(line["step"] - site.step - 1)
    if BELIEF_RESET in line["flags"]:
        site.lose_track()
    for asset in site.choose(controls, _time_of(line)):
        site.unanswered(asset)  # so that no sensor is blamed, should the policy now choose otherwise
    site.observe(readings)
