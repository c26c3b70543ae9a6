"""Changing some numbers in a model file, and not one other character of it."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

from edgesched_models.model_file import writing

Edits = Mapping[tuple[str, ...], object]
"""The path of each key, and its new value. None deletes the key."""

_REMARK = re.compile(r'^[^"\'#\n]*(#.*)', re.MULTILINE)
_ROW_LABEL = re.compile(r'# (?:[^=,]+ = (?:"[^"]*"|[-\d.e]+)(?:, regime \d+)?(?:, |$))+')  # as `fit` writes them
_STAMP = "# Updated by `edgesched fit --update`"


class Document:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._top: Any = tomlkit.parse(text.replace("\r\n", "\n"))

    def item(self, *path: str) -> Any:
        """A key's value with its layout and comments; None if there is no such key."""
        item = self._top
        for name in path:
            item = item.get(name) if item is not None else None
        return item

    def plain(self, *path: str) -> Any:
        item = self.item(*path)
        return item.unwrap() if isinstance(item, Item) else item

    def edit(self, edits: Edits) -> None:
        @cache  # tomlkit copies a table that stands in several places each time it is looked up
        def table_at(*path: str) -> Any:
            return table_at(*path[:-1]).setdefault(path[-1], {}) if path else self._top

        for (*tables, name), new in edits.items():
            if new is None and self.item(*tables, name) is None:
                continue
            table = table_at(*tables)
            if new is None:
                del table[name]
            else:
                _assign(table, name, table.get(name), new)

    def text(self, source: str) -> str:
        """Its first line says what the last update learned from."""
        old = self._top.as_string()
        old = old.partition("\n")[2] if old.startswith(_STAMP) else old
        stamp = f"{_STAMP} from {writing.value(source)}. Figures in comments may be older.\n"
        return str(stamp + old).replace("\n", self._newline)


def _assign(container: Any, place: str | int, old: Any, new: object) -> None:
    """Entry by entry where the shape allows, since comments and layout stand between the entries."""
    if isinstance(old, Array) and isinstance(new, list) and len(old) == len(new):
        for index, each in enumerate(new):
            _assign(old, index, old[index], each)
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for name, each in new.items():
            _assign(old, name, old[name], each)
    elif old != new:
        text = new.as_string() if isinstance(new, Item) else writing.value(new)
        if isinstance(old, Array) and text.endswith("]"):  # a person's remarks outlast the rows that they stood by
            remarks = [each for each in _REMARK.findall(old.as_string()) if not _ROW_LABEL.fullmatch(each)]
            text = text[:-1].rstrip() + "".join(f"\n  {each}" for each in remarks) + "\n]" if remarks else text
        container[place] = tomlkit.value(text)
