import numpy as np
import pytest

import machines
from edgesched import Scheduler
from edgesched_train.replay import replay
from support import quick_bundle, run_cli


def test_replay_without_labels_counts_what_a_scheduler_would_raise(tmp_path):
    rng = np.random.default_rng(0)
    log, bundle = machines.pump_log(rng, machines.path(rng, 1440), read=None), quick_bundle(machines.PUMP, budget=0.5)
    scheduler, raised = Scheduler(bundle), []
    for row in log.to_dict("records"):
        scheduler.choose()
        raised.append(bool(scheduler.observe({name: row[name] for name in scheduler.ready}).alarms))
    result = replay(bundle, log, policies=["no_reads"], report=tmp_path / "page.html")
    own = result.policies["bundle"]
    assert own["alarms_a_day:clog"].mean == pytest.approx(np.count_nonzero(np.diff(raised, prepend=0) > 0))
    assert own["time_in_alarm"].mean == pytest.approx(np.mean(raised))
    assert result.policies["no_reads"]["agreement"].mean < own["agreement"].mean < 1
    assert result.policies["all_sensors"]["agreement"].mean == 1
    assert "alarms a day" in (tmp_path / "page.html").read_text()


def test_fit_prints_what_is_normal_and_what_each_state_reads(tmp_path):
    rng = np.random.default_rng(1)
    machines.pump_log(rng, machines.path(rng, 1000), read=None).to_csv(tmp_path / "log.csv", index=False)
    healthy = run_cli("fit", "log.csv", "--healthy", "--false-alarms", "2/year", "-o", "healthy.toml", cwd=tmp_path)
    assert "2/year accepted" in healthy.stdout, healthy.stderr
    states = run_cli("fit", "log.csv", "--states", 3, "-o", "states.toml", cwd=tmp_path)
    flows = next(line for line in states.stdout.splitlines() if line.startswith("flow")).split()[1::3]
    assert sorted(map(float, flows)) == pytest.approx([18, 25, 30], abs=0.3)
