"""Names for the array types and for the values that users see."""

from typing import Any

from numpy.typing import NDArray

# The aliases tell the reader the element type. Shapes are stated where arrays are declared.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

Value = int | float | str
"""A variable's value or a sensor's reading, as the model file spells it."""
