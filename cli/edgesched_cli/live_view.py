"""The live view of `edgesched run` on a terminal."""

import time
from collections.abc import Mapping
from itertools import starmap, zip_longest

from edgesched.arrays import Value
from edgesched.gateway import Output, RunTotals, SiteStep
from edgesched.logs.assets import LONE
from edgesched.logs.standing import Standing, describe_estimate
from edgesched_cli.asset_table import asset_lines, status_line
from edgesched_cli.console import Console
from edgesched_cli.printing import table_lines

_FRAME_SECONDS, _SHARE_OF_TIME = 0.1, 0.05
_WIDEST_BAR, _NARROWEST_BAR, _WIDEST_LABEL = 30, 8, 32


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def _marginals(asset: Standing, rows: int) -> list[tuple[str, float]]:
    """Every value if there is room, else each variable's likeliest. Of 0 and 1, only the 1 is shown."""
    shown = {name: {1: each[1]} if list(each) == [0, 1] else each for name, each in asset.probabilities.items()}
    if sum(map(len, shown.values())) > rows:
        shown = {name: dict([max(each.items(), key=lambda pair: pair[1])]) for name, each in shown.items()}
    return [(f"{name} = {value}", chance) for name, each in shown.items() for value, chance in each.items()]


def _bars(marginals: list[tuple[str, float]], columns: int, rows: int, glyphs: str) -> list[str]:
    """As many side by side as it takes to fit `rows`, and as `columns` allows."""
    label = min(max(len(name) for name, _ in marginals), _WIDEST_LABEL, max(columns - _NARROWEST_BAR - 9, 4))
    fixed = label + 9  # the figure and the gaps
    across = max(1, min(-(-len(marginals) // rows), (columns + 2) // (fixed + _NARROWEST_BAR)))
    bar = max(1, min(_WIDEST_BAR, (columns + 2) // across - fixed))
    shown = marginals if len(marginals) <= across * rows else marginals[: across * (rows - 1)]
    cells = [
        f"{name[:label]:<{label}} {(glyphs[0] * round(chance * bar)).ljust(bar, glyphs[1])} {chance:.3f}"
        for name, chance in shown
    ]
    height = max(1, -(-len(cells) // across))
    stacks = [cells[start : start + height] for start in range(0, len(cells), height)]
    lines = list(table_lines(list(zip_longest(*stacks, fillvalue="")), left=across))
    return lines + [f"and {len(marginals) - len(shown)} more variables"] * (len(shown) < len(marginals))


def _reading(name: str, value: Value | None) -> str:
    return name if value is None else f"{name} = {value:.8g}" if isinstance(value, float) else f"{name} = {value}"


def _alarm(asset: Standing, name: str) -> str:
    return f"{name} {'RAISED' if name in asset.alarms else 'BLIND' if name in asset.blind_alarms else 'clear'}"


def _overview(asset: Standing) -> list[str]:
    """Each row is always there or never, so that the view does not jump."""
    entry, alarms = asset.entry, sorted(asset.header["alarms"], key=lambda name: name not in asset.alarms)
    now = dict.fromkeys(entry["sensors"]) | entry["readings"]
    earlier = {name: value for name, (value, _) in asset.readings.items() if name not in now}
    status = "BLIND: no reading is coming" if asset.is_unseen else asset.status.replace("alarm", "ALARM")
    rows = [("status", "  ".join([status, *(flag for flag in entry["flags"] if flag != "degraded")]))]
    rows += [("alarms", ", ".join(_alarm(asset, name) for name in alarms))] * bool(alarms)
    rows += [("control", entry["control"] or "unknown")] * bool(asset.header["controls"])
    rows += [("reading", ", ".join(starmap(_reading, now.items())) or "nothing")]
    return table_lines([*rows, ("earlier", ", ".join(starmap(_reading, earlier.items())))], left=2)


def _lone_asset(asset: Standing, columns: int, rows: int, glyphs: str) -> list[str]:
    entry, head = asset.entry, [*_overview(asset), ""][: max(rows - 3, 1)]
    if asset.estimates:
        return [
            *head,
            *table_lines([(name, describe_estimate(each)) for name, each in asset.estimates.items()], left=2),
        ]
    room = max(rows - len(head) - 1, 1)
    sureness = f"likeliest state {entry['map_probability']:.1%}, entropy {entry['entropy']:.3f} nats"
    return [*head, sureness, *_bars(_marginals(asset, room), columns, room, glyphs)]


def _site(assets: Mapping[str, Standing], step: SiteStep, rows: int) -> list[str]:
    powered = [asset for asset, each in step.assets.items() if each.sensors]
    budget = "" if step.budget is None else f" (budget {step.budget:.4g})"
    head = [status_line(assets), f"cost {step.cost:.4g}{budget}  reading {', '.join(powered[:50]) or 'none'}", ""]
    return head + asset_lines(assets, rows - len(head) - 1)


def frame(totals: RunTotals, columns: int, rows: int, glyphs: str = "█·") -> list[str]:
    """The lines to draw, which always fit the terminal."""
    header, step = totals.header, totals.latest
    if step is None:
        return []
    lines = [
        f"step {step.number:,}  {header['model']}  {header['source']}{'  shadow' * header['shadow']}  Ctrl-C stops"
    ]
    lines += [f"PROBLEM {part}: {reason}" for part, reason in totals.problems.copy().items()]
    room = rows - len(lines) - 1
    lone = totals.assets.get(LONE)
    lines += _lone_asset(lone, columns, room, glyphs) if lone else _site(totals.assets, step, room)
    return [_printable(line)[:columns] for line in lines[: max(rows - 1, 1)]]


class LiveView(Output):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._glyphs = "█·" if console.encoding.lower().startswith("utf") else "#."
        self._due = 0.0
        self._is_stale = False

    def attach(self, totals: RunTotals) -> None:
        self._totals = totals

    def write_site(self, step: SiteStep) -> None:
        self._is_stale = True
        self.idle()

    def idle(self) -> None:
        if self._is_stale and (began := time.monotonic()) >= self._due and not self._console.is_busy:
            self._console.draw(frame(self._totals, *self._console.size, self._glyphs))
            # Sorting a large site takes a while, so it is drawn less often.
            self._is_stale, self._due = False, began + max(_FRAME_SECONDS, (time.monotonic() - began) / _SHARE_OF_TIME)
