"""A measured figure with its uncertainty."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: float  # half the width of the 95% interval

    def as_json(self) -> dict[str, float | None]:
        """What could not be measured is null."""
        figures = {"mean": self.mean, "ci95": self.ci95}
        return {name: float(value) if math.isfinite(value) else None for name, value in figures.items()}

    def __format__(self, spec: str) -> str:
        """`spec` formats the mean; the interval takes the same precision."""
        if not math.isfinite(self.mean):
            return "n/a"
        spec = spec or ".3f"
        interval = f" ± {self.ci95:{spec.lstrip('+')}}" if math.isfinite(self.ci95) else ""
        return f"{self.mean:{spec}}{interval}"
