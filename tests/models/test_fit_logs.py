"""Reading logs as people save them."""

import numpy as np
import pandas as pd
import pytest

from edgesched import InputError
from edgesched_models.recordings import read_csv_log, read_logs

CLEAN = """time,flow,state
2026-03-13 23:58:00,1234.5,ok
2026-03-13 23:59:00,,ok
2026-03-14 00:00:00,-2.25,worn
2026-03-14 00:03:00,7.0,worn
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "grouped by points": SEMICOLONS.replace("1234", "1.234"),
    "grouped by spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "saved on Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titles, units and a total": "Pump 7, March\n\n" + HEADER + "UTC,l/min,\n" + "".join(ROWS) + "Total,1239.25,\n",
    "empty rows and a second header": HEADER + ROWS[0] + ",,\n\n" + HEADER + "".join(ROWS[1:]),
    "row names": HEADER + "".join(f'"{at}",{row}' for at, row in enumerate(ROWS)),
    "newest first": HEADER + "".join(reversed(ROWS)),
    "other case": CLEAN.replace(HEADER, "Time,FLOW,State\n").replace("7.0,worn", "7.0, WORN."),
    "date and time apart": "date," + CLEAN.replace(" ", ","),
    "dotted time": "date," + CLEAN.replace(" ", ",").replace(":", "."),
    "day first": CLEAN.replace("2026-03-13", "13/03/2026").replace("2026-03-14", "14/03/2026"),
    "month first": CLEAN.replace("2026-03-13", "3/13/26").replace("2026-03-14 00", "3/14/26 0"),
    "epoch": HEADER + "1773446280,1234.5,ok\n1773446340,NA,ok\n1773446400,-2.25,worn\n1773446580,7,worn\n",
}


@pytest.fixture
def save(tmp_path):
    def save(text, name="log.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_log(spelling, save):
    log = read_csv_log(save(SPELLINGS[spelling]))
    assert len(log.columns) == 2
    np.testing.assert_array_equal(log.column("flow").numbers, [1234.5, np.nan, -2.25, 7])
    assert log.column("state").places_in(["ok", "worn"]).tolist() == [0, 0, 1, 1]
    assert log.gaps(60).tolist() == [1, 1, 1, 3]
    assert log.times[0] == pd.Timestamp("2026-03-13 23:58Z").timestamp()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (HEADER, "no rows"),
        ("1,2\n3,4\n", "no header"),
        (CLEAN.replace("time", "flow"), "two columns 'flow'"),
        (CLEAN + "2026-03-14 00:04:00,1,5,worn\n", "line 6 has more fields"),
        (CLEAN.replace("2026-03-14 00:00:00", "midnight"), "line 4, column time: 'midnight'"),
        ('n,flow\n1,"1,234"\n2,"2,500"\n', "decimals or thousands"),
        ("date,flow\n01/02/2026,1\n01/03/2026,2\n01/04/2026,3\n", "day or the month"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_the_cause(text, message, save):
    with pytest.raises(InputError, match=message):
        read_csv_log(save(text))


def test_another_encoding_is_refused_with_the_remedy(save):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_csv_log(save(CLEAN, encoding="utf-16"))


def test_rows_that_share_a_coarse_time_leave_no_gaps(save):
    rows = [f"2026-03-13 10:{minute:02}:00,{row}\n" for minute in (0, 1, 2, 5, 6) for row in range(3)]
    assert read_csv_log(save("time,flow\n" + "".join(rows))).gaps(20).tolist() == [1] * 9 + [7] + [1] * 5


def test_a_clock_that_restarts_with_each_trial_keeps_the_order(save):
    log = read_csv_log(save("time,flow\n" + "".join(f"{row % 30},{row}\n" for row in range(300))))
    assert log.column("flow").numbers.tolist() == list(range(300))


def test_a_step_longer_than_the_rows_is_refused_unless_the_clock_has_no_unit(save):
    with pytest.raises(InputError, match="a row every 60 s, but the step is 300 s"):
        read_csv_log(save(CLEAN)).gaps(300)
    assert read_csv_log(save("t,flow\n1,5\n2,6\n3,5\n6,4\n")).gaps(300).tolist() == [1, 1, 1, 3]


def test_a_label_holds_from_its_time_until_the_next(save):
    labels = save("time,mode\n2026-03-14 00:58:30+01:00,a\n2026-03-14 01:02:00+01:00,b\n", "labels.csv")
    (log,) = read_logs(save(CLEAN), labels=labels)
    assert [log.label("mode").cell(row) for row in range(4)] == [None, "a", "a", "b"]


@pytest.mark.parametrize(
    ("labels", "message"), [("time,mode\n2030-01-01 00:00,a\n", "none of its rows"), ("step,mode\n1,a\n", "gateway")]
)
def test_labels_that_cannot_be_matched_are_refused(labels, message, save):
    with pytest.raises(InputError, match=message):
        read_logs(save(CLEAN), labels=save(labels, "labels.csv"))
