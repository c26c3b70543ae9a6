"""Reading TOML that is mostly long rows of numbers, as a large transition table is.

tomllib takes microseconds for each number. A row of plain numbers is also JSON, which reads ten
times faster, so tomllib is shown a marked number in its place.
"""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

_ROW = re.compile(r"\[([-+0-9.eE, \t\r\n]{200,}+)\]")
_MARK = ".0_0_0e0_0_0"


def parse_toml(text: str) -> dict[str, Any]:
    """The same result, or error, as `tomllib.loads`."""
    rows: list[Any] = []
    restored: list[int] = []

    def set_aside(row: re.Match[str]) -> str:
        try:
            rows.append(json.loads(f"[{row[1].rstrip().removesuffix(',')}]"))
        except ValueError:
            return row[0]
        return f"[{len(rows) - 1}{_MARK}]"

    def number(literal: str) -> Any:
        return (int(literal.removesuffix(_MARK)),) if literal.endswith(_MARK) else float(literal)

    def restore(item: Any) -> Any:
        match item:
            case dict():
                return {key: restore(each) for key, each in item.items()}
            case [(int(place),) as mark] if isinstance(mark, tuple):
                restored.append(place)
                return rows[place]
            case list():
                return [restore(each) for each in item]
        return item

    if _MARK not in text:
        with suppress(ValueError):
            data: dict[str, Any] = restore(tomllib.loads(_ROW.sub(set_aside, text), parse_float=number))
            if len(restored) == len(rows) and all(rows):  # else one was empty, or inside a string or comment
                return data
    return tomllib.loads(text)
