"""Whether a bundle of numbers is worth deploying, and where its saving comes from."""

import math
from collections.abc import Callable
from statistics import geometric_mean

from edgesched.bundle import Blueprint
from edgesched.model.numbers import DAY
from edgesched_train.replay.numbers.results import decimals
from edgesched_train.replay.numbers.scoring import Figures
from edgesched_train.replay.verdict import Recommendation

_FEW_READS = 30
_WORTH_IT, _CLEAR_LEAD, _PROMISING = 1.05, 1.1, 1.25  # ratios of savings
_HONEST_COVERAGE = (0.8, 0.97)


def recommend(
    policies: dict[str, Figures], contents: Blueprint, reads: int, command: Callable[[str], str | None]
) -> Recommendation:
    """`command` gives what exports a policy, if anything does."""
    names = [each.name for each in contents.model.tracked]
    savings = {policy: _saving(figures, names) for policy, figures in policies.items()}
    own = savings["bundle"]
    findings = (*_spending(policies["bundle"], names, contents), *_findings(policies, names, savings))
    best = max(
        (each for each in savings if command(each) and savings[each] > 0), key=savings.__getitem__, default="bundle"
    )
    is_clear = own > _WORTH_IT and _saving(policies["bundle"], names, less=1) > 1
    if reads < _FEW_READS or (own > _PROMISING and not is_clear):
        reason = f"Too few reads to tell: the bundle took {reads:,}, for a saving of {own:.2f}. Replay longer logs."
        return Recommendation("too_few_events", "bundle", reason, None, findings)
    if math.isnan(own):
        reason = "No sensor of these numbers was read at a cost, so there is no timer to compare with."
        return Recommendation("not_compared", "bundle", reason, None, findings)
    if savings[best] > max(_CLEAR_LEAD * own, _WORTH_IT):
        reason = f"Switch to {best}: its saving over a timer is {savings[best]:.2f}, and the bundle's is {own:.2f}."
        return Recommendation("switch", best, reason, command(best), findings)
    if not is_clear:
        reason = f"A timer that holds the last value does about as well here: the bundle's saving is {own:.2f}."
        reason += " Fit it to longer logs, or with --always sensors that move with the number."
        return Recommendation("do_not_deploy", "timer_hold", reason, None, findings)
    mean = " (a geometric mean)" * (len(names) > 1)
    reason = (
        f"Keep the bundle: for the same error, a timer that holds the last value costs {own:.2f} times as much{mean}."
    )
    return Recommendation("keep", "bundle", reason, None, findings)


def _saving(figures: Figures, names: list[str], less: float = 0) -> float:
    """Over all numbers. With `less`, so many half-widths of its interval are taken off each."""
    savings = [each for name in names if (each := figures.get(f"saving:{name}")) and each.mean > 0]
    known = [max(each.mean - less * each.ci95, 1e-9) for each in savings]
    return geometric_mean(known) if known else math.nan


def _spending(figures: Figures, names: list[str], contents: Blueprint) -> list[str]:
    """In the terms in which a battery is sized. What a policy has saved, it may still spend."""
    daily_steps, budget = DAY / contents.model.step_seconds, contents.choices.budget
    daily = figures["cost"].mean * daily_steps
    more = sum(figures[f"cost:{name}"].mean * (figures[f"saving:{name}"].mean - 1) for name in names) * daily_steps
    if not daily or math.isnan(more):
        return []
    own, timer, most = (f"{each:,.{decimals(daily)}f}" for each in (daily, daily + more, (budget or 0) * daily_steps))
    limit = f" Size a battery by the budget, {most} a day." if budget else ""
    return [f"It spent {own} a day, and a timer needs {timer} for that error.{limit}"]


def _findings(policies: dict[str, Figures], names: list[str], savings: dict[str, float]) -> list[str]:
    lines = []
    if (by_filter := savings.get("timer", math.nan)) > 0 and savings["bundle"] > 0:
        by_policy = savings["bundle"] / by_filter
        lines.append(
            f"Estimating between reads saves {by_filter:.2f} times, and choosing when to read {by_policy:.2f} times."
        )
    for name in names:
        error, held = (policies["bundle"][f"{key}:{name}"].mean for key in ("error", "coverage"))
        if held < _HONEST_COVERAGE[0]:
            lines.append(f"Overconfident: the 90% interval of {name} held the truth in only {held:.0%} of the steps.")
        timed = policies.get("timer_hold", {}).get(f"error:{name}")
        if len(names) > 1 and timed and timed.mean < error:
            errors = " against ".join(f"{each:.{decimals(error)}f}" for each in (error, timed.mean))
            lines.append(f"{name} is worse than on an equal share of the reads ({errors}). Lower its `tolerance`.")
    return lines
