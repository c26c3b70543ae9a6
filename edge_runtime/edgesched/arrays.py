"""Names for the array types and for the values that users see, and two checks on their shapes."""

from collections.abc import Collection
from typing import Any

from numpy.typing import NDArray

# The aliases tell the reader the element type. Shapes are stated where arrays are declared.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

Value = int | float | str
"""A variable's value or a sensor's reading, as the model file spells it."""


def is_stochastic(table: Floats, *shape: int) -> bool:
    """Whether the table has this shape, and probabilities that sum to 1 along its last axis."""
    fits = table.shape == shape and table.dtype.kind == "f" and table.size
    return bool(fits and table.min() >= 0 and abs(table.sum(axis=-1) - 1).max() < 1e-8)


def are_places(indices: Collection[int], count: int) -> bool:
    """Whether these are distinct places in a list of `count`."""
    return len(set(indices)) == len(indices) and all(0 <= index < count for index in indices)
