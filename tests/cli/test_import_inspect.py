import json
import subprocess
import sys
from dataclasses import replace

import pytest

from edgesched.policies import Timer
from support import call_cli, quick_bundle, run_cli


def inspect(*arguments):
    result = call_cli("inspect", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_import_states_its_assumptions_and_inspect_explains_the_result(tmp_path):
    (tmp_path / "net.bnet").write_text("a, !b\nb, a & c\n")
    result = run_cli("import", "net.bnet", "-o", "net.toml", "--flip", 0.02, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for text in (result.stdout, (tmp_path / "net.toml").read_text()):
        assert all(part in text for part in ("0.02 (--flip)", "0.2 (--sensor-error)", "apart from the flips: c."))
    facts = inspect(tmp_path / "net.toml", "--json")
    assert (facts["kind"], facts["states"], facts["filter"]) == ("model", 8, "exact")
    assert facts["variables"]["b"]["parents"] == ["a", "c"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "gone.bnet", "-o", "m.toml"], "gone.bnet: cannot read"),
        (["import", "bad.toml", "-o", "m.toml", "--flip", "nan"], "--flip is nan"),
        (["inspect", "bad.toml"], "bad.toml: is not valid TOML"),
        (["inspect", "cut.msgpack"], "cut.msgpack is truncated"),
        (["inspect", "huge.toml"], "too large for the exact filter"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(arguments, message, tmp_path):
    genes = "".join(f'g{n} = {{ rule = "g{n} & g{(n + 1) % 40}" }}\n' for n in range(40))
    sensor = '[sensors.s]\nwatches = ["g0"]\nlikelihood = [[1, 0], [0, 1]]'
    (tmp_path / "huge.toml").write_text(f'filter = "exact"\n[variables]\n{genes}{sensor}')
    (tmp_path / "bad.toml").write_text("[variables")
    (tmp_path / "cut.msgpack").write_bytes(quick_bundle("station").contents.to_bytes()[:-1])
    result = run_cli(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr


def test_inspect_explains_a_model():
    text = inspect("station")
    for part in ("6 states", "30s", "clean, hazy, smoke", "numbers in 3 bins", "particulates, gas", "air = smoke"):
        assert part in text


def test_inspect_explains_a_bundle_whatever_its_file_is_called(tmp_path):
    bundle = quick_bundle("station", Timer((1, 0, 0)), budget=100, method="particles", particles=64)
    (tmp_path / "site").write_bytes(bundle.contents.to_bytes())
    text = inspect(tmp_path / "site")
    for part in ("particles (64)", "a mean cost of 100", "hygrometer; nothing for 2 steps", bundle.sha256):
        assert part in text
    assert inspect(tmp_path / "site", "--json")["policy"]["cycle"] == [["hygrometer"], [], []]


def test_inspect_shows_how_a_bundle_was_trained_and_what_it_scored(tmp_path):
    scores = {"bundle": {"entropy": {"mean": 1.25, "ci95": 0.5}, "cost": {"mean": None, "ci95": None}}}
    training = {"seed": 7, "options": {"price": 0.0}, "scores": scores}
    (tmp_path / "a.msgpack").write_bytes(replace(quick_bundle("station").contents, training=training).to_bytes())
    assert inspect(tmp_path / "a.msgpack", "--json")["training"] == training
    assert all(part in inspect(tmp_path / "a.msgpack") for part in ("seed 7", "1.250 ± 0.500", "n/a"))


def test_inspect_needs_only_a_plain_install():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'pandas', 'biodivine_aeon', 'tqdm']));"
        "from edgesched_cli.main import main; main(['inspect', 'bag10.msgpack'])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0
