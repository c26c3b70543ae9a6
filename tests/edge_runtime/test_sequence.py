import numpy as np
import pandas as pd
import pytest
from hmmlearn import _hmmc

import synthetic_logs
from edgesched import InputError, Scheduler, filter_sequence
from edgesched.filters.walking import filter_codes
from edgesched_models import compile_model, parse_model
from edgesched_models.fitting import fit
from random_models import random_model
from support import quick_bundle

SWITCH = """
[variables.switch]
initial = [0.5, 0.5]
transition = [[1, 0], [0, 1]]

[sensors.faint]
watches = ["switch"]
likelihood = [[0.501, 0.499], [0.499, 0.501]]

[sensors.sure]
watches = ["switch"]
likelihood = [[1, 0], [0, 1]]
"""


def run(model, readings, controls=None):
    return filter_sequence(model, compile_model(model), readings, controls)


@pytest.mark.parametrize(("seed", "steps"), [*((seed, 200) for seed in range(5)), (5, 1100), (6, 1500), (7, 2000)])
def test_matches_the_dense_oracle_with_controls_and_missing_readings(seed, steps):
    _, model, oracle = random_model(seed)
    rng, belief = np.random.default_rng(seed), oracle.start
    controls = [[None, *oracle.controls][at] for at in rng.integers(0, len(oracle.controls) + 1, steps)]
    readings, expected = {name: [] for name in oracle.sensors}, []
    for control in controls:
        belief = belief @ oracle.matrices[control]
        for name, series in readings.items():
            series.append(oracle.draw(belief, name, rng) if rng.random() < 0.3 else None)
            belief = belief if series[-1] is None else oracle.update(belief, {name: series[-1]})
        expected.append(oracle.marginals(belief))
    assert np.hstack(list(run(model, readings, controls).values())) == pytest.approx(np.array(expected), abs=1e-9)


def test_sequence_and_scheduler_agree_with_hmmlearn_on_a_fitted_model(tmp_path):
    frame = synthetic_logs.plain(np.random.default_rng(0), 3000)
    frame.to_csv(tmp_path / "log.csv", index=False)
    model = fit(tmp_path / "log.csv", "state").model
    (variable,), response = model.variables, model.sensors[0].response
    likelihoods = np.ascontiguousarray(response.table.T[np.digitize(frame.good, response.edges)])
    forward = _hmmc.forward_scaling(variable.initial @ variable.table, variable.table, likelihoods)[1]
    expected = forward.reshape(len(frame), 2, variable.regimes).sum(axis=2)

    assert np.abs(run(model, {"good": frame.good.to_numpy()})["state"] - expected).max() < 1e-9
    scheduler = Scheduler(quick_bundle(model))
    for reading, row in zip(frame.good, expected, strict=True):
        scheduler.skip(1)
        assert np.abs(scheduler.observe({"good": reading}).marginal_vector - row).max() < 1e-9


def test_a_model_that_never_forgets_keeps_its_first_readings():
    readings = np.random.default_rng(0).integers(0, 2, 5000)
    odds = (0.501 / 0.499) ** np.cumsum(2 * readings - 1)
    assert run(parse_model(SWITCH), {"faint": readings})["switch"][:, 1] == pytest.approx(odds / (1 + odds), abs=1e-9)


def test_a_reading_that_the_belief_rules_out_is_applied_and_a_foreign_one_is_not():
    readings = [0] * 100 + ["what?"] + [1] * 100
    assert run(parse_model(SWITCH), {"sure": readings})["switch"][:, 1] == pytest.approx([0] * 101 + [1] * 100)


@pytest.mark.parametrize(
    ("readings", "message"), [({"shure": [0]}, "sure"), ({"sure": [0], "faint": [0, 1]}, "one entry a step")]
)
def test_bad_readings_are_refused(readings, message):
    with pytest.raises(InputError, match=message):
        run(parse_model(SWITCH), readings)


