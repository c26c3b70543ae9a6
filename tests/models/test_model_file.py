"""Defaults, and what a mistake in a model file is told."""

import numpy as np
import pytest

from edgesched import InputError, ModelError
from edgesched.model import Schedule
from edgesched.model.durations import format_duration, parse_duration
from edgesched_models import load_model, make_choices, parse_model, read_model_file, restrict_sensors
from support import shared

PUMP = """
[variables.condition]
values = ["ok", "worn"]
transition = [[0.9, 0.1], [0.2, 0.8]]
[variables.leak]
rule = "leak"
[sensors.oil]
watches = ["leak"]
mean = [1, 2]
sd = 1
[sensors.flow]
watches = ["condition"]
likelihood = [[0.7, 0.3], [0.4, 0.6]]
"""


def changed(old, new):
    assert old in PUMP
    return PUMP.replace(old, new)


def leak(lines):
    return changed('rule = "leak"', lines)


def test_defaults():
    model = parse_model(PUMP, "site/pump.toml")
    assert (model.name, model.step_seconds, model.episode_steps, model.score_from) == ("pump", 1, 100, 1)
    assert (model.schedule, model.controls) == (Schedule(at_least=1, at_most=1), ())
    condition, flow = model.variables[0], model.sensors[1]
    assert (condition.initial.tolist(), condition.parents, model.variables[1].values) == ([0.5, 0.5], (0,), (0, 1))
    assert (flow.response.readings, flow.cost, flow.switch_on_cost, flow.warmup) == ((0, 1), 1, 0, 0)


def test_reference_example_is_read_as_written():
    model = load_model(shared("reference/gearbox.toml"))
    assert (model.step_seconds, model.sensors[1].warmup, model.sensors[1].cost) == (60, 2, 0.3)
    assert make_choices(model).subsets == ((), (0,), (1,), (0, 1))


def test_slow_model_gets_a_longer_episode():
    assert parse_model(changed("[0.9, 0.1], [0.2, 0.8]", "[0.99, 0.01], [0.01, 0.99]")).episode_steps == 500


def test_row_within_the_tolerance_is_normalised():
    table = parse_model(changed("[0.9, 0.1]", "[0.9, 0.0999]")).variables[0].table
    np.testing.assert_allclose(table[0], np.array([0.9, 0.0999]) / 0.9999, rtol=1e-15)


def test_file_that_exists_wins_over_a_built_in_and_only_a_bare_name_means_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_model_file("bag10").origin == "built-in bag10.toml"
    with pytest.raises(InputError, match="no such file"):
        load_model("./bag10.toml")
    (tmp_path / "bag10.toml").write_bytes(b"\xef\xbb\xbf" + PUMP.replace("\n", "\r\n").encode())
    assert load_model("bag10.toml").state_count == 4


