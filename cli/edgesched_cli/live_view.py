"""The live view of `edgesched run` on a terminal."""

import os
import time
from contextlib import suppress
from itertools import zip_longest
from typing import Any, TextIO

from edgesched.bundle import Bundle
from edgesched.gateway import Output, Step
from edgesched.storage.worker import Worker

_FRAME_SECONDS = 0.1
_WIDEST_BAR, _NARROWEST_BAR, _WIDEST_LABEL = 30, 8, 32
# With wrapping off, a line of wide characters is cut short, and the count of lines stays true.
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"
_ERASE_LINE, _ERASE_BELOW = "\x1b[K", "\x1b[J"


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
    """Draws from its own thread, since a terminal blocks on Ctrl-S or over a stalled SSH connection."""

    def __init__(self, terminal: TextIO) -> None:
        self._descriptor, self._encoding = terminal.fileno(), terminal.encoding
        self._glyphs = "█·" if self._encoding.lower().startswith("utf") else "#."
        self._worker: Worker | None = None
        self._height = 0
        self._due = 0.0
        self._unseen: Step | None = None

    @classmethod
    def on(cls, terminal: TextIO) -> "LiveView | None":
        return None if os.environ.get("TERM") == "dumb" else cls(terminal)

    def note(self, message: str) -> None:
        """Print a line above the view."""
        if self._worker is None:
            self._draw(message + "\n")
        elif self._worker.backlog < 100:
            self._worker.submit(lambda: self._draw(message + "\n"))

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._title = f"{header['model']}  {header['source']}{'  shadow' * header['shadow']}  Ctrl-C stops"
        self._worker = self._worker or Worker("view")

    def write(self, step: Step) -> None:
        self._unseen = step
        self.idle()

    def idle(self) -> None:
        step = self._unseen
        if step and self._worker and time.monotonic() >= self._due and not self._worker.backlog:
            self._unseen, self._due = None, time.monotonic() + _FRAME_SECONDS
            with suppress(OSError):
                columns, rows = os.get_terminal_size(self._descriptor)
                lines = frame(self._title, step, columns or 80, rows or 24, self._glyphs)
                self._worker.submit(lambda: self._draw(_NO_WRAP + "\n".join([*lines, _WRAP]), len(lines)))

    def close(self) -> None:
        if self._worker:
            self._worker.submit(lambda: self._draw(""))
            self._worker.close()
            self._worker = None

    def _draw(self, text: str, height: int = 0) -> None:
        """Replace the last frame by `text`, of which the next call will replace `height` lines."""
        if self._height:  # erasing it all in one go would push each frame into tmux's history
            text = f"\r\x1b[{self._height}A{_ERASE_LINE}\n{_ERASE_BELOW}\x1b[A{text}"
        self._height = height
        with suppress(OSError):
            os.write(self._descriptor, text.encode(self._encoding, "replace"))
