"""Reading tables as people save them."""

import gzip
import sqlite3
import zipfile

import numpy as np
import pandas as pd
import pytest

from edgesched import InputError
from log_files import cells, epoch, read_one, save, told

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
    "year first in two digits": CLEAN.replace("2026-03-", "26/03/"),
    "compact": CLEAN.replace("2026-03-", "202603").replace(" ", "").replace(":", ""),
    "with UTC": CLEAN.replace(":00,", ":00 UTC,"),
    "Campbell": '"TOA5","mast","CR300"\n' + HEADER + "TS,l/min,\n,Avg,Smp\n" + "".join(ROWS),
    "remarks": "# made by hand\n" + HEADER + ROWS[0] + "# pump swapped\n" + "".join(ROWS[1:]),
    "exports that overlap": HEADER + "".join(ROWS[:3] + ROWS[1:]),
    "later part first": HEADER + "".join(ROWS[2:] + ROWS[:2]),
    "day of year": "year,doy,hhmm,flow,state\n2026,72,2358,1234.5,ok\n2026,72,2359,,ok\n2026,73,0,-2.25,worn\n"
    "2026,73,3,7,worn\n",
    "NOAA": "#YY MM DD hh mm flow state\n26 03 13 23 58 1234.5 ok\n26 03 13 23 59 NA ok\n26 03 14 00 00 -2.25 worn\n"
    "26 03 14 00 03 7 worn\n",
    "date, hour and minute": "date,hour,minute," + CLEAN[5:].replace(":00,", ",").replace(" ", ",").replace(":", ","),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_log_and_counts_the_other_rows(spelling, tmp_path):
    log = read_one(save(tmp_path, SPELLINGS[spelling]))
    assert len(log.columns) == 2
    assert cells(log.column("flow")) == [1234.5, None, -2.25, 7]
    assert log.column("state").places_in(["ok", "worn"]).tolist() == [0, 0, 1, 1]
    assert (log.steps.tolist(), log.step_seconds, log.times[0]) == ([0, 1, 2, 5], 60, epoch("2026-03-13 23:58Z"))
    assert log.ledger.rows == 4 + log.ledger.skipped.total()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (HEADER, "no rows"),
        (CLEAN.replace("time", "flow"), "two columns 'flow'"),
        (CLEAN + "2026-03-14 00:04:00,1,5,worn\n", "line 6 has more fields"),
        (CLEAN.replace("2026-03-14 00:00:00", "midnight"), "line 4, column time: 'midnight'"),
        (CLEAN.replace(",,ok", ',,"ok').replace("7.0,worn", '7.0,worn"'), "line 3 opens a quotation"),
        ('n,flow\n1,"1,234"\n2,"2,500"\n', "decimals or thousands. Give --decimal"),
        ("n,flow\n1,850\n2,1.016\n", "decimals or thousands. Give --decimal"),
        ("date,flow\n01/02/2026,1\n01/03/2026,2\n01/04/2026,3\n", "day or the month first. Give --dates"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_one(save(tmp_path, text))


@pytest.mark.parametrize("spelling", ["clean", "day first", "with UTC", "date and time apart"])
def test_times_that_are_parsed_in_blocks_come_out_the_same(spelling, tmp_path, monkeypatch):
    monkeypatch.setattr("edgesched_models.recordings.clocks.dates._BLOCK", 2)
    log = read_one(save(tmp_path, SPELLINGS[spelling] + ",,\n"))
    assert (log.times - epoch("2026-03-13 23:58Z")).tolist() == [0, 60, 120, 300]


def test_the_named_option_settles_an_ambiguous_file(tmp_path):
    path = save(tmp_path, 'date,flow\n01/02/2026,"1,234"\n01/03/2026,"2,500"\n')
    log = read_one(path, dates="mdy", decimal=",")
    assert (log.times[0], cells(log.column("flow"))) == (epoch("2026-01-02"), [1.234, 2.5])
    log = read_one(path, dates="dmy", decimal=".", step="1d")
    assert (log.times[0], cells(log.column("flow"))) == (epoch("2026-02-01"), [1234, 2500])


def test_a_workbooks_numbers_keep_their_value_beside_text_with_decimal_commas(tmp_path):
    pd.DataFrame({"a": ["0,75", "2,5", "3,25", 1.125], "b": "ok"}).to_excel(tmp_path / "log.xlsx", index=False)
    assert cells(read_one(tmp_path / "log.xlsx").column("a")) == [0.75, 2.5, 3.25, 1.125]


def test_a_frames_text_with_decimal_commas_is_numbers():
    log = read_one(pd.DataFrame({"a": ["11,9", "1,234", "3", "-0,25"], "b": "ok"}))
    assert cells(log.column("a")) == [11.9, 1.234, 3, -0.25]


def test_a_label_that_is_also_its_columns_name_is_data(tmp_path):
    log = read_one(save(tmp_path, "flow,fault\n,warm-up\n,fault\n9.2,fault\n3.1,none\n9.4,fault\n"))
    assert cells(log.column("fault")) == ["warm-up", "fault", "fault", "none", "fault"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Temp,Hi,Low\ntime,Out,Temp,Temp\n", ["Temp Out", "Hi Temp", "Low Temp"]),
        (",Temp,Out,Wind\ntime,Out,Hum,Speed\n", ["Temp Out", "Out Hum", "Wind Speed"]),
        ("time,Temp,Temp,Hum\n,in,out,\n", ["Temp in", "Temp out", "Hum"]),
        (",north,,south\ntime,flow,heat,flow\n", ["north flow", "north heat", "south flow"]),
        (",a,a,b\n,x,y,x\ntime,,,\n", ["a x", "a y", "b x"]),
        ("Pump 7,,,\ntime,a,b,c\nUTC,V,V,A\n", ["a", "b", "c"]),
        ("time,1,2,3\n", ["1", "2", "3"]),
        ("", ["column2", "column3", "column4"]),
    ],
)
def test_columns_are_named_by_one_header_row_or_two_or_none(header, names, tmp_path):
    log = read_one(save(tmp_path, header + "".join(f"2026-03-13 10:0{row},{row},2.5,7\n" for row in range(5))))
    assert (list(log.columns), len(log)) == (names, 5)


