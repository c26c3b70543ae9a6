"""Writing small logs, and reading them back."""

import numpy as np
import pandas as pd

from edgesched_models.recordings import LogOptions, account, read_logs

START = pd.Timestamp("2026-03-13 22:00")


def save(folder, text, name="log.csv", encoding="utf-8"):
    text = text.to_csv(index=False) if isinstance(text, pd.DataFrame) else text
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def read(logs, keep=(), **options):
    return read_logs(logs, LogOptions(**options), keep=keep)


def read_one(logs, keep=(), **options):
    (recording,) = read(logs, keep, **options)
    return recording


def told(recording):
    return account([recording])


def cells(column):
    return [column.cell(row) for row in range(len(column.numbers))]


def at(seconds):
    return START + pd.to_timedelta(np.asarray(seconds), unit="s")


def epoch(text):
    return pd.Timestamp(text).timestamp()
