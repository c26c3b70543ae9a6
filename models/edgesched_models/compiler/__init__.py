"""Choosing the cheapest way to run a model, from its structure."""

from edgesched.errors import InputError, ModelError, unknown_name
from edgesched.filters import FilterSpec, Kalman, Particles
from edgesched.filters.discrete.particles import MOST_PARTICLES
from edgesched.model import Model
from edgesched_models.compiler.apart import compile_parts, control_ties, controlled, find_groups
from edgesched_models.compiler.plan import assemble
from edgesched_models.compiler.whole import AUTO, FORCED, PLANNERS, Allowance, best_plan

__all__ = ["FILTERS", "PLANNERS", "assemble", "compile_model"]

FILTERS = ("auto", "exact", "particles")
DEFAULT_PARTICLES = 2000
_PARTICLES_EACH = 10  # by default, for each connected variable, so that each rare move gets a few
_WHOLE_STATES = 1 << 14  # up to here one grid is about as quick as its parts, and training can use all of it


def compile_model(model: Model, method: str = "auto", particles: int | None = None) -> FilterSpec:
    """Exact operators, a particle filter, or a product of independent parts that each have one of those."""
    if method not in FILTERS:
        raise InputError(f"--filter: {unknown_name('filter', method, FILTERS)}")
    if particles is not None and not 16 <= particles <= MOST_PARTICLES:
        raise InputError(f"--particles is {particles}; it must be from 16 to {MOST_PARTICLES:,}.")
    if model.numbers:
        if method != "auto" or particles:
            raise InputError(f"{model.name} has numbers, so its filter is Kalman's. Drop --filter and --particles.")
        return Kalman()
    if method == "particles" and model.follows_clock:
        raise InputError(f"{model.name}: `daily` needs the exact filter. Remove it, or do not ask for particles.")
    groups = find_groups(model, control_ties(model))
    most = len(model.variables) if method == "particles" else max(map(len, groups))
    sampled = Particles(particles or min(max(DEFAULT_PARTICLES, _PARTICLES_EACH * most), MOST_PARTICLES))
    if method == "particles":
        return sampled
    if exact := _exact(model, FORCED if method == "exact" else AUTO, sampled):
        return exact
    if method == "exact":
        raise ModelError(
            f"{model.name}: too large for the exact filter, which holds up to 2^24 connected states and 1 GiB; this "
            f"model has {len(model.variables)} variables and about 2^{model.state_count.bit_length() - 1} states. "
            "Use the particle filter (--filter particles)."
        )
    # Parts that different controls change are tied only in that one control excludes another. Particles lose more.
    return compile_parts(model, groups, AUTO, sampled) if len(groups) > 1 else sampled


def _exact(model: Model, limits: Allowance, sampled: Particles) -> FilterSpec | None:
    groups = find_groups(model, [controlled(model)])
    if len(groups) > 1 and model.state_count > _WHOLE_STATES:
        product = compile_parts(model, groups, limits, sampled)
        if not product.sampled:
            return product
    plan = best_plan(model, limits)
    return assemble(model, plan) if plan else None
