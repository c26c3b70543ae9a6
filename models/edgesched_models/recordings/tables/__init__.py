"""A file or frame of any format as named columns of cells."""

from edgesched_models.recordings.tables.formats import read_table
from edgesched_models.recordings.tables.table import Table

__all__ = ["Table", "read_table"]
