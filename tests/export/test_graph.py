import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from edgesched import EdgeschedError, InputError
from edgesched.policies.network import open_session
from edgesched_export import save_bundle
from edgesched_export.graph import Layer, build_graph, check_parity
from support import quick_bundle


@pytest.mark.parametrize("adds_one_step", [False, True])
def test_graph_computes_its_layers_in_two_runtimes(adds_one_step):
    rng = np.random.default_rng(0)
    first, last = Layer(rng.normal(size=(5, 7)), rng.normal(size=7)), Layer(rng.normal(size=(7, 3)), rng.normal(size=3))
    feed = {"features": rng.random((4, 5), np.float32)}
    expected = np.maximum(feed["features"] @ first.weight + first.bias, 0) @ last.weight + last.bias
    if adds_one_step:
        feed["one_step"] = rng.random((4, 3), np.float32)
        expected += feed["one_step"]
    graph = build_graph([first, last], adds_one_step=adds_one_step, metadata={})
    for runtime in (open_session(graph), ReferenceEvaluator(onnx.load_from_string(graph))):
        np.testing.assert_allclose(runtime.run(["q"], feed)[0], expected, atol=1e-5)


@pytest.mark.parametrize("error", [0.01, np.nan])
def test_export_that_differs_from_the_trained_network_is_refused(error):
    with pytest.raises(EdgeschedError, match="nothing was written"):
        check_parity(np.ones((2, 2)), np.ones((2, 2)) + error)


def test_failed_write_leaves_the_old_bundle_and_no_draft(tmp_path, monkeypatch):
    path = tmp_path / "site.msgpack"
    path.write_bytes(b"old")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        save_bundle(quick_bundle("station"), path, force=True)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("site.msgpack", b"old")]
