"""Lines of text with a CRC-32: `$BODY*CRC`. There is no I/O here; docs/reference/protocol.md is the specification."""

import re
from urllib.parse import quote, unquote
from zlib import crc32

LONGEST_FRAME = 1 << 16  # bytes

# A frame ends with its checksum, and any `$` starts a new one, so a lost newline costs nothing.
_FRAME = re.compile(rb"\$([ -#%-)+-~]*+)\*([0-9A-Fa-f]{8})")
_UNFINISHED = re.compile(rb"\$[ -#%-)+-~]*+(?:\*[0-9A-Fa-f]{0,7})?")
_UNESCAPED = "!\"#&'()+,/:;<=>@[\\]^`{|}"  # beside letters, digits and _.-~


def escape(text: str) -> str:
    """Any text as printable ASCII with no space, `$`, `*` or `?` in it."""
    return quote(text, safe=_UNESCAPED, errors="replace")


def unescape(field: str) -> str:
    return unquote(field, errors="replace")


def frame(body: str) -> bytes:
    data = body.encode("ascii")
    return b"$%b*%08X\n" % (data, crc32(data))


class Deframer:
    """Bytes in, in pieces of any size; the bodies of the intact frames out. All else is dropped."""

    def __init__(self) -> None:
        self._held = b""

    @property
    def mid_frame(self) -> bool:
        return bool(self._held)

    def feed(self, data: bytes) -> list[str]:
        data = self._held + data
        last = data.rfind(b"$")
        unfinished = last >= 0 and len(data) - last < LONGEST_FRAME and _UNFINISHED.fullmatch(data, last)
        self._held = data[last:] if unfinished else b""
        return [
            body.decode("ascii")
            for body, checksum in _FRAME.findall(data)
            if crc32(body) == int(checksum, 16) and len(body) + len("$*12345678") <= LONGEST_FRAME
        ]
