"""Boolean networks, in any of their formats, as variables with rules."""

import re
from pathlib import Path

from edgesched.errors import InputError
from edgesched.storage.files import read_bounded
from edgesched_models.importing.other_formats import refuse_other_formats
from edgesched_models.importing.sbml import read_sbml
from edgesched_models.importing.source import MOST_BYTES, Assumptions, Translation
from edgesched_models.model_file import writing
from edgesched_models.model_file.boolean_rules import quote_name


def read_network(path: Path, assumptions: Assumptions) -> Translation:
    from edgesched_models.importing.network_text import (
        read_rule_lines,
    )  # biodivine-aeon, which attack graphs do not need

    data = read_bounded(path, MOST_BYTES)
    refuse_other_formats(path, data)
    is_xml = path.suffix.lower() in (".sbml", ".xml") or re.match(rb"\W*<(\?xml|sbml|!--)", data[:200])
    network = read_sbml(path, data) if is_xml else read_rule_lines(path)
    if not network.rules:
        raise InputError(f"{path}: has no genes. Give a .bnet, BoolNet, BooleanNet, AEON or SBML-qual network.")

    # One order for all formats, so that a network gives the same model whichever it was saved in.
    genes = sorted(network.rules, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(20), name.lower()), name))
    inputs = [gene for gene in genes if network.rules[gene] is None]
    notes = [
        "All genes update together, from a uniform start; any initial values or update order are left out.",
        f"After each update a gene flips with probability {assumptions.flip:g} (--flip).",
        *([f"Inputs with no rule hold their value, apart from the flips: {', '.join(inputs)}."] if inputs else []),
    ]
    variables = {
        gene: writing.entries({"rule": network.rules[gene] or quote_name(gene), "flip": assumptions.flip})
        for gene in genes
    }
    return Translation(path, f"{network.format} network", path.stem, variables, notes, assumptions.step)
