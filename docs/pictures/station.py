"""Draws the README's picture: a simulated run of the built-in station."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from edgesched import Scheduler
from edgesched_sim.in_process import SimulatedLink

STEPS, COLOURS = 480, ["#d5e8f5", "#f0b95e", "#8c2f23"]

scheduler = Scheduler.load("station")
link, sensors = SimulatedLink(scheduler.model, 3), list(scheduler.model.sensor_index)
link.open()
truth, beliefs, powered = [], [], []
for step in range(1, STEPS + 1):
    chosen = scheduler.choose()
    reply = link.exchange(step, chosen)
    air = scheduler.observe(reply.readings).marginals["air"]
    truth.append(list(air).index(reply.truth["air"]))
    beliefs.append(list(air.values()))
    powered.append([sensor in chosen for sensor in sensors])

figure = Figure(figsize=(9, 3), layout="constrained")
top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[0.6, 3, 3])
top.imshow([truth], cmap=ListedColormap(COLOURS), vmin=0, vmax=2, aspect="auto", interpolation="none")
top.set_yticks([0], ["true air"])
middle.stackplot(range(STEPS), np.transpose(beliefs)[::-1], colors=COLOURS[::-1], labels=list(air)[::-1], step="mid")
middle.set(ylim=(0, 1))
middle.set_yticks([0.5], ["belief"])
middle.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=True)
bottom.imshow(np.transpose(powered), cmap="Greys", vmax=1.3, aspect="auto", interpolation="none")
bottom.set_yticks(range(len(sensors)), [f"{sensor} on" for sensor in sensors])
bottom.set(xlabel="step of 30 s (simulated)")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
