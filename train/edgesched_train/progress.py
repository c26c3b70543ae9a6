"""Progress bars on stderr."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(what: str, total: int, shown: bool) -> "tqdm[Any]":
    """Off a terminal it prints seldom, so that a saved log stays short."""
    interval, delay = (0.2, 0.0) if sys.stderr.isatty() else (10.0, 3.0)
    layout = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}{postfix}"
    return tqdm(
        total=total, desc=what, disable=not shown, leave=False, mininterval=interval, delay=delay, bar_format=layout
    )
