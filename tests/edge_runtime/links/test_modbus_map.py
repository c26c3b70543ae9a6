import pytest

from edgesched.errors import InputError
from edgesched.links.modbus_map import read_map
from edgesched.storage.sections import Section
from edgesched_models import load_model
from link_rigs import model_with


def parse_map(data, source, model):
    return read_map(Section.parse(data, source), model)


def point(keys):
    return parse_map(f"[sensors.a]\nunit = 1\nregister = 0\n{keys}".encode(), "map.toml", model_with("a")).sensors["a"]


@pytest.mark.parametrize(
    ("keys", "words", "reading"),
    [
        ("", [65535], 65535),
        ('type = "int16"', [65535], -1),
        ("scale = 0.1", [3], 0.3),
        ("scale = 0.01\noffset = -40", [6123], 21.23),
        ('type = "uint32"', [1, 2], 65538),
        ('type = "uint32"\nword_order = "little"', [1, 2], 131073),
        ('type = "float32"', [0x3F33, 0x3333], 0.7),
        ('type = "float32"\nscale = 10', [0x3F33, 0x3333], 7),
        ('byte_order = "little"', [0x3412], 0x1234),
        ('type = "float32"\nbyte_order = "little"\nword_order = "little"', [0, 0x20C0], -2.5),
        ("mask = 0x0030", [0xFFEF], 2),
        ('type = "int32"\nmask = 0x80000000', [0x8000, 0], 1),
        ('type = "int64"', [65535] * 4, -1),
        ('type = "float32"', [0xC020, 0], -2.5),
        ('type = "float64"\nword_order = "little"', [0, 0, 0, 0x3FF8], 1.5),
        ('type = "float32"', [0x7FC0, 0], None),
        ('type = "float64"\nscale = 1e15', [0x7FE0, 0, 0, 0], None),
        ('type = "int16"\nscale = 0.1\nfault_values = [-32768]', [0x8000], None),
        ('type = "float32"\nfault_values = [-999.9]', [0xC479, 0xF99A], None),
        ('type = "float32"\nfault_values = [3.4028235e38]', [0x7F7F, 0xFFFF], None),
        ('type = "int64"\nfault_values = [0x7FFF_FFFF_FFFF_FFFF]', [0x7FFF, *[0xFFFF] * 3], None),
    ],
)
def test_registers_decode_to_the_reading(keys, words, reading):
    assert point(keys).decode(words) == reading


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("scael = 2", "Did you mean 'scale'"),
        ('type = "float32"\nmask = 1', "sensors.a.mask picks bits"),
        ("coil = 8\n[relays.1]\nread_back = 8", "reads back only the first 8"),
        ("[relays.x]", "relays.x must be named by"),
        ("scale = 0", "sensors.a.scale is 0"),
        ("scale = nan", "sensors.a.scale is nan"),
        ('type = "float"', "sensors.a.type: unknown value"),
        ('table = "coil"\ntype = "int16"', "single bits"),
        ('type = "int16"\nfault_values = [0x8000]', "holds 32768, which does not fit the type int16"),
        ("scale = 0.1\nfault_values = [6553.5]", "before scaling"),
        ("coil = 70000", "sensors.a.coil is 70000"),
        ("coil_unit = 2", "sensors.a.coil is missing"),
        ('values = { one = "x" }', "whole number"),
        ("[control]\nunit = 1\nregister = 1", "control.values is missing"),
        ('[control]\nunit = 1\nregister = 1\nvalues = { 0 = "idle" }', "unknown control 'idle'"),
        ("[bus]\ntimeout = 0", "bus.timeout is 0"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(keys, message):
    with pytest.raises(InputError, match=f"^map.toml: .*{message}"):
        point(keys)


@pytest.mark.parametrize(
    ("gas", "message"),
    [
        ("Gas = { unit = 1, register = 3 }", "no table for 'gas', which station needs.*Gas"),
        ("gas = { unit = 1, register = 3 }", "gas.values is missing"),
        ('gas = { unit = 1, register = 3, values = { 0 = "lo" } }', "unknown reading 'lo'"),
        ('gas = { unit = 0, register = 3, values = { 0 = "low" } }', "gas.unit is 0"),
        ('gas = { unit = 1, register = 3, values = { 0 = "low" }, coil = 0 }', "also powers particulates"),
    ],
)
def test_a_map_is_checked_against_the_model(gas, message):
    text = f"""[sensors]
    hygrometer = {{ unit = 1, register = 0 }}
    light_scatter = {{ unit = 1, register = 1 }}
    particulates = {{ unit = 1, register = 2, coil = 0 }}
    {gas}"""
    with pytest.raises(InputError, match=message):
        parse_map(text.encode(), "map.toml", load_model("station"))
