"""The MathML of an SBML-qual function term as a model file's rule.

biodivine-aeon is not used for this. It takes a threshold's id for its species, and refuses valid files: those with
several terms or outputs, a three-way xor, or signs that disagree with the rule.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise, product
from xml.etree.ElementTree import Element

MOST_DEPTH = 40  # of different operators within each other
MOST_CHARACTERS = 200_000  # each xor doubles what is in it

Levels = Mapping[str, str | float]  # an id -> its gene, as a rule spells it, or its threshold

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "leq": operator.le,
    "gt": operator.gt,
    "geq": operator.ge,
}


class Unimportable(ValueError):
    """What is wrong with a network. Whoever opened the file adds its name."""


def rule_of(node: Element, levels: Levels, depth: int = 0) -> str:
    """A name, a negation or a bracket."""
    if depth > MOST_DEPTH:
        raise Unimportable(f"is nested more than {MOST_DEPTH} deep, which is the limit")
    if _tag(node) in ("true", "false"):
        return _tag(node)
    if _tag(node) != "apply":
        return _compared(operator.ne, _level(node, levels), 0)
    name = _tag(node[0]) if len(node) else "an empty apply"
    if name in _RELATIONS and len(node) > 2:
        pairs = pairwise(_level(each, levels) for each in node[1:])
        return joined("&", [_compared(_RELATIONS[name], *pair) for pair in pairs])
    if name not in ("and", "or", "xor") and (name, len(node)) not in (("not", 2), ("implies", 3)):
        raise Unimportable(
            f"uses {name} in a way that cannot be imported; write it with and, or, xor, not and comparisons"
        )
    parts, size = [], 0
    for each in _operands(node, name):
        parts.append(rule_of(each, levels, depth + 1))
        _check_size(size := size + len(parts[-1]))
    if name == "xor":
        return _odd(parts)
    if name == "implies":
        return joined("|", [negated(parts[0]), parts[1]])
    return negated(parts[0]) if name == "not" else joined("&" if name == "and" else "|", parts)


def joined(sign: str, parts: list[str]) -> str:
    parts = list(dict.fromkeys(parts)) or ["true" if sign == "&" else "false"]
    return parts[0] if len(parts) == 1 else f"({f' {sign} '.join(parts)})"


def negated(part: str) -> str:
    return part[1:] if part.startswith("!") else f"!{part}"


def _tag(node: Element) -> str:
    return node.tag.rpartition("}")[2]


def _operands(node: Element, name: str) -> Iterator[Element]:
    """Exporters write a long `or` as one within another, thousands deep. Those are laid flat, without recursion."""
    waiting = node[:0:-1]
    while waiting:
        each = waiting.pop()
        if name in ("and", "or", "xor") and _tag(each) == "apply" and len(each) and _tag(each[0]) == name:
            waiting += each[:0:-1]
        else:
            yield each


def _odd(parts: list[str]) -> str:
    """By halves, so that the length grows as the square of the count, and not as two to its power."""
    if len(parts) < 2:
        return joined("|", parts)
    left, right = _odd(parts[: len(parts) // 2]), _odd(parts[len(parts) // 2 :])
    _check_size(2 * (len(left) + len(right)))
    return f"({left} & {negated(right)} | {negated(left)} & {right})"


def _check_size(size: int) -> None:
    if size > MOST_CHARACTERS:
        raise Unimportable(f"is longer than the limit of {MOST_CHARACTERS:,} characters in and, or and not; split it")


def _level(node: Element, levels: Levels) -> str | float:
    text = (node.text or "").strip()
    if _tag(node) == "cn" and text.replace(".", "", 1).removeprefix("-").isdecimal():
        return float(text)
    if _tag(node) != "ci":
        raise Unimportable(f"has {_tag(node)} {text[:20]} where a species or a level should be")
    if (level := levels.get(text)) is None:
        raise Unimportable(f"uses {text[:40]}, which is no species, nor an input with a thresholdLevel")
    return level


def _compared(holds: Callable[[float, float], bool], left: str | float, right: str | float) -> str:
    """By trying each level of the genes on its two sides."""
    genes = list(dict.fromkeys(side for side in (left, right) if isinstance(side, str)))
    cases = []
    for values in product((0, 1), repeat=len(genes)):
        level = dict(zip(genes, values, strict=True))
        if holds(*(level[side] if isinstance(side, str) else side for side in (left, right))):
            cases.append(joined("&", [gene if level[gene] else f"!{gene}" for gene in genes]))
    return joined("|", cases)
