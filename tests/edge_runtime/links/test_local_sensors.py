import os

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from edgesched import InputError
from edgesched_models import parse_model
from gateway_rig import wait_until
from link_rigs import model_with
from sensor_rigs import linked

DOOR = parse_model("""
[variables.x]
transition = [[0.9, 0.1], [0.1, 0.9]]
[sensors]
door = { watches = ["x"], readings = ["off", "on"], likelihood = [[0.8, 0.2], [0.2, 0.8]] }
gas = { watches = ["x"], mean = [0, 1], sd = 1, warmup = 1 }
dust = { watches = ["x"], mean = [0, 1], sd = 1 }
[schedule]
exclusive = [["gas", "dust"]]
""")
W1 = b"72 01 4b 46 7f ff 0e 10 57 : crc=57 %b\n72 01 4b 46 7f ff 0e 10 57 t=%b\n"
FIXED = {"command": ["echo", "1"]}


def read_once(folder, model=None, notes=None, **sensors):
    with linked(folder, model or model_with(*sensors), notes, sensors=sensors) as links:
        return links.exchange(1, {"": list(sensors)})[""]


@pytest.mark.parametrize(
    ("saved", "keys", "reading"),
    [
        (b"21.5\n", {}, 21.5),
        (b"\xef\xbb\xbf 21.5\r\n", {}, 21.5),
        (b"21437\n", {"scale": 0.001}, 21.437),
        (b"57 01 : crc=a4 YES\n57 01 t=21437\n", {"pattern": r"YES\n.*t=(-?\d+)", "scale": 0.001}, 21.437),
        (b"57 01 : crc=a4 NO\n57 01 t=21437\n", {"pattern": r"YES\n.*t=(-?\d+)"}, None),
        (W1 % (b"YES", b"23125"), {}, 23.125),
        (W1 % (b"YES", b"-562"), {"scale": 0.001}, -0.562),
        (W1 % (b"YES", b"20000"), {"scale": 0.0018, "offset": 32}, 68),
        (W1 % (b"NO", b"23125"), {}, None),
        (W1 % (b"YES", b"85000"), {}, None),
        (b"00 " * 9 + b": crc=00 YES\n" + b"00 " * 9 + b"t=0\n", {}, None),
        (b"85000", {"scale": 0.001, "fault_values": [85000]}, None),
        (b'{"a": {"PM2.5": [3, 4]}}', {"field": "a.PM2.5.1"}, 4),
        (b'{"a": null}', {"field": "a"}, None),
        (b"high", {"values": {"high": 9}}, 9),
        (b"ON", {}, 1),
        *((saved, {}, None) for saved in (b"", b"nan", b"1e999", b"21,5", b"1\n2\n", b"\xff\xfe\0", b"1" * 70_000)),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_file_gives_its_reading_or_a_fault(tmp_path, saved, keys, reading):
    (tmp_path / "a").write_bytes(saved)
    reply = read_once(tmp_path, a={"file": "a", **keys})
    assert (reply.readings.get("a"), reply.flags) == (reading, ("fault:a",) if reading is None else ())


@pytest.mark.parametrize(("said", "reading"), [("ON", "on"), ("false", "off"), ("1", "on"), ("ajar", None)])
def test_a_named_reading_may_be_spelled_as_devices_do(tmp_path, said, reading):
    reply = read_once(tmp_path, DOOR, door={"command": ["echo", said]}, gas=FIXED, dust=FIXED)
    assert reply.readings.get("door") == reading


def test_a_pipe_with_no_writer_and_a_file_too_old_are_faults(tmp_path):
    os.mkfifo(tmp_path / "a")
    (tmp_path / "b").write_text("1")
    os.utime(tmp_path / "b", (0, 0))
    assert read_once(tmp_path, a={"file": "a"}, b={"file": "b", "max_age": "1h"}).flags == ("fault:a", "fault:b")


def test_bad_drivers_cost_only_their_own_readings_and_each_is_explained(tmp_path, capfd):
    (tmp_path / "drivers.py").write_text(
        "import sys, time\ndef good():\n    print('chatter')\n    return 7\ndef hangs():\n    time.sleep(1e6)\n"
        "def raises():\n    raise OSError(121, 'Remote I/O error')\ndef exits():\n    sys.exit(3)\n"
        "def odd():\n    return object()\n"
    )
    (tmp_path / "crashing.py").write_text("import os\ndef read():\n    os._exit(1)\n")
    (tmp_path / "unready.py").write_text("raise OSError('no such device')")
    sensors = {
        name: {"python": f"drivers:{name}", "timeout": 2} for name in ("hangs", "raises", "exits", "odd", "good")
    }
    sensors |= {"crashes": {"python": "crashing:read"}, "unready": {"python": "unready:read"}}
    sensors |= {"floods": {"command": ["yes"]}, "fails": {"command": ["sh", "-c", "echo 1; echo oops >&2; exit 3"]}}
    notes = []
    reply = read_once(tmp_path, notes=notes, **sensors)
    assert reply.readings == {"good": 7}
    assert set(reply.flags) == {f"fault:{name}" for name in sensors if name != "good"}
    for words in ("did not return", "Remote I/O error", "SystemExit", "crashed", "no such device", "64 KiB", "'oops'"):
        assert any(words in note for note in notes), words
    assert capfd.readouterr().out == ""


def test_a_command_that_hangs_is_stopped_with_its_children(tmp_path):
    read_once(tmp_path, a={"command": ["sh", "-c", "sleep 100 & echo $! > pid; wait"], "timeout": 1})
    status = f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline"
    wait_until(lambda: not os.path.exists(status) or not os.read(os.open(status, os.O_RDONLY), 10))


def test_sensors_of_one_command_run_it_once_and_no_shell_sees_an_assets_name(tmp_path):
    words = ["sh", "-c", """echo "$0" >> calls; echo '{"a": 1, "b": 2}'""", "{asset}"]
    sensors = {name: {"command": words, "field": name} for name in "ab"}
    with linked(tmp_path, model_with("a", "b"), assets=["$(x); y"], sensors=sensors) as links:
        assert links.exchange(1, {"$(x); y": ["a", "b"]})["$(x); y"].readings == {"a": 1, "b": 2}
    assert (tmp_path / "calls").read_text() == "$(x); y\n"


def test_a_passive_file_is_believed_once_each_time_that_it_is_written(tmp_path):
    model = parse_model(
        '[variables.x]\ntransition = [[0.9, 0.1], [0.1, 0.9]]\n[schedule]\npassive = ["b"]\n[sensors]\n'
        'a = { watches = ["x"], mean = [0, 1], sd = 1 }\nb = { watches = ["x"], mean = [0, 1], sd = 1 }'
    )
    (tmp_path / "b").write_text("1")
    with linked(tmp_path, model, sensors={"a": FIXED, "b": {"file": "b"}}) as links:
        assert links.exchange(1, {}) == {}
        (tmp_path / "b").write_text("22")
        reply = links.exchange(2, {})[""]
        assert (reply.readings, reply.pushed, links.exchange(3, {})) == ({"b": 22}, ("b",), {})


@pytest.fixture
def pins(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    return Device.pin_factory


def test_pins_follow_the_choice_respect_the_warm_up_and_go_off_on_exit(tmp_path, pins):
    gas, dust = FIXED | {"power_gpio": 17}, FIXED | {"power_gpio": 27, "power_active_low": True}
    with linked(tmp_path, DOOR, sensors={"door": FIXED, "gas": gas, "dust": dust}) as links:
        seen = [
            (links.exchange(step, {"": [name]})[""].readings, pins.pin(17).state, pins.pin(27).state)
            for step, name in enumerate(["gas", "gas", "dust", "gas"], 1)
        ]
    assert seen == [({}, 1, 1), ({"gas": 1}, 1, 1), ({"dust": 1}, 0, 0), ({}, 1, 1)]
    assert not pins.pin(17).state


def test_power_commands_go_off_first_and_a_rival_that_may_be_on_blocks(tmp_path):
    def powered(name):
        return FIXED | {
            f"power_{state}": ["sh", "-c", f"test ! -e jam{state} && echo {name} {state} >> log"]
            for state in ("on", "off")
        }

    with linked(tmp_path, DOOR, sensors={"door": FIXED, "gas": powered("gas"), "dust": powered("dust")}) as links:
        links.exchange(1, {"": ["gas"]})
        (tmp_path / "jamoff").touch()
        assert links.exchange(2, {"": ["dust"]})[""].flags == ("fault:dust",)
        (tmp_path / "jamoff").unlink()
        assert links.exchange(3, {"": ["dust"]})[""].readings == {"dust": 1}
    assert (tmp_path / "log").read_text().splitlines() == [
        *("gas off", "dust off"),
        *("gas on", "gas off", "dust on", "dust off"),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "needs exactly one of file"),
        ({"file": "a", "mqtt": "t"}, "It has file, mqtt"),
        ({"file": "a", "scael": 2}, "Did you mean 'scale'"),
        ({"file": "a", "pattern": "("}, "not a regular expression"),
        ({"file": "a", "timeout": "soon"}, "timeout is 'soon'"),
        ({"file": "a", "power_on": ["true"]}, "power_off is missing"),
        ({"command": "cat a"}, "a list of words"),
        ({"command": ["./drivers.py"]}, "chmod"),
        ({"python": "drivers.read"}, "MODULE:FUNCTION"),
        ({"python": "drivres:read"}, "no module 'drivres'"),
        ({"python": "drivers:raed"}, "unknown function 'raed'"),
        ({"mqtt": "a/#"}, "wildcards"),
        ({"mqtt": "a"}, "no broker is named"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, table, message):
    (tmp_path / "drivers.py").write_text("def read(): ...")
    with pytest.raises(InputError, match=rf"gateway.toml: sensors\.a.*{message}"):
        read_once(tmp_path, a=table)
