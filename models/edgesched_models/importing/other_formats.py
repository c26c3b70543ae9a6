"""Refusing by name the formats of models that we do not import."""

import re
from pathlib import Path

from edgesched.errors import InputError
from edgesched_models.file_kinds import UTF_16, file_kind

_BY_HAND = "Write its tables in a model file (docs/reference/model-file.md)."
_AS_SBML = "Export it as SBML-qual."
_READ = "`import` reads .bnet, BoolNet, BooleanNet, AEON, SBML-qual, and MulVAL's VERTICES.CSV and ARCS.CSV."
_FORMATS = (  # what it is, its suffixes, what its text holds, and the remedy
    ("a GINsim model", ".zginml .ginml", rb"<gxl\b", _AS_SBML),
    ("a MaBoSS model", ".bnd", rb"^[Nn]ode \w+\s*\{\s*(logic|rate_up)\b", "Convert it to SBML-qual, as bioLQM can."),
    ("a POMDP in Cassandra's format (.pomdp)", ".pomdp .mdp", rb"^discount *:", _BY_HAND),
    ("a POMDPX model", ".pomdpx", rb"<pomdpx\b", _BY_HAND),
    ("a Bayesian network in BIF", ".bif .xmlbif .bifxml", rb"^network\b[^,\n]*\s*\{|<BIF\b", _BY_HAND),
    ("a GeNIe Bayesian network", ".xdsl", rb"<smile\b", _BY_HAND),
    ("a Hugin or Netica Bayesian network", ".hugin .dne .neta", rb"^net\s*\{|^bnet \w+ \{", _BY_HAND),
    ("a Bayesian network in DSC or UAI form", ".dsc .uai", rb"^belief network |\A(BAYES|MARKOV)\s+\d", _BY_HAND),
    ("a PRISM model", ".prism .pm .nm", rb"\A\s*(dtmc|ctmc|mdp|pomdp)\s*$", _BY_HAND),
    ("an RDDL or PDDL model", ".rddl .pddl", rb"^domain \w+ \{|^\(define ", _BY_HAND),
    ("a Petri net in PNML", ".pnml", rb"<pnml\b", _READ),
    ("a drawing of a graph, with no rules", ".dot .gv .gml .graphml .sif", rb"^digraph\b.*\{|<graphml\b", _READ),
    ("MulVAL's XML", "", rb"<attack_graph\b", "Give the folder with its VERTICES.CSV and ARCS.CSV."),
    ("a spreadsheet", ".xlsx .xls .ods", rb"(?!)", "Save it as CSV."),
    ("a TOML file", ".toml", rb"(?!)", "A model file needs no import: give it to `edgesched train`."),
)


def refuse_other_formats(path: Path, data: bytes) -> None:
    for what, suffixes, pattern, remedy in _FORMATS:
        if path.suffix.lower() in suffixes.split() or re.search(pattern, data[:4096], re.MULTILINE):
            raise InputError(f"{path}: is {what}, which cannot be imported. {remedy}")
    if (kind := file_kind(data[:512])) not in (None, UTF_16, "an XML file"):
        raise InputError(f"{path}: is {kind}, which cannot be imported. {_READ}")
