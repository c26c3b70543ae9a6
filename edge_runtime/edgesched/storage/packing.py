"""Objects to msgpack and back, by a format that is declared apart from their classes.

A format is a tree of `Kind`s. Each record in it has a tag and keys of its own, so classes and their
fields can be renamed freely. Only the classes that a format names are ever built, so a file cannot
choose what code runs. Arrays are stored once each, compressed, in a pool beside the data.
"""

import dataclasses
import math
import zlib
from typing import Any, Protocol

import msgpack
import numpy as np

from edgesched.errors import Malformed

MOST_ARRAY_BYTES = 1 << 30
_ARRAY = 1  # msgpack extension type; its data is the array's place in the pool
_DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8"}


class Kind(Protocol):
    def write(self, value: Any) -> object:
        """The value as maps, lists, scalars and arrays."""

    def read(self, data: Any) -> Any:
        """The value again. Raises Malformed."""


def _expect(holds: bool, wanted: str, data: object) -> None:
    if not holds:
        raise Malformed(f"expected {wanted}, found {type(data).__name__}")


def _tag(data: object) -> str:
    tag = data.get("type") if isinstance(data, dict) else None
    return tag if isinstance(tag, str) else ""


class Plain:
    """A value that is stored as it is. Types are matched exactly, as numpy takes a bool for a mask."""

    def __init__(self, name: str, *types: type) -> None:
        self._name, self._types = name, types

    def write(self, value: Any) -> object:
        return value

    def read(self, data: Any) -> Any:
        _expect(type(data) in self._types and not (type(data) is float and math.isnan(data)), self._name, data)
        return data


class Word(Plain):
    """One of a few words."""

    def __init__(self, *words: str) -> None:
        self._words = words

    def read(self, data: Any) -> Any:
        _expect(isinstance(data, str) and data in self._words, " or ".join(self._words), data)
        return data


FLAG, INTEGER, NUMBER = Plain("true or false", bool), Plain("a whole number", int), Plain("a number", float, int)
TEXT, BYTES, ARRAY = Plain("text", str), Plain("bytes", bytes), Plain("an array", np.ndarray)
VALUE, JSON_MAP = Plain("a value", int, float, str), Plain("a map", dict)


@dataclasses.dataclass(frozen=True)
class Maybe:
    kind: Kind

    def write(self, value: Any) -> object:
        return None if value is None else self.kind.write(value)

    def read(self, data: Any) -> Any:
        return None if data is None else self.kind.read(data)


@dataclasses.dataclass(frozen=True)
class Many:
    """A tuple, stored as a list."""

    kind: Kind
    length: int | None = None

    def write(self, value: Any) -> object:
        return [self.kind.write(each) for each in value]

    def read(self, data: Any) -> Any:
        _expect(isinstance(data, list) and self.length in (None, len(data)), "a list of the right length", data)
        return tuple(map(self.kind.read, data))


INTEGERS, NUMBERS, TEXTS, VALUES = Many(INTEGER), Many(NUMBER), Many(TEXT), Many(VALUE)


@dataclasses.dataclass(frozen=True)
class Map:
    keys: Kind
    values: Kind

    def write(self, value: Any) -> object:
        return {key: self.values.write(each) for key, each in value.items()}

    def read(self, data: Any) -> Any:
        _expect(isinstance(data, dict), "a map", data)
        return {self.keys.read(key): self.values.read(each) for key, each in data.items()}


@dataclasses.dataclass(frozen=True)
class Field:
    """A record's key, where its kind alone does not say enough."""

    kind: Kind
    attribute: str | None = None  # if the class calls it something else
    later: bool = False  # added after the first format: it is stored only where it is not the class's default


def later(kind: Kind) -> Field:
    return Field(kind, later=True)


class Record:
    """A dataclass, stored as a map with `tag` under "type". Each keyword is a stored key."""

    def __init__(self, tag: str, holder: Any, /, **keys: Kind | Field) -> None:
        self.tag, self.holder = tag, holder
        self._fields = {key: each if isinstance(each, Field) else Field(each) for key, each in keys.items()}
        self._attributes = {key: each.attribute or key for key, each in self._fields.items()}
        self._required = {key for key, each in self._fields.items() if not each.later}
        self._defaults = {each.name: each.default for each in dataclasses.fields(holder)}
        if set(self._defaults) != set(self._attributes.values()):
            raise TypeError(f"The record {tag} must store each field of {holder.__name__}, and no other.")

    def write(self, value: Any) -> object:
        data: dict[str, object] = {"type": self.tag}
        for key, attribute in self._attributes.items():
            each, default = getattr(value, attribute), self._defaults[attribute]
            if key in self._required or type(each) is not type(default) or each != default:
                data[key] = self._fields[key].kind.write(each)
        return data

    def read(self, data: Any) -> Any:
        _expect(_tag(data) == self.tag, self.tag, data)
        keys = data.keys() - {"type"}
        if not self._required <= keys <= self._fields.keys():
            raise Malformed(f"{self.tag} has the wrong keys")
        return self.holder(**{self._attributes[key]: self._fields[key].kind.read(data[key]) for key in keys})


class OneOf:
    def __init__(self, *records: Record) -> None:
        self._by_class = {record.holder: record for record in records}
        self._by_tag = {record.tag: record for record in records}

    def write(self, value: Any) -> object:
        return self._by_class[type(value)].write(value)

    def read(self, data: Any) -> Any:
        _expect(_tag(data) in self._by_tag, " or ".join(self._by_tag), data)
        return self._by_tag[_tag(data)].read(data)


def pack(kind: Kind, value: object) -> bytes:
    pool: dict[tuple[str, tuple[int, ...], bytes], int] = {}

    def plain(item: Any) -> object:
        if isinstance(item, np.ndarray):
            dtype = _DTYPES[item.dtype.kind]
            place = pool.setdefault((dtype, item.shape, item.astype(dtype).tobytes()), len(pool))
            return msgpack.ExtType(_ARRAY, place.to_bytes(4, "little"))
        return item.item()  # a numpy scalar

    data = msgpack.packb(kind.write(value), default=plain)
    arrays = [(dtype, shape, zlib.compress(raw, 6 if len(raw) < 1 << 22 else 1)) for dtype, shape, raw in pool]
    packed: bytes = msgpack.packb({"arrays": arrays, "data": data})
    return packed


def unpack(kind: Kind, packed: bytes) -> Any:
    """Raises Malformed if `packed` is not a packed `kind`."""
    try:
        parts = msgpack.unpackb(packed)
        arrays = _inflate(parts["arrays"])
        data = msgpack.unpackb(
            parts["data"], strict_map_key=False, ext_hook=lambda _, place: arrays[int.from_bytes(place, "little")]
        )
    except (ValueError, TypeError, LookupError, OverflowError, zlib.error, msgpack.UnpackException) as error:
        raise Malformed(f"its data cannot be unpacked: {error}") from error
    return kind.read(data)


def _inflate(stored: list[Any]) -> list[Any]:
    arrays, room = [], MOST_ARRAY_BYTES
    for dtype, shape, compressed in stored:
        size = 8 * math.prod(map(int, shape))
        room -= size
        if dtype not in _DTYPES.values() or size < 0 or room < 0:
            raise ValueError("an array has an unknown type or is too large")
        # The copy is aligned for BLAS, and writable, without which np.bincount copies on each call.
        array = np.frombuffer(zlib.decompressobj().decompress(compressed, size + 1), dtype).reshape(shape).copy()
        if not np.isfinite(array).all():
            raise ValueError("an array holds NaN or infinity")
        arrays.append(array)
    return arrays
