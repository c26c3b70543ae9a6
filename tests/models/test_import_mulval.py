import csv
import math
from itertools import product

import numpy as np
import pytest

from edgesched import InputError
from edgesched_models.importing import Assumptions, import_model
from support import shared

# Two hosts that can each be reached from the other; the first is also open to the internet.
VERTICES = """1,"execCode('a',root)","OR",0
2,"RULE 1 (from outside)","AND",0
3,"vulExists('a','x')","LEAF",1
4,"RULE 2 (hop)","AND",0
5,"execCode('b',root)","OR",0
6,"RULE 2 (hop)","AND",0
7,"hacl('a','b')","LEAF",1
"""
ARCS = "1,2,-1\n2,3,-1\n1,4,-1\n4,5,-1\n5,6,-1\n6,1,-1\n6,7,-1\n"


@pytest.fixture
def imported(tmp_path):
    def run(vertices=VERTICES, arcs=ARCS, given=""):
        (tmp_path / "VERTICES.CSV").write_bytes(vertices.encode())
        (tmp_path / "arcs.csv").write_bytes(arcs.encode())
        return import_model(tmp_path / given, tmp_path / "model.toml", Assumptions(exploit_probability=0.5)).model

    return run


def chances(model):
    """For each host, the chance of being compromised next, when (a, b) are 00, 01, 10 and 11."""
    return np.array([variable.table[:, 1] for variable in model.variables])


@pytest.mark.parametrize("given", ["", "VERTICES.CSV", "arcs.csv"])
def test_folder_or_either_file_gives_the_graph(given, imported):
    model = imported(given=given)
    assert list(model.variable_index) == list(model.sensor_index) == ["execCode_a_root", "execCode_b_root"]
    assert chances(model).tolist() == [[0.5, 0.75, 1, 1], [0, 1, 0.5, 1]]
    assert [variable.initial.tolist() for variable in model.variables] == [[0.99, 0.01]] * 2


def test_files_saved_by_a_spreadsheet_give_the_same_graph(imported):
    vertices = "\ufeffMy graph\nid;label;type;metric\n\n" + VERTICES.replace(',"', ';"').replace('",', '";').lower()
    model = imported(
        vertices.replace("\n", "\r\n"), ARCS.replace(",", "\t").replace("1", "1.0E+00") + "\t\t\n1\t2\t-1\n"
    )
    assert chances(model).tolist() == [[0.5, 0.75, 1, 1], [0, 1, 0.5, 1]]


def test_metrics_between_0_and_1_replace_the_option_unless_they_are_cumulative(imported):
    assessed = VERTICES.replace('outside)","AND",0', 'outside)","AND",0.8').replace(
        '\'x\')","LEAF",1', '\'x\')","LEAF",0.25'
    )
    assert chances(imported(assessed))[0, 0] == pytest.approx(0.2)
    assert chances(imported(assessed.replace('"OR",0', '"OR",0.2')))[0, 0] == pytest.approx(0.25)


@pytest.mark.parametrize("cumulative", [False, True])
def test_a_rule_with_metric_1_is_certain(cumulative, imported):
    vertices = VERTICES.replace('outside)","AND",0', 'outside)","AND",1')
    assert chances(imported(vertices.replace('"OR",0', f'"OR",{0.3 * cumulative}')))[0, 0] == 1


@pytest.mark.parametrize(("step", "steps"), [(None, 1), ("1s", 60), ("100ms", 600)])
@pytest.mark.parametrize("metric", [0, 0.2])
def test_a_minute_without_data_is_one_attempt_whatever_the_step(step, steps, metric, tmp_path):
    (tmp_path / "VERTICES.CSV").write_text(VERTICES.replace('outside)","AND",0', f'outside)","AND",{metric}'))
    (tmp_path / "ARCS.CSV").write_text(ARCS)
    model = import_model(tmp_path, tmp_path / "model.toml", Assumptions(step=step)).model
    assert model.step_seconds * steps == pytest.approx(60)
    assert 1 - (1 - chances(model)[0, 0]) ** steps == pytest.approx(metric or 0.01)


@pytest.mark.parametrize(
    ("vertices", "arcs", "message"),
    [
        (VERTICES, "2,1,-1\n3,2,-1\n", "line 2: .* columns swapped"),
        (VERTICES, ARCS + "6,9,-1", "line 8: an arc needs two vertices"),
        (VERTICES, ARCS[:21], "vertex 4 has no arc"),
        (VERTICES + '7,"again","LEAF",1', ARCS, "line 8: vertex 7 is listed twice"),
        (VERTICES.replace("LEAF", "XOR"), ARCS, "line 3: .* not 'XOR'"),
        (VERTICES.replace("6,", "six,"), ARCS, "line 6: starts with 'six'"),
        (VERTICES, "?" + ARCS, "line 1: starts with"),
        ("", "", "no derived"),
    ],
    ids=range(8),
)
def test_a_broken_graph_is_refused_with_its_place(vertices, arcs, message, imported):
    with pytest.raises(InputError, match=message):
        imported(vertices, arcs)


def test_missing_file_is_named(tmp_path):
    (tmp_path / "VERTICES.CSV").write_text(VERTICES)
    with pytest.raises(InputError, match=r"has no ARCS\.CSV"):
        import_model(tmp_path, tmp_path / "model.toml")


def test_published_graph_moves_as_its_arcs_say(tmp_path):
    folder = shared("data/mulval")
    kinds = {row[0]: row[2] for row in csv.reader((folder / "VERTICES.CSV").read_text().splitlines())}
    arcs = [row[:2] for row in csv.reader((folder / "ARCS.CSV").read_text().splitlines())]
    premises = {vertex: [end for start, end in arcs if start == vertex] for vertex in kinds}
    facts = [vertex for vertex, kind in kinds.items() if kind == "OR"]
    model = import_model(folder, tmp_path / "model.toml").model
    for state in product((0, 1), repeat=len(facts)):
        holds = dict(zip(facts, state, strict=True))
        for fact, variable in zip(facts, model.variables, strict=True):
            open_rules = sum(all(holds.get(each, True) for each in premises[rule]) for rule in premises[fact])
            found = variable.table[model.rows(np.array(state), variable.parents), 1]
            assert math.isclose(found, 1 if holds[fact] else 1 - 0.99**open_rules, abs_tol=1e-12)
