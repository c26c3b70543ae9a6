"""Updating a large model one independent part at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgesched.filters.discrete.product.parts import split
from edgesched.model import UNKNOWN, Model
from edgesched_models.compiler.apart import find_groups
from edgesched_models.fitting.unlabelled.series import Series


def parts_of(model: Model, series: Series, fewest_readings: int) -> Iterator[tuple[Model, Series]]:
    """Each part that has so many readings, as a model of its own, with its share of the logs."""
    for part in split(model, find_groups(model, ())):
        codes = series.codes[list(part.sensors)]
        if np.count_nonzero(~np.isnan(codes)) >= fewest_readings:
            alarms = (each for each in model.alarms if each.variable in part.variables)
            own = replace(
                part.model, alarms=tuple(replace(a, variable=part.variables.index(a.variable)) for a in alarms)
            )
            controls = np.append(np.full(len(model.controls), len(own.controls) - 1), UNKNOWN)
            controls[list(part.controls)] = np.arange(len(part.controls))
            labels = series.labels[list(part.variables)]
            yield own, replace(series, codes=codes, labels=labels, controls=controls[series.controls])
