"""Passes over a log, which sort its steps into parts of one kind each."""

from collections.abc import Callable, Collection, Iterable, Iterator

from edgesched.logs.assets import Entry, asset_entries, asset_headers, is_site
from edgesched.logs.standing import lasting
from edgesched_train.run_report.history import AssetHistory
from edgesched_train.run_report.layout import kind_of
from edgesched_train.run_report.site_history import SiteHistory

Lines = Iterable[tuple[Entry, Entry]]
Progress = Callable[[int], None]
"""Told now and then how many steps have been read."""

_PROGRESS_STEPS = 100_000


def read_parts(log: Lines, progress: Progress | None) -> tuple[list[AssetHistory | SiteHistory], int]:
    """A history for each kind of step, and the number of lines that fitted none."""
    parts: dict[str, AssetHistory | SiteHistory] = {}
    current, unusable = None, 0
    for count, (header, line) in enumerate(log, start=1):
        if header is not current:
            current = header
            part = parts.setdefault(kind_of(header), SiteHistory(header) if is_site(header) else AssetHistory(header))
        unusable += not part.add(header, line)
        if progress and not count % _PROGRESS_STEPS:
            progress(count)
    for part in parts.values():
        part.timeline.series.settle()
    return [part for part in parts.values() if part.timeline.steps], unusable


def read_assets(log: Lines, site: SiteHistory, assets: Collection[str]) -> dict[str, AssetHistory]:
    """The history of each of these assets under its latest model. Between its entries, an asset stands as it was."""
    histories = {asset: AssetHistory(site.assets[asset].standing.header) for asset in assets}
    held: dict[str, Entry] = {}
    for line, headers, entries in _site_lines(log, site, histories):
        for asset, header in headers.items():
            if asset in entries:
                if histories[asset].add(header, entries[asset]):
                    held[asset] = _quiet(entries[asset])
            elif asset in held:
                histories[asset].add(header, held[asset] | {"step": line["step"], "time": line["time"]})
    for history in histories.values():
        history.timeline.series.settle()
    return {asset: history for asset, history in histories.items() if history.timeline.steps}


def _site_lines(
    log: Lines, site: SiteHistory, histories: dict[str, AssetHistory]
) -> Iterator[tuple[Entry, dict[str, Entry], dict[str, Entry]]]:
    current, headers = None, {}
    for header, line in log:
        if header is not current:
            current, own = header, asset_headers(header) if kind_of(header) == kind_of(site.timeline.header) else {}
            headers = {
                asset: own[asset]
                for asset, history in histories.items()
                if asset in own and kind_of(own[asset]) == kind_of(history.layout.header)
            }
        if headers:
            yield line, headers, asset_entries(header, line)


def _quiet(entry: Entry) -> Entry:
    """A later step in which the asset was neither powered nor changed."""
    quiet = entry | {"sensors": [], "readings": {}, "cost": 0, "flags": lasting(entry["flags"])}
    if "estimates" in entry:
        quiet["estimates"] = {name: each | {"steps_since_read": None} for name, each in entry["estimates"].items()}
    return quiet
