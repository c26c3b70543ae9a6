"""For each sensor: what is normal in each mode, and how far from that is a change.

Noise averages out over a few readings, but wander does not. So a change must be a lasting shift that the sensor's
wander, and the drift that may yet come, would seldom reach.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.model.responses import Categorical, Response
from edgesched.model.sensors import Sensor
from edgesched.model.spiky import Spiky
from edgesched_models.fitting.counting import normalised, totals
from edgesched_models.fitting.unlabelled.healthy.modes import Modes
from edgesched_models.fitting.unlabelled.readings import SPIKE_SDS, level, significant
from edgesched_models.fitting.unlabelled.series import Series

_BLOCK = 20  # readings, whose mean counts as a lasting level
_DRIFT_PARTS = 4
_DRIFT_GROWTH = 10.0  # of its variance; with _DRIFT_SDS, it covers a steady trend for 1.5 times the logs' length more
_DRIFT_SDS = 2.0
_LARGE, _LARGE_SPREAD = 4.0, 0.4  # a large change is so many small ones, give or take this share of itself
_LEAST_SD = 0.02  # of that over all modes; a stopped pump reads exactly 0, until one day it reads 0.01
_FEWEST_SPIKES = 1e-3  # of the readings
_MOST_SLACK = 3.0  # nats a reading
_MOST_SETTLING, _MOST_UNSETTLED = 10, 0.2  # readings after a switch of mode, and their share of all
_SETTLED = 1.5  # times the usual error
_RARE = 0.01  # the share below which an entry in a list of readings is unusual


@dataclass(frozen=True, eq=False)
class Shift:
    """The margin of a sensor that gives numbers."""

    name: str
    mean: Floats  # [mode]
    sd: Floats  # [mode], with room for drift
    limit: Floats  # [mode] a lasting shift beyond this is a change
    steadiness: float  # the share of its variance that is noise, and so averages out
    spikes: float  # the share of its readings that are far out, and pass
    widened: float = 1.0

    @property
    def signs(self) -> tuple[str, ...]:
        return f"{self.name} low", f"{self.name} high"

    @property
    def slack(self) -> float:
        """The `misfit_slack` that forgives a lasting shift within the margin, in the commonest mode."""
        return float(f"{min((self.limit[0] / self.sd[0]) ** 2 / 2, _MOST_SLACK):.2g}")

    def wider(self, factor: float) -> "Shift":
        return replace(self, sd=self.sd * factor**0.5, limit=self.limit * factor, widened=self.widened * factor)

    def response(self, modes: Ints, signs: Ints, large: Bools) -> Response:
        """For [row] modes, places in `signs` (-1 is none), and whether the change is large."""
        # Readings favour a small change over normal once their level is past half way to it.
        shift = np.where(signs < 0, 0, 2 * signs - 1) * 2 * self.limit[modes] * np.where(large, _LARGE, 1)
        sd = np.maximum(self.sd[modes], _LARGE_SPREAD * np.abs(shift) * large)
        mean, sd = (significant(each, self.sd.min(), 3) for each in (self.mean[modes] + shift, sd))
        return Spiky(mean, sd, float(f"{self.spikes:.2g}"))

    def describe(self) -> dict[str, Any]:
        least, most = (f"{float(f'{each:.2g}'):g}" for each in (self.limit.min(), self.limit.max()))
        size = least if least == most else f"{least} to {most}"
        return {"change": f"a lasting shift of over {size}", "limit": self.limit.tolist(), "noise": self.steadiness}


@dataclass(frozen=True, eq=False)
class Rarity:
    """The margin of a sensor that gives one of a list."""

    name: str
    readings: tuple[Value, ...]
    table: Floats  # [mode, reading]
    widened: float = 1.0
    steadiness: float = 1.0
    slack: float = 0.0

    @property
    def signs(self) -> tuple[str, ...]:
        return (f"{self.name} unusual",)

    @property
    def _rare(self) -> Floats:
        return np.asarray(self.table < _RARE / self.widened**4, float)

    def wider(self, factor: float) -> "Rarity":
        return replace(self, widened=self.widened * factor)

    def response(self, modes: Ints, signs: Ints, large: Bools) -> Response:
        odd = normalised(self._rare + 1e-9 * self.table)[modes]
        share = np.where(signs < 0, 0, np.where(large, 0.95, 0.3))[:, None]
        return Categorical(self.readings, (1 - share) * self.table[modes] + share * odd)

    def describe(self) -> dict[str, Any]:
        rare = [str(each) for each, seldom in zip(self.readings, self._rare.min(axis=0), strict=True) if seldom]
        change = (
            "a reading that the mode seldom gives" if self._rare.any() else "not to be seen: all its readings are usual"
        )
        return {"change": f"repeated readings of {' or '.join(rare)}" if rare else change, "limit": None, "noise": None}


Margin = Shift | Rarity


def find_margin(
    sensor: Sensor, codes: Floats, series: Series, modes: Modes, chance: float, resolution: float
) -> Margin:
    """`chance` is this sensor's share of the accepted false alarms, a step."""
    read, count = ~np.isnan(codes), len(modes.shares)
    numbers, of_row = codes[read], modes.of_row[read]
    if listed := sensor.response.readings:
        counts = totals((of_row, numbers.astype(int)), (count, len(listed)))
        return Rarity(sensor.name, listed, normalised(counts + 0.2 * (sensor.response.table + 1 / len(listed))))
    floor = max(resolution / 2, _LEAST_SD * float(numbers.std())) or 0.01 * abs(numbers[0]) or 1e-3
    settled = _settled(numbers, of_row, series.assets[read])
    by_mode = (numbers[settled & (of_row == mode)] for mode in range(count))
    mean, sd = np.array([level(own if len(own) >= 5 else numbers, floor) for own in by_mode]).T
    residuals = numbers - mean[of_row]
    spiky = np.abs(residuals) > SPIKE_SDS * sd[of_row]
    residuals = np.clip(residuals, -SPIKE_SDS * sd[of_row], SPIKE_SDS * sd[of_row])[settled]
    noise, variance = float(np.mean(np.diff(residuals) ** 2) / 2), float(residuals.var()) or 1.0
    levels = residuals[: len(residuals) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).mean(axis=1)
    wander = max(float(levels.var(ddof=1)) - noise / _BLOCK, 0)
    # A slow part may be chance in a steady sensor. The more of all its variance lasts, the more it is believed.
    drift = _DRIFT_GROWTH * _slow_variance(residuals, series.assets[read][settled], noise) * min(wander / variance, 1)
    reach = _reach(levels, wander, variance, chance * _BLOCK * float(np.median(np.diff(series.steps[read]))))
    limit = np.maximum(sd, math.hypot(reach, _DRIFT_SDS * math.sqrt(drift)))
    steadiness = min(noise / variance, 1.0) if noise else 1.0
    return Shift(
        sensor.name, mean, np.sqrt(sd**2 + drift), limit, steadiness, max(1.5 * float(spiky.mean()), _FEWEST_SPIKES)
    )


