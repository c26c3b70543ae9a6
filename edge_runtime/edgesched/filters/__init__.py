"""The Bayesian filter (equation 11 of the paper): exact on a grid of states, or with particles."""

import numpy as np

from edgesched.filters.base import Beliefs, Filter
from edgesched.filters.discrete.exact import ExactFilter
from edgesched.filters.discrete.operators import Operators
from edgesched.filters.discrete.particles import ParticleFilter, Particles
from edgesched.model import Model

FilterSpec = Operators | Particles

__all__ = ["Beliefs", "ExactFilter", "Filter", "FilterSpec", "ParticleFilter", "Particles", "make_filter"]


def make_filter(model: Model, engine: FilterSpec, seed: int = 0) -> Filter:
    """The filter that runs `engine`. Only particles use the seed."""
    if isinstance(engine, Operators):
        return ExactFilter(model, engine)
    return ParticleFilter(model, engine.count, np.random.default_rng(seed))
