"""Start Home Assistant's own MQTT integration against mosquitto, run gateways, and print the entities that appear.

It fails if Home Assistant logs a warning about MQTT or a template. Run it with a Python that has `homeassistant`,
`aiohasupervisor` and `paho-mqtt`, and with `edgesched` and `mosquitto` on the PATH.
"""

import asyncio
import getpass
import logging
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from homeassistant import bootstrap, config_entries, const, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component

GATEWAYS = {
    "station": 'bundle = "station"',
    "tank": 'bundle = "tank"',
    "pumps": """bundle = "pump"\nassets = ["north", "s/{{ 7*7 }} é"]""",
}


class Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.messages = []

    def emit(self, record):
        if any(part in record.name for part in ("mqtt", "template", "sensor")):
            self.messages.append(record.getMessage())


async def start_home_assistant(folder, port):
    (folder / "configuration.yaml").write_text("{}")
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    hass.config.components.update(("http", "file_upload", "websocket_api"))  # so that it serves nothing
    await async_setup_component(hass, "homeassistant", {})
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        version=2,
        minor_version=1,
        source="user",
        title="broker",
        discovery_keys={},
        **dict.fromkeys(("options", "subentries_data", "unique_id")),
    )
    await hass.config_entries.async_add(entry)
    assert entry.state is config_entries.ConfigEntryState.LOADED, entry.state
    return hass


def start_gateway(folder, name, port):
    mqtt = f'[mqtt]\nurl = "mqtt://127.0.0.1:{port}"\ntopic = "edgesched/{name}"\nhome_assistant = true'
    (folder / f"{name}.toml").write_text(f"{GATEWAYS[name]}\nsimulate = true\nperiod = 0.1\nseed = 1\n{mqtt}")
    command = ["edgesched", "run", "--config", f"{name}.toml", "--log", name]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


async def check(folder, port):
    logging.basicConfig()
    logging.getLogger().addHandler(complaints := Complaints())
    hass = await start_home_assistant(folder, port)
    gateways = [start_gateway(folder, name, port) for name in GATEWAYS]
    try:
        await asyncio.sleep(25)
        states = sorted(hass.states.async_all(), key=lambda state: state.name)
    finally:
        for gateway in gateways:
            gateway.kill()
            gateway.wait()
    await asyncio.sleep(2)
    for state in states:
        print(f"{state.name}: {state.state} {state.attributes.get('unit_of_measurement', '')}")
    devices = len(device_registry.async_get(hass).devices)
    gone = sum(state.state == "unavailable" for state in hass.states.async_all())
    print(f"Version {const.__version__}: {devices} devices, {len(states)} entities, {gone} unavailable after a kill.")
    await hass.async_stop()
    return "\n".join(complaints.messages) or not 0 < len(states) == gone


def main():
    with TemporaryDirectory() as name, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        folder, port = Path(name), probe.getsockname()[1]
        probe.close()
        (folder / "broker.conf").write_text(
            f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\nallow_anonymous true\n"
        )
        with subprocess.Popen(["mosquitto", "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as broker:
            try:
                sys.exit(asyncio.run(check(folder, port)))
            finally:
                broker.kill()


if __name__ == "__main__":
    main()
