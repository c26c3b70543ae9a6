"""The process in which one module of Python drivers runs. It is run as a script, and imports nothing of ours.

Its arguments are the module's name and the folders to look in. It first writes a line with the module's functions,
or with why it has none. Then it answers each line [number, function, patience] with a line that has that number.
"""

import importlib
import json
import os
import sys
import threading
from typing import Any, TextIO

_LONGEST_ANSWER = 1 << 16


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:300]


def _plain(value: Any) -> Any:
    """For what JSON does not know, such as numpy's numbers, a Decimal or bytes."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _as_text(value: Any) -> str:
    plain = json.loads(json.dumps(value, default=_plain))
    text = plain if isinstance(plain, str) else json.dumps(plain)
    if len(text) > _LONGEST_ANSWER:
        raise ValueError("it returned far more than a reading")
    return text


class _Host:
    def __init__(self, answers: TextIO) -> None:
        self._answers, self._writing, self._turn = answers, threading.Lock(), threading.Lock()

    def send(self, **answer: Any) -> None:
        with self._writing:
            print(json.dumps(answer), file=self._answers, flush=True)

    def call(self, module: object, number: int, function: str, patience: float) -> None:
        """Functions take turns, as they may share a device. But none waits long for one that hangs."""
        has_turn = self._turn.acquire(timeout=patience)
        try:
            self.send(number=number, text=_as_text(getattr(module, function)()))
        except BaseException as error:  # the user's code, which may even call sys.exit
            self.send(number=number, error=_describe(error))
        finally:
            if has_turn:
                self._turn.release()


def main() -> None:
    requests, host = os.fdopen(os.dup(0)), _Host(os.fdopen(os.dup(1), "w"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a driver prints is no answer
    name, sys.path[:0] = sys.argv[1], sys.argv[2:]
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        is_absent = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")
        host.send(number=0, error=_describe(error), is_absent=is_absent)
        return
    host.send(number=0, functions=[each for each, value in vars(module).items() if callable(value)])
    for line in requests:
        threading.Thread(target=host.call, args=(module, *json.loads(line)), daemon=True).start()


if __name__ == "__main__":
    main()
