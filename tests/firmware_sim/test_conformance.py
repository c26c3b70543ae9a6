import json

import pytest

from edgesched.errors import LinkError
from edgesched.links.serial.messages import Decoder, StepRequest
from edgesched_sim import conformance, examiner
from link_rigs import bare_pty, node, proxy
from support import run_cli


def test_the_simulator_passes_and_the_command_fails_it_for_another_bundle(tmp_path):
    with node(tmp_path, boot_noise=True) as sim:
        result = run_cli("conform", "--port", sim.port, "--bundle", "bag10", "--json")
    figures = json.loads(result.stdout)
    assert (result.returncode, figures["passed"]) == (1, len(conformance.CHECKS))
    assert "Wrong board or wrong bundle" in figures["failures"]["it has every sensor of the bundle"]


@pytest.mark.parametrize(
    ("check", "field", "value"),
    [
        (conformance.a_lease_that_runs_out_is_counted_once, "lease_ms", 10**6),
        (conformance.a_lease_holds_until_it_runs_out, "lease_ms", 1),
        (conformance.a_reply_covers_exactly_the_powered_sensors, "mask", 7),
    ],
)
def test_a_node_that_misreads_a_field_fails_its_check(tmp_path, monkeypatch, check, field, value):
    decoder = Decoder()

    def misread(data):
        messages = (
            each._replace(**{field: value}) if isinstance(each, StepRequest) else each for each in decoder.feed(data)
        )
        return b"".join(each.encode() for each in messages)

    monkeypatch.setattr(conformance, "CHECKS", (check,))
    with node(tmp_path) as sim, proxy(sim.port, outward=misread) as port:
        (verdict,) = conformance.conform(port, timeout=1)
    assert verdict.failure.startswith(("it counted", "asked for"))


def test_a_node_that_samples_again_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("edgesched_sim.node.steps_between", lambda earlier, later: 1)
    monkeypatch.setattr(conformance, "CHECKS", (conformance.a_repeated_request_gets_the_cached_reply,))
    with node(tmp_path) as sim:
        (verdict,) = conformance.conform(sim.port)
    assert verdict.failure.startswith("it gave Data")


def test_an_absent_or_silent_port_is_one_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(examiner, "START_SECONDS", 0)
    with pytest.raises(LinkError, match="does not exist"):
        list(conformance.conform(str(tmp_path / "port")))
    with bare_pty() as (_, port), pytest.raises(LinkError, match="does not answer HELLO"):
        list(conformance.conform(port, timeout=0.1))
