import json
import subprocess
import sys

import pytest

from edgesched_cli.main import COMMANDS
from few_episodes import few_episodes
from support import call_cli


@few_episodes()
def test_train_then_eval_print_their_figures(tmp_path):
    trained = call_cli(
        "train", "bag10", "-o", "site.msgpack", "--effort", 0.01, "--sensors", "node_2, node_4", cwd=tmp_path
    )
    assert "built-in bag10.toml" in trained.stderr
    assert [line.split()[0] for line in trained.stdout.splitlines()[2:6]] == [
        "bundle",
        "greedy_entropy",
        "greedy_map",
        "round_robin",
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["site.msgpack", "site.onnx"]

    policies = json.loads(
        call_cli("eval", "site.msgpack", "--episodes", 1, "--steps", 20, "--json", cwd=tmp_path).stdout
    )["policies"]
    assert {"bundle", "no_reads", "random", "round_robin", "best_fixed", "best_rota", "mmse", "tree"} <= set(policies)
    assert policies["greedy_map"]["cost"] == {"mean": 1, "ci95": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.toml", "-o", "site.msgpack"], "nowhere.toml: no such file"),
        (["station", "-o", "site.msgpack", "--budget", "1/day"], "Raise the budget"),
        (["bag10", "-o", "site.msgpack"], "add --force"),
        (["bag10", "-o", "site.msgpack", "--assets", "5"], "--assets needs --budget"),
        (["bag10", "-o", "site.toml"], "must end in .msgpack"),
        (["bag10", "-o", "missing/site.msgpack"], "Create that folder"),
    ],
)
def test_bad_input_exits_2_and_leaves_the_output_alone(arguments, message, tmp_path):
    (tmp_path / "site.msgpack").write_text("old")
    result = call_cli("train", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert (tmp_path / "site.msgpack").read_text() == "old"


def without_extras(*arguments):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'tqdm', 'threadpoolctl', 'pandas', 'jinja2']));"
        "from edgesched_cli.main import main; main()"
    )
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=False)


def test_command_that_lacks_its_extra_names_it():
    result = without_extras("eval", "bag10")
    assert result.returncode == 2
    assert "[train]" in result.stderr


def test_help_needs_no_extra_and_lists_every_command():
    listed = without_extras("--help").stdout.split("Commands:")[1]
    assert [line.split()[0] for line in listed.strip().splitlines()] == list(COMMANDS)
