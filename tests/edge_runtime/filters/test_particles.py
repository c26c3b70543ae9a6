"""The particle filter and the sampler under it, against enumeration."""

import numpy as np
import pytest

from edgesched import InputError
from edgesched.filters import ParticleFilter
from edgesched.filters.discrete.events import state_events
from edgesched.model.sampling import Sampler
from random_models import random_model

COUNT = 20_000
NEAR = {"rtol": 0, "atol": 0.035}  # several standard errors, after resampling


def particle_filter(model, count=COUNT):
    return ParticleFilter(model, count, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(16))
def test_sampler_draws_from_the_transition_matrix_and_never_outside_it(seed):
    _, model, oracle = random_model(seed)
    sampler, rng = Sampler(model), np.random.default_rng(seed)
    for control, name in enumerate(oracle.controls or [None]):
        source = rng.integers(len(oracle.states))
        states = np.tile(list(oracle.states[source].values()), (COUNT, 1)).astype(sampler.dtype)
        moved = sampler.move(states, np.array([control]), rng)
        shares = np.bincount(np.ravel_multi_index(moved.T, model.sizes), minlength=model.state_count) / COUNT
        np.testing.assert_allclose(shares, oracle.matrices[name][source], rtol=0, atol=0.015)
        assert not shares[oracle.matrices[name][source] == 0].any()


@pytest.mark.parametrize("seed", range(16))
def test_each_row_of_a_batch_tracks_its_exact_posterior(seed):
    _, model, oracle = random_model(seed)
    belief_filter, rng, names = particle_filter(model), np.random.default_rng(seed), [*oracle.matrices]
    beliefs, expected = belief_filter.start(2), [oracle.start] * 2
    for sensor in model.sensors:
        controls = [names[each] for each in rng.integers(len(names), size=2)]
        expected = [belief @ oracle.matrices[control] for belief, control in zip(expected, controls, strict=True)]
        readings = [oracle.draw(belief, sensor.name, rng) for belief in expected]
        expected = [oracle.update(b, {sensor.name: r}) for b, r in zip(expected, readings, strict=True)]

        beliefs = belief_filter.predict(beliefs, np.array([model.find_control(control) for control in controls]))
        likelihood = sensor.response.likelihood(np.array([sensor.response.encode(each) for each in readings]))
        beliefs, _ = belief_filter.condition(beliefs, sensor.watches, likelihood)
    np.testing.assert_allclose(belief_filter.marginals(beliefs), [oracle.marginals(each) for each in expected], **NEAR)
    whole = belief_filter.reader(state_events(model, tuple(range(len(model.sizes)))))
    np.testing.assert_allclose(whole(beliefs), expected, **NEAR)


@pytest.mark.parametrize("seed", range(6))
def test_after_a_skip_entropy_is_summed_over_variables_and_the_mode_is_each_ones_own(seed):
    _, model, oracle = random_model(seed)
    belief_filter = particle_filter(model)
    beliefs = belief_filter.skip(belief_filter.start(1), 5)
    expected = oracle.start @ np.linalg.matrix_power(oracle.matrices[None], 5)

    entropies = [-oracle.score(expected, "entropy", [name]) for name in oracle.variables]
    np.testing.assert_allclose(belief_filter.entropy(beliefs), sum(entropies), **NEAR)
    [values], probability = belief_filter.mode(beliefs)
    for name, value in zip(oracle.variables, values, strict=True):
        np.testing.assert_allclose(oracle.joint(expected, [name])[value], oracle.score(expected, "map", [name]), **NEAR)
    joint = oracle.joint(expected).reshape([*map(len, oracle.values.values())])
    np.testing.assert_allclose(probability, joint[tuple(values)], **NEAR)


def test_asking_for_the_joint_says_why_there_is_none():
    belief_filter = particle_filter(random_model(0)[1], 16)
    with pytest.raises(InputError, match="particle filter"):
        belief_filter.joint(belief_filter.start(1))
