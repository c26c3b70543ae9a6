import json

import pytest

from support import call_cli, run_cli

WORLD = """
step = "1min"

[variables.valve]
values = ["open", "shut"]
transition = [[0.98, 0.02], [0.02, 0.98]]

[sensors.flow]
watches = ["valve"]
mean = [30, 20]
sd = 3

[sensors.click]
watches = ["valve"]
readings = ["no", "yes"]
likelihood = [[0.7, 0.3], [0.3, 0.7]]
"""
QUICK = ["--policy", "rota", "--effort", 0.01]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A shadow run's log as a real site gives it, with the true states in a file of their own."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "world.toml").write_text(WORLD)
    call_cli("train", "world.toml", "-o", "world.msgpack", *QUICK, cwd=folder)
    log = run_cli(
        "run", "--bundle", "world.msgpack", "--shadow", "--steps", 1500, "--seed", 1, "--log", "-", cwd=folder
    )
    header, *steps = map(json.loads, log.stdout.splitlines())
    labels = [f"{step['step']},{step.pop('truth')['valve']}\n" for step in steps]
    (folder / "labels.csv").write_text("step,valve\n" + "".join(labels))
    (folder / "shadow.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [header, *steps]))
    return folder


def test_replaying_a_shadow_log_gives_what_the_gateway_believed(site):
    steps = list(map(json.loads, (site / "shadow.jsonl").read_text().splitlines()[1:]))
    truths = [line.partition(",")[2] for line in (site / "labels.csv").read_text().splitlines()[1:]]
    options = ["--labels", "labels.csv", "--policies", "no_reads", "--json"]
    figures = json.loads(call_cli("replay", "world.msgpack", "shadow.jsonl", *options, cwd=site).stdout)["policies"]
    hits = sum(step["map_state"]["valve"] == truth for step, truth in zip(steps, truths, strict=True))
    assert figures["bundle"]["accuracy"]["mean"] == pytest.approx(hits / 1500)
    assert figures["bundle"]["confidence"]["mean"] == pytest.approx(sum(s["map_probability"] for s in steps) / 1500)


def test_a_shadow_log_goes_through_fit_train_and_replay(site):
    logs = ["shadow.jsonl", "--labels", "labels.csv"]
    fitted = call_cli("fit", *logs, "--state", "valve", "-o", "site.toml", cwd=site)
    assert fitted.stdout.startswith("1,500 rows, 1,500 labelled; step 1min; 0 gaps.")
    call_cli("train", "site.toml", "-o", "site.msgpack", "--budget", 0.5, *QUICK, cwd=site)
    replayed = call_cli("replay", "site.msgpack", *logs, "--policies", "all_sensors,no_reads", cwd=site)
    rows = [line.split() for line in replayed.stdout.partition("\n\n")[2].splitlines()[1:4]]
    accuracy = {row[0]: float(row[1].rstrip("%")) for row in rows}
    assert accuracy["no_reads"] < 70 < 90 < accuracy["bundle"] < accuracy["all_sensors"]


def test_a_log_without_labels_exits_2_and_leaves_the_model_alone(site):
    result = call_cli("fit", "shadow.jsonl", "--state", "valve", "-o", "world.toml", cwd=site)
    assert (result.returncode, result.stdout) == (2, "")
    assert "give --labels" in result.stderr
    assert (site / "world.toml").read_text() == WORLD
