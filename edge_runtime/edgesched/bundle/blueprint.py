"""What a bundle holds: the plain data from which a filter, rules and a policy are built."""

import json
from dataclasses import dataclass, field
from typing import Any

from edgesched.bundle.checks import check_choices, check_engine, check_model, check_network, distinct_below, require
from edgesched.bundle.format import CHOICES, FILTER, FORMAT, FORMAT_VERSION, MODEL, OBJECTIVE, POLICY, SELF_TEST
from edgesched.bundle.selftest import SelfTest
from edgesched.filters import Filter, FilterSpec, Particles, make_filter
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Network, Policy, Timer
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
        belief_filter, rules = make_filter(self.model, self.engine, seed), Rules(self.model, self.choices)
        return belief_filter, rules, self.policy.build(belief_filter, rules)

    @property
    def filter_name(self) -> str:
        return f"particles ({self.engine.count})" if isinstance(self.engine, Particles) else "exact"

    def check(self) -> None:
        """Raises ValueError or TypeError unless the parts fit together."""
        check_model(self.model)
        check_engine(self.model, self.engine)
        check_choices(self.model, self.choices)
        require(distinct_below(self.objective.focus, len(self.model.variables)), "the objective")
        if isinstance(self.policy, Timer):
            require(distinct_below(set(self.policy.cycle), len(self.choices.subsets)), "the cycle")
        if isinstance(self.policy, Network):
            check_network(self.policy.onnx)
        json.dumps(self.training, allow_nan=False)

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
