"""A fully connected network's weights as an ONNX graph, and the check that it computes the same."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgesched.arrays import Floats
from edgesched.errors import EdgeschedError
from edgesched.policies.network import INPUT_NAMES, OUTPUT_NAME

# onnx's own defaults are newer than runtimes load. These run on onnxruntime 1.21.1 and later.
IR_VERSION, OPSET = 8, 17
PARITY_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Layer:
    weight: Floats  # [in, out]
    bias: Floats  # [out]


def build_graph(layers: Sequence[Layer], *, adds_one_step: bool, metadata: Mapping[str, object]) -> bytes:
    """q = layers(features), with ReLU between the layers, plus `one_step` if asked."""
    features, one_step = INPUT_NAMES
    nodes, weights, current = [], [], features
    for number, layer in enumerate(layers, start=1):
        names = [f"weight_{number}", f"bias_{number}"]
        arrays = (layer.weight.astype(np.float32), layer.bias.astype(np.float32))
        weights += [numpy_helper.from_array(array, name) for array, name in zip(arrays, names, strict=True)]
        nodes.append(helper.make_node("Gemm", [current, *names], [current := f"layer_{number}"]))
        if number < len(layers):
            nodes.append(helper.make_node("Relu", [current], [current := f"hidden_{number}"]))
    if adds_one_step:
        nodes.append(helper.make_node("Add", [current, one_step], [OUTPUT_NAME]))
    nodes[-1].output[0] = OUTPUT_NAME

    def port(name: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])

    subsets = len(layers[-1].bias)
    inputs = [port(features, len(layers[0].weight)), *([port(one_step, subsets)] if adds_one_step else [])]
    model = helper.make_model(
        helper.make_graph(nodes, "q_network", inputs, [port(OUTPUT_NAME, subsets)], weights),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="edgesched",
        doc_string="The Q-value of each sensor subset. The metadata describes every input and output, as JSON.",
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    serialised: bytes = model.SerializeToString()
    return serialised


def check_parity(trained: Floats, exported: Floats) -> float:
    """The largest difference between torch's and onnxruntime's Q-values, if it is small enough."""
    difference = float(np.abs(trained - exported).max())
    if not difference <= PARITY_TOLERANCE * max(1.0, float(np.abs(trained).max())):
        raise EdgeschedError(
            f"The exported network differs from the trained one by {difference:.3g}, so nothing was written. "
            "Try another --seed; if that fails too, reinstall onnxruntime."
        )
    return difference
