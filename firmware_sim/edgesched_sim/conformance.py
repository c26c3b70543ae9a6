"""The checks that every node must pass, whether it is the simulator, the Arduino library or your own.

They power one sensor at a time, so they cannot break a rule about which may be on together.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from time import sleep

from edgesched.errors import LinkError
from edgesched.links.panel import Panel
from edgesched.links.port import PortDown
from edgesched.links.serial.framing import frame
from edgesched.links.serial.link import DEFAULT_BAUD, new_session
from edgesched.links.serial.messages import STEP_MODULUS, VERSION, Bye, Data, Gone, Greeting, Hello
from edgesched.links.serial.roster import Roster
from edgesched.model import Model
from edgesched_sim.examiner import Examiner, Failure, require

_SHORT_LEASE_MS = 100


def the_greeting_names_the_version_and_distinct_sensors(node: Examiner) -> None:
    greeting = node.greeting
    require(greeting.version == VERSION, f"it gave version {greeting.version}")
    require(0 < len(set(greeting.sensors)) == len(greeting.sensors), f"it named {list(greeting.sensors)}")


def the_ids_and_sensors_stay_the_same(node: Examiner) -> None:
    first, second = node.greeting, node.greet()
    require(first._replace(session=second.session, control=second.control) == second, f"{first}, then {second}")


def a_gateway_of_another_version_is_still_greeted(node: Examiner) -> None:
    node.expect(Hello(new_session(), VERSION + 1).encode(), Greeting)


def a_reply_covers_exactly_the_powered_sensors(node: Examiner) -> None:
    for step, places in enumerate([*([place] for place in range(len(node.greeting.sensors))), []], start=1):
        results = node.step(step, sum(1 << place for place in places)).results
        require(list(results) == places, f"asked for sensors {places}, it gave {results}")


def a_repeated_request_gets_the_cached_reply(node: Examiner) -> None:
    # Asking for other sensors shows up a node that samples again, even if its readings never vary.
    first, again, other = node.step(1), node.step(1), node.step(1, mask=0)
    require(first == again == other, f"it gave {first}, {again} and {other}")


def a_repeated_greeting_keeps_the_session(node: Examiner) -> None:
    first = node.step(1)
    node.expect(Hello(node.session).encode(), Greeting)
    require(node.step(1, mask=0) == first, "it forgot its last reply")


def a_new_session_gets_no_stale_reply(node: Examiner) -> None:
    node.step(5)
    node.greet()
    require(not node.step(5, mask=0).results, "it gave the last session's readings")
    node.greet()
    node.step(1)


def an_older_step_is_ignored(node: Examiner) -> None:
    node.step(2)
    node.step(9, before=node.request(1))


def step_numbers_wrap_round(node: Examiner) -> None:
    node.step(STEP_MODULUS - 1)
    node.step(0)


def an_unknown_session_is_refused(node: Examiner) -> None:
    old, replaced = node.session, node.request(1)
    node.greet()
    require(node.expect(replaced, Gone).session == old, "GONE did not repeat the request's session")
    node.expect(Bye(old).encode(), Gone)
    node.step(1)


def a_damaged_request_is_ignored(node: Examiner) -> None:
    for step, at in enumerate(range(0, len(node.request(1)) - 1, 3), start=1):
        damaged = bytearray(node.request(1000))
        damaged[at] ^= 1
        node.step(step, before=bytes(damaged))


def noise_and_overlong_lines_are_skipped(node: Examiner) -> None:
    junk = [bytes(range(256)), b"$" + b"A" * 400, node.request(9)[:20], frame("PING 1"), frame(f"STEP {node.session}")]
    for step, noise in enumerate(junk, start=1):
        node.step(step, before=noise)


def a_request_needs_no_newline_and_may_come_slowly(node: Examiner) -> None:
    *first, last = node.request(1).rstrip()
    for byte in first:
        node.port.write(bytes([byte]))
        sleep(0.002)
    node.expect(bytes([last]), Data)


def a_lease_holds_until_it_runs_out(node: Examiner) -> None:
    node.step(1)
    sleep(2 * _SHORT_LEASE_MS / 1000)
    require(node.step(2).lapses == 0, "it counted a lapse within the lease")


def a_lease_that_runs_out_is_counted_once(node: Examiner) -> None:
    first = node.step(1, lease_ms=_SHORT_LEASE_MS)
    sleep(_SHORT_LEASE_MS / 1000 + node.timeout / 4)
    require(node.step(1) == first, "its cached reply changed")
    counts = [node.step(2).lapses, node.step(3).lapses]
    node.greet()
    counts.append(node.step(1).lapses)
    require(counts == [1, 1, 0], f"it counted {counts} lapses in two steps and a new session, not [1, 1, 0]")


def goodbye_ends_the_session(node: Examiner) -> None:
    node.step(1)
    node.expect(Bye(node.session).encode(), Gone)
    node.expect(node.request(2), Gone)


CHECKS: tuple[Callable[[Examiner], None], ...] = (
    the_greeting_names_the_version_and_distinct_sensors,
    the_ids_and_sensors_stay_the_same,
    a_gateway_of_another_version_is_still_greeted,
    a_reply_covers_exactly_the_powered_sensors,
    a_repeated_request_gets_the_cached_reply,
    a_repeated_greeting_keeps_the_session,
    a_new_session_gets_no_stale_reply,
    an_older_step_is_ignored,
    step_numbers_wrap_round,
    an_unknown_session_is_refused,
    a_damaged_request_is_ignored,
    noise_and_overlong_lines_are_skipped,
    a_request_needs_no_newline_and_may_come_slowly,
    a_lease_holds_until_it_runs_out,
    a_lease_that_runs_out_is_counted_once,
    goodbye_ends_the_session,
)


@dataclass(frozen=True)
class Verdict:
    check: str
    failure: str | None  # None is a pass


def conform(
    port: str, *, baud: int = DEFAULT_BAUD, timeout: float = 2.0, model: Model | None = None
) -> Iterator[Verdict]:
    """Run each check in a session of its own. With a model, the node must also have that model's sensors."""

    def it_has_every_sensor_of_the_bundle(node: Examiner) -> None:
        assert model is not None
        Roster(port, node.greeting, Panel.of(model))

    try:
        with closing(Examiner(port, baud, timeout)) as node:
            for check in (*CHECKS, it_has_every_sensor_of_the_bundle) if model else CHECKS:
                yield Verdict(check.__name__.replace("_", " "), _run(check, node))
    except PortDown as reason:
        raise LinkError(f"{port} {reason}") from None


def _run(check: Callable[[Examiner], None], node: Examiner) -> str | None:
    try:
        node.start_afresh()
        check(node)
    except (Failure, LinkError) as failure:
        return str(failure)
    return None