MISTAKES = [
    ("", "variables has 0 entries"),
    (PUMP + "[oops", "is not valid TOML"),
    ("x = " + "[" * 5000, "is not valid TOML"),
    ("format = 2\nnew_key = 1" + PUMP, "format is newer .* Upgrade"),
    ("step = 5" + PUMP, "step must be text"),
    ('step = "0s"' + PUMP, "step must be a length of time"),
    ('filter = "quick"' + PUMP, "filter: unknown value 'quick'"),
    (changed("likelihood", "likelyhood"), "sensors.flow: unknown key 'likelyhood'.* Did you mean 'likelihood'"),
    (changed("[0.4, 0.6]", "[0.4, 0.5]"), r'sensors.flow.likelihood, row 2 \(condition = "worn"\) sums to 0.9;'),
    (changed("[0.4, 0.6]", "[1.5, -0.5]"), "row 2 .* negative"),
    (changed("[0.4, 0.6]", "[nan, 1]"), "row 2 .* sums to nan"),
    (changed("[0.4, 0.6]", f"[{10**400}, 1]"), "row 2 .* sums to"),
    (changed("[0.4, 0.6]", f"[nan, {10**400}]"), "row 2 .* sums to"),
    (changed("[0.4, 0.6]", "[true, false]"), "row 2 .* list of numbers"),
    (changed("[0.4, 0.6]", "[1]"), "row 2 .* has 1 numbers; it needs 2"),
    (changed(", [0.4, 0.6]", ""), r"has 1 rows; it needs 2, one for each combination of \(condition\)"),
    (changed('["condition"]', '["Condition"]'), "watches: unknown variable .* Did you mean 'condition'"),
    (changed('["condition"]', '["leak", "leak"]'), "names a variable twice"),
    (changed('"ok", "worn"', '"1", 1'), "none twice"),
    (changed("sd = 1", "sd = 0"), "sensors.oil.sd must be above 0"),
    (changed("[1, 2]", "[1]"), "mean has 1 numbers; it needs 2"),
    (changed("sd = 1", "sd = 1\nvalid = [3, 1]"), r"valid must be \[lowest, highest\]"),
    (PUMP + "edges = [2, 1]", "edges must .* rising"),
    (PUMP + "cost = -1", "cost is -1"),
    (PUMP + "warmup = 1.5", "warmup must be a whole number"),
    (PUMP + "stuck_at = [{ value = nan, steps = 2 }]", r"stuck_at\[1\].value"),
    (PUMP + f"stuck_at = [{{ value = {10**30}, steps = 2 }}]", r"stuck_at\[1\].value"),
    (PUMP + 'stuck_at = [{ value = "high", steps = 2 }]', r"stuck_at\[1\].value"),
    (leak(""), "variables.leak needs exactly one of"),
    (leak('rule = "leak"\nattack = "or"'), "needs exactly one of"),
    (leak('rule = "leak &"'), "rule is not a whole rule"),
    (leak('rule = "leak (leak)"'), "rule is not a whole rule"),
    (leak("rule = \"__import__('os')\""), "rule has a"),
    (leak('rule = "' + "!" * 5000 + 'leak"'), "variables.leak.rule"),
    (leak('rule = "leek"'), "unknown variable 'leek'"),
    (leak('rule = "leak"\nvalues = [0, 1, 2]'), "exactly two values"),
    (leak('rule = "leak"\ninitial = "dry"'), "initial: unknown value 'dry'"),
    (leak('attack = "and"'), "needs exploits"),
    (leak('attack = "or"\nexploits = { condition = 2 }'), "exploits.condition is 2"),
    (leak('attack = "or"\npaths = [{ needs = [] }]'), r"paths\[1\].probability is missing"),
    (PUMP + "[controls]\na = { probability = 0.5 }", "probabilities that sum to 0.5"),
    (PUMP + "[controls]\na = { set = { leak = 2 } }", "controls.a.set.leak: unknown value 2"),
    (PUMP + "[controls]\na = { success = 0.5 }", "controls.a.success .* `set`"),
    (PUMP + "[schedule]\nat_least = 2", "more than at_most"),
    (PUMP + '[schedule]\nsubsets = [["oil", "flow"]]\nexclusive = [["oil", "flow"]]', "`exclusive` forbids"),
    (PUMP + '[schedule]\nexclusive = ["oil", "flow"]', "needs a list of sensor names"),
    (PUMP + "[episode]\nsteps = 5\nscore_from = 6", "score_from is 6"),
    (PUMP + '[alarms.a]\nvariable = "leak"\nvalue = 1\nraise_at = 0.5\nclear_at = 0.6', "clear_at is 0.6"),
    (PUMP + "".join(f"[variables.c{n}]\nvalues = [0]\ntransition = [[1]]\n" for n in range(70)), "single value"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message[:40] for _, message in MISTAKES])
def test_mistake_is_named_with_its_file_and_place(text, message):
    with pytest.raises(ModelError, match=rf"^pump\.toml: .*{message}") as raised:
        parse_model(text, "pump.toml")
    assert "\n" not in str(raised.value)


def test_table_past_the_limit_is_refused_before_it_is_built():
    genes = [f"g{n}" for n in range(60)]
    text = PUMP + "".join(f'[variables.{gene}]\nrule = "{" | ".join(genes)}"\n' for gene in genes)
    with pytest.raises(ModelError, match=r"variables\.g0 depends on 60 variables"):
        parse_model(text)


def test_schedule_becomes_the_subsets_that_a_policy_chooses_among():
    station = load_model("station")  # particulates (2) and gas (3) exclude each other
    pairs = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3))
    assert make_choices(station).subsets == ((), (0,), (1,), (2,), (3,), *pairs)
    assert make_choices(restrict_sensors(station, ["gas", "particulates"])).subsets == ((), (0,), (1,))
    assert make_choices(parse_model(PUMP), budget=0.5).subsets == ((), (0,), (1,))


def test_schedule_with_too_many_subsets_is_refused():
    sensors = "".join(f'[sensors.s{n}]\nwatches = ["leak"]\nmean = [0, 1]\nsd = 1\n' for n in range(64))
    with pytest.raises(ModelError, match="more than 4,096 subsets"):
        make_choices(parse_model(PUMP + sensors + "[schedule]\nat_most = 32"))


@pytest.mark.parametrize(("text", "length"), [("500ms", 0.5), ("90s", 90), ("5min", 300), ("2h", 7200), ("1d", 86400)])
def test_durations_read_and_write(text, length):
    assert (parse_duration(text), format_duration(length)) == (length, text)
