"""Fitting a model file to recorded logs. This needs the `[train]` extra."""

from edgesched_models.fitting.pipeline import Fit, fit

__all__ = ["Fit", "fit"]
