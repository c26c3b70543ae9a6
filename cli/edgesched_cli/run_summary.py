"""The summary at the end of `edgesched run`."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from edgesched.gateway import RunTotals
from edgesched.logs.assets import LONE
from edgesched.logs.lines import describe_source
from edgesched.logs.standing import Standing, describe_estimate
from edgesched_cli.asset_table import asset_lines, status_line
from edgesched_cli.printing import table_lines

_MOST_ROWS, _MOST_ASSETS = 20, 12


def _section(title: str, rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    if rows:
        yield from ("", title, *(f"  {line}" for line in table_lines(rows[:_MOST_ROWS], left=left)))
        if len(rows) > _MOST_ROWS:
            yield f"  and {len(rows) - _MOST_ROWS} more; --json lists them all"


def _means(figures: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if figures["map_probability"] is not None:
        yield "entropy", f"{figures['entropy']:.3f} nats (0 is certainty)"
        yield "top state's probability", f"{figures['map_probability']:.3f}"
    if figures["hit_rate"] is not None:
        yield "top state was the true one", f"{figures['hit_rate']:.1%} of steps"
    budget = "" if figures["budget"] is None else f" (budget {figures['budget']:.4g})"
    yield "policy's cost, had it been in charge" if figures["shadow"] else "cost", f"{figures['cost']:.4g}{budget}"


def _lone_asset(asset: Standing) -> Iterator[str]:
    values = [(name, f"= {value}", f"{chance:.1%}") for name, (value, chance) in asset.likeliest.items()]
    yield from _section(f"Most probable values at step {asset.step:,}", values, left=2)
    estimates = [(name, describe_estimate(each)) for name, each in asset.estimates.items()]
    yield from _section(f"Estimates at step {asset.step:,}, with 90% intervals", estimates, left=2)
    if asset.is_unseen:
        yield "  BLIND: no reading is coming, so these are only predictions."
    for title, names in (("Alarms still raised", asset.alarms), ("Alarms that are BLIND", asset.blind_alarms)):
        if names:
            yield from ("", f"{title}: {', '.join(names)}")


def summary_lines(totals: RunTotals) -> Iterator[str]:
    figures, steps, lone = totals.figures(), totals.steps, totals.assets.get(LONE)
    source = describe_source(figures["source"])
    yield f"Ran {steps:,} step{'s' * (steps != 1)} of {figures['model']} on {source} in {totals.seconds:.1f} s."
    if not steps:
        return
    if totals.unanswered or totals.missed_steps:
        yield f"{totals.unanswered:,} got no reply, and {totals.missed_steps:,} more were missed in stalls."
    yield from _section("Mean of all steps", list(_means(figures)), left=2)
    use = [(name, count / steps) for name, count in totals.sensor_steps.most_common()]
    if lone:
        yield from _section("Share of steps in which each sensor was chosen", [(name, f"{n:.1%}") for name, n in use])
        yield from _lone_asset(lone)
    else:
        yield from _section("Sensors powered in a step, on average", [(name, f"{n:.3g}") for name, n in use])
        yield from ("", status_line(totals.assets), *(f"  {line}" for line in asset_lines(totals.assets, _MOST_ASSETS)))
    flags = [(flag, f"{count:,}") for flag, count in totals.flags.most_common()]
    yield from _section("Steps with each flag" if lone else "Times that each flag was logged", flags)
    yield ""
    for part, reason in totals.problems.items():
        yield f"Still failing: {part} ({reason.rstrip('.')})"
    for output, count in totals.dropped.items():
        if count:
            yield f"Dropped from the {output} output: {count:,} steps"
    if totals.log_path and totals.dropped.get("log", 0) < steps:
        yield f"The log is in {totals.log_path}."
        yield f"For charts, with the [train] extra: edgesched report {shlex.quote(totals.log_path)}"
