"""The trained policy: a Q-network in onnxruntime."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import Malformed, require
from edgesched.filters import Filter
from edgesched.filters.base import View
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.base import Pricing, Situation
from edgesched.policies.features import RuleFeatures
from edgesched.policies.lookahead import Lookahead
from edgesched.policies.rules import Choices, Rules

INPUT_NAMES = ("features", "one_step")
OUTPUT_NAME = "q"


@dataclass(frozen=True)
class Inputs:
    """What a network is given: the moments of the belief or all of it, and perhaps a one-step term."""

    view: View
    objective: Objective | None = None  # of the one-step term; with None the network learned all of Q
    pricing: Pricing = field(default_factory=Pricing)


class Observer:
    """Computes a network's inputs. The trainers use it too."""

    def __init__(self, inputs: Inputs, belief_filter: Filter, rules: Rules) -> None:
        self._inputs, self._rules = inputs, rules
        self.rule_features = RuleFeatures(rules)
        self.lookahead = Lookahead(belief_filter, rules, inputs.objective, inputs.view)
        self._priced = inputs.pricing != Pricing()

    def __call__(self, situation: Situation) -> tuple[Floats, ...]:
        """[batch, feature] features and, if there is one, the [batch, subset] one-step term."""
        state, rules = situation.rules, self._rules
        parts, one_step = self.lookahead(situation.predicted, rules.ready(state) if rules.has_memory else None)
        if rules.has_state:
            parts += self.rule_features(state)
        features = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        if one_step is None:
            return (features,)
        if self._priced:
            one_step = one_step - self._inputs.pricing.at(rules, state) * rules.costs(state)
        return features, one_step

    def describe(self) -> dict[str, object]:
        """Each input's columns, for the ONNX file's metadata."""
        described: dict[str, object] = {"features": self.lookahead.outlook.feature_names() + self.rule_features.names()}
        if self._inputs.objective:
            described["one_step"] = (
                f"for each subset, the expected gain in the {self._inputs.objective.kind} objective from its "
                f"readings, less its cost times ({self._inputs.pricing.flat:.6g} + "
                f"{self._inputs.pricing.scarcity:.6g} * (1 - balance / capacity))"
            )
        return described


def open_session(onnx: bytes) -> Any:
    """An onnxruntime session on one thread that never spins, sends telemetry or opens a file."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; official builds report by default
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the program imported it earlier
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A graph given as bytes may still name data files, which are sought in this folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # its errors share no other base class
        raise Malformed(f"onnxruntime cannot load its network: {error}") from error


@dataclass(frozen=True)
class Network:
    onnx: bytes
    inputs: Inputs

    def build(self, belief_filter: Filter, rules: Rules) -> "NetworkPolicy":
        return NetworkPolicy(self, belief_filter, rules)

    @property
    def pricing(self) -> Pricing:
        return self.inputs.pricing

    def check(self, model: Model, choices: Choices) -> None:
        """onnxruntime 1.21 reads external data from an absolute path, whatever folder it is confined to.

        A tensor names its file under the key "location". protobuf puts the key's length before it: 8,
        which ends in a zero byte if it is padded. Neither byte can stand before a user's text in the metadata.
        """
        if re.search(rb"[\x00\x08]location", self.onnx):
            raise Malformed("its network names a file of external data")
        require(self.inputs.objective is None or self.inputs.objective.fits(model), "the network's objective")

    def describe(self, subsets: list[list[str]]) -> dict[str, Any]:
        return {"kind": "network", "sees": self.inputs.view, "onnx_bytes": len(self.onnx)}


class NetworkPolicy:
    def __init__(self, spec: Network, belief_filter: Filter, rules: Rules) -> None:
        self._observe, self._rules, self._pricing = Observer(spec.inputs, belief_filter, rules), rules, spec.pricing
        self._session = open_session(spec.onnx)
        # One belief at a time goes through buffers bound once, which saves a third of each call.
        shapes = {each.name: each.shape[1:] for each in self._session.get_inputs() + self._session.get_outputs()}
        names, sample = (*INPUT_NAMES[: 1 + bool(spec.inputs.objective)], OUTPUT_NAME), belief_filter.start(1)
        widths = [each.shape[1] for each in self._observe(Situation(1, sample, sample, rules.start(1)))]
        require(
            shapes == dict(zip(names, ([each] for each in (*widths, len(rules.members))), strict=True)), "its network"
        )
        self._binding = self._session.io_binding()
        self._inputs = [np.zeros((1, width), np.float32) for width in widths]
        self._values = np.zeros((1, len(rules.members)), np.float32)
        for name, buffer in zip(INPUT_NAMES, self._inputs, strict=False):
            self._binding.bind_input(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
        self._binding.bind_output(OUTPUT_NAME, "cpu", 0, np.float32, self._values.shape, self._values.ctypes.data)

    def __call__(self, situation: Situation) -> Floats:
        inputs = self._observe(self._pricing.eased(self._rules, situation))
        if len(inputs[0]) > 1:
            return self.q_values(inputs)
        self._inputs[0][...] = inputs[0]
        self._inputs[-1][...] = inputs[-1]
        self._session.run_with_iobinding(self._binding)
        return self._values.copy()

    def q_values(self, inputs: tuple[Floats, ...]) -> Floats:
        feed = {name: array.astype(np.float32) for name, array in zip(INPUT_NAMES, inputs, strict=False)}
        values: Floats = self._session.run([OUTPUT_NAME], feed)[0]
        return values