def test_masked_entries_and_a_frames_empty_cells_are_no_evidence():
    model, hidden = parse_model(SWITCH), [False, True, False]
    expected = run(model, {"faint": [1, None, 0], "sure": [None] * 3})["switch"]
    forms = [
        {"faint": np.ma.array([1, 1, 0], mask=hidden)},
        {"faint": np.ma.array([1, "1", 0], object, mask=hidden), "sure": np.ma.masked_all(3)},
        np.ma.array([[1, 1], [1, 1], [0, 1]], mask=np.transpose([hidden, [True] * 3])),
        pd.DataFrame({"remark": list("abc"), "faint": [1, np.nan, 0]}, index=[7, 3, 5]),
        pd.DataFrame({"faint": pd.array([1, None, 0], "Int64")}),
    ]
    assert expected[:, 1] == pytest.approx([0.501, 0.501, 0.5])
    for form in forms:
        assert run(model, form)["switch"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_windows_side_by_side_give_what_each_gives_alone(seed):
    _, model, _ = random_model(seed)
    rng, belief_filter = np.random.default_rng(seed), compile_model(model).build(model)
    controls = rng.integers(-1, len(model.controls), (30, 4))
    codes = {at: rng.choice([0, 1, np.nan], controls.shape, p=[0.4, 0.4, 0.2]) for at in range(len(model.sensors))}
    together = filter_codes(belief_filter, codes, controls)
    for window in range(4):
        alone = filter_codes(belief_filter, {at: each[:, window] for at, each in codes.items()}, controls[:, window])
        assert together[:, window] == pytest.approx(alone, abs=1e-12)


def test_many_sequences_side_by_side_match_the_oracle_on_each():
    _, model, oracle = random_model(3, gaussians=False)
    rng, name = np.random.default_rng(0), next(iter(oracle.sensors))
    controls = [[None, *oracle.controls][at] for at in rng.integers(0, len(oracle.controls) + 1, 20)]
    readings, expected = np.full((20, 3), None), np.empty((20, 3, len(oracle.marginals(oracle.start))))
    for sequence in range(3):
        belief = oracle.start
        for step, control in enumerate(controls):
            belief = belief @ oracle.matrices[control]
            if rng.random() < 0.6:
                readings[step, sequence] = oracle.draw(belief, name, rng)
                belief = oracle.update(belief, {name: readings[step, sequence]})
            expected[step, sequence] = oracle.marginals(belief)
    assert np.dstack(list(run(model, {name: readings}, controls).values())) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("stay", [0.6, 0.999, 0.99999], ids=["forgets at once", "forgets slowly", "hardly forgets"])
def test_a_long_sequence_with_a_silence_agrees_with_hmmlearn(stay):
    move, table = np.array([[stay, 1 - stay], [1 - stay, stay]]), np.array([[0.6, 0.4], [0.4, 0.6]])
    text = SWITCH.replace("transition = [[1, 0], [0, 1]]", f"transition = {move.tolist()}")
    model = parse_model(text.replace("[[0.501, 0.499], [0.499, 0.501]]", str(table.tolist())))
    readings = np.random.default_rng(0).integers(0, 2, 20_011)
    is_missing = (np.arange(len(readings)) // 1000) == 3
    likelihoods = np.where(is_missing[:, None], 1.0, table.T[readings])
    expected = _hmmc.forward_scaling(np.array([0.5, 0.5]), move, likelihoods)[1]
    assert np.abs(run(model, {"faint": np.ma.array(readings, mask=is_missing)})["switch"] - expected).max() < 1e-9


def test_a_long_sequence_keeps_a_doubt_too_faint_to_show_in_its_marginals():
    model = parse_model(SWITCH.replace("[[0.501, 0.499], [0.499, 0.501]]", "[[0.6, 0.4], [0.4, 0.6]]"))
    readings = np.repeat([0, 1, 0, 1], [600, 610, 500, 490])
    odds = 1.5 ** np.cumsum(2.0 * readings - 1)
    assert run(model, {"faint": readings})["switch"][:, 1] == pytest.approx(odds / (1 + odds), abs=1e-9)
