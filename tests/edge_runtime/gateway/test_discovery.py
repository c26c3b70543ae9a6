"""Home Assistant renders these templates with Jinja. benchmarks/quality/home_assistant.py runs the real thing."""

import json
import re

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from broker_rig import device, free_port, mosquitto
from edgesched.links.mqtt.settings import MqttSettings
from gateway_rig import PUMP, drive, pump, wait_until
from number_models import number_bundle

NAME = "w\"e'a}}{{ 7*7 }}\\r é"


@pytest.fixture
def announce(tmp_path):
    """Runs a gateway, and gives what Home Assistant would show, by device and entity."""
    port, retained = free_port(), {}

    def shown(script, steps, bundle, **settings):
        mqtt = MqttSettings(f"mqtt://127.0.0.1:{port}", topic="g", home_assistant=True)
        retained.pop("g/status", None)
        drive(tmp_path, script, steps, bundle, mqtt=mqtt, **settings)
        wait_until(lambda: retained.get("g/status", {}).get("state") == "stopped")
        configs = {topic: each for topic, each in retained.items() if topic.startswith("homeassistant/")}
        assert all(re.fullmatch(r"homeassistant/device/\w+/config", topic, re.ASCII) for topic in configs)
        return {each["device"]["name"]: dict(entities(each)) for each in configs.values() if each}

    def entities(config):
        for entity in config["components"].values():
            if list(entity) == ["platform"]:
                yield "deleted", entity["platform"]
                continue
            data = retained[entity.get("state_topic", config["state_topic"])]
            render = ImmutableSandboxedEnvironment().from_string
            assert isinstance(
                json.loads(render(entity.get("json_attributes_template", "{}")).render(value_json=data)), dict
            )
            value = render(entity["value_template"]).render(value_json=data)
            assert value in [*entity.get("options", [value]), "None"]
            yield entity["name"], f"{value} {entity.get('unit_of_measurement', '')}".strip()

    def keep(_, message):
        retained[message.topic] = json.loads(message.payload or "null")

    with mosquitto(tmp_path, port), device(port, "#", keep):
        yield shown


def test_states_alarms_readings_and_health_appear_and_no_name_is_run_as_a_template(announce):
    bundle = pump(PUMP.replace("alarms.wear", f"alarms.{json.dumps(NAME)}"))
    assert announce(lambda *_: 1, 5, bundle) == {
        "pump": {
            "state": "worn",
            f"{NAME} alarm": "ON",
            "Status": "alarm",
            "Blind": "OFF",
            "noise reading": "1",
            "noise fault": "OFF",
            "heat reading": "None",
            "heat fault": "OFF",
            "Gateway problem": "OFF",
        }
    }


def test_silent_asset_of_a_site_is_unknown_and_not_ok(announce):
    shown = announce(lambda asset, _: None if asset == "mute" else 0, 40, pump(), assets=["mute", "well"])
    states = {name: [shown[name][key] for key in ("state", "wear alarm", "Blind")] for name in ("mute", "well")}
    assert states == {"mute": ["None", "None", "ON"], "well": ["ok", "OFF", "OFF"]}
    assert shown["g"] == {"Gateway problem": "OFF", "Assets in alarm": "0", "Assets blind": "1"}


def test_removed_alarms_and_assets_are_deleted(announce):
    announce(lambda *_: 1, 5, pump(), assets=["a", "b"])
    shown = announce(lambda *_: 1, 2, pump(PUMP[: PUMP.index("[alarms")]), assets=["a"])
    assert (sorted(shown), "wear alarm" in shown["a"], shown["a"]["deleted"]) == (["a", "g"], False, "binary_sensor")


def test_number_appears_in_its_unit_and_is_unknown_until_it_is_read(announce):
    model = 'name="t"\n[numbers.level]\nunit="cm"\nstart=7\nspread=1\ndrift=1\n[sensors.s]\nwatches="level"\nsd=1\n'
    assert announce(lambda *_: None, 2, number_bundle(model))["t"]["level"] == "None cm"
    assert announce(lambda *_: 7, 2, number_bundle(model))["t"]["level"] == "7 cm"
