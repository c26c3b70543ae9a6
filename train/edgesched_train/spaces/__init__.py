"""What simulation and training know of each kind of filter, beyond the step."""

from edgesched.filters import FilterSpec, Kalman, Particles
from edgesched.filters.discrete.operators import Operators
from edgesched.model import Model
from edgesched_train.spaces.base import Space
from edgesched_train.spaces.numbers import NumberSpace
from edgesched_train.spaces.variables import ListedSpace, ParticleSpace, VariableSpace

__all__ = ["Space", "space_of"]


def space_of(model: Model, engine: FilterSpec, seed: int = 0) -> Space:
    match engine:
        case Operators():
            return ListedSpace(model, engine, seed)
        case Particles():
            return ParticleSpace(model, engine, seed)
        case Kalman():
            return NumberSpace(model, engine, seed)
    return VariableSpace(model, engine, seed)
