"""A whole run: open what the settings ask for, loop, do what is requested, and close it all."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from edgesched.errors import EdgeschedError, InputError
from edgesched.gateway.clock import Clock, Pacer
from edgesched.gateway.introduction import introduction
from edgesched.gateway.linking.keeper import LinkKeeper
from edgesched.gateway.linking.per_asset import LinkMaker, LinkPerAsset, SiteLinkMaker
from edgesched.gateway.loading import load_site
from edgesched.gateway.loop import Loop
from edgesched.gateway.outputs.announcer import Announcer
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.outputs.standard import monitors, recorder
from edgesched.gateway.problems import Notify
from edgesched.gateway.recovery.handover import check_raised_alarms_stay, hand_over
from edgesched.gateway.refusals import check_settings
from edgesched.gateway.requests import Requests
from edgesched.gateway.settings import Settings
from edgesched.gateway.stepper import News, Stepper
from edgesched.gateway.totals import RunTotals
from edgesched.logs.lines import make_header


def run(
    settings: Settings,
    link: LinkMaker | None = None,
    *,
    site_link: SiteLinkMaker | None = None,
    outputs: Sequence[Output] = (),
    requests: Requests | None = None,
    notify: Notify = lambda _: None,
    clock: Clock | None = None,
) -> RunTotals:
    """Run a gateway until its steps are done or `requests.stop` is set.

    `link` stands in for each asset's port, or `site_link` for those of all. One must be given to simulate.
    `notify` gets each message meant for the operator, perhaps from another thread.
    """
    check_settings(settings)
    make_link = site_link or (link and partial(LinkPerAsset, link))
    with ExitStack() as stack:
        session = _Session(settings, make_link, requests or Requests(), notify, clock or Clock(), stack)
        session.run(outputs)
    return session.totals


class _Session:
    def __init__(
        self,
        settings: Settings,
        make_link: SiteLinkMaker | None,
        requests: Requests,
        notify: Notify,
        clock: Clock,
        stack: ExitStack,
    ) -> None:
        self._settings, self._requests = settings, requests
        self._links = LinkKeeper(make_link, lambda: self._loop.pacer.remaining(), notify)
        self._notify, self._clock, self._stack = notify, clock, stack
        self.totals = RunTotals(notify)
        self._loaded = loaded = load_site(settings)
        self._stepper = Stepper(
            loaded.site,
            self._links.make(loaded),
            clock.wall,
            is_real=settings.is_real,
            shadow=settings.shadow,
            finds_changes=settings.mqtt is not None,
        )
        self._outputs: list[Output] = [self.totals]
        pacer, problems = Pacer(loaded.period, clock), self.totals.problems
        self._loop = Loop(self._stepper, pacer, clock, self._outputs, requests, problems, settings.step_limit)

    def run(self, outputs: Sequence[Output]) -> None:
        stepper, loop = self._stepper, self._loop
        for output in monitors(self._settings, loop, self.totals, self._notify):
            self._add(output)
        for line in introduction(self._loaded, stepper.link.source):
            self._notify(line)
        with ExitStack() as link:  # it closes first, so that no sensor stays on while a slow output closes
            link.callback(lambda: stepper.link.close())
            stepper.controls = stepper.link.open()
            if self._settings.is_real:
                self._add_memory()
            for output in (recorder(self._settings, loop, self.totals), Announcer(self.totals, self._notify), *outputs):
                self._add(output)
            self._begin()
            started = self._clock.monotonic()
            while not loop.is_finished:
                if self._requests.reload:
                    self._reload()
                if self._requests.budget is not loop.budget:
                    self._change_budget()
                loop.run()
            self.totals.seconds = self._clock.monotonic() - started

    def _add(self, output: Output) -> None:
        self._outputs.append(output)
        self._stack.callback(output.close)
        output.attach(self.totals)

    def _add_memory(self) -> None:
        from edgesched.gateway.recovery.checkpointer import Checkpointer, claim
        from edgesched.gateway.recovery.restart import forfeit_balance, resume

        settings, site, period = self._settings, self._loaded.site, self._loaded.period
        path, due = settings.checkpoint_path, None
        if path is not None:
            self._stack.enter_context(claim(path))
            start = resume(site, path, settings.log_folder, period, self._clock.moment())
            self._stepper.news, due = start.news, start.due
            for line in start.notes:
                self._notify(line)
            self._add(Checkpointer(path, settings.checkpoint_seconds, self._loop))
        else:
            self._notify("With the log on stdout and no --checkpoint, a restart will forget the belief.")
            forfeit_balance(site)
        self._loop.pacer = Pacer(period, self._clock, due)
        if period and (wait := self._loop.pacer.remaining()) > 2:
            self._notify(f"The next step is due in {wait:.0f} s.")

    def _begin(self) -> None:
        loaded, link = self._loaded, self._stepper.link
        self._links.follow(self._stepper)
        header = make_header(
            [(group.assets, bundle, group.weight) for group, bundle in loaded.groups],
            run=os.urandom(8).hex(),
            source=link.source,
            period=loaded.period,
            budget=loaded.site.budget,
            shadow=self._settings.shadow,
        )
        for output in self._outputs:
            output.begin(loaded.groups[0][1], header)

    def _change_budget(self) -> None:
        self._loop.budget = requested = self._requests.budget
        site, refusal = self._loaded.site, None
        before = site.budget
        try:
            self._loaded.set_budget(requested)
        except InputError as error:
            refusal = str(error)
        self.totals.problems.note("budget", refusal, "The new budget was refused, and the old one holds. {}.")
        if site.budget != before:
            self._stepper.news.add(News(("budget_changed",)))

    def _reload(self) -> None:
        requests, stepper, old, problems = self._requests, self._stepper, self._loaded, self.totals.problems
        requests.reload = False
        force, requests.force = requests.force, False
        problems.pop("reload", None)
        try:
            new = load_site(old.settings)
            if new.hashes == old.hashes:
                self._notify(f"{new.describe()} has not changed.")
                return
            if not force:
                check_raised_alarms_stay(old.site.snapshot(), new.site)
            self._links.replace(stepper, old, new)
        except EdgeschedError as error:
            problems.note("reload", str(error), "The new bundle was refused, and the old one keeps running. {}.")
            stepper.news.add(News(("reload_refused",)))
            return
        self._loaded, self._loop.budget = new, None
        if requests.budget is not None:
            self._change_budget()
        news, notes = hand_over(new.site, old.site.snapshot())
        stepper.adopt(new.site)
        stepper.news.add(News(("reloaded",)))
        stepper.news.add(news)
        if new.period != old.period:
            self._loop.pacer = Pacer(new.period, self._clock)
        self._notify(" ".join([f"Reloaded {new.describe()}.", *(notes or ["The belief is kept."])]))
        self._begin()
