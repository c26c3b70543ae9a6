"""Choosing the cheapest way to run a model, from its structure."""

from collections.abc import Callable

from edgesched.errors import InputError, ModelError, unknown_name
from edgesched.filters import FilterSpec, Kalman, Particles
from edgesched.filters.discrete.operators import MOST_EXACT_STATES
from edgesched.filters.discrete.particles import MOST_PARTICLES
from edgesched.model import Model
from edgesched_models.compiler.contractions import plan_contractions
from edgesched_models.compiler.gather import plan_gather
from edgesched_models.compiler.matrices import plan_dense, plan_sparse
from edgesched_models.compiler.plan import Plan, assemble

FILTERS = ("auto", "exact", "particles")
DEFAULT_PARTICLES = 2000
_MOST_EXACT_BYTES = 1 << 30

# Left to choose, the compiler stays exact within these bounds.
_AUTO_STATES = 1 << 20
_AUTO_MICROSECONDS = 500_000
_AUTO_BYTES = 160 << 20  # with the libraries and the beliefs, a gateway then stays under 300 MiB

PLANNERS: dict[str, Callable[[Model], Plan | None]] = {
    "dense": plan_dense,
    "sparse": plan_sparse,
    "gather": plan_gather,
    "contractions": plan_contractions,
}


def compile_model(model: Model, method: str = "auto", particles: int | None = None) -> FilterSpec:
    """Exact operators or a particle filter. Sizes are estimated before anything large is built."""
    if method not in FILTERS:
        raise InputError(f"--filter: {unknown_name('filter', method, FILTERS)}")
    if particles is not None and not 16 <= particles <= MOST_PARTICLES:
        raise InputError(f"--particles is {particles}; it must be from 16 to {MOST_PARTICLES:,}.")
    if model.numbers:
        if method != "auto" or particles:
            raise InputError(f"{model.name} has numbers, so its filter is Kalman's. Drop --filter and --particles.")
        return Kalman()
    forced = method == "exact"
    if method != "particles" and model.state_count <= (MOST_EXACT_STATES if forced else _AUTO_STATES):
        plans = [plan for planner in PLANNERS.values() if (plan := planner(model))]
        plans = [plan for plan in plans if plan.bytes <= (_MOST_EXACT_BYTES if forced else _AUTO_BYTES)]
        best = min(plans, key=lambda plan: plan.microseconds, default=None)
        if best and (forced or best.microseconds <= _AUTO_MICROSECONDS):
            return assemble(model, best)
    if forced:
        raise ModelError(
            f"{model.name}: too large for the exact filter, which holds up to 2^24 states and 1 GiB; this model has "
            f"{len(model.variables)} variables and about 2^{model.state_count.bit_length() - 1} states. "
            "Use the particle filter (--filter particles)."
        )
    return Particles(particles or DEFAULT_PARTICLES)
