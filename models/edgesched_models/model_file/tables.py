"""Reading lists of values and tables of probabilities from a model file."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Value
from edgesched.errors import unknown_name
from edgesched.storage.sections import Section

MOST_TABLE_ENTRIES = 1 << 25  # in all of a model's tables together
ROW_TOLERANCE = 1e-4
_LEAST_PROBABILITY = 1e-75  # the filter's floor, times a reading and a move this unlikely, is still above 0


@dataclass
class Outline:
    """The variables' names and states, which are known before any table is read."""

    names: list[str]
    values: list[tuple[Value, ...]]
    regimes: list[int]
    entries: int = 0  # in the tables so far

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(values) * regimes for values, regimes in zip(self.values, self.regimes, strict=True))

    def rows(self, variables: tuple[int, ...]) -> int:
        return math.prod(self.sizes[variable] for variable in variables)

    def reserve(self, section: Section, variables: tuple[int, ...], columns: int) -> None:
        """Refuse a table over `variables` that would take the model past its limit, before it is built."""
        self.entries += self.rows(variables) * columns
        if self.entries > MOST_TABLE_ENTRIES:
            section.fail(
                "",
                f"depends on {len(variables)} variables, which takes the model's tables past the limit of "
                f"{MOST_TABLE_ENTRIES:,} entries. Give it fewer, or split it with a variable in between.",
            )

    def describe_row(self, variables: tuple[int, ...], row: int) -> str:
        parts = []
        for variable in reversed(variables):
            row, state = divmod(row, self.sizes[variable])
            value, regime = divmod(state, self.regimes[variable])
            shown = self.values[variable][value]
            text = f'"{shown}"' if isinstance(shown, str) else str(shown)
            parts.append(
                f"{self.names[variable]} = {text}" + (f", regime {regime + 1}" if self.regimes[variable] > 1 else "")
            )
        return ", ".join(reversed(parts))

    def find_value(self, section: Section, key: str, variable: int) -> int:
        """The index of the variable's value that is given under `key`."""
        value = section.get(key, int | float | str, "one of the variable's values")
        if value not in self.values[variable]:
            section.fail(key, f": {unknown_name('value', value, self.values[variable])}")
        return self.values[variable].index(value)

    def certainly(self, variable: int, value: int) -> Floats:
        """[state]: the distribution that is sure of this value."""
        regimes = self.regimes[variable]
        distribution: Floats = (np.arange(self.sizes[variable]) // regimes == value) / regimes
        return distribution


def read_values(section: Section, key: str) -> tuple[Value, ...]:
    values = section.items(key, [0, 1])
    for value in values:
        if not (isinstance(value, str) or (type(value) in (int, float) and abs(value) < 1e15)):
            section.fail(key, f"holds {str(value)[:60]}; give numbers, or text in quotes.")
    if not values or min(len(set(values)), len(set(map(str, values)))) < len(values):
        section.fail(key, "must list at least one value, and none twice.")
    return tuple(values)


def _distribution(section: Section, key: str, row: object, where: str, columns: int) -> Floats:
    if not isinstance(row, list) or not set(map(type, row)) <= {int, float}:
        section.fail(key, f"{where}must be a list of numbers in square brackets.")
    if len(row) != columns:
        section.fail(key, f"{where}has {len(row)} numbers; it needs {columns}.")
    try:
        numbers = np.array(row, float)
    except OverflowError:
        numbers = np.array([math.inf])
    total = np.clip(numbers, 0, 1e15).sum()
    if numbers.min() < 0 or not abs(total - 1) <= ROW_TOLERANCE * (1 + 1e-9):
        problem = "has a negative number" if numbers.min() < 0 else f"sums to {total:.6g}"
        section.fail(key, f"{where}{problem}; each row must hold probabilities that sum to 1.")
    return np.where(numbers > 0, np.maximum(numbers / total, _LEAST_PROBABILITY), 0)


def read_distribution(section: Section, key: str, columns: int) -> Floats:
    return _distribution(section, key, section.items(key), "", columns)


def read_table(section: Section, key: str, outline: Outline, over: tuple[int, ...], columns: int) -> Floats:
    """[row, column] probabilities, with one row for each combination of the variables `over`."""
    rows = section.items(key)
    if len(rows) != outline.rows(over):
        names = ", ".join(outline.names[variable] for variable in over)
        section.fail(
            key, f"has {len(rows)} rows; it needs {outline.rows(over)}, one for each combination of ({names})."
        )
    outline.reserve(section, over, columns)
    places = (f", row {row + 1} ({outline.describe_row(over, row)}) " for row in range(len(rows)))
    return np.array([_distribution(section, key, row, where, columns) for row, where in zip(rows, places, strict=True)])
