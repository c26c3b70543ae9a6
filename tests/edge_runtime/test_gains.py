"""Every method of computing one-step gains, against forming each posterior by enumeration."""

from dataclasses import replace

import numpy as np
import pytest

from edgesched.filters import ExactFilter, ParticleFilter
from edgesched.filters.discrete import gains, members
from edgesched.filters.discrete.outcomes import all_outcomes
from edgesched.filters.discrete.value_gains import ValueGains
from edgesched.model import Schedule
from edgesched.model.objectives import Objective
from edgesched.policies.lookahead import Lookahead
from edgesched.policies.rules import Rules
from edgesched_models import make_choices
from edgesched_models.compiler import PLANNERS, assemble
from random_models import random_model

SETS = [(), (0,), (1,), (2,), (0, 2)]
OBJECTIVES = [Objective(kind, focus) for kind in ("entropy", "map", "marginal") for focus in ((), (1,), (1, 0))]


class Case:
    """A random model, and a batch of two different beliefs."""

    def __init__(self, seed, *, regimes=True, particles=None):
        _, self.model, self.oracle = random_model(seed, regimes=regimes, gaussians=False)
        if particles:
            self.filter = ParticleFilter(self.model, particles, np.random.default_rng(seed))
        else:  # this operator puts the variables in an order of its own
            self.filter = ExactFilter(self.model, assemble(self.model, PLANNERS["contractions"](self.model)))
        self.beliefs = self.filter.start(2)
        self.beliefs[1:] = self.filter.skip(self.beliefs[1:], 2)
        self.expected = [self.oracle.start, self.oracle.start @ np.linalg.matrix_power(self.oracle.matrices[None], 2)]

    def groups(self, sets=SETS):
        return all_outcomes(self.model, tuple(sets), 100)

    def run(self, method):
        return method(self.beliefs, self.filter.reader(method.events)(self.beliefs) if method.events else None)

    def brute_force(self, objective, sets=SETS):
        names = [self.model.variables[each].name for each in objective.focus]
        sensors = [[f"s{sensor}" for sensor in each] for each in sets]
        return np.array([[self.oracle.gain(b, each, objective.kind, names) for each in sensors] for b in self.expected])

    def check(self, method, objective, sets=SETS):
        np.testing.assert_allclose(self.run(method), self.brute_force(objective, sets), rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_information_gains(seed, monkeypatch):
    monkeypatch.setattr(gains, "_ONE_MATRIX_ENTRIES", seed % 2 << 15)
    case = Case(seed, regimes=False)
    case.check(gains.InformationGains(case.model, case.groups()), Objective("entropy"))


@pytest.mark.parametrize("seed", range(8))
def test_table_and_posterior_gains_for_every_objective(seed, monkeypatch):
    monkeypatch.setattr(gains, "_CACHED_ENTRIES", seed % 2 << 17)
    case = Case(seed)
    for objective in OBJECTIVES:
        case.check(gains.TableGains(case.model, objective, case.groups()), objective)
        case.check(gains.PosteriorGains(case.filter, objective, case.groups()), objective)
        if objective.kind == "entropy":
            case.check(ValueGains(case.filter, objective, case.groups()), objective)


@pytest.mark.parametrize("seed", range(16))
def test_peak_gains_for_sensors_that_watch_one_half_of_the_grid(seed):
    case = Case(seed, regimes=False)
    halves = case.filter.grid.halves()
    watches = {each: set(group.watches) for each, group in zip(SETS, case.groups(), strict=True)}
    sets = [each for each in SETS if any(watches[each] <= set(half.variables) for half in halves)]
    case.check(gains.PeakGains(halves, case.groups(sets)), Objective("map"), sets)


def with_warm_ups(case):
    sensors = tuple(replace(sensor, warmup=number) for number, sensor in enumerate(case.model.sensors))
    model = replace(case.model, sensors=sensors, schedule=Schedule(at_least=1, at_most=2))
    return Rules(model, make_choices(model))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["entropy", "map", "marginal"])
def test_lookahead_counts_only_the_sensors_that_are_warm(seed, kind):
    case, objective = Case(seed, regimes=bool(seed % 2)), Objective(kind)
    rules = with_warm_ups(case)
    look = Lookahead(case.filter, rules, objective)
    np.testing.assert_allclose(
        look.gains(case.beliefs, None), case.brute_force(objective, rules.choices.subsets), atol=1e-9
    )
    ready = np.array([[True, False, True], [True, False, False]])
    for row, found in enumerate(look.gains(case.beliefs, ready)):
        warm = [tuple(sensor for sensor in subset if ready[row, sensor]) for subset in rules.choices.subsets]
        np.testing.assert_allclose(found, case.brute_force(objective, warm)[row], atol=1e-9)


def test_lookahead_sums_single_gains_where_joint_ones_cost_too_much(monkeypatch):
    monkeypatch.setattr(members, "_JOINT_WORK", 0)
    case, objective = Case(3), Objective("entropy")
    rules = with_warm_ups(case)
    singles = case.brute_force(objective, [(0,), (1,), (2,)])
    np.testing.assert_allclose(
        Lookahead(case.filter, rules, objective).gains(case.beliefs, None), singles @ rules.members.T, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(4))
def test_lookahead_on_particles_comes_near_the_exact_gains(seed):
    case, objective = Case(seed, particles=20_000), Objective("marginal")
    rules = with_warm_ups(case)
    found = Lookahead(case.filter, rules, objective).gains(case.beliefs, None)
    np.testing.assert_allclose(found, case.brute_force(objective, rules.choices.subsets), atol=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_merging_outcomes_never_overstates_a_gain(seed):
    case, objective = Case(seed), Objective("entropy")
    merged = case.run(gains.TableGains(case.model, objective, all_outcomes(case.model, ((0, 1, 2),), 3)))
    assert (merged >= -1e-12).all()
    assert (merged <= case.brute_force(objective, [(0, 1, 2)]) + 1e-12).all()
