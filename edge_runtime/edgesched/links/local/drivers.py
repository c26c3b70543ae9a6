"""Python functions as sensors. Each module runs in a process of its own, so that one that hangs can be stopped."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

from edgesched.errors import InputError, unknown_name
from edgesched.links.decoding import NoReading
from edgesched.links.local.commands import stop
from edgesched.links.local.sources import NotAsked

_HOST = Path(__file__).with_name("driver_host.py")
_IMPORT_SECONDS = 30.0
_EXIT_SECONDS = 1.0  # for the module's own exit handlers


class _Process:
    """One run of the host. Its greeting is answer number 0."""

    def __init__(self, module: str, folder: Path) -> None:
        # -P keeps the script's own folder off the path, where our modules would hide the driver's.
        command = [sys.executable, "-P", str(_HOST), module, str(folder.absolute()), *filter(None, sys.path)]
        pipe = subprocess.PIPE
        self._popen = subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, start_new_session=True)
        self.started_at, self.has_ended = monotonic(), False
        self._numbers, self._changed = count(1), threading.Condition()
        self._answers: dict[int, dict[str, Any]] = {}
        output, self._popen.stdout = self._popen.stdout, None  # the listener closes it
        threading.Thread(target=self._listen, args=(output,), name=f"driver {module}", daemon=True).start()

    def _listen(self, output: Any) -> None:
        with output, suppress(ValueError):  # a line cut short by the process's death
            for line in output:
                answer = json.loads(line)
                with self._changed:
                    self._answers[answer["number"]] = answer
                    self._changed.notify_all()
        with self._changed:
            self.has_ended = True
            self._changed.notify_all()

    def answer(self, number: int, deadline: float) -> dict[str, Any] | None:
        with self._changed:
            self._changed.wait_for(lambda: number in self._answers or self.has_ended, deadline - monotonic())
            return self._answers.pop(number, None) if number else self._answers.get(0)

    def call(self, function: str, deadline: float) -> dict[str, Any] | None:
        with self._changed, suppress(OSError, ValueError):  # it has died, which `answer` finds
            number = next(self._numbers)
            assert self._popen.stdin
            self._popen.stdin.write(json.dumps([number, function, max(deadline - monotonic(), 0) / 2]).encode() + b"\n")
            self._popen.stdin.flush()
        return self.answer(number, deadline)

    def end(self, patience: float) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            assert self._popen.stdin
            self._popen.stdin.close()
            self._popen.wait(patience)
        stop(self._popen)


class DriverModule:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self.needed: dict[str, str] = {}  # function -> where the config names it
        self._process: _Process | None = None
        self._is_spoilt = False

    def start(self) -> None:
        self.close(patience=0)
        self._process, self._is_spoilt = _Process(self.name, self._folder), False

    def check(self) -> None:
        """Refuse a name that is wrong. A module that fails as it loads may only lack its device, so it is retried."""
        assert self._process
        greeting = self._process.answer(0, self._process.started_at + _IMPORT_SECONDS) or {}
        for function, place in self.needed.items():
            if greeting.get("is_absent"):
                raise InputError(f"{place}: there is no module {self.name!r} in {self._folder}, and none is installed.")
            if function not in greeting.get("functions", [function]):
                raise InputError(f"{place}: {unknown_name('function', function, greeting['functions'])}")

    def call(self, function: str, deadline: float) -> str:
        process, label = self._process, f"has a driver, {self.name}:{function}, that"
        assert process
        greeting = process.answer(0, deadline)
        if greeting is None and not process.has_ended and monotonic() < process.started_at + _IMPORT_SECONDS:
            raise NotAsked
        if greeting is None or "error" in greeting:
            self._is_spoilt = True
            raise NoReading(
                f"{label} could not be imported: {greeting['error'] if greeting else 'it hung or crashed'}."
            )
        answer = process.call(function, deadline)
        if answer is None:
            self._is_spoilt = True
            what = (
                "crashed." if process.has_ended else "did not return in time. If it needs longer, raise its `timeout`."
            )
            raise NoReading(f"{label} {what}")
        if "error" in answer:
            raise NoReading(f"{label} raised {answer['error']}.")
        return str(answer["text"])

    def mend(self) -> None:
        """Between steps, start afresh if a call hung or the process died."""
        if self._process and (self._is_spoilt or (self._process.has_ended and self._has_loaded(self._process))):
            self.start()

    @staticmethod
    def _has_loaded(process: _Process) -> bool:
        return "functions" in (process.answer(0, 0) or {})

    def close(self, patience: float = _EXIT_SECONDS) -> None:
        if self._process:
            self._process.end(patience)
        self._process = None


@dataclass(frozen=True)
class PythonSource:
    module: DriverModule
    function: str

    def read(self, deadline: float) -> str:
        return self.module.call(self.function, deadline)
