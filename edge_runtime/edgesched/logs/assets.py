"""A log asset by asset, whether it is a site's or a lone asset's."""

from collections.abc import Iterable, Iterator
from typing import Any

Entry = dict[str, Any]

LONE = ""
"""The name of the one asset of a run that names none."""


def is_site(header: Entry) -> bool:
    return "groups" in header


def asset_headers(header: Entry) -> dict[str, Entry]:
    """For each asset, the header that its log would have if it ran alone. Like assets share one."""
    if not is_site(header):
        return {LONE: header}
    headers: dict[str, Entry] = {}
    for group in header["groups"]:
        own = {key: value for key, value in (header | group).items() if key not in ("groups", "assets")}
        headers |= dict.fromkeys(group["assets"], own)
    return headers


def asset_entries(header: Entry, line: Entry) -> dict[str, Entry]:
    """For each asset that a line tells of, the line that it would have if it ran alone."""
    if not is_site(header):
        return {LONE: line}
    when = {"step": line["step"], "time": line["time"]}
    return {asset: own | when | {"flags": line["flags"] + own["flags"]} for asset, own in line["assets"].items()}


def by_asset(log: Iterable[tuple[Entry, Entry]]) -> Iterator[tuple[str, Entry, Entry]]:
    """(asset, header, step) in the order written, each as in the log of a lone asset, whose name is "".

    A site logs an asset only in the steps in which it was read or changed.
    """
    current, headers = None, {}
    for header, line in log:
        if header is not current:
            current, headers = header, asset_headers(header)
        for asset, entry in asset_entries(header, line).items():
            if asset in headers:
                yield asset, headers[asset], entry
