"""Any log to one aligned table. This needs pandas, from the `[train]` extra."""

from edgesched_models.recordings.account import account
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.options import Log, LogOptions, Logs
from edgesched_models.recordings.recording import Recording, joined_wall_times
from edgesched_models.recordings.sources import read_logs
from edgesched_models.recordings.tapes import Tape, align, read_tapes

__all__ = [
    "Column",
    "Log",
    "LogOptions",
    "Logs",
    "Recording",
    "Tape",
    "account",
    "align",
    "joined_wall_times",
    "read_logs",
    "read_tapes",
]
