"""Matching names and words however they are spelt."""

import re
import unicodedata
from collections.abc import Collection


def folded(text: str) -> str:
    """The same for spellings that a reader would take as one word: "Off", "off." and " OFF"."""
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()


def plain_name(name: str) -> str:
    """What is left of a column's name without its letter case and word separators."""
    return re.sub(r"[\s_-]+", "", folded(name))


def find_name(name: str, names: Collection[str]) -> str | None:
    similar = [name] if name in names else [each for each in names if plain_name(each) == plain_name(name)]
    return similar[0] if len(similar) == 1 else None
