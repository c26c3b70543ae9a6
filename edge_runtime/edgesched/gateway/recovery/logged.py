"""What the log remembers, for when the checkpoint is lost or is behind it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.filters.base import SavedBelief
from edgesched.gateway.believing import UNASKED, WARMING
from edgesched.gateway.recovery.handover import BELIEF_RESET
from edgesched.logs.assets import Entry, asset_entries, asset_headers, by_asset
from edgesched.logs.lines import SIMULATED
from edgesched.logs.names import log_files
from edgesched.logs.reader import Log
from edgesched.site import Site
from edgesched.step.snapshots import Snapshot
from edgesched.watch.alarms import SavedAlarm

_FILES_SEARCHED = 50
_LAST_STEP = 1 << 61
_SDS_IN_INTERVAL = 3.29  # of 90%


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

    def latest(self, after: int = -1) -> dict[str, Snapshot]:
        """Each asset of the last run as it was last logged, if that was after this step."""
        found: dict[str, Snapshot] = {}
        assets: set[str] | None = None
        for path, header, first in self:
            assets = assets or set(asset_headers(header))
            own: dict[str, tuple[Entry, Entry]] = {}
            for asset, its_header, entry in by_asset(_lines(path)):
                if after < entry["step"] <= _LAST_STEP and _is_sound(its_header, entry):
                    own[asset] = its_header, entry
            found |= {asset: _snapshot(*own[asset]) for asset in own if asset in assets and asset not in found}
            if len(found) == len(assets) or first <= after + 1:
                break
        return found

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


def _is_figure(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100  # type: ignore[arg-type]


def _is_sound(header: Entry, entry: Entry) -> bool:
    """A damaged line can still be JSON."""
    marginals, estimates, alarms = entry["marginals"], entry.get("estimates", {}), entry.get("alarms", [])
    return (
        all(isinstance(marginals.get(name), list) for name in header["variables"])
        and all(len(marginals[name]) == len(values) for name, values in header["variables"].items())
        and all(_is_figure(chance) for name in header["variables"] for chance in marginals[name])
        and isinstance(estimates, dict)
        and all(isinstance(each, dict) for each in estimates.values())
        and all(_is_figure(each.get(key)) for each in estimates.values() for key in ("value", "low", "high"))
        and isinstance(alarms, list)
        and all(isinstance(name, str) for name in alarms)
    )


def _number(estimate: Entry) -> dict[Value, float]:
    sd = abs(estimate["high"] - estimate["low"]) / _SDS_IN_INTERVAL
    figures: dict[Value, float] = {"value": estimate["value"], "sd": sd}
    if _is_figure(estimate.get("steps_since_read")):
        figures["age"] = estimate["steps_since_read"]
    return figures


def _snapshot(header: Entry, entry: Entry) -> Snapshot:
    variables, marginals = header["variables"].items(), entry["marginals"]
    belief = {name: dict(zip(values, marginals[name], strict=True)) for name, values in variables}
    belief |= {name: _number(each) for name, each in entry.get("estimates", {}).items()}
    declared = header["alarms"] if isinstance(header.get("alarms"), dict) else {}
    alarms = dict.fromkeys(declared, SavedAlarm(False)) | dict.fromkeys(entry.get("alarms", []), SavedAlarm(True))
    return Snapshot(entry["step"], SavedBelief(belief), alarms=alarms)


def with_alarms_of(logged: Snapshot, snapshot: Snapshot) -> Snapshot:
    """People were told what the log says, so its alarms stand."""
    alarms = {name: replace(each, is_raised=False) for name, each in snapshot.alarms.items()}
    for name, each in logged.alarms.items():
        alarms[name] = replace(alarms.get(name, each), is_raised=each.is_raised)
    return replace(snapshot, alarms=alarms)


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
    for asset in site.choose(controls):
        site.unanswered(asset)  # so that no sensor is blamed, should the policy now choose otherwise
    site.observe(readings)