@pytest.mark.parametrize(
    "header",
    [
        "Details,Values\nTime,Level\n",
        "Site,Creek\nTime zone,UTC\nSerial,A12\nModel,U20\nUnit,cm\nDate Time,Level\n",
        "Time,Level\ntime,cm\n",
    ],
)
def test_facts_about_the_logger_above_two_columns_are_no_header(header, tmp_path):
    log = read_one(save(tmp_path, header + "".join(f"2026-03-13 10:0{row},{row}.5\n" for row in range(5))))
    assert (list(log.columns), len(log)) == (["Level"], 5)


def test_a_first_row_with_words_is_not_taken_for_a_header(tmp_path):
    log = read_one(save(tmp_path, "1.5 ok\n2.5 worn\n3.5 ok\n"), columns="flow,state")
    assert (cells(log.column("flow")), cells(log.column("state"))) == ([1.5, 2.5, 3.5], ["ok", "worn", "ok"])


def test_a_log_may_have_one_column(tmp_path):
    log = read_one(save(tmp_path, "oil level\n1.5\n2\n3\n"))
    assert cells(log.column("oil level")) == [1.5, 2, 3]


@pytest.mark.parametrize("first", ["1.2.10", "10.0.0.12", "2024-05-01", "2024-05-01 08:00"])
def test_a_column_that_only_looks_like_a_date_is_not_the_clock(first, tmp_path):
    rows = "".join(f"{first},{1_800_000_000 + 60 * row},{row}\n" for row in range(9))
    log = read_one(save(tmp_path, "installed,timestamp,flow\n" + rows))
    assert (log.step_seconds, log.times[0]) == (60, 1_800_000_000)


def _zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("log.csv", CLEAN)


def _database(path):
    database = sqlite3.connect(path)
    database.execute("create table states (state)")
    database.close()


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("log.csv", lambda path: path.write_text(CLEAN, "utf-16"), 'UTF-16 text. Save it as "CSV UTF-8"'),
        ("log.csv", lambda path: path.write_text(CLEAN + "é", "latin-1"), "not UTF-8"),
        ("log.zip", _zip, "is a zip archive"),
        ("log.xlsx", _zip, "damaged or locked workbook"),
        ("log.db", _database, "is an SQLite database"),
        ("log.json", lambda path: path.write_text('[{"a": 1, "b": 2},\n{"a": 1, "b": 2}]'), "is a JSON file"),
        ("log.feather", lambda path: pd.DataFrame({"a": [1]}).to_feather(path), "Feather"),
        ("log.csv.gz", lambda path: path.write_bytes(gzip.compress(CLEAN.encode())[:-20]), "damaged gzip"),
        ("log.parquet", lambda path: path.write_bytes(pd.DataFrame({"a": [1]}).to_parquet()[:-9]), "damaged Parquet"),
    ],
)
def test_another_format_is_named(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_one(tmp_path / name)


def test_a_workbook_of_several_sheets_needs_one_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        for number, name in enumerate(["March", "April"]):
            pd.DataFrame({"a": [number] * 3, "b": "ok"}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="--sheet"):
        read_one(path)
    assert cells(read_one(path, sheet="April").column("a")) == [1, 1, 1]


@pytest.mark.parametrize("kind", [float, int, np.float32])
def test_a_masked_cell_is_empty(kind):
    array = np.ma.array([[1, 2], [3, 4], [5, 6]], kind, mask=[[0, 0], [1, 0], [0, 1]])
    records = np.ma.array([(1, 2), (3, 4), (5, 6)], [("a", kind), ("b", kind)], mask=[(0, 0), (1, 0), (0, 1)])
    for log in (read_one(array, columns=["a", "b"]), read_one(records), read_one({"a": array[:, 0], "b": array[:, 1]})):
        assert (cells(log.column("a")), cells(log.column("b"))) == ([1, None, 5], [2, 4, None])


def test_a_frame_is_read_by_its_index_and_left_as_it_was():
    index = pd.date_range("2026-07-01", periods=3, freq="5min", tz="Europe/Oslo")
    frame = pd.DataFrame({"flow": np.float32([19.8, -999, 19.9]), "open": pd.array([True, None, False])}, index)
    before, log = frame.copy(), read_one(frame)
    assert (cells(log.column("flow")), cells(log.column("open"))) == ([19.8, None, 19.9], [1, None, 0])
    assert "3 steps of 5min, from 2026-07-01 00:00:00 to 2026-07-01 00:10:00 (Europe/Oslo)" in told(log)
    pd.testing.assert_frame_equal(frame, before)
