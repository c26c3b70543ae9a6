import csv
import json
import subprocess
import sys
from array import array

import numpy as np
import pytest

from edgesched import InputError
from edgesched.gateway import Settings, run
from edgesched_sim.in_process import SimulatedLink
from edgesched_train.run_report import report, series
from gateway_rig import PUMP, by_hand, drive, logged, pump
from support import run_cli

READINGS = [1, 1, 1, None, 0, 0, 0, 0]


def test_figures_page_and_csv_of_a_damaged_log_with_awkward_names(tmp_path):
    bundle = pump(PUMP.replace('"pump"', '"<script>$x"').replace('"worn"', '"=1+1"'))
    drive(tmp_path, lambda step, _: READINGS[step - 1], 8, bundle)
    with next(tmp_path.glob("*.jsonl")).open("a") as file:
        file.write(json.dumps(logged(tmp_path)[0] | {"marginals": {"state": ["a", 1]}}) + '\n{"step":9\0\0')
    figures = report(tmp_path, tmp_path / "r.html", tmp_path / "r.csv")
    assert (figures["steps"], figures["torn_lines"], figures["nul_runs"]) == (8, 2, 1)
    (part,) = figures["parts"]
    assert part["flags"] == {"alarm_raised:wear": 1, "no_reply": 1, "alarm_cleared:wear": 1}
    assert (part["sensor_use"], part["cost"]) == ({"noise": 1, "heat": 0}, 1)
    page = (tmp_path / "r.html").read_text()
    assert ("<script>" in page, "&lt;script&gt;" in page, page.count("<img")) == (False, True, 3)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [float(row["p:state==1+1"]) for row in rows] == pytest.approx(
        [by_hand(READINGS[:n]) for n in range(1, 9)], abs=1e-8
    )
    assert (rows[2]["map:state"], rows[2]["alarms"], rows[3]["reading:noise"]) == ("'=1+1", "wear", "")


def test_simulated_steps_are_never_averaged_with_real_ones(tmp_path):
    drive(tmp_path, lambda *_: 0, 4)
    run(Settings(pump(), steps=7, log=tmp_path), SimulatedLink)
    result = run_cli("report", tmp_path, "--json", "--csv", tmp_path / "r.csv")
    parts = json.loads(result.stdout)["parts"]
    assert [(part["source"], part["steps"]) for part in parts] == [("scripted", 4), ("simulated", 7)]
    rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert [bool(row["truth:state"]) for row in rows] == [False] * 4 + [True] * 7


def test_csv_and_figures_need_no_extra_and_the_page_names_it(tmp_path):
    drive(tmp_path, lambda *_: 0, 4)
    hidden = ["torch", "onnx", "threadpoolctl", "tqdm", "gymnasium", "matplotlib", "jinja2", "pandas"]
    plain = f"import sys; sys.modules.update(dict.fromkeys({hidden})); from edgesched_cli.main import main; main()"
    table, page = (
        subprocess.run([sys.executable, "-c", plain, "report", ".", *options], cwd=tmp_path, capture_output=True)
        for options in (["--csv", "r.csv", "--json"], [])
    )
    assert (json.loads(table.stdout)["steps"], len((tmp_path / "r.csv").read_text().splitlines())) == (4, 5)
    assert (page.returncode, b"[train] extra" in page.stderr) == (0, True)


def test_bins_hold_the_mean_and_the_extremes_however_the_rows_arrive(monkeypatch):
    monkeypatch.setattr(series, "_MOST_WAITING_NUMBERS", 100)
    values, binned = np.random.default_rng(0).random(4096), series.BinnedSeries(1)
    for position, value in enumerate(values):
        binned.add(position, array("d", [value]))
    binned.settle()
    blocks = values.reshape(-1, binned.bin_steps)
    assert np.vstack(binned.grids()) == pytest.approx(np.array([blocks.mean(1), blocks.min(1), blocks.max(1)]))


def test_folder_without_steps_is_refused_and_the_old_page_kept(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"step": 1}\n')
    (tmp_path / "r.html").write_text("old")
    with pytest.raises(InputError, match="holds no steps"):
        report(tmp_path, tmp_path / "r.html", force=True)
    with pytest.raises(InputError, match="name of a log"):
        report(tmp_path, csv=tmp_path / "a.jsonl")
    assert (tmp_path / "r.html").read_text() == "old"
