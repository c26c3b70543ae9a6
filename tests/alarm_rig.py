"""A rare alarm beside a busy variable, and a way to play any scheduler by a script of readings."""

from functools import cache

from edgesched import Scheduler
from support import quick_bundle

HOUSE = """
step = "60s"
[variables.door]
values = ["shut", "open"]
transition = [[0.95, 0.05], [0.05, 0.95]]
[variables.air]
values = ["clean", "smoke"]
initial = "clean"
transition = [[0.99999, 0.00001], [0.01, 0.99]]
[sensors.contact]
watches = ["door"]
likelihood = [[0.9, 0.1], [0.1, 0.9]]
[sensors.smoke]
watches = ["air"]
likelihood = [[0.99, 0.01], [0.02, 0.98]]
[alarms.fire]
variable = "air"
value = "smoke"
"""

bundle_of = cache(quick_bundle)


def scheduler_of(text=HOUSE, budget=None):
    return Scheduler(bundle_of(text, budget=budget))


def play(scheduler, steps, **sensors):
    """Each step's (sensors, posterior). A sensor gives a constant, or a function of the step; the door swings."""
    sensors, trace = {"contact": lambda step: step // 20 % 2} | sensors, []
    for _ in range(steps):
        chosen, sources = scheduler.choose(), {name: sensors.get(name) for name in scheduler.ready}
        readings = {name: each(scheduler.step) if callable(each) else each for name, each in sources.items()}
        trace.append((chosen, scheduler.observe(readings)))
    return trace


def steps_with(trace, flag):
    return [posterior.step for _, posterior in trace if flag in posterior.flags]
