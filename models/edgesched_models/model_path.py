"""Where a command may write a model file."""

import re
from pathlib import Path

from edgesched.storage.files import check_named, check_replaceable, check_writable

# Not parsed, so that a model which is half edited still counts as one.
_MODEL_TEXT = re.compile(rb"^[ \t]*\[[ \t]*(variables|numbers)[.\]]|\bwatches *=", re.MULTILINE)


def check_model_path(path: str | Path, *, force: bool = False, any_name: bool = False) -> None:
    """A model file may be replaced, as `write_with_backup` keeps it. Any other file needs `force`."""
    if any_name:
        check_writable(path, Path(path).suffix.lower())
    else:
        check_named(path, "a model file", ".toml")
    check_replaceable(path, "a model file", _MODEL_TEXT.search, force=force)
