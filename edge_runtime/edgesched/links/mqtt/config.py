"""The [sensors.NAME] tables of sensors that speak MQTT."""

import json
from dataclasses import dataclass

from edgesched.links.decoding import DECODING_KEYS, Decoding, read_decoding
from edgesched.links.mqtt.broker import TOPIC_RULE, is_topic
from edgesched.links.mqtt.freshness import USUAL_STAMPS
from edgesched.links.tables import AssetTable, read_seconds
from edgesched.model.sensors import Sensor

_TIMEOUT = 5.0


@dataclass(frozen=True)
class Question:
    topic: str
    payload: bytes


@dataclass(frozen=True)
class MqttSensor:
    topic: str
    decoding: Decoding
    stamps: tuple[str, ...]  # the fields that may hold a message's time or count
    ask: Question | None  # without one, the sensor pushes its readings
    timeout: float
    wake: str | None  # where a node that sleeps is told when it is next wanted
    longest_sleep: float | None
    holds: float | None  # seconds for which its last message is its reading in every step


def read_mqtt_sensor(table: AssetTable, sensor: Sensor, *, is_passive: bool) -> MqttSensor:
    section = table.section
    section.allow("mqtt", "stamp", "ask", "ask_payload", "timeout", "wake", "longest_sleep", "holds", *DECODING_KEYS)
    for key, needed in (("ask_payload", "ask"), ("timeout", "ask"), ("longest_sleep", "wake")):
        if key in section and needed not in section:
            section.fail(key, f"goes with `{needed}`, which is missing.")
    if "ask" in section and "wake" in section:
        section.fail("", "has both ask and wake, but a node that sleeps cannot be asked. Give one of them.")
    for key in ("ask", "wake"):
        if key in section and "holds" in section:
            section.fail("holds", f"is for a sensor that reports by itself, so it does not go with `{key}`.")
        if key in section and is_passive:
            section.fail(key, "does not suit a sensor that the model lists as passive. Leave it out.")
        if key in section and _topic(table, key) == _topic(table, "mqtt"):
            section.fail(key, "is the topic of the readings, so the gateway would read its own message. Give another.")
    if "wake" in section and sensor.warmup:
        section.fail("wake", "needs a sensor with no warm-up in the model. Let the node warm it up before it reads.")
    return MqttSensor(
        topic=_topic(table, "mqtt"),
        decoding=read_decoding(table, sensor),
        stamps=_stamps(table),
        ask=Question(_topic(table, "ask"), _payload(table)) if "ask" in section else None,
        timeout=read_seconds(section, "timeout", _TIMEOUT, low=0.001),
        wake=_topic(table, "wake") if "wake" in section else None,
        longest_sleep=read_seconds(section, "longest_sleep", 0, 0.001, 1e8) or None,
        holds=read_seconds(section, "holds", 0, 0.001, 1e8) or None,
    )


def _topic(table: AssetTable, key: str) -> str:
    topic = table.text(key)
    if not is_topic(topic):
        table.section.fail(key, f"is {topic!r:.100}, but a topic {TOPIC_RULE}")
    return topic


def _payload(table: AssetTable) -> bytes:
    payload = table.section.get("ask_payload", str | int | dict, "text in quotes, or a table to send as JSON", "")
    return (table.fill(payload) if isinstance(payload, str) else json.dumps(payload, default=str)).encode()


def _stamps(table: AssetTable) -> tuple[str, ...]:
    if "stamp" not in table.section:
        return USUAL_STAMPS
    return () if table.section.data["stamp"] is False else (table.text("stamp"),)
