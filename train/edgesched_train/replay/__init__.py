"""Running the gateway's own scheduler over recorded logs."""

from edgesched_train.replay.replaying import replay
from edgesched_train.replay.results import Replay

__all__ = ["Replay", "replay"]
