"""A site's assets as lines of text, for the live view and the summary."""

from collections.abc import Mapping

from edgesched.logs.standing import Standing, by_urgency, count_statuses
from edgesched_cli.printing import table_lines


def status_line(assets: Mapping[str, Standing]) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in count_statuses(assets.values()).items() if count)
    return f"{len(assets):,} asset{'s' * (len(assets) != 1)}: {counts}"


def asset_lines(assets: Mapping[str, Standing], most: int) -> list[str]:
    """At most so many rows under a header, with those that need attention first."""
    order = by_urgency(assets)
    shown = order if len(order) <= most else order[: max(most - 1, 0)]
    rows = [[name, " ".join(assets[name].notices()) or assets[name].status, assets[name].describe()] for name in shown]
    left_out = [f"and {len(order) - len(shown):,} more"] * (len(shown) < len(order))
    return [*table_lines([["asset", "status", "belief"], *rows], left=3), *left_out]
