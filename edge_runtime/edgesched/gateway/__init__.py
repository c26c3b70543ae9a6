"""`edgesched run` as a library: the loop, and all that keeps it going unattended."""

from edgesched.gateway.outputs.base import Output
from edgesched.gateway.requests import Requests
from edgesched.gateway.session import run
from edgesched.gateway.settings import Settings
from edgesched.gateway.totals import RunTotals
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.logs.steps import SiteStep, Step

__all__ = ["MqttSettings", "Output", "Requests", "RunTotals", "Settings", "SiteStep", "Step", "run"]
