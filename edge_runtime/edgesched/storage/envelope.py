"""The outer layer of bundles and checkpoints: a kind, a format version, and a SHA-256 over it all."""

import hashlib

import msgpack

from edgesched.errors import Malformed


def _digest(kind: str, version: int, payload: bytes) -> str:
    digest = hashlib.sha256(f"{kind}\n{version}\n".encode())
    digest.update(payload)
    return digest.hexdigest()


def seal(kind: str, version: int, payload: bytes) -> bytes:
    envelope = {"format": kind, "version": version, "sha256": _digest(kind, version, payload), "payload": payload}
    sealed: bytes = msgpack.packb(envelope)
    return sealed


def looks_sealed(start: bytes) -> bool:
    """Whether a file starts as `seal` starts one. No text file does."""
    return start[1:].startswith(msgpack.packb("format"))


def unseal(kind: str, newest: int, data: bytes) -> tuple[bytes, str]:
    """The payload and its hash. Raises Malformed, saying what is wrong, if any bit has changed."""
    if kind.encode() not in data[:64]:
        raise Malformed(f"is not an {kind.replace('-', ' ')}, or its start is damaged")
    try:
        # msgpack would otherwise make room for as many items as a damaged length claims.
        envelope = msgpack.unpackb(data, max_array_len=16, max_map_len=16)
        version, payload = envelope["version"], envelope["payload"]
    except (ValueError, TypeError, LookupError, msgpack.UnpackException):
        raise Malformed("is truncated or damaged") from None
    if isinstance(version, int) and version > newest:
        raise Malformed(f"has format version {version}, which is newer than the {newest} that this edgesched reads")
    # Comparing whole envelopes also catches a change in the framing that decodes to the same values.
    if not isinstance(payload, bytes) or not isinstance(version, int) or seal(kind, version, payload) != data:
        raise Malformed("is damaged: its SHA-256 does not match its contents")
    return payload, envelope["sha256"]
