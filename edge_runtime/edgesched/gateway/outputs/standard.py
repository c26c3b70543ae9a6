"""The outputs that a run's settings ask for. Each is imported only if it is used."""

import os
from collections.abc import Iterator
from pathlib import Path

from edgesched.gateway.loop import Loop
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.outputs.recorder import Recorder
from edgesched.gateway.problems import Notify
from edgesched.gateway.settings import Settings
from edgesched.gateway.totals import RunTotals
from edgesched.logs.background import BackgroundSink
from edgesched.logs.writer import FolderSink, Sink, StreamSink


def monitors(settings: Settings, loop: Loop, totals: RunTotals, notify: Notify) -> Iterator[Output]:
    """These check their settings as they are made, so make them before any sensor is powered."""
    monotonic = loop.clock.monotonic
    if settings.metrics is not None:
        from edgesched.gateway.outputs.metrics import MetricsFile, check_metrics_path

        check_metrics_path(Path(settings.metrics), force=settings.force)
        yield MetricsFile(Path(settings.metrics), settings.metrics_seconds, totals, monotonic)
    if settings.mqtt is not None:
        from edgesched.gateway.outputs.mqtt.publisher import Publisher

        assets = loop.stepper.site.assets
        publisher = Publisher(settings.mqtt, os.environ, assets, totals, loop.requests, notify, monotonic)
        loop.stepper.outside_controls = publisher.take_controls
        yield publisher
    if os.environ.get("NOTIFY_SOCKET"):
        from edgesched.gateway.outputs.systemd import Systemd

        yield Systemd(os.environ, monotonic)


def recorder(settings: Settings, loop: Loop, totals: RunTotals) -> Recorder:
    sink: Sink
    if (folder := settings.log_folder) is None:
        sink = StreamSink(1, on_closed=lambda: setattr(loop.requests, "stop", True))
    else:
        sink = FolderSink(folder, settings.log_limits, loop.clock.monotonic)
        totals.log_path = str(folder)
    if loop.pacer.period:  # an unpaced run has no deadline, and would outrun any queue
        sink = BackgroundSink(sink)
    return Recorder(sink, totals, joint=settings.log_joint)
