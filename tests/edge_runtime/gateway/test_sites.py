import csv
import json
import subprocess

import pytest

from edgesched import Site
from edgesched.gateway import Requests, Settings, run
from edgesched.gateway.config import load_settings
from edgesched.links.base import Delivery, Reply
from edgesched.logs import by_asset, read_log
from edgesched.logs.assets import asset_entries
from edgesched_cli.live_view import frame
from edgesched_cli.run_summary import summary_lines
from edgesched_sim.in_process import SimulatedLink, SimulatedSite
from edgesched_train.run_report import report
from gateway_rig import PUMP, After, FakeClock, by_hand, crash, drive, latest, logged, pump, samples_in, worn
from number_models import number_bundle
from support import require_program, run_cli

AWKWARD = '=<b>"x'
TANK = """
name = "tank"
[numbers.level]
unit = "cm"
start = 100
spread = 10
drift = 1
[sensors.gauge]
watches = "level"
sd = 2
"""


def troubled(asset, _):
    """One asset is worn, one never answers, and the rest are well."""
    return {AWKWARD: 1, "mute": None}.get(asset, 0)


@pytest.fixture(scope="module")
def troubled_site(tmp_path_factory):
    folder, notes = tmp_path_factory.mktemp("site"), []
    assets = [*(f"well{n}" for n in range(28)), "mute", AWKWARD]
    return folder, drive(folder, troubled, 150, assets=assets, budget=6, metrics=folder / "m.prom", notes=notes), notes


def test_log_holds_every_reading_and_stays_near_every_belief_without_holding_them_all(tmp_path):
    run(Settings("pump", assets=40, steps=300, seed=3, log=tmp_path), site_link=SimulatedSite)
    site, held, entries = Site.load("pump", [f"asset{n}" for n in range(1, 41)]), {}, 0
    for header, line in read_log(tmp_path):
        own = asset_entries(header, line)
        assert site.choose() == {asset: each["sensors"] for asset, each in own.items() if each["sensors"]}
        posteriors = site.observe({asset: each["readings"] for asset, each in own.items()})
        held, entries = held | own, entries + len(own)
        for asset in site.assets if line["step"] % 20 == 0 else own:
            chances = posteriors[asset].marginal_lists["condition"]
            assert held[asset]["marginals"]["condition"] == pytest.approx(chances, abs=1e-8 if asset in own else 0.1)
            assert tuple(held[asset].get("alarms", ())) == posteriors[asset].alarms
    assert entries < 0.15 * 40 * 300


def test_screen_leads_with_the_assets_that_need_attention_and_gives_a_silent_one_no_belief(troubled_site):
    _, totals, notes = troubled_site
    lines = frame(totals, 100, 12)
    assert (lines[1], lines[-1]) == ("30 assets: 1 alarm, 1 blind, 28 ok", "and 25 more")
    assert [line.split()[:2] for line in lines[5:7]] == [[AWKWARD, "ALARM"], ["mute", "blind:wear"]]
    assert lines[6].endswith("unknown: no reading is coming")
    assert [line.strip() for line in summary_lines(totals) if "mute" in line] == [lines[6]]
    assert any(note.endswith("mute: BLIND: no reading is coming.") for note in notes)
    assert all(len(frame(totals, 9, rows)) <= max(rows - 1, 1) for rows in range(1, 9))


