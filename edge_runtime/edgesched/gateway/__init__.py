"""`edgesched run` as a library: the loop, and all that keeps it going unattended."""

from edgesched.gateway.loop import Output, Requests
from edgesched.gateway.session import run
from edgesched.gateway.settings import Settings
from edgesched.gateway.totals import RunTotals
from edgesched.logs.lines import Step

__all__ = ["Output", "Requests", "RunTotals", "Settings", "Step", "run"]
