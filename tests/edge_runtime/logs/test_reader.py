import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgesched import InputError
from edgesched.logs import read_log, reader

HEADER = b'{"header":{"format":"edgesched-log","version":1,"variables":{"x":[0,1]},"sensors":["s"]}}\n'


def line(step):
    entry = {"step": step, "time": "t", "sensors": [], "readings": {}, "marginals": {"x": [1, 0]}, "flags": []}
    return json.dumps(entry).encode() + b"\n"


def read(path, data):
    path.write_bytes(data)
    log = read_log(path)
    return [entry["step"] for _, entry in log], log.torn_lines, log.nul_runs


def test_cut_at_every_byte_gives_exactly_the_whole_lines(tmp_path):
    data = HEADER + line(1) + line(2)
    for size in range(len(data) + 1):
        whole = data[: size + 1].count(b"\n")  # a line that lacks only its newline is whole
        assert read(tmp_path / "a.jsonl", data[:size])[0] == list(range(1, whole))


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_torn_lines_and_nul_runs_are_skipped_and_counted(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(reader, "_CHUNK", chunk)
    data = HEADER + line(1) + line(2)[:20] + b"\0" * 50 + line(3) + b"\r\n" + line(4)[:9] + b"\n" + line(5) + b"\0" * 9
    assert read(tmp_path / "a.jsonl", data) == ([1, 3, 5], 2, 2)


def test_truncated_gzip_gives_its_first_steps(tmp_path):
    packed = gzip.compress(HEADER + b"".join(map(line, range(5000))))
    steps, torn, _ = read(tmp_path / "a.jsonl.gz", packed[: len(packed) // 2])
    assert (steps, torn > 0, len(steps) > 2000) == (list(range(len(steps))), True, True)


def test_file_caught_in_both_forms_is_read_once(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(HEADER + line(1))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(HEADER + line(1)))
    assert len(list(read_log(tmp_path))) == 1


def test_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="Upgrade edgesched"):
        read(tmp_path / "a.jsonl", HEADER.replace(b'"version":1', b'"version":3'))


@given(st.binary(max_size=60) | st.sampled_from([b"[" * 100_000, b"9" * 5000, b'{"step":NaN}', b'{"header":3}']))
def test_junk_between_lines_spoils_neither(tmp_path_factory, junk):
    path = tmp_path_factory.getbasetemp() / "junk.jsonl"
    assert read(path, HEADER + line(1) + junk + b"\n" + line(2))[0] == [1, 2]
