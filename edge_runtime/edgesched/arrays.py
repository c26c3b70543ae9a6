"""Names for the array types and for the values that users see."""

from typing import Any

import numpy as np

# The aliases tell the reader the element type. Shapes are stated where arrays are declared.
Floats = np.ndarray[Any, np.dtype[Any]]
Ints = np.ndarray[Any, np.dtype[Any]]
Bools = np.ndarray[Any, np.dtype[Any]]

Value = int | float | str
"""A variable's value or a sensor's reading, as the model file spells it."""
