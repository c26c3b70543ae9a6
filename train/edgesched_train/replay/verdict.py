"""What to deploy, if anything: the simplest policy that the logs cannot tell from the best."""

from dataclasses import dataclass, replace
from typing import Literal

from edgesched_train.replay.standings import CLASSIFIERS, POINT, Standings

FEW_EVENTS = 5
_NOTABLE_OVERCONFIDENCE, _GRAVE_OVERCONFIDENCE = 0.05, 0.2
_NOTABLE_FALSE_TIME, _GRAVE_FALSE_TIME = 0.05, 0.5
_REFIT = "Fit it to more or other logs."

Verdict = Literal["keep", "switch", "too_few_events", "do_not_deploy", "not_compared"]


@dataclass(frozen=True)
class Recommendation:
    verdict: Verdict
    policy: str  # the one that the reason is about
    reason: str
    command: str | None = None  # exports it; None for the bundle, and for what should not be deployed
    findings: tuple[str, ...] = ()


def recommend(table: Standings) -> Recommendation:
    candidates = [name for name in table.affordable() if name not in ("no_reads", *CLASSIFIERS)]
    chosen, why = _choose(table, candidates)
    found = _objection(table, candidates, chosen) or _doubt(table, candidates, chosen)
    if found is None and len(table.figures) == 1:
        reason = "Only the bundle was replayed. Leave out --policies to compare it with others."
        found = Recommendation("not_compared", chosen, reason)
    elif found is None and chosen == "bundle":
        found = Recommendation("keep", chosen, f"Keep the bundle: it {why}.")
    elif found is None:
        found = Recommendation("switch", chosen, f"Switch to {chosen}: it {why}.", table.command(chosen))
    return replace(found, findings=tuple(_findings(table, found)))


def _points(share: float) -> str:
    return f"{100 * share:.1f} points"


def _choose(table: Standings, candidates: list[str]) -> tuple[str, str]:
    """Alarms come before accuracy, and simplicity decides a tie."""
    missed = {name: round(sum(table.by_alarm(name, "alarms_missed").values()), 9) for name in candidates}
    best = table.most_accurate(name for name in candidates if missed[name] == min(missed.values())) or "bundle"
    chosen = min((name for name in candidates if table.ties(name, best)), key=table.simplicity)
    top = table.most_accurate(table.affordable()) or "bundle"
    if (behind := table.lead(top, chosen)) <= 0:
        return chosen, "is the most accurate at this cost, and no simpler policy ties with it"
    if top in missed and missed[top] > missed[chosen]:
        return chosen, f"misses fewer alarms than {top}, which is {_points(behind)} more accurate"
    if behind <= POINT:
        return chosen, f"is the simplest policy that ties with the best; {top} is {_points(behind)} more accurate"
    return chosen, f"is the best choice among this model's policies, though {top} is {_points(behind)} more accurate"


def _beats_nothing(table: Standings, name: str) -> bool:
    """Where events are rare, reading nothing is hard to beat in accuracy, and only the log loss shows a gain."""
    return table.clearly_leads(name, "no_reads") or (
        table.clearly_leads(name, "no_reads", "log_loss") and table.lead(name, "no_reads") > -POINT
    )


def _objection(table: Standings, candidates: list[str], chosen: str) -> Recommendation | None:
    """A reason not to deploy. On few events, only one that more events could hardly overturn."""
    best, is_sure = table.most_accurate(candidates) or chosen, table.events >= FEW_EVENTS

    def against(policy: str, why: str) -> Recommendation:
        return Recommendation("do_not_deploy", policy, f"Do not deploy this model: {why}. {_REFIT}")

    if "no_reads" in table.figures and not any(_beats_nothing(table, name) for name in candidates):
        lead = table.lead(best, "no_reads")
        if lead <= 0 and (is_sure or table.clearly_leads("no_reads", best)):
            return against("no_reads", "none of its policies is more accurate at this cost than reading nothing")
        if lead <= POINT and is_sure:
            return against("no_reads", f"its best policy, {best}, leads reading nothing by only {_points(lead)}")
    for alarm, share in table.by_alarm(chosen, "false_alarm_time").items():
        if share > _GRAVE_FALSE_TIME:
            return against(chosen, f"under {chosen}, the alarm {alarm} is raised for {share:.0%} of the normal time")
    spread = table.figures[chosen]["accuracy"].ci95
    if table.overconfidence(chosen) > _GRAVE_OVERCONFIDENCE and table.overconfidence(chosen) > spread:
        return against(chosen, _sureness(table, chosen))
    for name in sorted(set(CLASSIFIERS) & set(table.affordable()), key=table.mean, reverse=True):
        if is_sure and table.clearly_leads(name, best) and (lead := table.lead(name, best)) > POINT:
            return against(name, f"{name}, a plain classifier on a timer, beats its best policy by {_points(lead)}")
    return None


def _doubt(table: Standings, candidates: list[str], chosen: str) -> Recommendation | None:
    compared = "no_reads" in table.figures
    if table.events >= FEW_EVENTS and (not compared or any(_beats_nothing(table, name) for name in candidates)):
        return None
    reason = (
        f"Too few events to tell: these logs hold {table.events:,}. So far {chosen} is {table.mean(chosen):.1%} right"
    )
    reason += f", against {table.mean('no_reads'):.1%} for reading nothing" if compared else ""
    top = table.most_accurate(table.affordable()) or chosen
    reason += f", and {top} {table.mean(top):.1%}" if top != "no_reads" and table.lead(top, chosen) > 0 else ""
    return Recommendation("too_few_events", chosen, f"{reason}. Replay more logs.", table.command(chosen))


def _sureness(table: Standings, name: str) -> str:
    return f"{name} is {table.mean(name, 'confidence'):.0%} sure on average, but only {table.mean(name):.0%} right"


def _findings(table: Standings, found: Recommendation) -> list[str]:
    lines = []
    for name in dict.fromkeys(each for each in ("bundle", found.policy) if each not in ("no_reads", *CLASSIFIERS)):
        if table.overconfidence(name) > _NOTABLE_OVERCONFIDENCE:
            lines.append(f"Overconfident: {_sureness(table, name)}. These logs differ from what the model expects.")
        for alarm, share in table.by_alarm(name, "false_alarm_time").items():
            if share > _NOTABLE_FALSE_TIME:
                lines.append(f"False alarms: under {name}, {alarm} is raised for {share:.0%} of the normal time.")
        for alarm, share in table.by_alarm(name, "alarms_missed").items():
            if share > 0:
                lines.append(f"Missed alarms: under {name}, {alarm} was not raised in {share:.0%} of its events.")
    if found.verdict in ("keep", "switch"):
        near = [name for name in table.figures if name != "no_reads" and table.lead(found.policy, name) < POINT]
        cheapest = min(near, key=lambda name: table.mean(name, "cost"))
        if table.mean(cheapest, "cost") < table.mean(found.policy, "cost") / 2:
            lines.append(f"{cheapest} is within a point of {found.policy} for under half the cost: try a lower budget.")
    return lines
