"""What simulation and training know of each kind of filter, beyond the step."""

from edgesched.filters import FilterSpec, Kalman, Particles
from edgesched.filters.discrete.operators import Operators
from edgesched.model import Model
from edgesched_train.spaces.base import Space
from edgesched_train.spaces.numbers import NumberSpace
from edgesched_train.spaces.variables import ListedSpace, ParticleSpace, VariableSpace

__all__ = ["Space", "space_of"]

_SPACES: dict[type, type[Space]] = {Operators: ListedSpace, Particles: ParticleSpace, Kalman: NumberSpace}


def space_of(model: Model, engine: FilterSpec, seed: int = 0) -> Space:
    """A filter of discrete variables that is not listed here is served through the narrow interface alone."""
    return _SPACES.get(type(engine), VariableSpace)(model, engine, seed)