def _settled(numbers: Floats, of_row: Ints, assets: Ints) -> Bools:
    """[reading]. A bearing takes a while to warm once its pump starts, and those readings count as spikes."""
    places = np.arange(len(numbers))
    switches = (np.diff(of_row, prepend=of_row[0]) != 0) & (np.diff(assets, prepend=assets[0]) == 0)
    ages = np.minimum(places - np.maximum.accumulate(np.where(switches, places, -_MOST_SETTLING)), _MOST_SETTLING)
    errors = np.abs(numbers - pd.Series(numbers).groupby(of_row).transform("median").to_numpy())
    by_age = np.bincount(ages, errors) / np.maximum(np.bincount(ages), 1)
    settled: Bools = ages >= np.argmax(by_age <= _SETTLED * by_age[-1])
    return settled if settled.mean() > 1 - _MOST_UNSETTLED else np.ones(len(numbers), bool)


def _slow_variance(residuals: Floats, assets: Ints, noise: float) -> float:
    """How much the level differs between long parts of one asset's time. Assets may differ without any drifting."""
    each_asset = [
        each for each in np.split(residuals, np.flatnonzero(np.diff(assets)) + 1) if len(each) >= _DRIFT_PARTS
    ]
    variances = [
        np.var([part.mean() for part in np.array_split(each, _DRIFT_PARTS)], ddof=1) - noise * _DRIFT_PARTS / len(each)
        for each in each_asset
    ]
    return max(float(np.average(variances, weights=list(map(len, each_asset)))), 0) if variances else 0.0


def _reach(levels: Floats, wander: float, variance: float, chance: float) -> float:
    """The distance that the lasting level crosses with this chance a block.

    By Rice's formula, a Gaussian level crosses z sd exp(-z^2 / 2) times as often as it crosses its mean. A bounded
    one, such as a daily cycle, stays nearer, which its furthest point in the logs shows.
    """
    crossings = max(int(np.count_nonzero(np.diff(levels > levels.mean()))), 2)
    sds = math.sqrt(2 * math.log(max(crossings / len(levels) / chance, 8)))
    furthest = float(np.abs(levels).max()) * max(sds / math.sqrt(2 * math.log(crossings)), 1.1)
    reach = min(sds * math.sqrt(wander), furthest)
    # To raise the alarm in the n readings that it lasts, a level must pass the limit by
    # evidence x variance / (2 n limit).
    readings = _BLOCK * max(len(levels) / crossings / 2, 1)
    return (reach + math.sqrt(max(reach**2 - 2 * -math.log(chance / _BLOCK) * variance / readings, 0))) / 2