def test_metrics_are_by_asset_and_pass_promtool(troubled_site):
    text = (troubled_site[0] / "m.prom").read_text()
    subprocess.run([require_program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    expected = {
        r'alarm{asset="=<b>\"x",alarm="wear"}': 1,
        r'reading{asset="=<b>\"x",sensor="noise"}': 1,
        'alarm_blind{asset="mute",alarm="wear"}': 1,
        'link_up{asset="mute"}': 0,
        'blind{asset="well3"}': 0,
        'assets{status="ok"}': 28,
        "budget": 6,
    }
    assert {name: samples_in(text)[f"edgesched_{name}"] for name in expected} == expected


def test_report_is_by_asset_and_keeps_names_as_text(troubled_site, tmp_path):
    folder, totals, _ = troubled_site
    (part,) = report(folder, tmp_path / "r.html", tmp_path / "r.csv", assets=[AWKWARD])["parts"]
    own = [entry for asset, _, entry in by_asset(read_log(folder)) if asset == AWKWARD]
    raised_at = next(each["step"] for each in own if each.get("alarms"))
    assert (list(part["assets"])[:2], part["cost"]) == ([AWKWARD, "mute"], pytest.approx(totals.cost / 150))
    assert part["assets"][AWKWARD]["steps_by_status"] == {"ok": raised_at - 1, "alarm": 151 - raised_at}
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [(row["asset"], float(row["p:state=worn"])) for row in rows] == [(f"'{AWKWARD}", worn(e)) for e in own]
    assert "<b>" not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("stop", ["clean", "crash", "lost checkpoint"])
def test_adding_or_removing_an_asset_keeps_the_others_beliefs(tmp_path, stop):
    clock, notes = FakeClock(), []
    (crash if stop == "crash" else drive)(
        tmp_path, lambda name, _: int(name != "b"), 5, assets=list("abc"), clock=clock
    )
    if stop == "lost checkpoint":
        (tmp_path / "checkpoint.msgpack").unlink()
    drive(tmp_path, lambda *_: None, 1, assets=list("dba"), clock=clock, notes=notes)
    last, slack = latest(tmp_path), 0.03 if stop == "lost checkpoint" else 1e-8
    expected = [by_hand([1] * 5 + [None]), by_hand([0] * 5 + [None]), by_hand([None])]
    assert [worn(last[asset]) for asset in "abd"] == pytest.approx(expected, abs=slack)
    assert (last["a"]["alarms"], logged(tmp_path)[-1]["removed"]) == (["wear"], {"c": ["wear"]})
    assert {"New assets: d.", "Removed assets: c.", "ALARM removed while it was raised: c wear."} < set(notes)


def test_silent_asset_stays_blind_through_a_reload(tmp_path):
    path, requests, notes, plain = tmp_path / "p.msgpack", Requests(), [], PUMP[: PUMP.index("[alarms")]
    path.write_bytes(pump(plain).contents.to_bytes())

    def swap(step):
        if step.number == 6:
            path.write_bytes(pump(plain.replace("pump", "renamed")).contents.to_bytes())
            requests.reload = True

    options = {"assets": ["a", "b"], "outputs": [After(swap)], "requests": requests, "notes": notes}
    totals = drive(tmp_path, lambda asset, _: 0 if asset == "a" else Reply(Delivery.ANSWERED), 7, path, **options)
    assert (totals.flags["reloaded"], totals.assets["b"].status) == (1, "blind")
    assert not any("coming again" in note for note in notes)


def test_config_gives_groups_their_own_bundles_and_weights_on_one_budget(tmp_path):
    (tmp_path / "p.msgpack").write_bytes(pump(PUMP[: PUMP.index("[alarms")]).contents.to_bytes())
    (tmp_path / "t.msgpack").write_bytes(number_bundle(TANK).contents.to_bytes())
    groups = '[assets.p]\ncount=3\n[assets.key]\nweight=20\n[assets.t]\nbundle="t.msgpack"\nnames=["north"]'
    (tmp_path / "run.toml").write_text(f'bundle="p.msgpack"\nsimulate=true\nbudget=1\nseed=1\nlog="logs"\n{groups}')
    steps = []
    totals = run(load_settings(tmp_path / "run.toml", steps=300), SimulatedLink, outputs=[After(steps.append)])
    assert ({step.asset for step in steps}, totals.cost <= 300) == ({"p1", "p2", "p3", "key", "north"}, True)
    assert totals.asset_steps["key"] > 2 * totals.asset_steps["p1"]
    assert list(latest(tmp_path / "logs")["north"]["estimates"]) == ["level"]


def test_built_in_site_runs_with_one_command(tmp_path):
    result = run_cli(
        "run", "--bundle", "pump", "--assets", 50, "--budget", "7200/day", "--steps", 60, "--json", cwd=tmp_path
    )
    figures = json.loads(result.stdout)
    assert (len(figures["assets"]), figures["budget"], 2 < figures["cost"] <= 5) == (50, 5, True)


def test_number_is_given_everywhere_with_its_interval_unit_and_last_read(tmp_path):
    bundle, clock = number_bundle(TANK), FakeClock()
    totals = drive(
        tmp_path, lambda step, _: 110.0 if step == 1 else None, 4, bundle, clock=clock, metrics=tmp_path / "m"
    )
    first, *_, last = logged(tmp_path)
    level = last["estimates"]["level"]
    assert level["value"] == pytest.approx(100 + 10 * 101 / 105, abs=0.05)
    assert level["low"] < first["estimates"]["level"]["low"] < level["value"] < level["high"]
    assert (level["unit"], level["steps_since_read"], level["last_read"]) == ("cm", 3, first["time"])
    metrics = samples_in((tmp_path / "m").read_text())
    assert metrics['edgesched_estimate_high{number="level",unit="cm"}'] == level["high"]
    assert metrics['edgesched_estimate_read_timestamp_seconds{number="level"}'] == clock.offset + 100
    words = f"{level['value']:.1f} cm ({level['low']:.1f} to {level['high']:.1f}; read 3 steps ago)"
    report(tmp_path, tmp_path / "r.html", tmp_path / "r.csv")
    for text in ("".join(frame(totals, 100, 24)), "".join(summary_lines(totals)), (tmp_path / "r.html").read_text()):
        assert (words in text, "entropy" in text.lower()) == (True, False)
    *_, row = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert (float(row["low:level"]), row["last_read:level"]) == (level["low"], first["time"])

    (tmp_path / "checkpoint.msgpack").unlink()
    drive(tmp_path, lambda *_: None, 1, bundle, clock=clock)
    after = logged(tmp_path)[-1]["estimates"]["level"]
    assert (after["value"], after["low"] < level["low"]) == (pytest.approx(level["value"], abs=0.5), True)
