"""From a problem to a Q-network policy: train, export, and check the export."""

from dataclasses import replace
from functools import partial
from typing import Any

from edgesched.errors import InputError
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Network, Pricing
from edgesched.policies.network import Observer
from edgesched.policies.rules import Rules
from edgesched_export.graph import build_graph, check_parity
from edgesched_train.baselines.prices import tune_greedy
from edgesched_train.learners.dqn import DqnSettings, train_dqn
from edgesched_train.learners.expected import train_expected
from edgesched_train.learners.networks import Trained, training_context
from edgesched_train.learners.polish import polish
from edgesched_train.learners.review import is_futile
from edgesched_train.problem import Problem
from edgesched_train.settings import Settings
from edgesched_train.simulation.trials import DEEPEST_BANK, Trials, rules_to_tune_on
from edgesched_train.spaces.variables import JOINT_STATES

_TRAINING_PARTICLES = 256
_POLISH_SECONDS, _REVIEW_SECONDS = 3.0, 1.5
_POOLED_READS = 10_000


def fit_network(problem: Problem, settings: Settings, progress: bool) -> tuple[Network | None, dict[str, Any]]:
    """The policy, and a record of how it was trained. None if greedy is as good as a network can be."""
    rules = rules_to_tune_on(problem.model, problem.choices)
    with training_context(settings.seed):
        trained = (_dqn if settings.algorithm == "dqn" else _expected)(problem, rules, settings, progress)
        if trained is None:
            return None, {}
        expected = trained.q_values(trained.samples)

    belief_filter, model = problem.space.filter, problem.model
    subsets = [[model.sensors[sensor].name for sensor in subset] for subset in problem.choices.subsets]
    metadata = {"model": model.name, **Observer(trained.inputs, belief_filter, rules).describe(), "q": subsets}
    onnx = build_graph(trained.network.layers(), adds_one_step=trained.inputs.objective is not None, metadata=metadata)
    network = Network(onnx, trained.inputs)
    difference = check_parity(expected, network.build(belief_filter, rules).q_values(trained.samples))
    return network, trained.record | {"onnx_difference": difference}


def _dqn(problem: Problem, rules: Rules, settings: Settings, progress: bool) -> Trained:
    if not problem.space.is_listed:
        raise InputError(
            f"--algorithm dqn gives the network the whole belief, so it needs the exact filter and at most "
            f"{JOINT_STATES:,} states. Use the default algorithm for {problem.model.name}."
        )
    own = DqnSettings(start=settings.start, **settings.dqn)
    own = replace(own, steps=max(1, round(own.steps * settings.effort)))
    return train_dqn(problem.space.filter, rules, problem.goal, own, settings.seed, progress)


def _expected(problem: Problem, rules: Rules, settings: Settings, progress: bool) -> Trained | None:
    space, choices, goal = problem.space.to_learn_on(problem.goal, _TRAINING_PARTICLES), problem.choices, problem.goal
    pricing = Pricing(choices.price)
    if choices.budget is not None:
        guide = Greedy(goal if isinstance(goal, Objective) else problem.objective, commits=True)
        pricing = replace(pricing, scarcity=2 * tune_greedy(Trials(space, choices, goal, 0.3), guide).pricing.scarcity)
        pricing = replace(pricing, eases_in=choices.bank > DEEPEST_BANK)  # it has learned to fill only a shallow bank
    if choices.assets > 1 and rules.income:  # its reads must hardly move the balance, by which the price is set
        rules = Rules(problem.model, replace(choices, bank=_POOLED_READS * (rules.dearest or 1) / rules.income))
    review = None if settings.policy else partial(is_futile, trials=Trials(space, choices, goal, _REVIEW_SECONDS))
    trained = train_expected(space, rules, goal, pricing, settings.effort, progress, review)
    return trained and polish(trained, Trials(space, choices, goal, _POLISH_SECONDS * min(1.0, settings.effort)))
