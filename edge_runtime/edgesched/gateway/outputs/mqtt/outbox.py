"""Messages that wait for the broker, in bounded memory."""

from collections import OrderedDict, deque

from edgesched.links.mqtt.broker import Broker

_MOST_EVENTS = 1000


class Outbox:
    """Alarms go first and wait apart, so that no posterior displaces one. No retained topic's last word is lost."""

    def __init__(self, broker: Broker, most_posteriors: int) -> None:
        self._broker = broker
        self._events: deque[tuple[str, bytes]] = deque()
        self._retained: dict[str, bytes] = {}
        self._unsent: OrderedDict[str, None] = OrderedDict()  # retained topics
        self.posteriors: deque[tuple[str, bytes]] = deque(maxlen=most_posteriors)
        self.dropped = 0  # posteriors
        self._connection = 0

    @property
    def is_empty(self) -> bool:
        return not (self._events or self._unsent or self.posteriors)

    def add_event(self, topic: str, payload: bytes) -> None:
        """Retained, and sent even if a later one has come meanwhile."""
        self._retained[topic] = payload
        self._events.append((topic, payload))
        if len(self._events) > _MOST_EVENTS:
            self._unsent[self._events.popleft()[0]] = None

    def retain(self, topic: str, payload: bytes) -> None:
        """Only the latest for each topic is sent. An empty one deletes what the broker holds."""
        self._retained[topic], self._unsent[topic] = payload, None

    def add_posterior(self, topic: str, payload: bytes) -> None:
        self.dropped += len(self.posteriors) == self.posteriors.maxlen
        self.posteriors.append((topic, payload))

    def resend(self, topic: str) -> None:
        if topic in self._retained:
            self._unsent[topic] = None

    def send(self) -> None:
        broker = self._broker
        if self._connection != broker.connections:
            if self._connection:  # a broker that restarted has lost what it retained
                self._unsent |= dict.fromkeys(self._retained)
            self._connection = broker.connections
        while self._events and broker.has_room:
            broker.publish(*self._events.popleft(), retain=True)
        # These two take turns, as a busy site could fill the connection with either.
        while (self._unsent or self.posteriors) and not self._events and broker.has_room:
            if self._unsent:
                topic, _ = self._unsent.popitem(last=False)
                broker.publish(topic, self._retained[topic], retain=True)
            if self.posteriors and broker.has_room:
                broker.publish(*self.posteriors.popleft(), retain=False)
