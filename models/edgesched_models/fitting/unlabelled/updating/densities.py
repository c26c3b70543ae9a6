"""A numeric sensor's readings as densities, so that they compare fairly before and after it is shifted."""

from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.grid import Grid
from edgesched.model import Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Binned, Response
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.unlabelled.readings import significant

_TAIL_POWER = 4.0


def log_shape(response: Response, codes: Floats) -> Floats:
    """What turns the chance of a reading's bin into a density: even inside a bin, and falling away in the open ones."""
    if not isinstance(response, Binned) or len(response.edges) < 2:
        return np.zeros(len(codes))
    widths, bins = np.diff(_bounds(response)), response.columns(codes)
    beyond = np.abs(codes - np.clip(codes, response.edges[0], response.edges[-1])) / widths[bins]
    shape: Floats = -np.log(widths[bins]) - (_TAIL_POWER + 1) * np.log1p(beyond / _TAIL_POWER)
    return shape


def _bounds(response: Binned) -> Floats:
    """The edges, and a nominal end for each open bin."""
    widths = np.diff(response.edges) if len(response.edges) > 1 else np.array([abs(response.edges[0]) or 1.0])
    first, last = np.maximum(widths[[0, -1]], np.median(widths))
    return np.array([response.edges[0] - first, *response.edges, response.edges[-1] + last])


def quantiles(response: Binned, share: float) -> Floats:
    """[row]"""
    return np.array([np.interp(share, np.append(0, row.cumsum()), _bounds(response)) for row in response.table])


def spread(response: Response) -> float:
    """The usual standard deviation of its readings within a state; 0 if it has too few bins to show a shift."""
    if isinstance(response, Gaussian):
        return float(np.quantile(response.sd, 0.5, method="lower"))
    if isinstance(response, Binned) and len(response.edges) >= 3:
        return float(np.median(quantiles(response, 0.75) - quantiles(response, 0.25))) / 1.35
    return 0.0


def shifted(response: Response, offset: float) -> Response:
    if offset and isinstance(response, Gaussian):
        return replace(response, mean=significant(response.mean + offset, response.sd.min()))
    if offset and isinstance(response, Binned):
        edges = significant(np.array(response.edges) + offset, np.diff(response.edges).min())
        return replace(response, edges=tuple(edges.tolist()))
    return response


def alike_rows(response: Response) -> tuple[Ints, Ints]:
    """Rows that are equal stay equal, and learn as a group. Gives each group's first row, and each row's group."""
    table = np.stack([response.mean, response.sd], axis=1) if isinstance(response, Gaussian) else response.table
    _, first, groups = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return first, groups.ravel()


def of_rows(response: Response, rows: Ints) -> Response:
    if isinstance(response, Gaussian):
        return replace(response, mean=response.mean[rows], sd=response.sd[rows])
    return replace(response, table=response.table[rows])  # type: ignore[type-var]


def value_means(model: Model, sensor: Sensor, index: int) -> Floats:
    """[value, row] weights that average a sensor's rows for each value of a variable that it watches."""
    variable, grid = model.variables[index], Grid(sensor.watches, tuple(model.sizes[each] for each in sensor.watches))
    states = grid.digit(index)
    # `fit` gives regimes their share of the time in `initial`, and some have none.
    weights: Floats = np.eye(len(variable.values))[states // variable.regimes].T * (variable.initial[states] + 1e-9)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
