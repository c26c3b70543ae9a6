"""The cheapest exact operators over all of a model's states."""

from collections.abc import Callable
from dataclasses import dataclass

from edgesched.filters.discrete.operators import MOST_EXACT_STATES
from edgesched.model import Model
from edgesched_models.compiler.contractions import plan_contractions
from edgesched_models.compiler.gather import plan_gather
from edgesched_models.compiler.matrices import plan_dense, plan_sparse
from edgesched_models.compiler.plan import Plan

PLANNERS: dict[str, Callable[[Model], Plan | None]] = {
    "dense": plan_dense,
    "sparse": plan_sparse,
    "gather": plan_gather,
    "contractions": plan_contractions,
}


@dataclass(frozen=True)
class Allowance:
    states: int
    bytes: int
    microseconds: float

    def allow(self, plan: Plan) -> bool:
        return plan.bytes <= self.bytes and plan.microseconds <= self.microseconds

    def less(self, plan: Plan) -> "Allowance":
        return Allowance(self.states, self.bytes - plan.bytes, self.microseconds - plan.microseconds)


# With the libraries and the beliefs, a gateway then stays under 300 MiB.
AUTO = Allowance(1 << 20, 160 << 20, 500_000)
FORCED = Allowance(MOST_EXACT_STATES, 1 << 30, float("inf"))


def best_plan(model: Model, limits: Allowance) -> Plan | None:
    """Sizes are estimated before anything large is built."""
    if model.state_count > limits.states:
        return None
    plans = [plan for planner in PLANNERS.values() if (plan := planner(model)) and limits.allow(plan)]
    return min(plans, key=lambda plan: plan.microseconds, default=None)
