"""Every error that a user can cause. The message names the file, the place and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class EdgeschedError(Exception):
    """The base of all edgesched errors; the command line prints it and exits with status 2."""


class InputError(EdgeschedError, ValueError):
    """An option, argument or data file that cannot be used."""


class ModelError(InputError):
    """A model that is invalid or past a limit."""


class BundleError(InputError):
    """A bundle that is damaged, too new, or fails its self-test."""


class LinkError(EdgeschedError):
    """A link that retrying cannot mend, such as the wrong board."""


class InternalError(EdgeschedError):
    """A fault in edgesched or in a library, and not in what the user gave."""


class Malformed(ValueError):
    """Stored data that breaks its format. Whoever opened the file adds its name and the remedy."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Malformed(f"{what} is malformed")


def unknown_name(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a name that is not among `known`, with the likely remedy."""
    names = [str(each) for each in known]
    by_lower_case = {each.lower(): each for each in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.8)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    listed = ", ".join(names[:24]) + (", and others" if len(names) > 24 else "")
    return f"unknown {kind} {name!r}; " + (f"choose from {listed}.{hint}" if names else "there are none.")
