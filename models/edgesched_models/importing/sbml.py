"""SBML-qual networks.

biodivine-aeon parses the mathematics, after the file is put in the form that it reads rightly. Left
alone it rewrites names, takes a threshold's id for its species, ignores what a transition does to
its output, and refuses several function terms or a default level of 1.
"""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from biodivine_aeon import BooleanNetwork

from edgesched.errors import InputError
from edgesched_models.importing.functions import Network, rule_text

_QUAL = "{http://www.sbml.org/sbml/level3/version1/qual/version1}"
_MATH = "{http://www.w3.org/1998/Math/MathML}"


def read_sbml(path: Path, data: bytes) -> Network:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: is not well-formed XML: {error}. Export it again.") from None
    try:
        genes = _take_names(root)
        for transition in root.iter(f"{_QUAL}transition"):
            _normalise(transition, genes)
        network = BooleanNetwork.from_sbml(ElementTree.tostring(root, encoding="unicode"))
        functions = {species: network.get_update_function(species) for species in genes}
        rules = {genes[key]: None if each is None else rule_text(each, genes) for key, each in functions.items()}
    except (ValueError, RuntimeError, LookupError) as error:
        raise InputError(f"{path}: cannot be imported: {str(error).rstrip('.')}.") from None
    return Network("SBML-qual", rules)


def _take_names(root: Element) -> dict[str, str]:
    """Each species' name by its id; the id stands in where a name is missing or shared."""
    names = {}
    for species in root.iter(f"{_QUAL}qualitativeSpecies"):
        key = species.get(f"{_QUAL}id", "")
        names[key] = " ".join(species.attrib.pop(f"{_QUAL}name", "").split()) or key
        _require_boolean(names[key], species.get(f"{_QUAL}maxLevel", "1"))
    if not names:
        raise ValueError("it has no qualitative species. Export the model as SBML-qual, not as reactions")
    taken = Counter([*names.values(), *names])
    return {key: name if taken[name] == 1 else key for key, name in names.items()}


def _require_boolean(gene: str, level: str) -> None:
    if level.strip() not in ("0", "1"):
        raise ValueError(
            f"{gene} is multi-valued (it has level {level}). Booleanize the network first, as GINsim and "
            "bioLQM can, or write its variables as tables"
        )


def _normalise(transition: Element, genes: dict[str, str]) -> None:
    outputs = list(transition.iter(f"{_QUAL}output"))
    gene = ", ".join(genes.get(each.get(f"{_QUAL}qualitativeSpecies", ""), "an unknown species") for each in outputs)
    inputs = list(transition.iter(f"{_QUAL}input"))
    for port in inputs + outputs:
        effect = port.get(f"{_QUAL}transitionEffect")
        if effect in ("production", "consumption"):
            raise ValueError(f"the transition for {gene} is a Petri net's ({effect}), not a logical rule")

    thresholds = {each.get(f"{_QUAL}id"): each.get(f"{_QUAL}thresholdLevel") for each in inputs}
    for name in transition.iter(f"{_MATH}ci"):
        key = (name.text or "").strip()
        if key in thresholds and key not in genes:
            if thresholds[key] is None:
                raise ValueError(f"the rule for {gene} uses the threshold {key}, which has no thresholdLevel")
            name.tag, name.text = f"{_MATH}cn", thresholds[key]
    for terms in transition.iter(f"{_QUAL}listOfFunctionTerms"):
        _merge_terms(terms, gene)


def _merge_terms(terms: Element, gene: str) -> None:
    """Leave a default of 0 and one term for 1. The standard has terms of different levels never overlap."""
    default, others = terms.find(f"{_QUAL}defaultTerm"), terms.findall(f"{_QUAL}functionTerm")
    if default is None:
        return
    level, *levels = (term.get(f"{_QUAL}resultLevel", "none").strip() for term in (default, *others))
    for each in (level, *levels):
        _require_boolean(gene, each)
    conditions = [term.find(f"{_MATH}math/*") for term, own in zip(others, levels, strict=True) if own != level]
    if None in conditions:
        raise ValueError(f"a function term for {gene} has no condition")
    for term in others:
        terms.remove(term)
    if conditions:
        default.set(f"{_QUAL}resultLevel", "0")
        parent = SubElement(SubElement(terms, f"{_QUAL}functionTerm", {f"{_QUAL}resultLevel": "1"}), f"{_MATH}math")
        for operator in ["not"] * (level == "1") + ["or"] * (len(conditions) > 1):
            parent = SubElement(parent, f"{_MATH}apply")
            SubElement(parent, _MATH + operator)
        parent.extend(condition for condition in conditions if condition is not None)
