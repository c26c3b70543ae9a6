"""Long layouts, assets and missing-value codes."""

import numpy as np
import pandas as pd
import pytest

from edgesched import InputError
from log_files import at, cells, read, read_one, save, told


def two_series(column, offset=0.0, jitter=0.0):
    random = np.random.default_rng(0)
    parts = [
        pd.DataFrame({"time": at(60 * np.arange(40) + shift + jitter * random.random(40)), column: name})
        for name, shift in (("A", 0), ("B", offset))
    ]
    return pd.concat(parts).assign(x=random.normal(size=80), state=["ok"] * 40 + ["bad"] * 40)


@pytest.mark.parametrize("stacked", [True, False])
@pytest.mark.parametrize(("column", "offset", "jitter"), [("which", 0, 0), ("which", 30, 0), ("device", 7, 200)])
def test_series_that_run_side_by_side_are_never_merged(column, offset, jitter, stacked):
    frame = two_series(column, offset, jitter)
    frame = frame if stacked else frame.sort_values("time")
    with pytest.raises(InputError, match=f"give --asset {column}"):
        read(frame, ["state"])
    logs = read(frame, ["state"], asset=column)
    assert {log.asset: log.column("state").distinct() for log in logs} == {"A": ("ok",), "B": ("bad",)}


def test_a_noisy_sensor_of_words_is_no_asset():
    wind = np.random.default_rng(0).choice(list("NESW"), 200)
    assert len(read_one(pd.DataFrame({"time": at(60 * np.arange(200)), "wind": wind, "x": 1.5}))) == 200


def test_units_that_each_count_their_cycles_are_read_by_options_alone(tmp_path):
    path = save(tmp_path, "".join(f"{unit} {n + 1} {n / 7:.2f}  \n" for unit in (1, 2, 3) for n in range(20 + unit)))
    with pytest.raises(InputError, match="--asset column1 --time column2"):
        read(path)
    labels = pd.DataFrame({"unit": [2, 2, 3, 3], "cycle": [1, 20, 1, 21], "wear": ["ok", "failing"] * 2})
    logs = read(path, columns="unit,cycle", asset="unit", time="cycle", only_assets="2..9", labels=labels, since=19)
    assert [cells(log.label("wear")) for log in logs] == [["ok", *["failing"] * 3], ["ok", "ok", *["failing"] * 3]]


def test_a_long_layout_with_unknown_names_is_settled_by_the_option():
    frame = two_series("what").drop(columns="state")
    with pytest.raises(InputError, match="--long what,COLUMN"):
        read(frame)
    assert list(read_one(frame, long="what,x").columns) == ["A", "B"]


def test_a_tag_that_parts_a_long_log_must_be_named():
    frame = two_series("host").drop(columns="state").rename(columns={"x": "_value"}).assign(_field="temp")
    with pytest.raises(InputError, match="--asset host"):
        read(frame)
    assert [(log.asset, list(log.columns)) for log in read(frame, asset="host")] == [("A", ["temp"]), ("B", ["temp"])]
    assert list(read_one(frame.rename(columns={"host": "_measurement"})).columns) == ["A", "B"]


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad - comm failure"), (192, 24)])
def test_a_historians_bad_values_are_missing(good, bad):
    frame = pd.DataFrame({"DateTime": at([0, 0, 60, 60]), "TagName": ["a", "b"] * 2, "Value": [1, 2, 0, 4]})
    log = read_one(frame.assign(Quality=[good, good, bad, good]))
    assert (cells(log.column("a")), cells(log.column("b"))) == ([1, None], [2, 4])


def with_code(values, code, count=5):
    return pd.DataFrame({"x": [*values, *[code] * count]})


NOISE = np.random.default_rng(0).normal(size=400)


@pytest.mark.parametrize(
    ("values", "code", "count", "evident"),
    [
        (20 + NOISE, -999, 5, True),
        (20 + NOISE, -9999, 1, True),
        (20 + NOISE, -200, 4000, True),
        (np.exp(5 + NOISE), -200, 5, True),
        (NOISE > 0, 65535, 5, True),
        (101_300 + 500 * NOISE, 65535, 5, True),
        ([*(20 + NOISE), -9999, -9999, 1e6], -999, 5, True),
        (100 * NOISE, -200, 5, False),
        (np.linspace(0, 65000, 400), 65535, 50, False),
        ([0, 200, 400] * 50, -200, 50, False),
    ],
)
def test_a_code_is_missing_only_if_it_stands_apart(values, code, count, evident):
    log = read_one(with_code(np.asarray(values, float), code, count))
    assert (log.column("x").numbers == code).sum() == (0 if evident else count)
    assert (f"code {code} (--missing none keeps it): {count:,} in x" in told(log)) == evident


def test_missing_takes_numbers_and_words_and_can_turn_the_guess_off():
    frame = pd.DataFrame({"x": [1, 0, 2, -999, -999], "state": ["ok", "?", "ok", "worn", "worn"]})
    log = read_one(frame, missing=["0.0", "?", "none"])
    assert cells(log.column("x")) == [1, None, 2, -999, -999]
    assert cells(log.column("state")) == ["ok", None, "ok", "worn", "worn"]


def test_a_code_with_a_unit_and_a_remark_among_numbers_are_missing():
    log = read_one(with_code([*(f"{9 + each:.2f} V" for each in NOISE), "ERR"], "-999 V"))
    assert cells(log.column("x"))[399:] == [round(9 + NOISE[-1], 2), *[None] * 6]


def test_sensors_chooses_columns_even_with_commas_in_their_names():
    frame = pd.DataFrame({"CO2, ppm": [1, 2], "b": [1, 2], "c": [1, 2], "state": [0, 1]})
    assert list(read_one(frame, ["state"], sensors="CO2, ppm,C").columns) == ["CO2, ppm", "c", "state"]
    with pytest.raises(InputError, match="--sensors: unknown column 'd'"):
        read(frame, sensors="b,d")
