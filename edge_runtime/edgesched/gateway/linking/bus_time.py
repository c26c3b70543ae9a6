"""A budget that is time on a Modbus line: the site's budget follows what its reads are found to take."""

from typing import TYPE_CHECKING

from edgesched.errors import InputError
from edgesched.gateway.problems import Notify
from edgesched.site import Site

if TYPE_CHECKING:
    from edgesched.links.modbus.link import ModbusLink

_MEMORY = 0.98  # a step
_SLACK = 0.05  # the budget aims this far below the limit, and is left alone while it is this near its aim


class BusTime:
    def __init__(self, site: Site, lines: dict["ModbusLink", float], notify: Notify, *, has_own_budget: bool) -> None:
        """`lines` gives each one's seconds a step. With `has_own_budget`, the site's stays as an upper limit."""
        self._site, self._lines, self._notify = site, lines, notify
        self._ceiling, self._set = site.budget if has_own_budget else None, site.budget
        costs = [sensor.cost for group in site.groups for sensor in group.bundle.model.sensors]
        self._spent = sum(costs) / len(costs)  # until there are measurements, one read of the mean cost stands in
        self._busy = {line: line.bus.least_request_seconds for line in lines}
        self._counted = {line: line.bus.busy_seconds for line in lines}
        self._has_warned = False
        self._adjust()

    def count_step(self) -> None:
        has_spent = self._site.cost > 0
        self._spent = (_MEMORY if has_spent else 1) * self._spent + self._site.cost
        for line in self._lines:
            self._busy[line] *= _MEMORY if has_spent else 1
            self._busy[line] += line.bus.busy_seconds - self._counted[line]
            self._counted[line] = line.bus.busy_seconds
        self._adjust()

    def _adjust(self) -> None:
        site = self._site
        if site.budget != self._set:  # someone else has changed it
            self._ceiling = site.budget
        aim = min(
            (1 - _SLACK) * allowed * self._spent / max(self._busy[line], 1e-9) for line, allowed in self._lines.items()
        )
        aim = min(aim, self._ceiling or aim)
        if aim and (site.budget is None or abs(site.budget - aim) > _SLACK * aim):
            try:
                site.budget = aim
            except InputError as reason:
                if not self._has_warned:
                    self._has_warned = True
                    self._notify(f"bus_time cannot be kept, and the alarms' checks come first. {reason}")
        self._set = site.budget
