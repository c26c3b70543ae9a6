"""Small random model files that use every way of saying how variables move and what sensors see."""

import math
from functools import cache

import numpy as np

from dense_oracle import Oracle
from edgesched_models import parse_model
from edgesched_models.model_file import writing

MOST_STATES = 64


class _Writer:
    def __init__(self, seed, gathers, regimes, gaussians):
        self.rng, self.gathers, self.gaussians = np.random.default_rng(seed), gathers, gaussians
        self.shapes = {}  # name -> (values, regimes)
        for number in range(self.rng.integers(2, 7)):
            shape = self.pick([(2, 1), (2, 1), (2, 1), (2, 1), (3, 1), (4, 1), (1, 1), (2, 2 if regimes else 1)])
            if self.rows(self.shapes) * math.prod(shape) <= MOST_STATES:
                self.shapes[f"v{number}"] = shape
        self.binary = [name for name, shape in self.shapes.items() if shape == (2, 1)]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def some(self, names, least, most):
        return [str(name) for name in self.rng.permutation(list(names))[: self.rng.integers(least, most + 1)]]

    def chance(self):
        return round(self.rng.uniform(0.05, 0.95), 2)

    def rows(self, names):
        return math.prod(math.prod(self.shapes[name]) for name in names)

    def values(self, name):
        return [0, 1] if name in self.binary else ["low", "mid", "high", "top"][: self.shapes[name][0]]

    def table(self, rows, columns):
        table = self.rng.random((rows, columns)) * (self.rng.random((rows, columns)) < 0.7)
        table[np.arange(rows), self.rng.integers(columns, size=rows)] += 0.2
        return table / table.sum(axis=1, keepdims=True)

    def rule(self, depth):
        if not depth:
            return self.pick(["", "!"]) + self.pick(self.binary)
        both = self.rule(depth - 1) + self.pick([" & ", " | "]) + self.rule(self.rng.integers(depth))
        return self.pick(["{}", "({})", "(!({}))"]).format(both)

    def move(self, name):
        shorthands = ["rule", "weights"] + ([] if self.gathers else ["and", "or"])
        form = self.pick(["table", *shorthands]) if name in self.binary else "table"
        if form == "table":
            parents, size = self.some(self.shapes, 0, 3), self.rows([name])
            table = self.table(size if self.gathers else self.rows(parents), size)
            return {"parents": parents, "transition": table[self.rng.integers(len(table), size=self.rows(parents))]}
        sources = self.some(self.binary, 1, 3)
        if form == "rule":
            return {"rule": self.rule(2), "flip": self.pick([0, 0.1])}
        if form == "weights":
            weights = {source: self.pick([-1, 0.1, 0.2, 1, 0]) for source in sources}
            return {"weights": weights, "threshold": self.pick([0, 0.3, -0.5]), "flip": 0.05}
        entry = {"attack": form, "exploits": {source: self.chance() for source in sources}}
        if form == "or":
            entry["paths"] = [{"needs": self.some(self.binary, 1, 2), "probability": self.chance()}]
        return entry | self.pick([{}, {"external": self.chance()}])

    def variable(self, name):
        starts = [{}, {"initial": self.pick(self.values(name))}, {"initial": self.table(1, self.rows([name]))[0]}]
        return {"values": self.values(name), "regimes": self.shapes[name][1]} | self.pick(starts) | self.move(name)

    def control(self, number):
        settings = {name: self.pick(self.values(name)) for name in self.some(self.shapes, 0, 2)}
        control = {"variables": {name: self.move(name) for name in self.some(self.shapes, 0, 2)}}
        control |= {"set": settings, "success": self.pick([1, self.chance()])} if settings else {}
        return control | ({"probability": 0.15} if number == 1 else {})

    def sensor(self):
        watches = self.some(self.shapes, 1, 2)
        rows = self.rows(watches)
        kinds = [
            {"likelihood": self.table(rows, 2)},
            {"readings": ["x", "y", 7], "likelihood": self.table(rows, 3)},
            {"edges": [-1, 0.5], "likelihood": self.table(rows, 3)},
            {"mean": self.rng.normal(size=rows), "sd": self.rng.uniform(0.7, 2, rows)},
        ]
        return {"watches": watches} | self.pick(kinds if self.gaussians else kinds[:3])

    def text(self):
        tables = {
            "variables": {name: self.variable(name) for name in self.shapes},
            "sensors": {f"s{number}": self.sensor() for number in range(3)},
            "controls": {f"c{number}": self.control(number) for number in range(self.pick([0, 1, 3, 4]))},
        }
        return writing.document(*([writing.header(name), *writing.entries(each)] for name, each in tables.items()))


@cache
def random_model(seed, *, gathers=False, regimes=True, gaussians=True):
    """Its text, the product's reading of that, and the oracle's. With `gathers`, the gather operator applies."""
    text = _Writer(seed, gathers, regimes, gaussians).text()
    return text, parse_model(text), Oracle(text)
