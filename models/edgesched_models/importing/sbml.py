"""SBML-qual networks."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from edgesched.errors import InputError
from edgesched_models.importing.mathml import Levels, Unimportable, joined, negated, rule_of
from edgesched_models.importing.source import GeneRules
from edgesched_models.model_file.boolean_rules import quote_name

_QUAL = "{http://www.sbml.org/sbml/level3/version1/qual/version1}"
_MATH = "{http://www.w3.org/1998/Math/MathML}"


def read_sbml(path: Path, data: bytes) -> GeneRules:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: is not well-formed XML: {error}. Export it again.") from None
    try:
        return GeneRules("SBML-qual", _rules(root))
    except Unimportable as error:
        raise InputError(f"{path}: cannot be imported: {error}.") from None


def _rules(root: Element) -> dict[str, str | None]:
    genes = _names(root)
    spelt = {key: quote_name(gene) for key, gene in genes.items()}
    rules: dict[str, str | None] = dict.fromkeys(genes.values())
    for transition in root.iter(f"{_QUAL}transition"):
        keys = [each.get(f"{_QUAL}qualitativeSpecies", "") for each in transition.iter(f"{_QUAL}output")]
        if unknown := [key for key in keys if key not in genes]:
            raise Unimportable(f"a transition's output is {unknown[0]!r}, which is no species")
        outputs = list(dict.fromkeys(genes[key] for key in keys))
        rule = _rule(transition, ", ".join(outputs), spelt)
        for gene in outputs if rule else ():
            if rules[gene] not in (None, rule):
                raise Unimportable(f"{gene} is the output of two transitions; give it one")
            rules[gene] = rule
    return rules


def _names(root: Element) -> dict[str, str]:
    """Each species' name by its id; the id stands in where a name is missing or shared."""
    names = {}
    for species in root.iter(f"{_QUAL}qualitativeSpecies"):
        key = species.get(f"{_QUAL}id", "")
        names[key] = " ".join(species.get(f"{_QUAL}name", "").split()) or key
        _require_boolean(names[key], species.get(f"{_QUAL}maxLevel", "1"))
    if not names:
        raise Unimportable("it has no qualitative species. Export the model as SBML-qual, not as reactions")
    taken = Counter([*names.values(), *names])
    return {key: name if taken[name] == 1 else key for key, name in names.items()}


def _require_boolean(gene: str, level: str) -> None:
    if level.strip() not in ("0", "1"):
        raise Unimportable(
            f"{gene} is multi-valued (it has level {level}). Booleanize the network first, as GINsim and "
            "bioLQM can, or write its variables as tables"
        )


def _rule(transition: Element, gene: str, spelt: Levels) -> str | None:
    """None if it has no terms. The standard has terms of different levels never overlap. Signs change nothing."""
    inputs = list(transition.iter(f"{_QUAL}input"))
    for port in (*inputs, *transition.iter(f"{_QUAL}output")):
        if (effect := port.get(f"{_QUAL}transitionEffect")) in ("production", "consumption"):
            raise Unimportable(f"the transition for {gene} is a Petri net's ({effect}), not a logical rule")
    default, terms = transition.find(f".//{_QUAL}defaultTerm"), list(transition.iter(f"{_QUAL}functionTerm"))
    if default is None and not terms:
        return None
    usual, *levels = (
        "0" if each is None else each.get(f"{_QUAL}resultLevel", "none").strip() for each in (default, *terms)
    )
    for level in (usual, *levels):
        _require_boolean(gene, level)
    conditions = [term.find(f"{_MATH}math/*") for term, level in zip(terms, levels, strict=True) if level != usual]
    if None in conditions:
        raise Unimportable(f"a function term for {gene} has no condition")
    stated = {each.get(f"{_QUAL}id", ""): each.get(f"{_QUAL}thresholdLevel", "").strip() for each in inputs}
    thresholds = {key: float(level) for key, level in stated.items() if level.isdecimal()}
    try:
        differs = joined("|", [rule_of(each, {**thresholds, **spelt}) for each in conditions if each is not None])
    except Unimportable as error:
        raise Unimportable(f"the rule for {gene} {error}") from None
    return negated(differs) if usual == "1" else differs.removeprefix("(")[: -1 if differs[0] == "(" else None]
