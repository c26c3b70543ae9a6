"""A serial port that never blocks past a deadline, and fails in one way."""

import errno
import grp
import os
import select
import termios
from contextlib import suppress
from time import monotonic
from urllib.parse import urlsplit

import serial

from edgesched.errors import LinkError

_CHUNK = 4096
_URL_POLL_SECONDS = 0.002
_URL_WRITE_SECONDS = 0.5
_FAILURES = (OSError, termios.error)  # SerialException is an OSError, and termios.error is not


class PortDown(Exception):
    """The port cannot be opened, or has gone away. The text is the rest of a sentence that starts with its name."""


class PortBusy(PortDown):
    """Another program holds the port."""


def _group_of(path: str) -> str:
    try:
        return f"the group {grp.getgrgid(os.stat(path).st_gid).gr_name}"
    except (OSError, KeyError):
        return "the port's group, which is often dialout or plugdev"


def check_name(name: str) -> None:
    """Refuse what no retry could open. pyserial reports a bad address just as it does a host that is down."""
    if os.path.isfile(name) or os.path.isdir(name):
        raise LinkError(f"{name} is a file or a folder, not a serial port. Give a port such as /dev/ttyUSB0.")
    scheme = name.partition("://")[0].lower()
    if scheme in ("socket", "rfc2217"):
        with suppress(ValueError):
            if (address := urlsplit(name)).hostname and address.port:
                return
        raise LinkError(f"{name} needs a host and a port number from 1 to 65535, as in {scheme}://HOST:4001.")


def _failure(error: BaseException, name: str = "") -> PortDown:
    number = error.args[0] if error.args else None
    if number in (errno.EWOULDBLOCK, errno.EBUSY):
        return PortBusy("is in use by another program, such as a second gateway. Stop that one, or give another port.")
    if number == errno.ENOENT:
        return PortDown("does not exist. Is it plugged in, and is the path right?")
    if number == errno.EACCES:
        return PortDown(f"may not be opened by this user. Add the user to {_group_of(name)}.")
    if number == errno.EPERM:
        return PortDown("is barred to this service. Add a DeviceAllow line for it to the systemd unit.")
    return PortDown(f"failed: {os.strerror(number) if isinstance(number, int) else error}.")


class Port:
    """An open port, held exclusively: a device's path, or any URL that pyserial knows."""

    def __init__(self, name: str, baud: int, parity: str = "N", stop_bits: int = 1) -> None:
        check_name(name)
        self.has_other_reader = False  # one that ignores the lock has taken bytes from under us
        try:
            self._serial = serial.serial_for_url(
                name,
                baudrate=baud,
                parity=parity,
                stopbits=stop_bits,
                exclusive=True,
                timeout=_URL_POLL_SECONDS,
                write_timeout=None if name.lower().startswith("rfc2217:") else _URL_WRITE_SECONDS,  # it refuses one
            )
        except _FAILURES as error:
            if isinstance(error.__context__, termios.error) and error.__context__.args[0] == errno.ENOTTY:
                raise LinkError(f"{name} is not a serial port. Give a port such as /dev/ttyUSB0.") from None
            if "://" in name and isinstance(error.__context__, TypeError | ValueError | KeyError):
                raise LinkError(f"{name} is not a URL that pyserial takes. Check its host and options.") from None
            raise _failure(error, name) from error
        except (ValueError, OverflowError) as error:
            raise LinkError(f"{name} cannot be opened at {baud} baud: {error}. Check the port and its speed.") from None
        # A device is read directly: pyserial can change its timeout only by reconfiguring the port.
        self._descriptor = self._serial.fileno() if type(self._serial) is serial.Serial else None

    def write(self, data: bytes) -> None:
        """Send what fits. If the far end has stopped reading the rest is dropped, like any lost frame."""
        try:
            if self._descriptor is None:
                self._serial.write(data)
            else:
                os.write(self._descriptor, data)
        except (BlockingIOError, serial.SerialTimeoutException):
            pass
        except _FAILURES as error:
            raise _failure(error) from error

    def read(self, seconds: float) -> bytes:
        """The first bytes to arrive within this time; empty if there are none."""
        try:
            if self._descriptor is None:
                return self._read_url(seconds)
            return self._read_device(self._descriptor, seconds)
        except _FAILURES as error:
            raise _failure(error) from error

    def _read_device(self, descriptor: int, seconds: float) -> bytes:
        if not select.select((descriptor,), (), (), max(seconds, 0))[0]:
            return b""
        with suppress(BlockingIOError):
            if data := os.read(descriptor, _CHUNK):
                return data
        # Ready and yet empty: only a hang-up tells a device that is gone from one whose bytes were taken.
        watcher = select.poll()
        watcher.register(descriptor, select.POLLHUP)
        if watcher.poll(0):
            raise PortDown("was unplugged.")
        self.has_other_reader = True
        return b""

    def _read_url(self, seconds: float) -> bytes:
        deadline = monotonic() + seconds
        while not (data := self._serial.read(_CHUNK)) and monotonic() < deadline:
            pass
        return data

    def close(self) -> None:
        with suppress(*_FAILURES):
            self._serial.reset_output_buffer()  # Linux would wait 30 s for a stuck adapter to send it
        with suppress(*_FAILURES):
            self._serial.close()
