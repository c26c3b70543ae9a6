import errno
import json
import os
import shlex
import subprocess
import threading

import pytest

from edgesched.gateway import Settings, run
from edgesched.links.base import Delivery, Reply
from edgesched.logs import background, housekeeping, read_log, writer
from edgesched_sim.in_process import SimulatedLink
from gateway_rig import PUMP, After, FakeClock, drive, logged, pump, require_private_mounts, wait_until
from support import EDGESCHED


def test_rotation_and_compression_lose_nothing_and_delete_nothing_by_default(tmp_path):
    drive(tmp_path, lambda *_: 0, 500, log_file_mb=0.01)
    *closed, _ = read_log(tmp_path).files
    assert [each["step"] for each in logged(tmp_path)] == list(range(1, 501))
    assert len(closed) > 5
    assert {path.suffix for path in closed} == {".gz"}


def test_cap_deletes_the_oldest_logs_and_no_other_file(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(b"mine")
    drive(tmp_path, lambda step, _: step % 7 % 2, 700, log_max_mb=0.01)
    assert (tmp_path / "a.jsonl.gz").read_bytes() == b"mine"
    numbers = [each["step"] for each in logged(tmp_path)]
    assert numbers == list(range(numbers[0], 701))
    assert numbers[0] > 1
    assert 5_000 < sum(path.stat().st_size for path in tmp_path.glob("edgesched-*")) <= 10_000


def test_line_is_with_the_os_before_the_next_step_and_is_synced_on_a_timer(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(housekeeping, "sync", synced.append)

    def script(step, _):
        if step > 1:
            wait_until(lambda: list(tmp_path.glob("*.jsonl")) and len(logged(tmp_path)) == step - 1)
            synced.clear()
            wait_until(lambda: read_log(tmp_path).files[0] in synced)
        return 0

    assert drive(tmp_path, script, 4, log_sync_seconds=0.01).steps == 4


def test_another_run_in_the_folder_leaves_an_open_log_alone(tmp_path):
    def script(step, _):
        if step == 3:
            run(Settings(pump(), steps=1, log=tmp_path), SimulatedLink)
        return 0

    drive(tmp_path, script, 5, period=0)
    assert [each["step"] for each in logged(tmp_path)] == [1, 2, 3, 4, 5, 1]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EIO])
def test_failing_disk_drops_and_counts_lines_then_logging_resumes(tmp_path, monkeypatch, code):
    clock, notes, write_all = FakeClock(), [], writer._write_all

    def write_half(descriptor, data):
        os.write(descriptor, data[:30])
        raise OSError(code, os.strerror(code))

    def script(step, _):
        clock.now += 1
        monkeypatch.setattr(writer, "_write_all", write_half if 4 <= step <= 8 else write_all)
        return 0

    totals = drive(tmp_path, script, 10, period=0, clock=clock, notes=notes)
    log = read_log(tmp_path)
    assert [(header["dropped_before"], each["step"]) for header, each in log] == [
        (0, 1),
        (0, 2),
        (0, 3),
        (5, 9),
        (5, 10),
    ]
    assert (totals.dropped["log"], log.torn_lines, len(log.files)) == (5, 1, 2)
    assert [note[:19] for note in notes if "ogging" in note] == ["ALARM: logging has ", "Logging has resumed"]


def test_hanging_disk_does_not_stop_a_paced_loop(tmp_path, monkeypatch):
    released, write_all = threading.Event(), writer._write_all
    monkeypatch.setattr(background, "_MOST_WAITING_BYTES", 5000)
    monkeypatch.setattr(writer, "_write_all", lambda *data: released.wait(60) and write_all(*data))
    totals = drive(tmp_path, lambda *_: 0, 100, outputs=[After(lambda step: step.number == 100 and released.set())])
    assert totals.dropped["log"] > 50
    assert totals.dropped["log"] + len(logged(tmp_path)) == 100


@pytest.mark.parametrize("reserve", [0, 0.1])
def test_really_full_disk_stops_the_log_and_not_the_loop(tmp_path, reserve):
    """On a file system of 400 kB, in a mount namespace of the test's own."""
    require_private_mounts()
    (tmp_path / "disk").mkdir()
    private = ["unshare", "-Urm", "sh", "-c"]
    mount = "mount -t tmpfs -o size=400k none disk"
    (tmp_path / "run.toml").write_text(f'bundle="bag10"\nsimulate=true\nlog="disk"\nlog_reserve_mb={reserve}')
    script = f"{mount} && {shlex.join(EDGESCHED)} run --config run.toml --json && cp -r disk copy"
    result = subprocess.run([*private, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "ALARM: logging has stopped" in result.stderr
    assert json.loads(result.stdout)["dropped"]["log"] + len(logged(tmp_path / "copy")) == 1000
    assert sum(path.stat().st_size for path in (tmp_path / "copy").iterdir()) <= 409_600 - reserve * 1e6


def test_cap_above_the_free_space_prunes_to_fit_the_disk_and_drops_nothing(tmp_path):
    require_private_mounts()
    (tmp_path / "disk").mkdir()
    config = 'bundle="bag10"\nsimulate=true\nsteps=2000\nlog="disk"\nlog_reserve_mb=0.1\nlog_max_mb=4000'
    (tmp_path / "run.toml").write_text(config)
    script = (
        f"mount -t tmpfs -o size=220k none disk && {shlex.join(EDGESCHED)} run --config run.toml && cp -r disk copy"
    )
    result = subprocess.run(["unshare", "-Urm", "sh", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    numbers = [each["step"] for each in logged(tmp_path / "copy")]
    assert (b"ALARM" in result.stderr, numbers) == (False, list(range(numbers[0], 2001)))
    assert 1 < numbers[0] < 1900


def test_awkward_names_and_readings_stay_valid_json(tmp_path):
    name = '100% "é"\\'
    bundle = pump(PUMP.replace('"state"', json.dumps(name)).replace("variables.state", f"variables.{json.dumps(name)}"))
    readings = [float("nan"), float("inf"), 'a"%s', True, 0.1]
    drive(tmp_path, lambda step, _: Reply(Delivery.ANSWERED, {"noise": readings[step - 1]}), 5, bundle)
    assert [each["readings"]["noise"] for each in logged(tmp_path)] == ["nan", "inf", 'a"%s', True, 0.1]
    assert list(logged(tmp_path)[0]["marginals"]) == [name]


def test_bag10_step_takes_at_most_100_bytes_compressed(tmp_path):
    run(Settings("bag10", steps=2000, seed=1, log=tmp_path), SimulatedLink)
    housekeeping.compress(read_log(tmp_path).files[0])
    assert read_log(tmp_path).files[0].stat().st_size <= 100 * len(logged(tmp_path)) == 200_000
