"""Several assets in one table."""

import re

import numpy as np

from edgesched.arrays import Bools, Ints
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import LogOptions, name_list
from edgesched_models.recordings.tables.table import Table, rows_by_group

_RANGE = re.compile(r"(\d+)\.\.(\d+)")


def asset_column(table: Table, options: LogOptions) -> list[str]:
    """Or several, such as a site and a pump. `--asset none` says that there is none."""
    if options.asset is None or options.asset == "none":
        return []
    return table.named("--asset", str(options.asset))


def is_chosen(asset: str | None, options: LogOptions) -> bool:
    """By `--only-assets`, in which 1..50 stands for those numbers."""
    if options.only_assets is None:
        return True
    chosen = name_list(options.only_assets, [asset or ""])
    spans = [(int(match[1]), int(match[2])) for each in chosen if (match := _RANGE.fullmatch(each))]
    return asset in chosen or bool(asset and asset.isdecimal() and any(a <= int(asset) <= b for a, b in spans))


def rows_by_asset(
    table: Table, columns: list[str], wanted: Bools, options: LogOptions, ledger: Ledger
) -> dict[str | None, Ints]:
    """The `wanted` rows of each asset, by its name."""
    groups: dict[str | None, Ints] = {None: np.flatnonzero(wanted)}
    if columns:
        codes, names = table.groups(columns)
        ledger.skip("with no asset", (wanted & (codes < 0)).sum())
        groups = dict(zip(names, rows_by_group(np.where(wanted, codes, -1), len(names)), strict=True))
    chosen = {name: rows for name, rows in groups.items() if len(rows) and is_chosen(name, options)}
    ledger.skip("of other assets", sum(len(rows) for name, rows in groups.items() if name not in chosen))
    return chosen
