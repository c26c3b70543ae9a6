from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import trapezoid
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter as Peer

from edgesched.filters import KalmanFilter
from edgesched.filters.kalman.errors import NORMAL, STUDENT, T_SCALE
from edgesched.model import Model
from edgesched.model.numbers import Noisy, Number, Swing
from edgesched.model.objectives import Objective
from edgesched.model.sampling import make_sampler
from edgesched.model.sensors import Sensor
from edgesched_models import parse_model
from number_models import LEVEL, OUTDOORS

STEP = 1800.0


def random_model(rng):
    numbers = []
    for index in range(rng.integers(1, 5)):

        def follows(index=index):
            return {other: rng.normal() for other in range(index) if rng.random() < 0.6}

        swings = [Swing(rng.uniform(0.5, 30), rng.uniform(0.1, 2), follows=follows()) for _ in range(rng.integers(3))]
        swings += [Swing(rng.uniform(5, 90), rng.uniform(0.1, 2), rng.uniform(3, 40)) for _ in range(rng.integers(2))]
        swings += [Swing(rng.uniform(1, 9), rng.uniform(0.1, 2), None, follows(), True) for _ in range(rng.integers(2))]
        number = Number(f"n{index}", rng.normal(0, 9), rng.uniform(1, 5), rng.uniform(0.05, 1), 1.0, adapts=False)
        daily, half_life = rng.normal(size=(rng.integers(3), 2)), rng.choice([None, 20.0])
        more = {"daily": tuple(map(tuple, daily)), "half_life": half_life, "trend": rng.normal(0, 0.1)}
        numbers.append(replace(number, follows=follows(), swings=tuple(swings), **more))
    watched = [*range(len(numbers)), *rng.integers(len(numbers), size=2).tolist()]
    sensors = tuple(Sensor(f"s{at}", (each,), Noisy(rng.uniform(0.1, 2))) for at, each in enumerate(watched))
    return Model("random", (), sensors, step_seconds=STEP, numbers=tuple(numbers))


class Written:
    """The equations of docs/reference/numbers.md, one part at a time. The clock is no part of this state."""

    def __init__(self, model):
        self.numbers = model.numbers
        self.keys = [(at, "level", 0) for at in range(len(self.numbers))] + [
            (at, swing, half) for at, n in enumerate(self.numbers) for swing in n.swings for half in range(swing.size)
        ]

    def offsets(self, vector, time):
        state, offsets = dict(zip(self.keys, vector, strict=True)), []
        for at, number in enumerate(self.numbers):
            total = state[at, "level", 0] + sum(state[at, swing, 0] for swing in number.swings)
            for turns, (cos, sin) in enumerate(number.daily if time is not None else (), start=1):
                total += cos * np.cos(2 * np.pi * turns * time / 86400) + sin * np.sin(2 * np.pi * turns * time / 86400)
            offsets.append(total + sum(weight * offsets[other] for other, weight in number.follows.items()))
        return np.array(offsets)

    def move(self, vector, time):
        state, offsets = dict(zip(self.keys, vector, strict=True)), self.offsets(vector, time)
        for at, number in enumerate(self.numbers):
            state[at, "level", 0] *= 0.5 ** (1 / (number.half_life or np.inf))
            state[at, "level", 0] += number.trend * (time is not None)
            for swing in number.swings:
                kept = 0.5 ** (1 / swing.half_life)
                if swing.period:
                    turned = kept * (state[at, swing, 0] + 1j * state[at, swing, 1]) * np.exp(2j * np.pi / swing.period)
                    state[at, swing, 0], state[at, swing, 1] = turned.real, turned.imag
                else:
                    pull = sum(weight * offsets[other] for other, weight in swing.follows.items())
                    state[at, swing, 0] = kept * state[at, swing, 0] + (1 - kept) * pull
                    if swing.smooth:
                        state[at, swing, 0] += (1 - kept**2) / np.sqrt(1 + kept**2) * state[at, swing, 1]
                        state[at, swing, 1] *= kept
        return np.array(list(state.values()))

    def matrix(self, function):
        return np.array([function(unit, None) for unit in np.eye(len(self.keys))]).T

    def variances(self):
        """At the start, and of each step's noise."""
        levels = [(each.spread**2, each.drift**2) for each in self.numbers]
        swings = [
            (s.sd**2, s.sd**2 * (1 - 0.25 ** (1 / s.half_life)) * (half or not s.smooth))
            for _, s, half in self.keys[len(levels) :]
        ]
        return np.array(levels + swings).T

    def prior(self):
        """The swings start where the levels would bring them to rest."""
        count, move = len(self.numbers), self.matrix(self.move)
        rest = np.eye(len(move))
        rest[count:, :count] = np.linalg.solve(rest[count:, count:] - move[count:, count:], move[count:, :count])
        return rest @ np.diag(self.variances()[0]) @ rest.T


