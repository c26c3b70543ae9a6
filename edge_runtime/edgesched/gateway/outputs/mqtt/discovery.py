"""Home Assistant's MQTT discovery: one device for each asset, and one for a site as a whole."""

import hashlib
import json
from collections.abc import Iterable, Iterator

from edgesched.gateway.outputs.mqtt.topics import Topics
from edgesched.logs.assets import Entry, asset_headers, is_site
from edgesched.logs.standing import STATUSES

Components = Iterator[tuple[str, Entry]]  # each with a key that stays the same from one run to the next


def _identify(*names: str) -> str:
    """Ids may hold only a few ASCII characters, and two names must never share one."""
    return "edgesched_" + hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]


def _quoted(name: str) -> str:
    """As a Jinja string, so that no name is ever run as a template."""
    return json.dumps(name, ensure_ascii=False)


def _field(*keys: str) -> str:
    return "value_json" + "".join(f"[{_quoted(key)}]" for key in keys)


def _entity(platform: str, name: str, value: str, attributes: str | None = None, **more: object) -> Entry:
    """`value` and `attributes` are Jinja expressions. A value of None shows as unknown."""
    entity = {"platform": platform, "name": name, "value_template": "{{ " + value + " }}", **more}
    return entity | ({"json_attributes_template": "{{ " + attributes + " | tojson }}"} if attributes else {})


def _problem(name: str, holds: str, attributes: str | None = None, **more: object) -> Entry:
    return _entity("binary_sensor", name, f"'ON' if {holds} else 'OFF'", attributes, device_class="problem", **more)


def _choice(name: str, value: str, options: list[object], attributes: str, **more: object) -> Entry:
    return _entity("sensor", name, value, attributes, device_class="enum", options=list(map(str, options)), **more)


def _beliefs(header: Entry) -> Components:
    for name, values in header["variables"].items():
        yield f"variable {name}", _choice(name, _field("values", name), values, _field("probabilities", name))
    for name, about in header["numbers"].items():
        estimate, unit = _field("estimates", name), {"unit_of_measurement": about["unit"]} if about["unit"] else {}
        yield (
            f"number {name}",
            _entity("sensor", name, _field("values", name), estimate, state_class="measurement", **unit),
        )


def _alarms(header: Entry) -> Components:
    for name in header["alarms"]:
        is_blind = f"{_quoted(name)} in {_field('blind_alarms')}"
        is_raised = f"{_field('alarms')}.get({_quoted(name)})"  # None for one that was removed, which is no all-clear
        value = f"'ON' if {is_raised} else None if {is_blind} or {is_raised} is none else 'OFF'"
        attributes = "{'blind': " + is_blind + "}"
        yield f"alarm {name}", _entity("binary_sensor", f"{name} alarm", value, attributes, device_class="problem")


def _health(header: Entry) -> Components:
    yield "status", _choice("Status", _field("status"), list(STATUSES), "{'faults': " + _field("faults") + "}")
    yield "blind", _problem("Blind", _field("blind"))
    for name in header["sensors"]:
        reading, fault = (
            f"{_field('readings')}.get({_quoted(name)}, dict())",
            f"{_field('faults')}.get({_quoted(name)})",
        )
        value = f"{reading}.get('value')"
        yield f"reading {name}", _entity("sensor", f"{name} reading", value, reading, entity_category="diagnostic")
        yield (
            f"fault {name}",
            _problem(f"{name} fault", fault, "{'fault': " + fault + "}", entity_category="diagnostic"),
        )


class Discovery:
    def __init__(self, prefix: str, topics: Topics) -> None:
        self._prefix, self._topics = prefix, topics
        self._platforms: dict[str, dict[str, str]] = {}  # by asset and id, of all that were ever announced

    def topic(self, asset: str) -> str:
        return f"{self._prefix}/device/{_identify(self._topics.root, asset)}/config"

    def recall(self, asset: str, alarms: Iterable[str]) -> None:
        """An earlier run announced these."""
        known = self._platforms.setdefault(asset, {})
        known |= {_identify(self._topics.root, asset, f"alarm {name}"): "binary_sensor" for name in alarms}

    def messages(self, header: Entry) -> Iterator[tuple[str, Entry]]:
        gateway = [("gateway", self._gateway())]
        for asset, own in asset_headers(header).items():
            components = [*_beliefs(own), *_alarms(own), *_health(own), *([] if asset else gateway)]
            yield self._device(asset, asset or own["model"], own["model"], self._topics.state(asset), components)
        if is_site(header):
            yield self._device("", self._topics.root, "site", self._topics.site, [*gateway, *self._counts()])

    def _gateway(self) -> Entry:
        problems = "value_json.get('problems', dict())"  # the last will has none
        return _problem("Gateway problem", problems, problems, state_topic=self._topics.status)

    def _counts(self) -> Components:
        for status in ("alarm", "blind"):
            name, attention = f"Assets {'in alarm' if status == 'alarm' else status}", _field("attention")
            attributes = "{'attention': " + attention + "}"
            yield status, _entity("sensor", name, _field("assets", status), attributes, state_class="measurement")

    def _device(self, asset: str, name: str, model: str, state: str, own: list[tuple[str, Entry]]) -> tuple[str, Entry]:
        root, components = self._topics.root, {}
        for key, entity in own:
            unique = _identify(root, asset, key)
            components[unique] = entity | {"unique_id": unique}
            if "json_attributes_template" in entity:
                components[unique]["json_attributes_topic"] = entity.get("state_topic", state)
        known = self._platforms.setdefault(asset, {})
        known |= {unique: entity["platform"] for unique, entity in components.items()}
        bare = {unique: {"platform": platform} for unique, platform in known.items()}  # Home Assistant deletes these
        return self.topic(asset), {
            "device": {
                "identifiers": [_identify(root, asset)],
                "name": name,
                "model": model,
                "manufacturer": "edgesched",
            },
            "origin": {"name": "edgesched"},
            "state_topic": state,
            "availability_topic": self._topics.status,
            "availability_template": "{{ 'online' if value_json['state'] == 'online' else 'offline' }}",
            "qos": 1,
            "components": bare | components,
        }
