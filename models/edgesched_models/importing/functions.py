"""biodivine-aeon's update functions as a model file's rules."""

import re
from collections.abc import Mapping

from biodivine_aeon import UpdateFunction

from edgesched_models.model_file.boolean_rules import quote_name

_MOST_PARITY_OPERATORS = 8  # each can double the length of a rule in & and |


def rule_text(function: UpdateFunction, genes: Mapping[str, str]) -> str:
    """`genes` maps the parser's names to the file's. Raises ValueError for a rule that would grow too long."""
    if len(re.findall(r"\^|<=>", str(function))) > _MOST_PARITY_OPERATORS:
        raise ValueError(f"has more than {_MOST_PARITY_OPERATORS} xor or equivalence operators; split it")
    text = str(function.to_and_or_normal_form())
    return re.sub(r"\w+", lambda word: quote_name(genes[word[0]]) if word[0] in genes else word[0], text)
