"""Choosing each number's form. The richest one that the logs allow is tried, and kept only if it beats holding."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.numbers import DAY, Number, Swing, Warp
from edgesched_models.fitting.numbers.estimation import Estimated, estimate
from edgesched_models.fitting.numbers.excerpts import Excerpts, draw_excerpts
from edgesched_models.fitting.numbers.number_log import NumberLog

FEWEST_READINGS = 30
_FEWEST_FOR_MORE = 200  # readings, for anything but a level
_FEWEST_DAYS = 3  # for anything daily
_HARMONICS, _WAVES = 4, 3
_WAVE_HALF_LIFE = 14 * DAY
_KNEES = (1.5, 0.3)  # times the distance from the floor to the median
_CLEAR_LEAD = 0.99  # a less plain form must have at most this share of the error
_PEERS_LEAD = 0.75  # and one that follows other tracked numbers, this
_MOSTLY_STILL, _ONE_WAY = 0.7, 0.8  # shares of the changes over gaps: those that are 0, and those of one sign
_LEAST_SHARE = 0.015  # of the noise, for a swing to be kept


def gaps_to_serve(step_seconds: float) -> tuple[float, float]:
    """The steps between reads that a model is fitted for: 2 to 48, or to half an hour if that is longer."""
    return 2.0, min(max(48.0, 1800 / step_seconds), 5000.0)


def reading_sd(values: Floats) -> float:
    """The log is taken as the truth, so its sensor is all but exact: a tenth of the least usual change."""
    changes = np.abs(np.diff(values[~np.isnan(values)]))
    return max(float(np.quantile(changes[changes > 0], 0.02)) / 10, 1e-12) if changes.any() else 1e-12


def level_only(name: str) -> Number:
    return Number(name, start=0.0, spread=1.0, drift=1.0, tolerance=1.0)


def choose_helper(
    name: str, index: int, log: NumberLog, step_seconds: float, is_always: bool, rng: np.random.Generator
) -> Estimated:
    """One that is read in every step needs only enough to bridge a lost reading."""
    rows, gaps = log.usable_rows(index, []), (1.0, 4.0) if is_always else gaps_to_serve(step_seconds)
    form = replace(level_only(name), helper=True)
    if len(rows) >= _FEWEST_FOR_MORE:
        swings = () if is_always else (Swing(1.0, 1.0), Swing(16.0, 1.0))
        form = replace(form, daily=_daily(log, step_seconds), swings=swings)
    excerpts = draw_excerpts(rows, log.steps, gaps, rng)
    found = _pruned(estimate(form, index, (), log, excerpts, reading_sd(log.values[:, index])))
    # A helper comes back at the pace that keeps it to its spread. Wind that drifted freely would soon be a gale.
    half_life = float(f"{math.log(4) * (found.number.spread / found.number.drift) ** 2:.2g}")
    return replace(found, number=replace(found.number, half_life=round(min(half_life, 1e9))))


def choose_tracked(
    name: str, earlier: Sequence[Number], log: NumberLog, step_seconds: float, rng: np.random.Generator
) -> Estimated:
    index, helpers = len(earlier), [place for place, each in enumerate(earlier) if each.helper]
    values, rows = log.values[:, index], log.usable_rows(index, helpers)
    if len(rows) < _FEWEST_FOR_MORE:
        rows = log.usable_rows(index, [])
    excerpts, sd = draw_excerpts(rows, log.steps, gaps_to_serve(step_seconds), rng), reading_sd(values)
    fitted = partial(estimate, index=index, earlier=earlier, log=log, excerpts=excerpts, sd=sd)
    plain, changes = level_only(name), np.diff(values[excerpts.rows])
    if len(rows) < _FEWEST_FOR_MORE or np.mean(changes == 0) >= _MOSTLY_STILL:
        return _finished(fitted(plain), values, sd)

    richest = _richest(plain, helpers, log, excerpts, step_seconds)
    forms = [replace(richest, warp=warp) for warp in _warps(values)]
    if max(np.mean(changes < 0), np.mean(changes > 0)) > _ONE_WAY:  # as a tank drains between refills
        forms = [replace(each, trend=float(np.median(changes / np.diff(excerpts.steps)))) for each in (plain, richest)]
    best = min(enumerate(map(fitted, forms)), key=lambda pair: pair[1].error / _CLEAR_LEAD ** pair[0])[1]
    if best.number.swings and (smooth := fitted(_with_momentum(best.number))).error < _CLEAR_LEAD * best.error:
        best = smooth
    if best.error > _CLEAR_LEAD * best.hold_error:
        best = fitted(replace(plain, warp=best.number.warp))
    if peers := {place: 0.0 for place, each in enumerate(earlier) if not each.helper}:
        joined = fitted(replace(best.number, follows=best.number.follows | peers))
        # Its error takes the peers as known, which between their reads they are not. So it must lead by far.
        best = replace(joined, error=best.error) if joined.error < _PEERS_LEAD * best.error else best
    return _finished(best, values, sd)


def _finished(found: Estimated, values: Floats, sd: float) -> Estimated:
    """With its tolerance and range. A number that crowds toward 0 from above is taken to stop there."""
    stops = not found.number.warp.is_straight and 0 <= np.nanmin(values) < np.nanmedian(values) / 2 + sd
    number = replace(found.number, tolerance=found.hold_error or sd, range=(0.0 if stops else -math.inf, math.inf))
    return _pruned(replace(found, number=replace(number, start=max(number.start, number.range[0]))))


def _richest(plain: Number, followed: list[int], log: NumberLog, excerpts: Excerpts, step_seconds: float) -> Number:
    follows, reach = dict.fromkeys(followed, 0.0), excerpts.steps[:, -1]
    longest = min(float(np.quantile(reach, 0.95)) / 2, 6 * gaps_to_serve(step_seconds)[1])
    swings = [Swing(4.0**power, 1.0, follows=follows) for power in range(1 + int(math.log(max(longest, 1), 4)))]
    periods = [DAY / turns / step_seconds for turns in range(1, len(_daily(log, step_seconds)[:_WAVES]) + 1)]
    swings += [Swing(_WAVE_HALF_LIFE / step_seconds, 1.0, period) for period in periods]
    return replace(plain, follows=follows, swings=tuple(swings), daily=_daily(log, step_seconds))


def _with_momentum(form: Number) -> Number:
    """With a smooth swing beside each plain one."""
    smooth = [Swing(2 * each.half_life, 1.0, smooth=True) for each in form.swings if not each.period]
    return replace(form, swings=(*form.swings, *smooth))


def _daily(log: NumberLog, step_seconds: float) -> tuple[tuple[float, float], ...]:
    """A place for each harmonic that the logs are long and fine enough to show."""
    if log.times is None or len(np.unique(log.times // DAY)) <= _FEWEST_DAYS:
        return ()
    return ((0.0, 0.0),) * min(_HARMONICS, int(DAY / step_seconds / 3))


def _warps(values: Floats) -> list[Warp]:
    """From straight to most bent."""
    floor, median = np.nanquantile(values, [0.01, 0.5]).tolist()
    height = median - floor or float(np.nanmean(values)) - floor
    return [Warp(), *(Warp(floor, knee * height) for knee in _KNEES if height > 1e-9)]


def _pruned(found: Estimated) -> Estimated:
    """Without the weights that were shrunk to 0, and the swings that do next to nothing."""
    number = found.number
    swings = [replace(each, follows=_nonzero(each.follows)) for each in number.swings]
    kept = [each for each, share in zip(swings, found.shares[1:], strict=True) if each.follows or share > _LEAST_SHARE]
    daily = number.daily if np.any(number.daily) else ()
    return replace(found, number=replace(number, follows=_nonzero(number.follows), swings=tuple(kept), daily=daily))


def _nonzero(weights: dict[int, float]) -> dict[int, float]:
    return {other: weight for other, weight in weights.items() if weight}
