"""The [sensors.NAME] tables of files, commands and Python functions."""

import os
import shutil
from pathlib import Path

from edgesched.links.decoding import DECODING_KEYS, read_decoding
from edgesched.links.local.drivers import DriverModule, PythonSource
from edgesched.links.local.link import LocalSensor
from edgesched.links.local.sources import CommandSource, FileSource, NewsFile, TextSource
from edgesched.links.local.switches import Commands, Pin, Switch
from edgesched.links.tables import AssetTable, read_seconds
from edgesched.model.sensors import Sensor

_POWER_KEYS = ("power_gpio", "power_active_low", "power_on", "power_off", "settle")
_TIMEOUT = 5.0
_LAST_PIN = 53


class LocalConfig:
    """Remembers what sensors share: modules, and pins."""

    def __init__(self) -> None:
        self._modules: dict[str, DriverModule] = {}
        self._pins: dict[int, Pin] = {}

    def read(self, table: AssetTable, kind: str, sensor: Sensor, *, is_passive: bool) -> LocalSensor:
        section = table.section
        section.allow(kind, "timeout", *DECODING_KEYS, *_POWER_KEYS, *["max_age"] * (kind == "file"))
        switch = self._switch(table)
        if "settle" in section and switch is None:
            section.fail("settle", "is the wait after power is switched on. Give power_gpio or power_on too.")
        source = self._source(table, kind)
        return LocalSensor(
            NewsFile(source) if is_passive and isinstance(source, FileSource) else source,
            read_decoding(table, sensor),
            switch,
            settle=read_seconds(section, "settle", 0.0),
            timeout=read_seconds(section, "timeout", _TIMEOUT, low=0.001),
            is_passive=is_passive,
        )

    def _source(self, table: AssetTable, kind: str) -> TextSource:
        section = table.section
        if kind == "file":
            return FileSource(table.path("file"), read_seconds(section, "max_age", 0, 0.001, 1e8) or None)
        if kind == "command":
            return CommandSource(_words(table, "command"), table.folder)
        name, _, function = table.text("python").partition(":")
        if not all(part.isidentifier() for part in (*name.split("."), function)):
            section.fail("python", 'must be MODULE:FUNCTION, such as "drivers:read_co2" for drivers.py.')
        module = self._modules.setdefault(name, DriverModule(name, table.folder))
        module.needed[function] = f"{section.source}: {section.place}.python"
        return PythonSource(module, function)

    def _switch(self, table: AssetTable) -> Switch | None:
        section = table.section
        if "power_on" in section or "power_off" in section:
            if "power_gpio" in section or "power_active_low" in section:
                section.fail("", "has both a pin and commands for its power. Give one or the other.")
            return Commands(_words(table, "power_on"), _words(table, "power_off"), table.folder)
        if "power_gpio" not in section and "power_active_low" not in section:
            return None
        pin = Pin(
            table.each_own("power_gpio").integer("power_gpio", high=_LAST_PIN), section.flag("power_active_low", False)
        )
        if self._pins.setdefault(pin.number, pin) != pin:
            section.fail("power_active_low", f"differs from that of another sensor on {pin}. Make them agree.")
        return pin


def _words(table: AssetTable, key: str) -> tuple[str, ...]:
    section = table.section
    words = section.get(key, list | tuple, 'a list of words, such as ["./read-pm", "--json"], as no shell is used')
    if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
        section.fail(key, 'must be a program and its arguments, each in quotes, such as ["sleep", "1"].')
    program, *arguments = map(table.fill, words)
    program = os.path.expanduser(program)
    beside = Path(table.folder, program).absolute()
    if not shutil.which(str(beside) if "/" in program else program):
        remedy = f'Make it executable with chmod +x, and name it as "./{beside.name}".' if beside.is_file() else ""
        section.fail(key, f"names {program!r}, which is no program that can be run. {remedy}".strip())
    return (program, *arguments)
