"""Imported networks against truth tables that are worked out from the source's own text."""

import re
from itertools import product

import numpy as np
import pytest

from dense_oracle import truth_of
from edgesched import InputError, Scheduler
from edgesched_models import load_model
from edgesched_models.importing import Assumptions, import_model
from support import quick_bundle, shared

TEXT_SAMPLES = [
    *("TLGL_Small.txt", "boolnet_cellcycle.txt", "cell_cycle_2016.txt", "phase_switch.txt"),
    "bbm_023_cellcycle2006.bnet",
    *(f"pyboolnet_{name}.bnet" for name in ("arellano_rootstem", "calzone_cellfate", "faure_cellcycle", "irons_yeast")),
    *(f"pyboolnet_{name}.bnet" for name in ("klamt_tcr", "n12c5", "remy_tumorigenesis", "xiao_wnt5a", "zhang_tlgl")),
]
RULES = {"a": "b | c & !a", "b": "!(a | c)", "c": "c"}


@pytest.fixture
def imported(tmp_path):
    def run(source, name="net.bnet", **assumptions):
        if isinstance(source, str):
            (tmp_path / name).write_bytes(source.encode())
            source = tmp_path / name
        import_model(source, tmp_path / "model.toml", Assumptions(**assumptions))
        return load_model(tmp_path / "model.toml")

    return run


