"""Reading the tables of a TOML file, with errors that name the file, the place and the remedy."""

import math
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from edgesched.errors import InputError, unknown_name

_REQUIRED: Any = object()
_LONG_TEXT = 1 << 18  # characters; tomllib takes about a second for each three million


def parse_toml(text: str) -> dict[str, Any]:
    """A long file, such as a large transition table, goes to a compiled parser if the [train] extra is installed."""
    if len(text) > _LONG_TEXT:
        with suppress(ImportError, ValueError):  # tomllib then says what is wrong, as it does of any other file
            import rtoml

            return rtoml.loads(text)
    return tomllib.loads(text)


def _quote_line(data: bytes, problem: str) -> str:
    """So that a no-break space or a curly quote can be seen. A line that may hold a password is not shown."""
    place = re.search(r"at line (\d+)", problem)
    line = data.decode("utf-8-sig").split("\n")[int(place[1]) - 1].rstrip("\r") if place else ""
    return "" if not line or re.search("@|password", line, re.IGNORECASE) else f" That line is {line[:80]!a}."


class Section:
    """One TOML table. Each getter checks its value's type; a getter with no default requires its key."""

    def __init__(
        self, data: dict[str, Any], source: str, place: str = "", error: type[InputError] = InputError
    ) -> None:
        self.data, self.source, self.place, self._error = data, source, place, error

    @classmethod
    def parse(cls, data: bytes, source: str, error: type[InputError] = InputError) -> "Section":
        """The top level of a TOML file."""
        try:
            return cls(parse_toml(data.decode("utf-8-sig")), source, error=error)
        except UnicodeDecodeError:
            raise error(f"{source}: is not UTF-8 text. Save it as UTF-8, as TOML requires.") from None
        except (ValueError, RecursionError) as problem:
            raise error(f"{source}: is not valid TOML: {problem}.{_quote_line(data, str(problem))}") from None

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def _place_of(self, key: str) -> str:
        return ".".join(part for part in (self.place, key) if part)

    def fail(self, key: str, problem: str) -> NoReturn:
        """Raise an error about one key, or about the whole table if `key` is empty."""
        place = self._place_of(key)
        gap = "" if problem.startswith((",", ":")) or not place else " "
        raise self._error(f"{self.source}: {place}{gap}{problem}".replace(": : ", ": ", 1))

    def allow(self, *keys: str) -> None:
        """Refuse every other key."""
        for key in self.data:
            if key not in keys:
                self.fail("", f": {unknown_name('key', key, keys)}")

    def get(self, key: str, kind: Any, expected: str, default: Any = _REQUIRED) -> Any:
        if key not in self.data:
            if default is _REQUIRED:
                self.fail(key, f"is missing; give {expected}.")
            return default
        value = self.data[key]
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            self.fail(key, f"must be {expected}, not {str(value)[:60]!r}.")
        return value

    def text(self, key: str, default: str = _REQUIRED) -> str:
        text: str = self.get(key, str, "text in quotes", default)
        return text

    def flag(self, key: str, default: bool = _REQUIRED) -> bool:
        flag: bool = self.get(key, bool, "true or false", default)
        return flag

    def choice(self, key: str, choices: Collection[str], default: str = _REQUIRED) -> str:
        text = self.text(key, default)
        if text not in choices:
            self.fail(key, f": {unknown_name('value', text, choices)}")
        return text

    def number(self, key: str, default: float = _REQUIRED, low: float = 0, high: float = 1e15) -> float:
        return float(self._bounded(key, int | float, "a number", default, low, high))

    def integer(self, key: str, default: int = _REQUIRED, low: int = 0, high: int = 10**9) -> int:
        return int(self._bounded(key, int, "a whole number", default, low, high))

    def _bounded(self, key: str, kind: Any, noun: str, default: float, low: float, high: float) -> float:
        value: float = self.get(key, kind, noun, default)
        if not low <= value <= high:
            self.fail(key, f"is {value}; it must be from {low:g} to {high:g}.")
        return value

    def items(self, key: str, default: list[Any] = _REQUIRED) -> list[Any]:
        items: list[Any] = self.get(key, list, "a list in square brackets", default)
        return items

    def numbers(self, key: str, *, finite: bool = True) -> list[float]:
        items = self.items(key)
        for item in items:
            if type(item) not in (int, float) or not (
                abs(item) < 1e150 or (not finite and item in (math.inf, -math.inf))
            ):
                self.fail(key, f"holds {str(item)[:60]!r}; give {'finite ' if finite else ''}numbers only.")
        return [float(item) for item in items]

    def find(self, key: str, name: object, kind: str, index: dict[str, int]) -> int:
        """The index of a name that was given under `key`."""
        if not isinstance(name, str) or name not in index:
            self.fail(key, f": {unknown_name(kind, name, index)}")
        return index[name]

    def find_all(self, key: str, names: object, kind: str, index: dict[str, int]) -> tuple[int, ...]:
        """The indices of a list of distinct names that was given under `key`."""
        if not isinstance(names, list):
            self.fail(key, f"needs a list of {kind} names in square brackets, not {str(names)[:60]!r}.")
        found = tuple(self.find(key, name, kind, index) for name in names)
        if len(set(found)) < len(found):
            self.fail(key, f"names a {kind} twice; name each once.")
        return found

    def section(self, key: str) -> "Section":
        """The table under `key`, which is empty if it is absent."""
        return Section(self.get(key, dict, "a table", {}), self.source, self._place_of(key), self._error)

    def sections(self, key: str) -> dict[str, "Section"]:
        """The [key.NAME] tables by name."""
        parent = self.section(key)
        for name in parent:
            if not name or not name.isprintable():
                parent.fail("", f"has the name {name!r}; names must be printable and not empty.")
        return {name: parent.section(name) for name in parent}

    def list_of_sections(self, key: str) -> list["Section"]:
        numbered = {f"{key}[{number}]": item for number, item in enumerate(self.items(key, []), start=1)}
        parent = Section(numbered, self.source, self.place, self._error)
        return [parent.section(name) for name in parent]
