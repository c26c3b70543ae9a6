"""Any log to one aligned table. This needs pandas, from the `[train]` extra."""

from edgesched_models.recordings.csv_files import read_csv_log
from edgesched_models.recordings.recording import Column, Recording
from edgesched_models.recordings.sources import read_logs

__all__ = ["Column", "Recording", "read_csv_log", "read_logs"]
