"""Reading logs, including what a power cut leaves of them."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import NoReturn

from edgesched.errors import InputError
from edgesched.logs.assets import Entry, is_site
from edgesched.logs.lines import FORMAT_VERSION
from edgesched.logs.names import SUFFIXES, log_files
from edgesched.storage.files import file_errors

__all__ = ["Entry", "Log", "is_gateway_log", "read_log"]

LONGEST_LINE = 64 << 20  # a joint vector of two million states fits
_CHUNK = 1 << 20
_LINE_FIELDS = {"step": int, "time": str, "flags": list}
_ASSET_FIELDS = {"sensors": list, "readings": dict, "marginals": dict, "flags": list}


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_decode = json.JSONDecoder(parse_constant=_refuse).decode


def _is_header(header: Entry) -> bool:
    try:
        json.dumps(header, allow_nan=False)  # 1e999 is JSON, and reads as infinity
    except (ValueError, RecursionError):
        return False
    if not is_site(header):
        return _describes_asset(header)
    groups = header["groups"]
    return isinstance(groups, list) and all(_describes_asset(each) and _is_names(each.get("assets")) for each in groups)


def _is_names(names: object) -> bool:
    return isinstance(names, list) and all(isinstance(name, str) for name in names)


def _describes_asset(header: object) -> bool:
    if not (isinstance(header, dict) and _has({"numbers": {}} | header, {"variables": dict, "numbers": dict})):
        return False
    variables, numbers, usual = header["variables"], header.get("numbers", {}), header.get("usual", {})
    return (
        bool(variables or numbers)
        and all(isinstance(values, list) and values for values in variables.values())
        and all(isinstance(value, str | int | float) for values in variables.values() for value in values)
        and isinstance(usual, dict)
        and all(value in variables.get(name, ()) for name, value in usual.items())
        and isinstance(weight := header.get("weight", 1), int | float)
        and abs(weight) < 1e100
        and all(isinstance(about, dict) for about in numbers.values())
        and _is_names(header.get("sensors", []))
    )


def _has(entry: object, fields: Mapping[str, type]) -> bool:
    return isinstance(entry, dict) and all(type(entry.get(key)) is kind for key, kind in fields.items())


def _is_step(header: Entry, line: Entry) -> bool:
    if not _has(line, _LINE_FIELDS):
        return False
    if not is_site(header):
        return _has(line, _ASSET_FIELDS)
    assets = line.get("assets")
    return isinstance(assets, dict) and all(_has(each, _ASSET_FIELDS) for each in assets.values())


def _open(path: Path) -> BufferedIOBase:
    if path.suffix == ".gz":
        return gzip.open(path)
    try:
        return path.open("rb")
    except FileNotFoundError:  # a running gateway has just compressed it
        return gzip.open(f"{path}.gz")


class Log:
    """Iterate for (header, step) pairs of plain dicts, in the order written, one line in memory at a time.

    The counts are those of the latest pass.
    """

    def __init__(self, files: Sequence[Path]) -> None:
        self.files = list(files)
        self.torn_lines = 0  # cut short, or otherwise not a step
        self.nul_runs = 0

    def __iter__(self) -> Iterator[tuple[Entry, Entry]]:
        self.torn_lines = self.nul_runs = 0
        for path in self.files:
            with file_errors(path, "read"), _open(path) as file:
                yield from self._steps(path, file)

    def _steps(self, path: Path, file: BufferedIOBase) -> Iterator[tuple[Entry, Entry]]:
        header: Entry | None = None
        for line in self._lines(file):
            try:
                entry = _decode(line.decode().lstrip("\ufeff"))
            except (ValueError, RecursionError):
                self.torn_lines += bool(line.strip())
                continue
            if not isinstance(entry, dict):
                self.torn_lines += 1
            elif isinstance(entry.get("header"), dict):
                _check_version(path, entry["header"])
                header = entry["header"] if _is_header(entry["header"]) else None
                self.torn_lines += header is None
            elif header is not None and _is_step(header, entry):
                yield header, entry
            else:
                self.torn_lines += 1

    def _lines(self, file: BufferedIOBase) -> Iterator[bytes]:
        """Split at newlines and at runs of NUL, so that a whole line after such a run is kept."""
        pending, in_run = bytearray(), False
        for chunk in self._chunks(file):
            if b"\0" in chunk:
                pieces = [piece for piece in chunk.split(b"\0") if piece]
                starts, ends = chunk[0] == 0, chunk[-1] == 0
                self.nul_runs += len(pieces) - 1 + starts + ends - (starts and in_run)
                chunk, in_run = b"\n" * starts + b"\n".join(pieces) + b"\n" * ends, ends
            else:
                in_run = False
            first, *others = chunk.split(b"\n")
            if len(pending) <= LONGEST_LINE:
                pending += first
            if others:
                yield bytes(pending)
                pending = bytearray(others.pop())
                yield from others
        yield bytes(pending)

    def _chunks(self, file: BufferedIOBase) -> Iterator[bytes]:
        try:
            while chunk := file.read1(_CHUNK):
                yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.torn_lines += 1


def _check_version(path: Path, header: Entry) -> None:
    version = header.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has log format {version}, which is newer than the {FORMAT_VERSION} that this edgesched reads. "
            "Upgrade edgesched."
        )


def is_gateway_log(path: str | Path) -> bool:
    """Whether `read_log` is the reader for this path, going by its name."""
    return Path(path).is_dir() or str(path).endswith(SUFFIXES)


def read_log(path: str | Path) -> Log:
    """One log file, plain or gzipped, or all of those in a folder."""
    path = Path(path)
    with file_errors(path, "read"):
        path.stat()
        files = log_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: holds no *.jsonl or *.jsonl.gz files. Give the folder that `edgesched run` logs to.")
    return Log(files)
