"""The live view of `edgesched run` on a terminal."""

import time
from itertools import zip_longest
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway import Output, Step
from edgesched_cli.console import Console

_FRAME_SECONDS = 0.1
_WIDEST_BAR, _NARROWEST_BAR, _WIDEST_LABEL = 30, 8, 32


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def _marginals(step: Step, rows: int) -> list[tuple[str, float]]:
    """Every value if there is room, else each variable's likeliest. Of 0 and 1, only the 1 is shown."""
    shown = {name: {1: each[1]} if list(each) == [0, 1] else each for name, each in step.posterior.marginals.items()}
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
    lines = ["  ".join(row) for row in zip_longest(*stacks, fillvalue="")]
    return lines + [f"and {len(marginals) - len(shown)} more variables"] * (len(shown) < len(marginals))


def frame(title: str, step: Step, columns: int, rows: int, glyphs: str = "█·") -> list[str]:
    """The lines to draw, which always fit the terminal."""
    shown = {name: f"{value:.5g}" if isinstance(value, float) else value for name, value in step.readings.items()}
    sensors = ", ".join(f"{name} = {shown[name]}" if name in shown else name for name in step.sensors)
    notices = [f"ALARM {name}" for name in step.alarms] + list(step.flags)
    head = [
        f"step {step.number:,}  {title}",
        f"entropy {step.entropy:.3f} nats  top state {step.posterior.map_probability:.3f}",
        f"sensors {sensors or 'none'}" + (f"  control {step.control}" if step.control else ""),
        "  ".join(notices),
    ]
    room = max(rows - len(head) - 1, 1)
    lines = head + _bars(_marginals(step, room), columns, room, glyphs)
    return [_printable(line)[:columns] for line in lines[: max(rows - 1, 1)]]


class LiveView(Output):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._glyphs = "█·" if console.encoding.lower().startswith("utf") else "#."
        self._due = 0.0
        self._unseen: Step | None = None

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._title = f"{header['model']}  {header['source']}{'  shadow' * header['shadow']}  Ctrl-C stops"

    def write(self, step: Step) -> None:
        self._unseen = step
        self.idle()

    def idle(self) -> None:
        if (step := self._unseen) and time.monotonic() >= self._due and not self._console.is_busy:
            self._unseen, self._due = None, time.monotonic() + _FRAME_SECONDS
            self._console.draw(frame(self._title, step, *self._console.size, self._glyphs))
