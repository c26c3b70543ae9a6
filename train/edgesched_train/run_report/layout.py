"""An asset's step as a row of numbers."""

from array import array
from itertools import accumulate

from edgesched.logs.assets import Entry, is_site
from edgesched.logs.lines import SIMULATED

NUMBER_COLUMNS = 5  # the estimate, its interval's two ends, whether it was read, and the estimate if so


def kind_of(header: Entry) -> str:
    """Steps of different kinds are never averaged together: above all, invented ones with real ones."""
    own = [] if is_site(header) else [header.get(key) or None for key in ("model", "variables", "numbers", "sensors")]
    return repr([header.get("source") == SIMULATED, header.get("shadow"), *own])


def checked(numbers: list[float]) -> "array[float]":
    """Raises TypeError or OverflowError unless all are numbers that can be summed and drawn."""
    row = array("d", numbers)
    if not -1e100 < min(row) <= max(row) < 1e100:
        raise OverflowError
    return row


class RowLayout:
    """The columns are the marginals, the numbers, each sensor's use, entropy and cost."""

    ENTROPY, COST = -2, -1

    def __init__(self, header: Entry) -> None:
        self.header = header
        self.values: dict[str, list[object]] = header["variables"]
        *starts, end = accumulate(map(len, self.values.values()), initial=0)
        self.variables = dict(zip(self.values, starts, strict=True))  # these three give each one's first column
        self.numbers = {name: end + NUMBER_COLUMNS * place for place, name in enumerate(header.get("numbers", {}))}
        end += NUMBER_COLUMNS * len(self.numbers)
        self.sensors = {name: column for column, name in enumerate(dict.fromkeys(header.get("sensors", [])), end)}
        self.columns = end + len(self.sensors) + 2
        self._rest = [0] * len(self.sensors)

    def row(self, entry: Entry) -> "array[float] | None":
        """None if the line is JSON and yet no step of this model."""
        try:
            row, marginals = [], entry["marginals"]
            for name, values in self.values.items():
                if len(marginals[name]) != len(values):
                    return None
                row += marginals[name]
            if "estimates" in entry or self.numbers:
                if list(entry["estimates"].keys()) != list(self.numbers):
                    return None
                for each in entry["estimates"].values():
                    row += _number_columns(each)
            row += self._rest
            for name in entry["sensors"]:
                row[self.sensors[name]] = 1
            "".join(entry["flags"] + entry.get("alarms", []))  # raises unless all are text
            return checked([*row, entry["entropy"], entry.get("cost", 0)])
        except (TypeError, LookupError, OverflowError, AttributeError):
            return None


def _number_columns(estimate: Entry) -> list[float]:
    steps, _ = estimate["steps_since_read"], estimate["unit"] + (estimate["last_read"] or "")
    if not (steps is None or type(steps) is int):
        raise TypeError
    return [estimate["value"], estimate["low"], estimate["high"], steps == 0, estimate["value"] * (steps == 0)]
