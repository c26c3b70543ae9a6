"""What a bundle holds: the plain data from which a filter, rules and a policy are built."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from edgesched.bundle.checks import check_choices, check_model
from edgesched.bundle.format import CHOICES, FILTER, FORMAT, FORMAT_VERSION, MODEL, OBJECTIVE, POLICY, SELF_TEST
from edgesched.bundle.selftest import SelfTest
from edgesched.errors import Malformed, require
from edgesched.filters import Filter, FilterSpec
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Network, Policy, PolicySpec, Timer
from edgesched.policies.rules import Choices, Rules
from edgesched.storage.envelope import seal
from edgesched.storage.packing import JSON_MAP, Field, Maybe, Record, pack


@dataclass(frozen=True, eq=False)
class Blueprint:
    model: Model
    engine: FilterSpec
    choices: Choices
    objective: Objective
    policy: Network | Greedy | Timer
    training: dict[str, Any] = field(default_factory=dict)  # how it was trained and what it scored
    self_test: SelfTest | None = None

    def assemble(self, seed: int = 0) -> tuple[Filter, Rules, Policy]:
        """The running parts. Only a particle filter uses the seed."""
        belief_filter, rules = self.engine.build(self.model, seed), Rules(self.model, self.choices)
        return belief_filter, rules, self.policy.build(belief_filter, rules)

    @property
    def filter_name(self) -> str:
        return self.engine.name

    def with_policy(self, policy: PolicySpec | None, choices: Choices | None) -> "Blueprint":
        """To run, and not to store: any policy will do."""
        return replace(self, policy=policy or self.policy, choices=choices or self.choices)  # type: ignore[arg-type]

    def resting(self, budget: float | None) -> "Blueprint":
        """With this budget, and with reading nothing among the choices.

        A network knows only the choices that it was trained on, with or without a budget. So greedy stands in.
        """
        subsets = self.choices.subsets + ((),) * (() not in self.choices.subsets)
        policy = (
            self.policy
            if isinstance(self.policy, Timer)
            else Greedy.standing_in(self.policy, self.model, self.objective)
        )
        return replace(self, choices=replace(self.choices, subsets=subsets, budget=budget), policy=policy)

    def check(self) -> None:
        """Raises Malformed unless the parts fit together."""
        check_model(self.model)
        self.engine.check(self.model)
        check_choices(self.model, self.choices)
        require(self.objective.fits(self.model), "the objective")
        self.policy.check(self.model, self.choices)
        try:
            json.dumps(self.training, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise Malformed("the record of training is not JSON") from None

    def to_bytes(self) -> bytes:
        return seal(FORMAT, FORMAT_VERSION, pack(BLUEPRINT, self))


BLUEPRINT = Record(
    "Contents",
    Blueprint,
    model=MODEL,
    engine=FILTER,
    terms=Field(CHOICES, attribute="choices"),
    objective=OBJECTIVE,
    policy=POLICY,
    training=JSON_MAP,
    self_test=Maybe(SELF_TEST),
)
