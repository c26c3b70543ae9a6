import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM

import machines
from edgesched import InputError, filter_sequence
from edgesched_models import compile_model
from edgesched_models.fitting import fit
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import smooth
from edgesched_models.fitting.unlabelled.windows import Windows
from edgesched_models.model_file import parse_model

SERVICED = """
[variables.part]
transition = [[0.8, 0.2], [0.1, 0.9]]
[sensors.knock]
watches = ["part"]
likelihood = [[0.9, 0.1], [0.3, 0.7]]
[controls.nothing]
probability = 0.75
[controls.service]
set = { part = 0 }
success = 0.5
"""


@pytest.mark.parametrize("seed", range(4))
def test_smoothing_matches_enumeration_with_gaps_controls_and_labels(seed):
    rng, steps = np.random.default_rng(seed), np.array([0, 1, 3, 4, 5, 1000, 1001, 1002, 1003])
    codes, controls, labels = rng.choice([0, 1, np.nan], 9), rng.integers(-1, 2, 9), rng.choice([-1, -1, -1, 0, 1], 9)
    series = Series(codes[None], steps, controls, labels[None], np.full(9, np.nan), np.zeros(9, int))
    found = smooth(parse_model(SERVICED), series, Windows(steps, 100), count_moves=True)

    moves = {0: np.array([[0.8, 0.2], [0.1, 0.9]]), 1: np.array([[0.9, 0.1], [0.55, 0.45]])}
    moves[-1], counts = 0.75 * moves[0] + 0.25 * moves[1], np.zeros((2, 2))
    for rows in (range(5), range(5, 9)):
        at = {steps[row] - steps[rows[0]]: row for row in rows}
        paths = np.array(list(itertools.product((0, 1), repeat=max(at) + 1)))
        chances = np.full(len(paths), 0.5)
        for step, state in enumerate(paths.T):
            row = at.get(step)
            chances *= moves[-1 if row is None else controls[row]][paths[:, step - 1], state] if step else 1
            if row is not None:
                chances *= 1 if np.isnan(codes[row]) else np.array([[0.9, 0.1], [0.3, 0.7]])[state, int(codes[row])]
                chances *= labels[row] < 0 or state == labels[row]
        assert found.evidence[rows].sum() == pytest.approx(np.log(chances.sum()), abs=1e-5)
        chances /= chances.sum()
        assert found.weights[rows, 1] == pytest.approx((chances @ paths)[list(at)], abs=1e-5)
        np.add.at(counts, (paths[:, :-1], paths[:, 1:]), chances[:, None])
    assert sum(found.moves.values()) == pytest.approx(counts, abs=1e-5)


def test_states_are_found_through_missing_readings_and_described_in_their_units():
    rng = np.random.default_rng(0)
    log = machines.pump_log(rng, states := machines.path(rng, 8000), read=0.4)
    log.loc[log.flow.first_valid_index(), "flow"] = 4321
    result = fit(log, 3)
    flows = [each["readings"]["flow"]["mean"] for each in result.findings["states"].values()]
    assert flows == pytest.approx([18, 25, 30], abs=0.25)
    found = filter_sequence(result.model, compile_model(result.model), log)["state"].argmax(axis=1)
    assert (2 - found == states).mean() > 0.93
    assert np.diag(result.model.variables[0].table) == pytest.approx([0.98, 0.98, 0.985], abs=0.008)


def test_held_out_likelihood_is_at_least_hmmlearns_and_a_seed_repeats():
    rng = np.random.default_rng(1)
    log, later = (machines.pump_log(rng, machines.path(rng, 3000), read=None).drop(columns="time") for _ in range(2))
    result, theirs = fit(log, 3, seed=5), GaussianHMM(3, n_iter=100, random_state=0).fit(log)
    ours, (variable,) = GaussianHMM(3), result.model.variables
    ours.startprob_, ours.transmat_, ours.n_features = variable.initial, variable.table, 2
    ours.means_ = np.transpose([each.response.mean for each in result.model.sensors])
    ours.covars_ = np.transpose([each.response.sd**2 for each in result.model.sensors])
    assert ours.score(later) >= theirs.score(later) - 2  # hmmlearn learns that these logs begin in one state
    assert fit(log, 3, seed=5).text == result.text


def test_words_and_coarse_numbers_tell_states_apart():
    rng = np.random.default_rng(2)
    on = np.repeat(np.arange(40) % 2, 40)
    door = np.where(rng.random(len(on)) < 0.1 + 0.8 * on, "open", "shut")
    states = fit(pd.DataFrame({"door": door, "people": rng.binomial(4, 0.1 + 0.6 * on)}), 2).findings["states"]
    people = {each["readings"]["door"]["commonest"]: each["readings"]["people"]["mean"] for each in states.values()}
    assert people == pytest.approx({"shut": 0.4, "open": 2.8}, abs=0.15)


@pytest.mark.parametrize(("count", "message"), [(5, "too little data.*150"), (1, "from 2 to 64"), (0, "from 2 to 64")])
def test_too_many_or_too_few_states_are_refused(count, message):
    with pytest.raises(InputError, match=message):
        fit(machines.pump_log(np.random.default_rng(0), np.zeros(100, int), read=None), count)
