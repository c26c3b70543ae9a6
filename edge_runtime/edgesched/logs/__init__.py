"""The gateway's log: JSON Lines in numbered files. docs/reference/log-format.md describes it."""

from edgesched.logs.assets import by_asset
from edgesched.logs.reader import Log, is_gateway_log, read_log

__all__ = ["Log", "by_asset", "is_gateway_log", "read_log"]
