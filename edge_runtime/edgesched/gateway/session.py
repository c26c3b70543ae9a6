"""A whole run: open what the settings ask for, loop, reload on request, and close it all."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import EdgeschedError, InputError
from edgesched.gateway.clock import Clock, Pacer
from edgesched.gateway.linking import LinkMaker, port_link
from edgesched.gateway.loop import Loop, Notify, Output, Requests
from edgesched.gateway.outputs.recorder import Announcer, Recorder
from edgesched.gateway.recovery.checkpoint import fingerprint
from edgesched.gateway.recovery.checkpointer import Checkpointer, check_replaceable, claim
from edgesched.gateway.recovery.restart import forfeit_balance, resume, start_blind
from edgesched.gateway.settings import Settings
from edgesched.gateway.stepper import BELIEF_RESET, Stepper
from edgesched.gateway.totals import RunTotals
from edgesched.links.base import Link
from edgesched.logs.background import BackgroundSink
from edgesched.logs.lines import make_header
from edgesched.logs.writer import FolderSink, Sink, StreamSink
from edgesched.model import Model
from edgesched.scheduler import Scheduler


def run(
    settings: Settings,
    link: LinkMaker | None = None,
    *,
    outputs: Sequence[Output] = (),
    requests: Requests | None = None,
    notify: Notify = lambda _: None,
    clock: Clock | None = None,
) -> RunTotals:
    """Run a gateway until its steps are done or `requests.stop` is set.

    `link` stands in for the port, and must be given to simulate. `notify` gets each message meant
    for the operator, perhaps from another thread.
    """
    settings.check()
    if settings.checkpoint is not None and (path := settings.checkpoint_path):
        check_replaceable(path)
    with ExitStack() as stack:
        session = _Session(settings, link, requests or Requests(), notify, clock or Clock(), stack)
        session.run(outputs)
    return session.totals


class _Session:
    def __init__(
        self,
        settings: Settings,
        link: LinkMaker | None,
        requests: Requests,
        notify: Notify,
        clock: Clock,
        stack: ExitStack,
    ) -> None:
        self._settings, self._make_link, self._notify, self._clock, self._stack = settings, link, notify, clock, stack
        self.totals = RunTotals()
        scheduler = self._load()
        self._stepper = Stepper(scheduler, self._link_for(scheduler.model), clock.wall, shadow=settings.shadow)
        self._outputs: list[Output] = [self.totals]
        pacer = Pacer(settings.period_for(scheduler.model), clock)
        self._loop = Loop(self._stepper, pacer, clock, self._outputs, requests, settings.step_limit)

    def run(self, outputs: Sequence[Output]) -> None:
        stepper, loop = self._stepper, self._loop
        self._introduce()
        self._add_monitors()
        with ExitStack() as link:  # it closes first, so that no sensor stays on while a slow output closes
            link.callback(lambda: stepper.link.close())
            stepper.control = stepper.link.open()
            self._add_memory()
            self._add_log()
            for output in (Announcer(self._notify), *outputs):
                self._add(output)
            self._begin()
            started = self._clock.monotonic()
            loop.run()
            while loop.requests.reload:
                loop.requests.reload = False
                self._reload()
                loop.run()
            self.totals.seconds = self._clock.monotonic() - started

    def _load(self) -> Scheduler:
        named = self._settings.bundle
        bundle = named if isinstance(named, Bundle) else Bundle.load(named)
        self._settings.check_bundle(bundle)
        return Scheduler(bundle, seed=self._settings.seed or 0)

    def _link_for(self, model: Model) -> Link:
        if self._make_link is not None:
            return self._make_link(model, self._settings.seed)
        return port_link(self._settings, model, self._notify)

    def _introduce(self) -> None:
        settings, bundle, period = self._settings, self._stepper.scheduler.bundle, self._loop.pacer.period
        self._notify(f"Loaded {_describe(bundle)}.")
        pace = f"a step every {period:g} s" if period else "unpaced"
        if settings.port is None:
            self._notify(
                f"SIMULATED: no --port, so these {settings.step_limit:,} steps use invented readings ({pace})."
            )
        else:
            step = bundle.model.step_seconds
            mismatch = "" if period == step else f", though the model's step is {step:g} s"
            self._notify(f"Reading sensors on {settings.port}, {pace}{mismatch}.")
        if settings.shadow:
            self._notify("Shadow mode: every sensor is powered in every step, so the budget is suspended.")

    def _add(self, output: Output) -> None:
        self._outputs.append(output)
        self._stack.callback(output.close)

    def _add_monitors(self) -> None:
        settings = self._settings
        if settings.metrics is not None:
            from edgesched.gateway.outputs.metrics import MetricsFile

            path = Path(settings.metrics)
            self._add(MetricsFile(path, settings.metrics_seconds, self.totals, self._clock.monotonic, self._notify))
        if settings.mqtt is not None:
            from edgesched.gateway.outputs.mqtt import Publisher

            publisher = Publisher(settings.mqtt, os.environ, self.totals, self._notify)
            self._stepper.outside_control = publisher.take_control
            self._add(publisher)
        if os.environ.get("NOTIFY_SOCKET"):
            from edgesched.gateway.outputs.systemd import Systemd

            self._add(Systemd(os.environ, self._clock.monotonic))

    def _add_memory(self) -> None:
        settings, stepper, period = self._settings, self._stepper, self._loop.pacer.period
        path, due = settings.checkpoint_path, None
        if path is not None:
            self._stack.enter_context(claim(path))
            start = resume(stepper.scheduler, path, settings.log_folder, period, self._clock.moment())
            stepper.pending_flags, stepper.raised, due = start.flags, start.alarms, start.due
            if start.news:
                self._notify(start.news)
            self._add(Checkpointer(path, settings.checkpoint_seconds, self._loop, self.totals, self._notify))
        elif settings.port is not None:
            self._notify("With the log on stdout and no --checkpoint, a restart will forget the belief.")
            forfeit_balance(stepper.scheduler)
        self._loop.pacer = Pacer(period, self._clock, due)
        if period and (wait := self._loop.pacer.remaining()) > 2:
            self._notify(f"The next step is due in {wait:.0f} s.")

    def _add_log(self) -> None:
        settings, folder = self._settings, self._settings.log_folder
        sink: Sink
        if folder is None:
            sink = StreamSink(1, on_closed=lambda: setattr(self._loop.requests, "stop", True))
        else:
            sink = FolderSink(folder, settings.log_limits, self._clock.monotonic)
            self.totals.log_path = str(folder)
        if self._loop.pacer.period:  # an unpaced run has no deadline, and would outrun any queue
            sink = BackgroundSink(sink)
        self._add(Recorder(sink, self.totals, self._notify, joint=settings.log_joint))

    def _begin(self) -> None:
        stepper, bundle = self._stepper, self._stepper.scheduler.bundle
        header = make_header(
            bundle,
            run=os.urandom(8).hex(),
            source=stepper.link.source,
            period=self._loop.pacer.period,
            shadow=self._settings.shadow,
        )
        for output in self._outputs:
            output.begin(bundle, header)

    def _reload(self) -> None:
        stepper, old = self._stepper, self._stepper.scheduler
        try:
            new = self._load()
            if new.bundle.sha256 == old.bundle.sha256:
                self._notify(f"{new.bundle.origin} has not changed.")
                self.totals.problems.pop("reload", None)
                return
            is_same_model = fingerprint(new.model) == fingerprint(old.model)
            if not is_same_model or self._settings.modbus:  # the coils are switched by the model's exclusions
                self._relink(new.model)
        except EdgeschedError as error:
            self._notify(f"The new bundle was refused, and the old one keeps running. {error}")
            self.totals.problems["reload"] = str(error)
            stepper.pending_flags += ("reload_refused",)
            return
        kept = is_same_model and _inherit(new, old)
        if not kept:
            start_blind(new, old.step)
        stepper.adopt(new)
        stepper.pending_flags += ("reloaded",) if kept else ("reloaded", BELIEF_RESET)
        if (period := self._settings.period_for(new.model)) != self._loop.pacer.period:
            self._loop.pacer = Pacer(period, self._clock)
        self.totals.problems.pop("reload", None)
        belief = "is kept" if kept else "starts from the long-run distribution, as the model or filter is another"
        self._notify(f"Reloaded {_describe(new.bundle)}. The belief {belief}.")
        self._begin()

    def _relink(self, model: Model) -> None:
        """A link checks the node against one model, so another model needs another link."""
        stepper, link = self._stepper, self._link_for(model)
        stepper.link.close()
        try:
            stepper.control = link.open()
        except EdgeschedError:
            link.close()
            stepper.scheduler.power_lost()
            stepper.control = stepper.link.open()
            raise
        stepper.link = link


def _inherit(new: Scheduler, old: Scheduler) -> bool:
    """Hand over belief, balance and health, unless the filters differ."""
    try:
        new.restore(old.snapshot())
    except InputError:
        return False
    return True


def _describe(bundle: Bundle) -> str:
    details = f"model {bundle.model.name}, filter {bundle.contents.filter_name}, sha256 {bundle.sha256[:12]}"
    return f"{bundle.origin} ({details})"
