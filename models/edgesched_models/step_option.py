"""The option `--step`."""

from edgesched.errors import InputError
from edgesched.model.durations import parse_duration


def step_option(text: str) -> float:
    """Its seconds."""
    seconds = parse_duration(str(text))
    if seconds is None or not 1e-6 <= seconds <= 1e9:
        raise InputError(f'--step is {text!r}; give a length of time above 0, such as "500ms", "1s" or "5min".')
    return seconds
