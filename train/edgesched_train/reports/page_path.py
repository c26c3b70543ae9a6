"""Where a command may write a page."""

from pathlib import Path

from edgesched.storage.files import check_named, check_replaceable

MARK = '<meta name="generator" content="edgesched">'
_STYLE = b"tr.marked { background: #eaf2fb; font-weight: 600; }"  # by which pages from before the mark are known


def check_page_path(path: str | Path, *, force: bool = False) -> None:
    """One of our own pages may be replaced. Any other file needs `force`."""
    check_named(path, "a report", ".html", ".htm")
    check_replaceable(path, "a report", lambda head: MARK.encode() in head or _STYLE in head, force=force)
