"""Writing readable model files. Any text that a user gave reads back as the same text."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_COMMENT_WIDTH = 116


def _escaped(character: str) -> str:
    if character in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[character]
    if "\ud800" <= character <= "\udfff":  # an undecodable byte of a file name; TOML cannot hold one
        return "\\uFFFD"
    if character.isprintable():
        return character
    return f"\\u{ord(character):04X}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08X}"


def key(name: str) -> str:
    """A name as a TOML key, quoted only if it must be."""
    return name if _BARE_KEY.fullmatch(name) else value(name)


def value(item: object) -> str:
    """Text, a number, or lists and mappings of those, on one line. Floats keep every digit."""
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    match item:
        case bool():
            return str(item).lower()
        case int() | float():
            return repr(item)
        case str():
            return f'"{"".join(map(_escaped, item))}"'
        case Mapping():
            return f"{{ {', '.join(entries(item))} }}" if item else "{}"
        case Iterable():
            return f"[{', '.join(map(value, item))}]"
    raise TypeError(f"TOML has no form for {item!r}")


def entries(table: Mapping[str, object]) -> list[str]:
    """A `key = value` line for each entry that is not None."""
    return [f"{key(name)} = {value(item)}" for name, item in table.items() if item is not None]


def header(*names: str) -> str:
    """The line that opens the table [a.b.c]."""
    return f"[{'.'.join(map(key, names))}]"


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else _escaped(each) for each in text)


def comment(text: str) -> list[str]:
    """Wrapped comment lines, which no text can break out of."""
    return [f"# {line}" for line in textwrap.wrap(_one_line(text), _COMMENT_WIDTH, break_on_hyphens=False)]


def rows(name: str, table: Iterable[object], labels: Sequence[str] = ()) -> list[str]:
    """A list with an item on each line, each followed by its label, if any, as a comment."""
    notes = [f" # {_one_line(label)}" for label in labels]
    body = [f"  {value(row)},{notes[number] if notes else ''}" for number, row in enumerate(table)]
    return [f"{key(name)} = [", *body, "]"]


def document(*paragraphs: Sequence[str]) -> str:
    """The file's text: groups of lines with an empty line between them."""
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"
