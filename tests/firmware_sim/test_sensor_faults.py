"""A played-back log and a replay give the same readings, with and without faults."""

import pandas as pd
import pytest

from edgesched import InputError
from edgesched_models import parse_model
from edgesched_models.recordings import read_tapes
from edgesched_sim.recorded import RecordedWorld
from edgesched_sim.sensor_faults import FaultyWorld, parse_fault
from edgesched_train.replay.faults import inject

MODEL = parse_model(
    """
    [variables.low]
    transition = [[0.9, 0.1], [0.1, 0.9]]
    [sensors."a=b"]
    watches = ["low"]
    edges = [9.5]
    likelihood = [[0.1, 0.9], [0.9, 0.1]]
    valid = [0, 20]
    """,
    "model.toml",
)
LOG = pd.DataFrame({"a=b": ["9.06 V", "9.5 V", "10 V", "11 V"], "low": [1, 1, 0, 0]})


@pytest.mark.parametrize(
    ("fault", "readings"),
    [
        ("dead:a=b@9steps", [9.06, 9.5, 10, 11]),
        ("dead:a=b@50", [9.06, 9.5, None, None]),
        ("stuck:a=b@1steps", [9.06, 9.5, 9.5, 9.5]),
        ("stuck:a=b=3.5@0%", [3.5] * 4),
        ("out-of-range:a=b@75", [9.06, 9.5, 10, -1]),
    ],
)
def test_a_fault_means_the_same_in_sim_and_replay(fault, readings):
    world = FaultyWorld(RecordedWorld(MODEL, LOG), MODEL, [fault], len(LOG))
    assert [world.advance() or world.read("a=b") for _ in readings] == readings
    tape = inject(*read_tapes(LOG, MODEL), parse_fault(fault, MODEL), MODEL.sensors[0])
    assert [tape.reading("a=b", row) for row in range(4)] == readings


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("melted:a=b", "unknown fault"),
        ("dead:a", "unknown sensor"),
        ("dead", "name the sensor"),
        ("dead:a=b=1", "no =VALUE"),
        ("dead@200", "not a start"),
        ("dead:a=b@50", "@50steps"),
    ],
)
def test_a_fault_that_cannot_be_injected_is_refused(fault, message):
    with pytest.raises(InputError, match=message):
        FaultyWorld(RecordedWorld(MODEL, LOG), MODEL, [fault])
