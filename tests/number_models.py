"""Models of numbers for tests, and logs of invented numbers whose true form is known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from edgesched.bundle import Blueprint
from edgesched.filters import Kalman
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Pricing
from edgesched_export import make_bundle
from edgesched_models import make_choices, parse_model

LEVEL = """
step = "1min"
[numbers.level]
unit = "cm"
start = 100
spread = 20
drift = 0.5
[sensors.gauge]
watches = "level"
sd = 0.2
"""

OUTDOORS = """
step = "1h"
[numbers.ozone]
start = 50
drift = 0.3
spread = 20
range = [0, inf]
proportional = { knee = 100 }
daily = [[10, 4], [2, -1]]
follows = { heat = 1.5 }
swings = [{ half_life = "4h", sd = 1, follows = { heat = 0.5 } }, { half_life = "14d", period = "1d", sd = 1 }]
[numbers.heat]
helper = true
start = 15
spread = 8
drift = 0.4
daily = [[-3, -2]]
[sensors.ozone]
watches = "ozone"
sd = 0.05
[sensors.heat]
watches = "heat"
sd = 0.02
cost = 0
[schedule]
always = ["heat"]
"""


def number_bundle(text, budget=None, scarcity=0.0, bank=100, eases_in=False):
    """A greedy bundle, with no training."""
    model, objective = parse_model(text), Objective("error")
    policy = Greedy(objective, Pricing(scarcity=scarcity, eases_in=eases_in), commits=True)
    return make_bundle(Blueprint(model, Kalman(), make_choices(model, budget, bank=bank), objective, policy))


def gas_log(rows=3000, seed=0):
    """Hourly `gas` is 2 x `proxy`, plus 5 cos(time of day), plus a slow drift. `static` says nothing of it."""
    rng, times = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=rows, freq="h")
    proxy = 20 + lfilter([1], [1, -0.9], rng.normal(size=rows))
    gas = 60 + 2 * proxy + 5 * np.cos(2 * np.pi * times.hour / 24) + rng.normal(0, 0.2, rows).cumsum()
    return pd.DataFrame({"gas": gas, "proxy": proxy, "static": rng.normal(size=rows)}).round(3).assign(time=times)


def walk_log(rows=3000, seed=0, drift=0.5):
    steps = np.random.default_rng(seed).normal(0, 1, rows) * drift
    times = pd.date_range("2024-01-01", periods=rows, freq="min")
    return pd.DataFrame({"time": times, "gauge": (100 + steps.cumsum()).round(3)})
