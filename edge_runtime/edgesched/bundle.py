"""The bundle: everything that a gateway needs, as plain data in one msgpack file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgesched.envelope import seal, unseal
from edgesched.errors import BundleError
from edgesched.files import locate, origin, read_bounded
from edgesched.filters import Engine, Filter, Particles, make_filter
from edgesched.model import Model
from edgesched.objectives import Objective
from edgesched.packing import pack, unpack
from edgesched.policies import Greedy, Network, Periodic, Policy
from edgesched.rules import Rules, Terms
from edgesched.selftest import SelfTest, run_self_test
from edgesched.validity import check_engine, check_model, check_network, check_terms, distinct_below, require

FORMAT = "edgesched-bundle"
FORMAT_VERSION = 1
MOST_BYTES = 512 << 20


@dataclass(frozen=True, eq=False)
class Contents:
    """What a bundle stores. The names of these classes and their fields are the file format."""

    model: Model
    engine: Engine
    terms: Terms
    objective: Objective
    policy: Network | Greedy | Periodic
    training: dict[str, Any] = field(default_factory=dict)  # how it was trained and what it scored
    self_test: SelfTest | None = None

    def assemble(self, seed: int = 0) -> tuple[Filter, Rules, Policy]:
        """The running parts. Only a particle filter uses the seed."""
        belief_filter, rules = make_filter(self.model, self.engine, seed), Rules(self.model, self.terms)
        return belief_filter, rules, self.policy.build(belief_filter, rules)

    @property
    def filter_name(self) -> str:
        return f"particles ({self.engine.count})" if isinstance(self.engine, Particles) else "exact"

    def check(self) -> None:
        """Raises ValueError or TypeError unless the parts fit together."""
        check_model(self.model)
        check_engine(self.model, self.engine)
        check_terms(self.model, self.terms)
        require(distinct_below(self.objective.focus, len(self.model.variables)), "the objective")
        if isinstance(self.policy, Periodic):
            require(distinct_below(set(self.policy.cycle), len(self.terms.subsets)), "the cycle")
        if isinstance(self.policy, Network):
            check_network(self.policy.onnx)
        json.dumps(self.training, allow_nan=False)

    def to_bytes(self) -> bytes:
        return seal(FORMAT, FORMAT_VERSION, pack(self))


@dataclass(frozen=True, eq=False)
class Bundle:
    """Contents whose hash and self-test have passed."""

    contents: Contents
    sha256: str
    origin: str  # a path, or "built-in NAME"

    @property
    def model(self) -> Model:
        return self.contents.model

    @classmethod
    def load(cls, name: str | Path) -> "Bundle":
        """The bundle at this path, else the built-in of this name."""
        path = locate(name, ".msgpack")
        return cls.from_bytes(read_bounded(path, MOST_BYTES), origin(path))

    @classmethod
    def from_bytes(cls, data: bytes, origin: str = "bundle") -> "Bundle":
        try:
            payload, sha256 = unseal(FORMAT, FORMAT_VERSION, data)
        except ValueError as error:
            remedy = (
                "Upgrade edgesched." if "newer" in str(error) else "Copy it again, or make one with `edgesched train`."
            )
            raise BundleError(f"{origin} {error}. {remedy}") from None
        try:
            contents = unpack(Contents, payload)
            contents.check()
            results = run_self_test(*contents.assemble())
            passed = contents.self_test is not None and results.matches(contents.self_test)
        except Exception as error:  # numpy and onnxruntime share no base class for bad arrays and graphs
            raise BundleError(
                f"{origin} is not a valid bundle ({error}). Make it again with `edgesched train`."
            ) from error
        if not passed:
            raise BundleError(
                f"{origin} fails its self-test: this machine computes other results than the one that "
                "made it. Reinstall numpy and onnxruntime, or train it again."
            )
        return cls(contents, sha256, origin)
