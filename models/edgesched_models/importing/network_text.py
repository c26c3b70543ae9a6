"""Networks with a rule on each line: `gene, rule` (.bnet, BoolNet), `gene *= rule` (BooleanNet) or AEON's.

biodivine-aeon parses each rule alone and under plain names, since it gives no line numbers, takes
TRUE for a gene, and rejects comments after a rule and names such as Ca2+.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from biodivine_aeon import BooleanNetwork

from edgesched.errors import InputError
from edgesched_models.importing.functions import rule_text
from edgesched_models.importing.source import GeneRules, read_text

MOST_OPERATORS = 10_000  # in one rule; the parser recurses on each, and crashes at a few times this

_NAME, _BOOLEANNET_NAME = r"\w[\w.]*", r"\w[\w.+-]*"
_HEADER = re.compile(r"targets?\W+(factors?|functions?)(\W+probabilit(y|ies))?", re.IGNORECASE)
_RULE = re.compile(rf"({_NAME})(?:\s*[,;]| *\t)\s*(.*)")
_ARROW = re.compile(rf"({_NAME})\s*-[>|?]\??\s*({_NAME})")
_AEON_RULE = re.compile(rf"\$\s*({_NAME})\s*:(.*)")
_UPDATE = re.compile(rf"(?:\d+\s*:\s*)?({_BOOLEANNET_NAME})\s*\*\s*=(.*)")
_INITIAL = re.compile(rf"((?:{_BOOLEANNET_NAME}\s*=\s*)+)(?:true|false|random|[01])", re.IGNORECASE)
_WORDS = {"and": "&", "or": "|", "not": "!", "true": "true", "1": "true", "false": "false", "0": "false"}

Line = tuple[int, str]
Definition = tuple[int, str, str | None]  # line number, gene, and its rule if the line gives one


def read_rule_lines(path: Path) -> GeneRules:
    stripped = (line.partition("#")[0].replace('"', "").strip() for line in re.split(r"\r\n?|\n", read_text(path)))
    lines = [(number, text) for number, line in enumerate(stripped, start=1) if (text := line.rstrip(",; \t"))]
    booleannet = any(_UPDATE.match(text) for _, text in lines)
    aeon = any(_AEON_RULE.match(text) or _ARROW.fullmatch(text) for _, text in lines)
    form, definitions = ("BooleanNet", _booleannet_lines) if booleannet else ("BoolNet", _bnet_lines)
    form, definitions = ("AEON", _aeon_lines) if aeon and not booleannet else (form, definitions)
    rules: dict[str, str | None] = {}
    first_use: dict[str, int] = {}
    for number, gene, text in definitions(path, lines):
        if text is None:
            rules.setdefault(gene, None)
            continue
        try:
            if rules.get(gene):
                raise ValueError("is its second; keep one rule for each gene")
            rules[gene], regulators = _parse(text, booleannet)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: the rule for {gene} {error}.") from None
        for regulator in regulators:
            first_use.setdefault(regulator, number)

    inputs = {gene: number for gene, number in first_use.items() if gene not in rules}
    by_lower_case = {gene.lower(): gene for gene in rules}
    for gene, number in inputs.items():
        if gene.lower() in by_lower_case:
            raise InputError(
                f"{path}, line {number}: {gene} has no rule, and differs only in case from "
                f"{by_lower_case[gene.lower()]}. Spell them alike, or give each a rule."
            )
    return GeneRules(form, rules | dict.fromkeys(inputs))


def _bnet_lines(path: Path, lines: list[Line]) -> Iterator[Definition]:
    header = next((number for number, text in lines if _HEADER.fullmatch(text)), 0)
    for number, text in lines:
        match = _RULE.fullmatch(text)
        if not header and {"targets", "factors"} <= set(re.findall(r"\w+", text.lower())):
            raise InputError(f"{path}, line {number}: the columns must be targets, then factors. Remove any others.")
        if _HEADER.fullmatch(text) or (number < header and not match):  # a title may stand above the header
            continue
        if not match or number < header:
            problem = "stands above the header" if match else "is not `gene, rule` or `gene *= rule`"
            raise InputError(f"{path}, line {number}: {text[:60]!r} {problem}. If it is a remark, start it with #.")
        rule, *weight = re.split(r"[,;\t](?= *[\d.]+$)", match[2])
        if weight and not re.fullmatch(r"1(\.0*)?", weight[0].strip()):
            raise InputError(
                f"{path}, line {number}: {match[1]} has a rule with probability {weight[0].strip()}. "
                "Probabilistic networks cannot be imported; give each gene one rule."
            )
        yield number, match[1], rule


def _booleannet_lines(path: Path, lines: list[Line]) -> Iterator[Definition]:
    for number, text in lines:
        if update := _UPDATE.fullmatch(text):
            yield number, update[1], update[2]
        elif initial := _INITIAL.fullmatch(text):
            yield from ((number, gene, None) for gene in re.findall(_BOOLEANNET_NAME, initial[1]))
        else:
            raise InputError(
                f"{path}, line {number}: {text[:60]!r} is not `gene *= rule` or `gene = True`. "
                "If it is a remark, start it with #."
            )


def _aeon_lines(path: Path, lines: list[Line]) -> Iterator[Definition]:
    """Arrows declare genes. Their signs change no rule."""
    ruled = {rule[1] for _, text in lines if (rule := _AEON_RULE.fullmatch(text))}
    for number, text in lines:
        if rule := _AEON_RULE.fullmatch(text):
            yield number, rule[1], rule[2]
        elif not (arrow := _ARROW.fullmatch(text)):
            raise InputError(
                f"{path}, line {number}: {text[:60]!r} is not `a -> b` or `$gene: rule`, as in AEON's files."
            )
        elif arrow[2] in ruled or arrow[1] == arrow[2]:
            yield number, arrow[1], None
        else:
            raise InputError(
                f"{path}, line {number}: {arrow[2]} is regulated, but has no rule. Add `${arrow[2]}: RULE`."
            )


def _parse(text: str, booleannet: bool) -> tuple[str, list[str]]:
    """The rule as a model file spells it, and the genes in it. Raises ValueError."""
    aliases: dict[str, str] = {}

    def alias(word: re.Match[str]) -> str:
        name, follower = word.groups()
        if name.lower() in _WORDS:
            return _WORDS[name.lower()] + follower
        if follower:
            feature = "a time delay" if "[" in follower else f"the function {name}()"
            raise ValueError(f"uses {feature}, which cannot be imported; write it with and, or and not")
        if name.replace(".", "").isdigit() or (booleannet and name.lower() == "random"):
            raise ValueError(f"uses the value {name}; only rules that give 0 or 1 for certain can be imported")
        return aliases.setdefault(name, f"g{len(aliases)}")

    if len(re.findall(r"[(!~&|^>]|\b(?:and|or|not)\b", text, re.IGNORECASE)) > MOST_OPERATORS:
        raise ValueError(f"has more than {MOST_OPERATORS:,} operators and brackets, which is the limit")
    plain = re.sub(rf"({_BOOLEANNET_NAME if booleannet else _NAME})(\s*[(\[]|)", alias, text)
    plain = plain.replace("&&", "&").replace("||", "|").replace("~", "!")
    try:
        function = BooleanNetwork.from_bnet(f"gene, {plain}").get_update_function("gene")
    except RuntimeError:
        function = None
    if function is None:
        raise ValueError("cannot be read; check its brackets, and that & (and) or | (or) stands between names")
    return rule_text(function, {short: name for name, short in aliases.items()}), list(aliases)
