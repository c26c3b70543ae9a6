"""A bundle comes back as it was written, and any other file gets one clear error."""

import zlib
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import onnx
import pytest

from edgesched import Bundle, BundleError, InternalError
from edgesched.bundle import FORMAT, FORMAT_VERSION
from edgesched.filters.discrete.operators import Dense, Sparse
from edgesched.policies import Network, Timer
from edgesched.policies.network import Inputs
from edgesched.storage.envelope import seal, unseal
from edgesched_export.graph import Layer, build_graph
from edgesched_models import load_model
from random_models import random_model
from support import quick_bundle


@pytest.fixture(scope="module")
def station():
    return quick_bundle("station", budget=100).contents


@pytest.mark.parametrize("seed", range(8))
def test_round_trip_keeps_every_byte_and_every_probability(seed):
    model = random_model(seed)[1]
    data = quick_bundle(model, method="particles" if seed % 2 else "auto").contents.to_bytes()
    loaded = Bundle.from_bytes(data)
    assert loaded.contents.to_bytes() == data
    for control in range(max(1, len(model.controls))):
        assert all(map(np.array_equal, loaded.model.tables(control), model.tables(control)))
    assert [each.values for each in loaded.model.variables] == [each.values for each in model.variables]


def test_every_truncation_extension_and_flipped_bit_is_refused():
    text = '[variables.x]\nrule = "x"\n[sensors.s]\nwatches = ["x"]\nlikelihood = [[1, 0], [0, 1]]'
    data = quick_bundle(text).contents.to_bytes()
    flipped = (data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :] for at in range(len(data)) for bit in range(8))
    for damaged in (*flipped, *(data[:end] for end in range(len(data))), data + b"\0"):
        with pytest.raises(BundleError, match=r"^site\.msgpack .*(damaged|newer)"):
            Bundle.from_bytes(damaged, "site.msgpack")


def test_newer_format_asks_for_an_upgrade():
    with pytest.raises(BundleError, match=f"version {FORMAT_VERSION + 1}, .* Upgrade edgesched"):
        Bundle.from_bytes(seal(FORMAT, FORMAT_VERSION + 1, b"anything"))


@pytest.mark.parametrize("data", [b"name = 'pump'", msgpack.packb({"a": 1}), seal("edgesched-checkpoint", 1, b"")])
def test_another_kind_of_file_is_called_that(data):
    with pytest.raises(BundleError, match="is not an edgesched bundle"):
        Bundle.from_bytes(data)


def test_machine_that_computes_other_results_fails_the_self_test(station):
    other = replace(station.self_test, marginals=station.self_test.marginals + 1e-6)
    with pytest.raises(BundleError, match="fails its self-test"):
        Bundle.from_bytes(replace(station, self_test=other).to_bytes())


def with_part(whole, path, value):
    """A copy of nested dataclasses and tuples with the part at a dotted path replaced."""
    name, _, rest = path.partition(".")
    part = with_part(whole[int(name)] if name.isdigit() else getattr(whole, name), rest, value) if rest else value
    return (*whole[: int(name)], part, *whole[int(name) + 1 :]) if name.isdigit() else replace(whole, **{name: part})


FORGERIES = [
    ("model.variables.0.values", (0, float("inf"))),
    ("model.variables.0.initial", np.zeros(2)),
    ("model.variables.1.parents", (7,)),
    ("model.sensors.3.response.table", np.ones((3, 2))),
    ("model.sensors.0.response.sd", np.zeros(2)),
    ("model.sensors.0.cost", float("nan")),
    ("model.sensors.0.warmup", True),
    ("model.alarms.0.value", 3),
    ("model.step_seconds", 0.0),
    ("engine.layout", (0, 0)),
    ("engine.stages.0", Dense(np.zeros((6, 6)))),
    ("engine.stages.0", Dense(2 * np.eye(6) - 1 / 6)),
    ("engine.stages.0", Sparse(6, np.full(6, 10**12))),
    ("choices.subsets.1", (-1,)),
    ("choices.budget", 1e308),
    ("policy", Timer((0, -1))),
    ("policy", Network(b"not a graph", Inputs("moments"))),
    ("training", {"seed": b"bytes"}),
    ("objective.kind", "luck"),
]


@pytest.mark.parametrize(("path", "value"), FORGERIES, ids=[path for path, _ in FORGERIES])
def test_wrong_contents_under_a_valid_hash_are_refused(station, path, value):
    with pytest.raises(BundleError, match="is not a valid bundle"):
        Bundle.from_bytes(with_part(station, path, value).to_bytes())


@pytest.mark.parametrize(
    "array",
    [("<f8", [1 << 40], b""), ("|O", [1], zlib.compress(bytes(8))), ("<f8", [2], zlib.compress(bytes(1 << 24)))],
    ids=["too large", "objects", "more data than its shape"],
)
def test_array_is_never_built_past_its_limit_or_of_another_type(station, array):
    parts = msgpack.unpackb(unseal(FORMAT, FORMAT_VERSION, station.to_bytes())[0])
    parts["arrays"].append(array)
    with pytest.raises(BundleError, match="is not a valid bundle"):
        Bundle.from_bytes(seal(FORMAT, FORMAT_VERSION, msgpack.packb(parts)))


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("in_constant", [False, True], ids=["initializer", "constant node"])
def test_network_that_names_external_data_cannot_read_a_file(absolute, in_constant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layer = Layer(np.ones((1024, 10), np.float32), np.zeros(10, np.float32))
    whole = build_graph([layer], adds_one_step=False, metadata={"features": ["location", "\blocation"]})
    contents = quick_bundle(load_model("bag10"), Network(whole, Inputs("belief"))).contents

    # The file holds the very same weights, so the bundle would load and pass its self-test if it were read.
    graph = onnx.load_from_string(whole)
    weights = graph.graph.initializer[0]
    Path("weights.bin").write_bytes(weights.raw_data)
    onnx.external_data_helper.set_external_data(weights, str(tmp_path / "weights.bin") if absolute else "weights.bin")
    weights.ClearField("raw_data")
    if in_constant:
        graph.graph.node.insert(0, onnx.helper.make_node("Constant", [], [weights.name], value=weights))
        del graph.graph.initializer[0]
    with pytest.raises(BundleError, match="external data"):
        Bundle.from_bytes(with_part(contents, "policy.onnx", graph.SerializeToString()).to_bytes())


def test_fault_of_our_own_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(Dense, "apply", lambda *_: None + 1)
    with pytest.raises(InternalError, match=r"is intact.*fault in edgesched"):
        Bundle.load("station")
