"""One table, written in each layout and format, gives one recording and one model."""

import gzip

import numpy as np
import pandas as pd
import pytest

from edgesched_models.fitting import fit
from log_files import cells, read, read_one, save
from support import shared


def random_table(seed, rows=240):
    """With gaps and empty cells."""
    random = np.random.default_rng(seed)
    busy = np.arange(rows) // random.integers(12, 30) % 2
    steps = random.choice([1, 4], rows, p=[0.98, 0.02]).cumsum()
    start = pd.Timestamp("2026-01-13 21:00") + pd.Timedelta(days=int(random.integers(12)))
    table = pd.DataFrame({"time": start + steps * pd.Timedelta(minutes=int(random.choice([1, 10, 60])))})
    for name, level, places in (("co2", 600, 1), ("air temp", 20, 3)):
        table[name] = (level * (1 + 0.1 * busy + 0.03 * random.normal(size=rows))).round(places)
        table.loc[random.random(rows) < 0.05, name] = np.nan
    return table.assign(room=np.array(["empty", "busy"])[busy])


def melted(table, columns):
    long = table.melt("time").dropna()
    return long.set_axis(columns, axis=1)


def split_date(table):
    parts = {name: getattr(table.time.dt, name.lower()) for name in ("Year", "Month", "Day", "Hour", "Minute")}
    return pd.DataFrame(parts).join(table.drop(columns="time"))


def influx(table):
    long = melted(table, ["_time", "_field", "_value"])
    return long.assign(_time=long["_time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"), _start="2026-01-01T00:00:00Z", table=0)


LAYOUTS = {
    "wide": (lambda table: table, {}),
    "newest first": (lambda table: table[::-1], {}),
    "shuffled": (lambda table: table.sample(frac=1, random_state=0), {}),
    "long": (lambda table: melted(table, ["Timestamp", "TagName", "Value"]), {}),
    "long by time": (lambda table: melted(table, ["when", "a", "b"]).sort_values("when"), {"long": "a,b"}),
    "long with its state": (lambda table: table.melt(["time", "room"]), {}),
    "InfluxDB": (influx, {}),
    "split date": (split_date, {}),
    "day first": (lambda table: table.assign(time=table.time.dt.strftime("%d/%m/%Y %H:%M")), {}),
    "epoch": (lambda table: table.assign(time=(table.time - pd.Timestamp(0)) // pd.Timedelta("1ms")), {}),
    "evident codes": (lambda table: table.fillna(-9999), {}),
    "given codes": (lambda table: table.fillna(0), {"missing": 0}),
    "two assets": (
        lambda table: pd.concat([table.assign(id=1), table.assign(id=2, co2=5.0)]).sort_values("time"),
        {"asset": "id", "only_assets": "1"},
    ),
}


def written(name, write):
    def to_file(table, folder):
        write(table, folder / name)
        return folder / name

    return to_file


def typed(table):
    """Parquet has one type for a column."""
    return table.astype({name: str for name in table if table[name].dtype == object})


FORMATS = {
    "frame": lambda table, folder: table,
    "csv": lambda table, folder: save(folder, table),
    "tabs and blank lines": lambda table, folder: save(folder, table.to_csv(sep="\t", index=False) + "\n\n"),
    "gzip": written("log.csv.gz", lambda table, path: path.write_bytes(gzip.compress(table.to_csv().encode()))),
    "parquet": written("log.parquet", lambda table, path: typed(table).to_parquet(path)),
    "xlsx": written("log.xlsx", lambda table, path: table.to_excel(path, index=False, startrow=1)),
}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_in_each_format_gives_the_table_and_accounts_for_every_row(layout, form, tmp_path):
    table = random_table([list(LAYOUTS).index(layout), list(FORMATS).index(form)], rows=120)
    reshape, options = LAYOUTS[layout]
    shaped = reshape(table)
    log = read_one(FORMATS[form](shaped, tmp_path), ["room"], **options)
    assert log.times.tolist() == [each.timestamp() for each in table.time]
    assert (log.steps * log.step_seconds).tolist() == (log.times - log.times[0]).tolist()
    assert {name: cells(column) for name, column in log.columns.items()} == {
        name: [each if each == each else None for each in table[name]] for name in table.columns[1:]
    }
    assert log.ledger.rows - log.ledger.skipped.total() == (len(table) if "asset" in options else len(shaped))


def test_each_layout_and_format_gives_the_same_model(tmp_path):
    table, texts = random_table(0), set()
    for layout, form in zip(
        ["wide", "long", "InfluxDB", "split date", "evident codes", "shuffled"], FORMATS, strict=True
    ):
        text = fit(FORMATS[form](LAYOUTS[layout][0](table), tmp_path), "room").text
        texts.add("".join(line for line in text.splitlines() if not line.startswith("#")))
    assert len(texts) == 1


@pytest.mark.parametrize(
    ("name", "options", "rows", "step", "column", "filled"),
    [
        ("air/AirQualityUCI.csv", {}, 9357, 3600, "NO2(GT)", 7715),
        ("air/PRSA_Data_Dongsi_20130301-20170228.csv", {}, 35064, 3600, "PM2.5", 34314),
        ("engines/train_FD001.txt", {"asset": "1", "time": "2"}, 20631, 1, "column26", 20631),
        ("hydraulic/test.csv", {}, 777, 60, "PS1", 777),
        ("occupancy/datatest2.txt", {}, 9752, 60, "CO2", 9752),
        ("river/WaterLab2019.csv", {"until": "2019-01-02"}, 96, 900, "turb_cor", 96),
        ("skab/other/1.csv", {}, 745, 1, "Current", 745),
    ],
)
def test_public_files_are_read_as_they_are(name, options, rows, step, column, filled):
    logs = read(shared(f"data/{name}"), **options)
    assert (sum(map(len, logs)), logs[0].step_seconds) == (rows, step)
    assert sum(log.column(column).filled.sum() for log in logs) == filled