def assert_follows(model, rules, flip=0.05):
    assert set(model.variable_index) == set(model.sensor_index) == set(rules)
    for gene in model.variables:
        parents = [model.variables[parent].name for parent in gene.parents]
        mentioned = {"".join(each) for each in re.findall(r"`([^`]+)`|(\w+)", rules[gene.name])} & set(rules)
        names = parents + sorted(mentioned - set(parents))
        on = [
            truth_of(rules[gene.name], dict(zip(names, row, strict=True))) for row in product((0, 1), repeat=len(names))
        ]
        np.testing.assert_allclose(gene.table[:, 1].repeat(len(on) // len(gene.table)), np.where(on, 1 - flip, flip))
        assert gene.initial.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_published_network_keeps_its_truth_tables(name, imported):
    path = shared(f"data/networks/{name}")
    rules = dict(re.findall(r"^(?!targets)(\w+) *(?:,|\*=)(.*)", path.read_text(), re.MULTILINE))
    used = set(re.findall(r"\b[A-Za-z]\w*", " ".join(rules.values()))) - {"and", "or", "not"}
    assert_follows(imported(path), {gene: gene for gene in used} | rules)


def test_one_network_in_three_files_gives_the_same_posteriors(imported):
    joints = []
    for ending in (".bnet", "_aeon.sbml", "_cellcollective.sbml"):
        scheduler = Scheduler(quick_bundle(imported(shared(f"data/networks/bbm_023_cellcycle2006{ending}"))))
        for step, gene in enumerate(scheduler.model.sensor_index):
            scheduler.choose()
            posterior = scheduler.observe({gene: step % 2})
        joints.append(posterior.joint)
    np.testing.assert_allclose(joints[1:], joints[:2], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "a, b | c & !a\nb, !(a | c)",
        "\ufefftargets, factors\r\na, b | c & !a # why\r\n\r\nb, !(a | c)\r\n",
        'My network\n"Targets";"Factors"\n"a";"b || c && ~a"\n;\n"b";"!(a | c)";\n',
        "targets\tfactors\ra\tb | c & !a\rb\t!(a | c)",
        "targets, factors, probabilities\na, b | c & !a, 1\nb, !(a | c) & TRUE | FALSE, 1.0",
        "a, !b => c & !a\nb, !(a | c) <=> 1\nc, c ^ 0",
        "a = b = Random\nc = True\n1: a* = b OR c and not a # why\n2: b *= not(a or c)",
    ],
)
def test_every_way_of_saving_a_network_gives_the_same_rules(text, imported):
    assert_follows(imported(text, flip=0.1), RULES, flip=0.1)


def test_genes_keep_awkward_names(imported):
    model = imported("Ca2+c *= not IL-2 or g1\ng1 *= notch and é.1\ngene *= 0")
    rules = {"Ca2+c": "!`IL-2` | g1", "g1": "notch & `é.1`", "gene": "0", "notch": "notch"}
    assert_follows(model, rules | {"IL-2": "`IL-2`", "é.1": "`é.1`"})


def test_sensor_error_sets_each_likelihood(imported):
    assert imported("a, !a", sensor_error=0.3).sensors[0].response.table.tolist() == [[0.7, 0.3], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a, b\nb, (a", "line 2: the rule for b cannot be read"),
        ("a, b\n\na, c", "line 3: the rule for a is its second"),
        ("a, maj(b, c, d)", r"function maj\(\)"),
        ("a, b[-2]", "time delay"),
        ("a, b, 0.4\na, c, 0.6", "line 1: a has a rule with probability 0.4"),
        ("a, 2", "value 2"),
        ("a *= Random", "value Random"),
        ("a, b + c", "cannot be read"),
        ("a, b\nb,", "line 2"),
        ("CycD, cycd", "differs only in case"),
        ("a, b\ntargets, factors\nb, a", "line 1: .* above the header"),
        ("a *= b\nb = a", "line 2"),
        ("factors, targets\nb, a", "line 1: the columns must be"),
        ("a -> b\nb -| a\n$a: !b", "line 1: b is regulated, but has no rule"),
        ("discount: 0.95\nvalues: reward", "POMDP"),
        ("network asia {\n}", "BIF"),
        ("PK\x03\x04", "zip archive"),
        ('<?xml version="1.0"?><gxl/>', "GINsim.*SBML-qual"),
        ("# nothing", "no genes"),
        ("a, " + "(" * 50_000 + "b" + ")" * 50_000, "limit"),
        ("a, " + " ^ ".join(f"b{n}" for n in range(40)), "xor"),
        ("a, " + " | ".join(f"b{n}" for n in range(40)), "variables.a depends on 40 variables"),
        ("<?xml version='1.0'?><sbml>", "not well-formed"),
        ("<sbml><model/></sbml>", "no qualitative species"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_represented_is_refused_and_the_output_kept(text, message, imported, tmp_path):
    (tmp_path / "model.toml").write_text("[variables] # kept")
    with pytest.raises(InputError, match=rf"net\.bnet.*{message}"):
        imported(text)
    assert (tmp_path / "model.toml").read_text() == "[variables] # kept"


def test_source_is_never_overwritten(tmp_path):
    (tmp_path / "net.bnet").write_text("a, a")
    with pytest.raises(InputError, match="being imported"):
        import_model(tmp_path / "net.bnet", tmp_path / "net.bnet")


@pytest.mark.parametrize("text", ["a\t, !b\nb ,\ta", "#name:x\na -> b\nb -|? a\n$a: !b\n$b : a"])
def test_tabs_round_the_comma_and_aeons_arrows_are_read(text, imported):
    assert_follows(imported(text), {"a": "!b", "b": "a"})


@pytest.mark.parametrize(("name", "kind"), [("a.pomdp", "POMDP"), ("a.bif", "BIF"), ("a.zginml", "GINsim.*SBML-qual")])
def test_another_tools_file_is_refused_by_name(name, kind, imported):
    with pytest.raises(InputError, match=kind):
        imported("a, b", name)


def test_an_edited_model_is_kept_and_a_foreign_file_needs_force(tmp_path):
    (source := tmp_path / "net.bnet").write_text("a, !a")
    (output := tmp_path / "model.toml").write_text("[project]")
    with pytest.raises(InputError, match="--force"):
        import_model(source, output)
    import_model(source, output, force=True)
    output.write_text(edited := output.read_text() + "half an edit = ")
    import_model(source, output)
    assert [each.read_text() for each in sorted(tmp_path.glob("*.bak"))] == ["[project]", edited]


def apply(operator, *operands):
    return f"<apply><{operator}/>{''.join(operands)}</apply>"


def compare(operator, left, right):
    right = f"<cn>{right}</cn>" if isinstance(right, int) else f"<ci> {right} </ci>"
    return f"<apply><{operator}/><ci>{left}</ci>{right}</apply>"


B, C = compare("eq", "s1", 1), compare("eq", "s2", 1)


def sbml(default, *terms, effect="assignmentLevel", names=("IL-2 (free)", "b", "c")):
    species = "".join(f'<q:qualitativeSpecies q:id="s{n}" q:name="{name}"/>' for n, name in enumerate(names))
    inputs = "".join(
        f'<q:input q:id="t{n}" q:qualitativeSpecies="s{n}" q:thresholdLevel="1" q:transitionEffect="none"/>'
        for n in (1, 2)
    )
    math = '<math xmlns="http://www.w3.org/1998/Math/MathML">'
    body = "".join(f'<q:functionTerm q:resultLevel="{level}">{math}{x}</math></q:functionTerm>' for level, x in terms)
    return f"""<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core"
      xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1"><model>
      <q:listOfQualitativeSpecies>{species}</q:listOfQualitativeSpecies>
      <q:listOfTransitions><q:transition><q:listOfInputs>{inputs}</q:listOfInputs>
      <q:listOfOutputs><q:output q:qualitativeSpecies="s0" q:transitionEffect="{effect}"/></q:listOfOutputs>
      <q:listOfFunctionTerms><q:defaultTerm q:resultLevel="{default}"/>{body}</q:listOfFunctionTerms>
      </q:transition></q:listOfTransitions></model></sbml>"""


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (sbml(0, (1, compare("geq", "s1", "t1"))), "b"),
        (sbml(0, (1, compare("lt", "s1", "t1"))), "!b"),
        (sbml(1, (0, compare("eq", "s1", 1))), "!b"),
        (sbml(0, *((1, compare("eq", f"s{n}", n - 1)) for n in (1, 2, 2))), "!b | c"),
        (sbml(1, (0, compare("eq", "s1", 1)), (0, compare("gt", "s2", 0))), "!b & !c"),
        (sbml(0, (0, compare("eq", "s1", 1)), (1, compare("eq", "s1", 0))), "!b"),
        (sbml(1), "1"),
        (sbml(0, (1, compare("neq", "s1", "s2"))), "b & !c | !b & c"),
        (sbml(0, (1, apply("implies", B, C))), "!b | c"),
        (sbml(0, (1, apply("xor", B, C, apply("not", B)))), "!c"),
        (sbml(0, (1, apply("xor", B, C, "<true/>"))), "b & c | !b & !c"),
        (sbml(0, (1, "<apply><or/>" * 3000 + B + f"{C}</apply>" * 3000)), "b | c"),
        (sbml(0, (1, B)).replace('q:id="t1"', 'q:id="t1" q:sign="negative"'), "b"),
    ],
    ids=range(13),
)
def test_sbml_thresholds_defaults_and_terms_mean_what_the_standard_says(text, rule, imported):
    assert_follows(imported(text, "net.sbml"), {"IL-2 (free)": rule, "b": "b", "c": "c"})


def test_each_output_of_an_sbml_transition_gets_its_rule(imported):
    text = sbml(1, (0, B)).replace("<q:listOfOutputs>", '<q:listOfOutputs><q:output q:qualitativeSpecies="s2"/>')
    assert_follows(imported(text, "net.sbml"), {"IL-2 (free)": "!b", "b": "b", "c": "!b"})


def test_sbml_species_that_share_a_name_go_by_their_ids(imported):
    model = imported(sbml(0, (1, compare("eq", "s1", 1)), names=("a", "b", "b")), "net.sbml")
    assert_follows(model, {"a": "s1", "s1": "s1", "s2": "s2"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sbml(0, (2, "<true/>")), r"IL-2 \(free\) is multi-valued"),
        (sbml(1, effect="production"), "Petri net"),
        (sbml(0, (1, "<apply><not/>" * 3000 + B + "</apply>" * 3000)), r"IL-2 \(free\) is nested more than 40"),
    ],
    ids=range(3),
)
def test_sbml_that_is_not_boolean_is_refused_by_name(text, message, imported):
    with pytest.raises(InputError, match=message):
        imported(text, "net.sbml")


def test_published_multi_valued_network_is_refused_by_name(imported):
    with pytest.raises(InputError, match="p53 is multi-valued"):
        imported(shared("data/networks/bbm_184_p53_mdm2_multivalued.sbml"))
