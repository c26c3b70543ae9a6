"""Running a user's command for a bounded time, and keeping a bounded amount of what it prints."""

import os
import selectors
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from edgesched.links.decoding import LONGEST_TEXT

_POLL_SECONDS = 0.05  # a command may exit while something that it started holds its pipes open


class CommandFailed(Exception):
    """The text is the rest of a sentence that starts with the command."""


def run_command(words: Sequence[str], folder: Path, deadline: float) -> str:
    """What it printed. It never goes through a shell."""
    start, pipe = monotonic(), subprocess.PIPE
    try:
        process = subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise CommandFailed(f"could not be started: {error.strerror}.") from None
    try:
        printed, complaint = _collect(process, deadline)
        status = process.wait(max(deadline - monotonic(), 0))
    except subprocess.TimeoutExpired:
        raise CommandFailed(
            f"was stopped after {monotonic() - start:.2g} s. If it needs longer, raise its `timeout`."
        ) from None
    finally:
        stop(process)
    if status:
        last_line = complaint.strip().rpartition("\n")[2]
        raise CommandFailed(f"exited with status {status}" + (f": {last_line!r:.200}." if last_line else "."))
    return printed


def _collect(process: subprocess.Popen[bytes], deadline: float) -> tuple[str, str]:
    assert process.stdout and process.stderr  # noqa: PT018
    printed, complaint = bytearray(), bytearray()
    with selectors.PollSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, printed)
        pipes.register(process.stderr, selectors.EVENT_READ, complaint)
        while pipes.get_map() and (left := deadline - monotonic()) > 0:
            has_exited = process.poll() is not None
            ready = pipes.select(0 if has_exited else min(left, _POLL_SECONDS))
            if has_exited and not ready:
                break
            for key, _ in ready:
                if data := os.read(key.fd, LONGEST_TEXT):
                    key.data.extend(data)
                else:
                    pipes.unregister(key.fileobj)
            del complaint[:-LONGEST_TEXT]
            if len(printed) > LONGEST_TEXT:
                raise CommandFailed(
                    f"printed more than {LONGEST_TEXT >> 10} KiB. It should print one reading, and exit."
                )
    return printed.decode(errors="replace"), complaint.decode(errors="replace")


def stop(process: subprocess.Popen[bytes]) -> None:
    """Kill it with all that it started, if it still runs. One that is stuck in the kernel is not waited for."""
    if process.poll() is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with suppress(OSError):
                pipe.close()
