"""Notes on screen, when an alarm or a sensor's health changes."""

from collections.abc import Iterator

from edgesched.gateway.outputs.base import Output
from edgesched.gateway.problems import Notify, listed
from edgesched.gateway.totals import RunTotals
from edgesched.logs.standing import Standing, flagged
from edgesched.logs.steps import SiteStep, Step

_CHANGES = {
    "alarm_raised": "ALARM {} is raised",
    "alarm_cleared": "alarm {} has cleared",
    "alarm_removed": "alarm {} was removed while it was raised",
}
_FAULTS = {
    "dead": "is dead: it gives no readings",
    "stuck": "is stuck on one reading, and is not believed",
    "out_of_range": "is out of range, and is not believed",
    "misfit": "does not fit the model. If it is sound, refit the model or raise its misfit_slack",
}


class Announcer(Output):
    def __init__(self, totals: RunTotals, notify: Notify) -> None:
        self._totals, self._notify = totals, notify
        self._before: dict[str, Standing] = {}  # of the assets that were not well

    def write_site(self, step: SiteStep) -> None:
        """Assets with the same news share a note, so that a bus that fails makes one line."""
        news: dict[str, list[str]] = {}
        for asset, each in step.assets.items():
            if each.flags or asset in self._before:
                for item in self._news(each):
                    news.setdefault(item, []).append(asset)
        for item, assets in news.items():
            self._notify(f"Step {step.number}{f', {listed(assets)}' * bool(assets[0])}: {item}.")

    def _news(self, step: Step) -> Iterator[str]:
        now, before = self._totals.assets[step.asset], self._before.pop(step.asset, None)
        if now.status != "ok":
            self._before[step.asset] = now
        for kind, text in _CHANGES.items():
            yield from (text.replace("{}", name) for name in flagged(step.flags, kind))
        was_blind, faults = (before.blind_alarms, before.faults) if before else ([], {})
        if names := [name for name in now.blind_alarms if name not in was_blind]:
            yield f"BLIND to {listed(names)}: no reading that could show it has been believed lately"
        if names := [name for name in was_blind if name not in now.blind_alarms and name in now.header["alarms"]]:
            yield f"no longer blind to {listed(names)}"
        for name, fault in now.faults.items():
            if fault != faults.get(name):
                yield f"the sensor {name} {_FAULTS[fault]}"
        yield from (f"the sensor {name} is well again" for name in faults if name not in now.faults)
        if now.is_unseen != bool(before and before.is_unseen):
            yield "BLIND: no reading is coming" if now.is_unseen else "readings are coming again"
