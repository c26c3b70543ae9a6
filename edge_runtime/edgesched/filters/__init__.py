"""The Bayesian filter (equation 11 of the paper): on a grid of states, with particles, in parts, or Kalman's."""

from edgesched.filters.base import Beliefs, Filter, FilterSpec
from edgesched.filters.discrete.base import DiscreteFilter
from edgesched.filters.discrete.exact import ExactFilter
from edgesched.filters.discrete.particles import ParticleFilter, Particles
from edgesched.filters.discrete.product import Product, ProductFilter
from edgesched.filters.kalman import Kalman, KalmanFilter

__all__ = [
    "Beliefs",
    "DiscreteFilter",
    "ExactFilter",
    "Filter",
    "FilterSpec",
    "Kalman",
    "KalmanFilter",
    "ParticleFilter",
    "Particles",
    "Product",
    "ProductFilter",
]
