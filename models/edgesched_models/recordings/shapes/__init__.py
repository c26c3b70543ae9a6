"""A table of any layout as a history for each asset."""

from edgesched_models.recordings.shapes.histories import table_histories

__all__ = ["table_histories"]
