"""The bundle: everything that a gateway needs, as plain data in one msgpack file."""

from dataclasses import dataclass
from pathlib import Path

from edgesched.bundle.blueprint import BLUEPRINT, Blueprint
from edgesched.bundle.format import FORMAT, FORMAT_VERSION
from edgesched.bundle.selftest import run_self_test
from edgesched.errors import BundleError, InputError, InternalError, Malformed
from edgesched.model import Model
from edgesched.storage.envelope import unseal
from edgesched.storage.files import locate, origin, read_bounded
from edgesched.storage.packing import unpack

__all__ = ["Blueprint", "Bundle"]

MOST_BYTES = 512 << 20


@dataclass(frozen=True, eq=False)
class Bundle:
    """A blueprint whose hash and self-test have passed."""

    contents: Blueprint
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
        except Malformed as error:
            remedy = (
                "Upgrade edgesched." if "newer" in str(error) else "Copy it again, or make one with `edgesched train`."
            )
            raise BundleError(f"{origin} {error}. {remedy}") from None
        try:
            contents = unpack(BLUEPRINT, payload)
            contents.check()
            results = run_self_test(*contents.assemble())
            passed = contents.self_test is not None and results.matches(contents.self_test)
        except (Malformed, InputError) as error:
            raise BundleError(
                f"{origin} is not a valid bundle ({error}). Make it again with `edgesched train`."
            ) from error
        except Exception as error:
            raise InternalError(
                f"{origin} is intact, but edgesched failed while loading it ({error!r}). This is a fault in edgesched "
                "or in one of its libraries. Please report it, with the versions of Python, numpy and onnxruntime."
            ) from error
        if not passed:
            raise BundleError(
                f"{origin} fails its self-test: this machine computes other results than the one that "
                "made it. Reinstall numpy and onnxruntime, or train it again."
            )
        return cls(contents, sha256, origin)
