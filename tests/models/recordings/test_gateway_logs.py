"""A gateway's own logs as input."""

import json

from log_files import cells, read, read_one, save, told

ASSET = {"variables": {"worn": [0, 1]}, "sensors": ["flow", "oil"]}


def line(step, **more):
    return {"step": step, "time": f"2026-03-13T10:{step:02}:00Z", "flags": []} | more


def heard(readings, flags=(), **more):
    return {"sensors": list(readings), "readings": readings, "marginals": {}, "flags": list(flags)} | more


def log_of(folder, header, lines):
    entries = [{"header": {"run": "r", "step_seconds": 60, "source": "port"} | header}, *lines]
    return save(folder, "".join(json.dumps(each) + "\n" for each in entries) + '{"ste', "edgesched-00000001.jsonl")


def test_rejected_readings_and_others_as_wild_are_missing_but_outliers_stay(tmp_path):
    steps = [(20, []), (1e8, ["out_of_range:flow"]), (21, []), (2e8, []), (90, ["outlier:flow"]), (5, ["stuck:flow"])]
    lines = [
        line(at, **heard({"flow": flow}, flags, seen=["flow"] * bool(flags))) for at, (flow, flags) in enumerate(steps)
    ]
    log = read_one(log_of(tmp_path, ASSET | {"shadow": True}, lines))
    assert cells(log.column("flow")) == [20, None, 21, None, 90, None]
    assert "flagged them out_of_range: 1 in flow" in told(log)
    assert "Rows skipped, damaged: 1" in told(log)


def test_a_sensor_that_the_policy_did_not_read_is_never_held(tmp_path):
    lines = [line(at, **heard({} if at % 2 else {"flow": at % 4})) for at in range(60)]
    log = read_one(log_of(tmp_path, ASSET, lines), hold="all")
    assert cells(log.column("flow")) == [0, None, 2, None] * 15
    assert (log.sparse, log.column("oil").filled.any()) == (True, False)


def test_a_site_gives_a_recording_for_each_asset(tmp_path):
    lines = [line(at, assets={"ab"[at % 2]: heard({"oil": at})}) for at in range(5)]
    logs = read(log_of(tmp_path, {"groups": [ASSET | {"assets": ["a", "b"]}]}, lines))
    found = {log.asset: (log.steps.tolist(), cells(log.column("oil"))) for log in logs}
    assert found == {"a": ([0, 2, 4], [0, 2, 4]), "b": ([0, 2], [1, 3])}


def test_labels_by_step_and_a_longer_step_work_together(tmp_path):
    path = log_of(tmp_path, ASSET | {"shadow": True}, [line(at, **heard({"flow": at})) for at in range(1, 11)])
    log = read_one(path, labels=save(tmp_path, "step,worn\n3,0\n7,1\n", "labels.csv"), step="2min")
    assert (cells(log.column("flow")), cells(log.label("worn"))) == ([2, 4, 6, 8, 10], [None, 0, 0, 1, 1])
