"""Finding input files and writing output files whole."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import edgesched_builtin
from edgesched.errors import InputError

BUILTIN_FOLDER = Path(edgesched_builtin.__file__).parent
_SUFFIXES = (".msgpack", ".onnx", ".toml", ".csv", ".jsonl", ".gz", ".bnet", ".sbml")
_HEAD_BYTES = 1 << 16


def locate(name: str | Path, suffix: str) -> Path:
    """The file `name` if it exists, else the built-in of that bare name, with or without `suffix`."""
    text = os.fspath(name)
    if os.path.isfile(text):
        return Path(text)
    builtins = {path.name: path for path in sorted(BUILTIN_FOLDER.glob(f"*{suffix}"))}
    found = builtins.get(text) or builtins.get(text + suffix)
    if found is None:
        problem = "is a folder" if os.path.isdir(text) else "no such file"
        raise InputError(f"{text}: {problem}. Give the path of a {suffix} file, or a built-in: {', '.join(builtins)}.")
    return found


def origin(path: Path) -> str:
    """How to tell the user which file was loaded."""
    return f"built-in {path.name}" if path.parent == BUILTIN_FOLDER else str(path)


@contextmanager
def file_errors(path: str | Path, action: str) -> Iterator[None]:
    """Report an OSError as "PATH: cannot ACTION: reason"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror or error}.") from error


def read_bounded(path: Path, limit: int) -> bytes:
    """The file's bytes, refusing one of more than `limit` before reading it."""
    with file_errors(path, "read"):
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB. Is it the right file?")
        return path.read_bytes()


def check_kind(path: str | Path, suffix: str) -> None:
    """Refuse to put an output whose usual name ends in `suffix` over what looks like another kind of file."""
    found = Path(path).suffix.lower()
    if found != suffix and found in _SUFFIXES and os.path.isfile(path):
        raise InputError(f"{path}: exists, and is another kind of file. Give a name that ends in {suffix}.")


def check_writable(path: str | Path, suffix: str) -> None:
    """Refuse an output path before any long work is spent on its contents. `suffix` is its usual one."""
    path = Path(path)
    check_kind(path, suffix)
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give a file name.")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"{path}: cannot write in {path.parent}. Create that folder or choose another.")


def check_named(path: str | Path, what: str, *suffixes: str) -> None:
    """`check_writable`, for an output whose name must end in one of `suffixes`. The first is the usual one."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: {what}'s name must end in {suffixes[0]}.")
    check_writable(path, suffixes[0])


def check_replaceable(path: str | Path, what: str, is_ours: Callable[[bytes], object], *, force: bool = False) -> None:
    """Refuse to replace a file unless it is empty, `is_ours` says so of its first 64 KiB, or the user insists."""
    if force or not os.path.isfile(path):
        return
    with file_errors(path, "read"), open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if head and not is_ours(head):
        raise InputError(f"{path}: exists, and is not {what} that edgesched wrote. Give another name, or add --force.")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of `path` only if the block finishes."""
    path = Path(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with file_errors(path, "write"):
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_atomically(path: str | Path, data: bytes, *, durable: bool = True) -> None:
    """Replace `path` so that a reader sees the old contents or the new, never a part.

    With `durable` that also holds after a power cut.
    """
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_with_backup(path: str | Path, data: bytes, tell: Callable[[str], object]) -> None:
    """Write a file that users edit, such as a model. Any earlier one is kept as PATH.N.bak, and `tell` says so."""
    with file_errors(path, "read"):
        earlier = Path(path).read_bytes() if os.path.isfile(path) else data
    if earlier != data:
        kept = next(name for number in count(1) if not os.path.lexists(name := f"{path}.{number}.bak"))
        write_atomically(kept, earlier)
        tell(f"The earlier {path} is kept as {kept}, in case you edited it.")
    write_atomically(path, data)