@pytest.mark.parametrize("seed", range(12))
def test_filter_matches_statsmodels_on_random_models_with_missing_readings(seed):
    rng = np.random.default_rng(seed)
    model, times = random_model(rng), rng.uniform(0, 1e9) + STEP * np.arange(61)
    written, watched = Written(model), [each.watches[0] for each in model.sensors]
    readings = np.where(rng.random((60, len(watched))) < 0.6, np.nan, rng.normal(0, 5, (60, len(watched))))
    zero, show, move = np.zeros(len(written.keys)), written.matrix(written.offsets), written.matrix(written.move)
    known = np.array([written.offsets(zero, time) + [each.start for each in model.numbers] for time in times[1:]])
    pushes, noise = np.array([written.move(zero, time) for time in times]), np.diag(written.variances()[1])
    peer = Peer(len(watched), len(zero), tolerance=0)
    peer.bind(readings.copy())
    peer["design"], peer["obs_intercept"] = show[watched], known[:, watched].T.copy()
    peer["obs_cov"] = np.diag([each.response.sd**2 for each in model.sensors])
    peer["transition"], peer["state_intercept"] = move, pushes[1:].T.copy()
    peer["selection"], peer["state_cov"] = np.eye(len(zero)), noise
    peer.initialize_known(pushes[0], move @ written.prior() @ move.T + noise)
    expected = peer.filter()

    kalman, density = KalmanFilter(model), 0.0
    beliefs = kalman.start(1)
    kalman.set_clock(beliefs.mean, beliefs.covariance, times[0])
    for step, row in enumerate(readings):
        beliefs = kalman.predict(beliefs, -1, times[step + 1])
        for sensor in np.flatnonzero(~np.isnan(row)):
            beliefs, evidence = kalman.update(beliefs, sensor, row[[sensor]])
            density += evidence.log_density().item()
        means = show @ expected.filtered_state[:, step] + known[step]
        covariance = show @ expected.filtered_state_cov[:, :, step] @ show.T
        np.testing.assert_allclose(kalman.covariances(beliefs)[0], covariance, rtol=0, atol=1e-9)
        ends = [means, *stats.norm.interval(0.9, means, np.sqrt(covariance.diagonal()))]
        np.testing.assert_allclose(kalman.intervals(beliefs)[:, 0], ends, rtol=0, atol=1e-9)
    assert density == pytest.approx(expected.llf, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_skipping_equals_predicting_step_by_step(seed):
    kalman = KalmanFilter(random_model(np.random.default_rng(seed)))
    stepped = first = kalman.update(kalman.predict(kalman.start(2), -1, 0.0), 0, np.array([1.0, -4.0]))[0]
    for _ in range(37):
        stepped = kalman.predict(stepped, -1)
    for skipped, expected in zip(kalman.skip(first, 37).arrays(), stepped.arrays(), strict=True):
        np.testing.assert_allclose(skipped, expected, atol=1e-9)


def test_smooth_swing_settles_at_its_sd():
    swing = "drift = 0\nswings = [{ half_life = 7, sd = 3, smooth = true }]"
    kalman = KalmanFilter(parse_model(LEVEL.replace("drift = 0.5", swing)))
    assert kalman.skip(kalman.start(1), 1000).covariance[0, 1, 1] == pytest.approx(9)


@pytest.mark.parametrize(("errors", "peer"), [(NORMAL, stats.norm()), (STUDENT, stats.t(4, scale=T_SCALE))])
def test_error_distributions_match_scipy(errors, peer):
    scores = np.array([-30, -2.5, -0.1, 0, 0.7, 4, 30])
    np.testing.assert_allclose(errors.tail(scores), peer.sf(scores), rtol=1e-9)
    np.testing.assert_allclose(errors.log_density(scores), peer.logpdf(scores), rtol=1e-9)
    assert errors.reach == pytest.approx(peer.ppf(0.95))


def test_evidence_of_a_warped_number_is_a_density_in_the_users_units():
    kalman, grid = KalmanFilter(parse_model(OUTDOORS)), np.sinh(np.linspace(-9, 9, 4001)) * 30
    _, evidence = kalman.update(kalman.predict(kalman.start(len(grid)), -1, 0.0), 0, grid)
    assert trapezoid(np.exp(evidence.log_density()), grid) == pytest.approx(1, abs=0.01)


def simulate(model, steps, batch=40, every=6, clock=lambda step, times: times, glitch=None):
    """[step, batch] errors and whether the interval held the truth, for the model's last number."""
    kalman, sampler, rng = KalmanFilter(model), make_sampler(model), np.random.default_rng(0)
    beliefs, states, errors, held = kalman.start(batch), sampler.start((batch,), rng), [], []
    for step in range(steps):
        states = sampler.move(states, 0, rng)
        beliefs = kalman.predict(beliefs, -1, clock(step, sampler.times(states)))
        for sensor in range(len(model.sensors)):
            codes = sampler.read(sensor, states, rng.random((batch, 2)))
            if sensor in model.schedule.always or step % every == 0:
                is_glitch = glitch and (step, sensor) == (120, 0)
                beliefs, _ = kalman.update(beliefs, sensor, np.full(batch, glitch) if is_glitch else codes)
        (value, low, high), truth = kalman.intervals(beliefs)[..., -1], sampler.values(states)[:, -1]
        errors.append(np.abs(value - truth))
        held.append((low <= truth) & (truth <= high))
    assert_valid(kalman, beliefs)
    return np.array(errors), np.array(held)


def assert_valid(kalman, beliefs):
    assert all(np.isfinite(each).all() for each in (*beliefs.arrays(), kalman.intervals(beliefs)))
    variances = np.linalg.eigvalsh(beliefs.covariance)
    assert (variances[:, 0] >= -1e-9 * variances[:, -1]).all()


@pytest.mark.parametrize("text", [LEVEL, OUTDOORS, LEVEL.replace("sd = 0.2", "sd = 4")])
def test_intervals_hold_nine_tenths_of_the_truth(text):
    assert 0.86 < simulate(parse_model(text), 400)[1].mean() < 0.94


@pytest.mark.parametrize("glitch", [65535.0, -1e149])
def test_wild_reading_is_forgotten_within_a_few_reads(glitch):
    model = parse_model(OUTDOORS)
    clean, wild = (simulate(model, 260, batch=10, glitch=each)[0][140:].mean() for each in (None, glitch))
    assert wild < 1.6 * clean


@pytest.mark.parametrize(
    "clock",
    [
        lambda step, times: None,
        lambda step, times: times + 40_000 * (100 <= step < 150),
        lambda step, times: times * np.nan,
    ],
    ids=["unknown", "jumping", "nan"],
)
def test_unknown_or_jumping_clock_costs_accuracy_only_for_a_while(clock):
    model = parse_model(OUTDOORS)
    known, other = (simulate(model, 700, batch=10, every=5, **each)[0][500:].mean() for each in ({}, {"clock": clock}))
    assert other < 1.35 * known


@pytest.mark.parametrize("gap", [24 * 31, 10**7, 10**12])
def test_belief_is_valid_after_a_long_gap_and_one_reading_mends_it(gap):
    kalman = KalmanFilter(parse_model(OUTDOORS))
    beliefs = kalman.skip(kalman.update(kalman.predict(kalman.start(1), -1, 0.0), 0, np.array([40.0]))[0], gap)
    assert_valid(kalman, beliefs)
    for _ in range(3):
        beliefs = kalman.update(kalman.predict(beliefs, -1, 0.0), 1, np.array([12.0]))[0]
        beliefs = kalman.update(beliefs, 0, np.array([70.0]))[0]
        assert_valid(kalman, beliefs)
    assert kalman.estimates(beliefs)[0]["ozone"].value == pytest.approx(70, abs=0.1)


def test_estimate_falls_back_to_the_last_reading_where_the_model_misleads():
    """The model expects a daily swing of 10 that is not there."""
    kalman, errors = (
        KalmanFilter(parse_model(LEVEL.replace("1min", "1h").replace("drift", "daily = [[10, 0]]\ndrift"))),
        [],
    )
    beliefs, levels = kalman.start(1), 100 + np.random.default_rng(0).normal(0, 0.5, 600).cumsum()
    for step, level in enumerate(levels):
        beliefs = kalman.predict(beliefs, -1, 3600.0 * step)
        if step % 5 == 0:
            beliefs = kalman.update(beliefs, 0, np.array([level]))[0]
        errors.append(abs(kalman.intervals(beliefs)[0].item() - level))
    holding = np.abs(levels - levels[::5].repeat(5))
    assert np.mean(errors[200:]) < 1.1 * holding[200:].mean()


def test_gain_of_a_drifting_level_is_the_price_at_which_that_gap_is_best():
    kalman = KalmanFilter(parse_model(LEVEL.replace("sd = 0.2", "sd = 1e-6").replace("drift", "adapts = false\ndrift")))
    beliefs = kalman.skip(kalman.update(kalman.start(1), 0, np.array([100.0]))[0], 200)
    price = kalman.outlook(Objective("error"), [(), (0,)], None)(beliefs)[1][0, 1]
    gaps = np.arange(1, 1000)
    losses = (np.cumsum(np.sqrt(2 / np.pi * (gaps - 1))) + price) / gaps  # a step, in tolerances of one drift
    assert gaps[losses.argmin()] == pytest.approx(200, rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_gain_of_each_set_is_what_reading_it_would_add_to_the_score(seed):
    kalman, objective = KalmanFilter(random_model(np.random.default_rng(seed))), Objective("error")
    beliefs, score, sets = kalman.start(1), kalman.scorer(objective), [(), (0,), (2,), (0, 1), (0, 1, 2)]
    for sensor in range(len(kalman.model.sensors)):
        beliefs = kalman.update(beliefs, sensor, np.array([1.0]))[0]
    beliefs = kalman.skip(beliefs, 3)  # at which age a gain is the plain change in the score
    for sensors, gain in zip(sets, kalman.outlook(objective, sets, None)(beliefs)[1][0], strict=True):
        after = beliefs
        for sensor in sensors:
            after = kalman.update(after, sensor, np.array([2.0]))[0]
        assert gain == pytest.approx((score(after) - score(beliefs)).item(), abs=1e-9)
