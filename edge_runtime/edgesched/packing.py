"""Dataclasses to msgpack and back, checked against their annotations.

Only the classes that the annotations name are ever built, so a file cannot choose what code runs.
Arrays are stored once each, compressed, in a pool beside the data.
"""

import dataclasses
import math
import zlib
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import msgpack
import numpy as np

T = TypeVar("T")

MOST_ARRAY_BYTES = 1 << 30
_ARRAY = 1  # msgpack extension type; its data is the array's place in the pool
_DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8"}


def pack(value: object) -> bytes:
    pool: dict[tuple[str, tuple[int, ...], bytes], int] = {}

    def plain(item: Any) -> object:
        if isinstance(item, np.ndarray):
            dtype = _DTYPES[item.dtype.kind]
            place = pool.setdefault((dtype, item.shape, item.astype(dtype).tobytes()), len(pool))
            return msgpack.ExtType(_ARRAY, place.to_bytes(4, "little"))
        if isinstance(item, np.generic):
            return item.item()
        return {"type": type(item).__name__} | {
            each.name: getattr(item, each.name) for each in dataclasses.fields(item)
        }

    data = msgpack.packb(value, default=plain)
    arrays = [(dtype, shape, zlib.compress(raw, 6 if len(raw) < 1 << 22 else 1)) for dtype, shape, raw in pool]
    packed: bytes = msgpack.packb({"arrays": arrays, "data": data})
    return packed


def unpack(kind: type[T], packed: bytes) -> T:
    """Raises ValueError if `packed` is not a packed `kind`."""
    try:
        parts = msgpack.unpackb(packed)
        arrays = _inflate(parts["arrays"])
        data = msgpack.unpackb(
            parts["data"], strict_map_key=False, ext_hook=lambda _, place: arrays[int.from_bytes(place, "little")]
        )
        value: T = _build(kind, data)
    except (TypeError, LookupError, OverflowError, zlib.error, msgpack.UnpackException) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error
    return value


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


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return {each.name: each.type for each in dataclasses.fields(kind)}


def _fits(kind: Any, data: object) -> bool:
    """Whether `data` has the outer form of `kind`."""
    outer = get_origin(kind) or kind
    if dataclasses.is_dataclass(outer):
        return isinstance(data, dict) and data.get("type") == kind.__name__
    if isinstance(data, bool):  # which Python counts as an int, but numpy as a mask
        return outer is bool
    if outer is Literal:
        return isinstance(data, str) and data in get_args(kind)
    forms: dict[Any, Any] = {tuple: list, float: (float, int), None: NoneType}
    return isinstance(data, forms.get(outer, outer)) and not (isinstance(data, float) and math.isnan(data))


def _build(kind: Any, data: Any) -> Any:
    outer, inner = get_origin(kind), get_args(kind)
    if kind is Any:
        return data
    if outer in (UnionType, Union):
        return _build(next((option for option in inner if _fits(option, data)), inner[0]), data)
    if not _fits(kind, data):
        raise ValueError(f"expected {getattr(kind, '__name__', kind)}, found {type(data).__name__}")
    if outer is tuple:
        kinds = inner[:1] * len(data) if inner[-1] is Ellipsis else inner
        return tuple(_build(each, item) for each, item in zip(kinds, data, strict=True))
    if outer is dict:
        return {_build(inner[0], key): _build(inner[1], item) for key, item in data.items()}
    if hasattr(kind, "__dataclass_fields__"):
        types = _field_types(kind)
        return kind(**{name: _build(types[name], item) for name, item in data.items() if name != "type"})
    return data
