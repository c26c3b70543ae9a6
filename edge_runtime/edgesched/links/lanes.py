"""One of several links, on a thread of its own, so that none waits for another."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from edgesched.errors import LinkError
from edgesched.links.base import Delivery, Reply, SiteLink, Wanted
from edgesched.links.replies import none_delivered
from edgesched.storage.worker import Worker

_Result = TypeVar("_Result")
_LOST_TO_BE_DOWN = 2  # steps in a row

Exchange = Future[Mapping[str, Reply]]


class Lane:
    def __init__(self, link: SiteLink, notify: Callable[[str], None]) -> None:
        self.link, self._notify = link, notify
        self._worker: Worker | None = None
        self._running: Exchange | None = None
        self._asked: Wanted = {}  # by the running exchange
        self._failures = 0  # steps in a row
        self._failure = Delivery.LOST
        self._missed_news = False  # a reply came too late to be used, and may have told of lost power
        self._refusal: str | None = None

    @property
    def is_down(self) -> bool:
        return self._failures >= (_LOST_TO_BE_DOWN if self._failure is Delivery.LOST else 1)

    def submit(self, job: Callable[[], _Result]) -> Future[_Result]:
        future: Future[_Result] = Future()

        def work() -> None:
            try:
                future.set_result(job())
            except Exception as error:  # raised again by whoever takes the result
                future.set_exception(error)

        self._worker = self._worker or Worker(f"link {self.link.source}")
        self._worker.submit(work)
        return future

    def begin(self, step: int, wanted: Wanted) -> Exchange | None:
        """None if the link is still busy with an earlier step."""
        if self._running:
            if not self._running.done():
                return None
            self._settle(self._running)  # too late for its step, but it shows whether the link is back
            self._missed_news = True
        self._running, self._asked = self.submit(lambda: self.link.exchange(step, wanted)), wanted
        return self._running

    def finish(self, exchange: Exchange | None, wanted: Wanted) -> Mapping[str, Reply]:
        if exchange is None:
            return none_delivered(wanted, Delivery.CLOSED)
        if not exchange.done():
            self._failures += 1
            return none_delivered(wanted, self._failure)
        replies = self._settle(exchange)
        if self._missed_news and not self._failures:
            self._missed_news = False
            return {asset: replace(reply, power_lost=True) for asset, reply in replies.items()}
        return replies

    def stop(self) -> None:
        if self._worker:
            self._worker.close(timeout=0)
        self._worker = None

    def _settle(self, exchange: Exchange) -> Mapping[str, Reply]:
        self._running = None
        try:
            replies = exchange.result()
        except LinkError as error:  # such as the wrong board, which is no reason to stop the other links
            if self._refusal != str(error):
                self._refusal = str(error)
                self._notify(f"{error} The other links carry on.")
            replies = none_delivered(self._asked, Delivery.CLOSED)
        outcomes = {replies[asset].delivery for asset in self._asked.keys() & replies.keys()} or {
            reply.delivery for reply in replies.values()
        }
        if Delivery.ANSWERED in outcomes:
            self._failures, self._failure = 0, Delivery.LOST
        elif outcomes:
            self._failures += 1
            self._failure = Delivery.LOST if Delivery.LOST in outcomes else Delivery.CLOSED
        return replies
