"""Simulated pumps, as logs without labels."""

import numpy as np
import pandas as pd

PUMP = """\
# The north well's pump. Ask the site office before changing this.
name = "north well"
step = "60s"

[variables.condition]
values = ["ok", "clogged", "idle"]   # the dashboard relies on this order
initial = "ok"
transition = [
  [0.985, 0.005, 0.01], # from ok
  [0.02, 0.98, 0],      # it is never switched off while clogged
  [0.02, 0, 0.98],
]

[sensors.flow]
watches = ["condition"]
mean = [
  30, # litres a minute
  25,
  18,
]
sd = 1
cost = 2.5 # the ultrasonic head
valid = [0, 100]

[sensors.current]
watches = ["condition"]
mean = [6.0, 7.0, 4.0]
sd = [0.3, 0.3, 0.3]
warmup = 1

[schedule]
at_least = 0
max_silence = 30

[alarms.clog]
variable = "condition"
value = "clogged"
raise_at = 0.95
"""
OK, CLOGGED, IDLE = range(3)
MOVES = np.array([[0.985, 0.005, 0.01], [0.02, 0.98, 0], [0.02, 0, 0.98]])


def path(rng, steps, moves=MOVES):
    states = [0]
    for draw in rng.random(steps - 1):
        states.append(int(moves[states[-1]].cumsum().searchsorted(draw * (1 - 1e-12))))
    return np.array(states)


def times(steps):
    return pd.date_range("2024-03-01", periods=steps, freq="60s")


def pump_log(rng, states, flow_drift=0.0, read=0.25):
    """One of the two sensors is read in this share of the steps; both in all of them, if it is None."""
    flow = rng.normal(np.array([30, 25, 18])[states], 1) + flow_drift
    current = rng.normal(np.array([6.0, 7.0, 4.0])[states], 0.3)
    if read is not None:
        turn = rng.random(len(states)) / read
        flow, current = np.where(turn < 0.5, flow, np.nan), np.where((turn >= 0.5) & (turn < 1), current, np.nan)
    return pd.DataFrame({"time": times(len(states)), "flow": flow, "current": current})
