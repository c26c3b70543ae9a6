"""Fitting a model of numbers to their past readings."""

from edgesched_models.fitting.numbers.drafting import fit_numbers
from edgesched_models.fitting.numbers.refitting import refit

__all__ = ["fit_numbers", "refit"]
