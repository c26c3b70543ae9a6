"""A model file's meaning, worked out state by state from its text. It shares no code with the product."""

import math
import re
import tomllib
from fractions import Fraction
from itertools import product

import numpy as np


def truth_of(rule, on):
    """A Boolean rule's value, by Python's own operators."""
    for symbol, word in (("&", " and "), ("|", " or "), ("!", " not ")):
        rule = rule.replace(symbol, word)
    return bool(eval(re.sub(r"`([^`]+)`", r"on['\1']", rule).strip(), {"on": on, "true": 1, "false": 0, **on}))


class Oracle:
    def __init__(self, text, hour=None):
        self.file, self.hour = tomllib.loads(text), hour
        self.variables, self.sensors = self.file["variables"], self.file["sensors"]
        self.controls = self.file.get("controls", {})
        self.values = {name: each.get("values", [0, 1]) for name, each in self.variables.items()}
        self.regimes = {name: each.get("regimes", 1) for name, each in self.variables.items()}
        self.sizes = {name: len(self.values[name]) * self.regimes[name] for name in self.variables}
        self.states = [dict(zip(self.sizes, each, strict=True)) for each in product(*map(range, self.sizes.values()))]
        self.start = self._joint({name: self._initial(name) for name in self.variables})
        self.matrices = {name: self._matrix(control) for name, control in self.controls.items()}
        self.matrices[None] = self._mixture() if self.controls else self._matrix({})

    def _joint(self, independent):
        return np.array([math.prod(independent[name][state[name]] for name in state) for state in self.states])

    def _certain(self, name, value):
        regimes = self.regimes[name]
        return np.array([(each == value) / regimes for each in self.values[name] for _ in range(regimes)])

    def _initial(self, name):
        initial = self.variables[name].get("initial", [1 / self.sizes[name]] * self.sizes[name])
        return initial if isinstance(initial, list) else self._certain(name, initial)

    def _row(self, names, state):
        return list(product(*(range(self.sizes[name]) for name in names))).index(tuple(state[name] for name in names))

    def _next(self, name, entry, state):
        if "transition" in entry:
            parents = entry.get("parents", self.variables[name].get("parents", [name]))
            return np.array(entry["transition"][self._row(parents, state)])
        if "attack" in entry:
            tries = [chance * state[source] for source, chance in entry.get("exploits", {}).items()]
            if entry["attack"] == "and":
                tries = [math.prod(tries)]
            tries += [path["probability"] for path in entry.get("paths", []) if all(map(state.get, path["needs"]))]
            safe = 0 if state[name] else math.prod(1 - chance for chance in [*tries, entry.get("external", 0)])
            return np.array([safe, 1 - safe])
        if "rule" in entry:
            on = truth_of(entry["rule"], state)
        else:
            total = sum(Fraction(str(weight)) * state[source] for source, weight in entry["weights"].items())
            on = total > Fraction(str(entry.get("threshold", 0)))
        flip = entry.get("flip", 0)
        return np.array([flip, 1 - flip] if on else [1 - flip, flip])

    def _matrix(self, control):
        entries, success = self.variables | control.get("variables", {}), control.get("success", 1)
        rows = []
        for state in self.states:
            moves = {name: self._next(name, entry, state) for name, entry in entries.items()}
            for name, value in control.get("set", {}).items():
                moves[name] = (1 - success) * moves[name] + success * self._certain(name, value)
            for name, entry in self.variables.items() if self.hour is not None else ():
                regimes = self.regimes[name]
                for after in range(self.sizes[name]):
                    if "daily" in entry and after // regimes != state[name] // regimes:
                        moves[name][after] *= entry["daily"][after // regimes][self.hour]
                moves[name] /= moves[name].sum()
            rows.append(self._joint({name: move.tolist() for name, move in moves.items()}))
        return np.array(rows)

    def _mixture(self):
        stated = [each["probability"] for each in self.controls.values() if "probability" in each]
        share = (1 - sum(stated)) / max(1, len(self.controls) - len(stated))
        return sum(each.get("probability", share) * self.matrices[name] for name, each in self.controls.items())

    def likelihood(self, name, reading):
        """[state]: the probability, or density, of one sensor's reading."""
        sensor = self.sensors[name]
        rows = [self._row(sensor["watches"], state) for state in self.states]
        if "mean" in sensor:
            mean, sd = np.array(sensor["mean"]), np.array(sensor["sd"])
            return (np.exp(-0.5 * ((reading - mean) / sd) ** 2) / sd)[rows]
        if "edges" in sensor:
            column = sum(reading >= edge for edge in sensor["edges"])
        else:
            column = sensor.get("readings", [0, 1]).index(reading)
        return np.array(sensor["likelihood"])[rows, column]

    def update(self, belief, readings):
        for name, reading in readings.items():
            belief = belief * self.likelihood(name, reading)
        return belief / belief.sum()

    def possible_readings(self, name):
        """One for each outcome of a sensor that has a list of readings or of bins."""
        sensor = self.sensors[name]
        return [sensor["edges"][0] - 1, *sensor["edges"]] if "edges" in sensor else sensor.get("readings", [0, 1])

    def draw(self, belief, name, rng):
        """A reading that `belief` allows."""
        if "mean" in self.sensors[name]:
            return float(rng.normal())
        readings = self.possible_readings(name)
        chances = np.array([belief @ self.likelihood(name, reading) for reading in readings])
        return readings[rng.choice(len(readings), p=chances / chances.sum())]

    def joint(self, belief, names=None):
        """The distribution of these variables' values (all by default), the last changing fastest."""
        names = names or list(self.variables)
        totals = dict.fromkeys(product(*(range(len(self.values[name])) for name in names)), 0.0)
        for state, weight in zip(self.states, belief, strict=True):
            totals[tuple(state[name] // self.regimes[name] for name in names)] += weight
        return np.array(list(totals.values()))

    def marginals(self, belief):
        return np.concatenate([self.joint(belief, [name]) for name in self.variables])

    def score(self, belief, kind, names=None):
        if kind == "marginal":
            return sum(self.joint(belief, [name]).max() - 1 for name in names or self.variables)
        joint = self.joint(belief, names)
        return joint.max() if kind == "map" else sum(p * math.log(p) for p in joint if p)

    def gain(self, belief, sensors, kind, names=None):
        """The expected rise in the score from reading these sensors together."""
        expected = 0.0
        for readings in product(*map(self.possible_readings, sensors)):
            joint = math.prod(map(self.likelihood, sensors, readings), start=belief)
            if joint.any():
                expected += joint.sum() * self.score(joint / joint.sum(), kind, names)
        return expected - self.score(belief, kind, names)
