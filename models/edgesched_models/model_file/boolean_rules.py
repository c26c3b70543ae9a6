"""Boolean rules such as `a & !(b | c)`. They are parsed, never evaluated as code."""

import ast
import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from edgesched.arrays import Bools

# A name is a run of letters, digits, "_" and ".", or anything between backticks.
_TOKEN = re.compile(r"`([^`]+)`|([\w.]+)|(&&?|\|\|?|[!~()])|(\S)")
_WORDS = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "(": "(", ")": ")"}
_WORDS |= {"and": "and", "or": "or", "not": "not", "true": "1", "false": "0", "1": "1", "0": "0"}


class Rule:
    def __init__(self, text: str) -> None:
        """Raises ValueError if `text` is not a rule."""
        places: dict[str, int] = {}
        words = []
        for quoted, bare, symbol, stray in _TOKEN.findall(text):
            if stray:
                raise ValueError(f"has a {stray!r}; use names, & (and), | (or), ! (not) and brackets")
            known = None if quoted else _WORDS.get(symbol or bare.lower())
            words.append(known or f"_{places.setdefault(quoted or bare, len(places))}")
        self.names = list(places)
        try:
            self._tree = ast.parse(" ".join(words), mode="eval").body
            self.evaluate([np.zeros(1, bool)] * len(places))
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError("is not a whole rule; check its brackets, and that & or | stands between names") from None

    def evaluate(self, inputs: Sequence[Bools]) -> Bools:
        """The rule's value, given one array for each of `names`."""

        def value(node: ast.expr) -> Bools:
            match node:
                case ast.Name(id=name):
                    return inputs[int(name[1:])]
                case ast.Constant(value=constant):
                    return np.array(bool(constant))
                case ast.UnaryOp(operand=operand):
                    return np.logical_not(value(operand))
                case ast.BoolOp(op=operator, values=operands):
                    return reduce(
                        np.logical_and if isinstance(operator, ast.And) else np.logical_or, map(value, operands)
                    )
            raise SyntaxError

        return value(self._tree)


def quote_name(name: str) -> str:
    """A variable's name as a rule must spell it."""
    return name if re.fullmatch(r"[\w.]+", name) and name.lower() not in _WORDS else f"`{name}`"
