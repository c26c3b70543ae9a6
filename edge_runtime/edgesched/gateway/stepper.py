"""One step: choose, ask the link, decide which readings to believe, update."""

from collections.abc import Callable, Mapping

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Link, Reply
from edgesched.logs.lines import Step
from edgesched.posterior import Posterior
from edgesched.scheduler import Scheduler

_LINK_FLAGS = {Delivery.LOST: "no_reply", Delivery.CLOSED: "link_down"}  # in case a link sets none itself
UNASKED, WARMING = "unasked:", "warming:"
RESTART, BELIEF_RESET = "restart", "belief_reset"


class Stepper:
    def __init__(self, scheduler: Scheduler, link: Link, wall: Callable[[], float], *, shadow: bool = False) -> None:
        """In `shadow` mode every sensor is powered, and the scheduler sees only what it would have read."""
        self.link, self._wall, self._shadow = link, wall, shadow
        self.control: str | None = None  # for the coming step
        self.outside_control: Callable[[], str | None] | None = None  # it outranks the link's
        self.pending_flags: tuple[str, ...] = ()  # for the coming step's line
        self._shadow_steps = 0  # in a row, with every sensor on
        self.raised: tuple[str, ...] = ()
        self.adopt(scheduler)

    def adopt(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self._has_budget = scheduler.rules.choices.budget is not None

    def skip(self, steps: int) -> None:
        """Predict across steps that a stall has cost."""
        self.scheduler.skip(steps)
        self.control, self._shadow_steps = None, 0
        if "stall" not in self.pending_flags:
            self.pending_flags += ("stall",)

    def step(self) -> Step:
        scheduler, time = self.scheduler, self._wall()
        control = (self.outside_control and self.outside_control()) or self.control
        sensors = scheduler.choose(control)
        reply = self.link.exchange(scheduler.step, list(scheduler.model.sensor_index) if self._shadow else sensors)
        self.control = reply.control
        posterior, believed, doubts = self._update(sensors, reply)

        marginals, pending = posterior.marginal_vector.tolist(), self.pending_flags
        self.raised = posterior.alarms
        flags = pending + reply.flags + doubts + posterior.flags
        self.pending_flags = ()
        return Step(
            scheduler.step,
            time,
            control,
            sensors,
            reply.readings,
            reply.delivery,
            posterior,
            posterior.entropy,
            marginals,
            scheduler.cost,
            scheduler.balance if self._has_budget else None,
            flags and tuple(dict.fromkeys(flags)),
            self.raised,
            reply.truth,
            list(believed) if self._shadow else None,
        )

    def _update(self, sensors: list[str], reply: Reply) -> tuple[Posterior, Mapping[str, Value], tuple[str, ...]]:
        """The posterior, the readings that went into it, and flags for what did not."""
        scheduler, answered = self.scheduler, reply.delivery is Delivery.ANSWERED
        if self._shadow:
            was_off = reply.power_lost or reply.delivery is Delivery.CLOSED
            self._shadow_steps = (0 if was_off else self._shadow_steps) + answered
        if not answered:
            posterior = scheduler.unanswered(sent=reply.delivery is Delivery.LOST)
            if reply.power_lost:
                scheduler.power_lost()
            return posterior, {}, (_LINK_FLAGS[reply.delivery],)
        if reply.power_lost:
            scheduler.power_lost(powered_again=True)

        ready, readings = scheduler.ready, reply.readings
        believed = {name: readings[name] for name in ready if name in readings}
        doubts: tuple[str, ...] = ()
        if self._shadow:
            cold = (sensor.name for sensor in scheduler.model.sensors if sensor.warmup >= self._shadow_steps)
            doubts = tuple(WARMING + name for name in cold if name in readings and name not in believed)
        elif len(believed) < len(readings):
            doubts = tuple((WARMING if name in sensors else UNASKED) + name for name in readings if name not in ready)
        return scheduler.observe(believed), believed, doubts
