"""The plain way, which the benchmarks time beside edgesched.

It is a dense float64 matrix for each control, and the paper's network (the whole belief, then three
layers of 128) in onnxruntime on one thread. The weights are random, which does not change the time.
"""

from itertools import pairwise

import numpy as np

from edgesched.filters import ExactFilter
from edgesched.policies.network import open_session
from edgesched_export.graph import Layer, build_graph
from edgesched_models.compiler.matrices import plan_dense
from edgesched_models.compiler.plan import assemble


class PlainWay:
    """`choose` and `observe` for a model that reads one categorical sensor a step."""

    def __init__(self, model):
        operators = assemble(model, plan_dense(model))
        dense = ExactFilter(model, operators)
        self.matrices = {c.name: operators.stages[operators.routes[i][0]].matrix for i, c in enumerate(model.controls)}
        self.matrices[None] = operators.stages[operators.unknown[0].route[0]].matrix
        self.names = [sensor.name for sensor in model.sensors]
        self.likelihoods = {
            (sensor.name, reading): column[dense.grid.rows(sensor.watches)]
            for sensor in model.sensors
            for reading, column in zip(sensor.response.readings, sensor.response.table.T, strict=True)
        }
        self.initial = self.belief = dense.start(1).weights[0]
        rng = np.random.default_rng(0)
        widths = [model.state_count, 128, 128, 128, len(self.names)]
        layers = [Layer(rng.normal(size=shape), np.zeros(shape[1])) for shape in pairwise(widths)]
        self.session = open_session(build_graph(layers, adds_one_step=False, metadata={}))

    def reset(self):
        self.belief = self.initial

    def choose(self, control=None):
        self.belief = self.belief @ self.matrices[control]
        values = self.session.run(None, {"features": self.belief.astype(np.float32)[None]})[0]
        return [self.names[values.argmax()]]

    def observe(self, readings):
        """Update the belief, and return its entropy."""
        for name, reading in readings.items():
            self.belief = self.belief * self.likelihoods[name, reading]
            self.belief /= self.belief.sum()
        positive = self.belief[self.belief > 0]
        return float(-(positive * np.log(positive)).sum())
