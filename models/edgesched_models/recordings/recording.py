"""A recorded log as columns of cells, whatever kind of file it came from."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.errors import InputError, unknown_name

IDLE = "none"
DAY = 86400.0
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+|,(?!\d{3}(?!\d))\d+)?) ?([^\d\s.,:+-]\S*)")  # 1,234 could be either


def _folded(text: str) -> str:
    """The same for spellings that a reader would take as one word: "Off", "off." and " OFF"."""
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()


def plain_name(name: str) -> str:
    """What is left of a column's name without its letter case and word separators."""
    return re.sub(r"[\s_-]+", "", _folded(name))


def _find(name: str, names: Collection[str]) -> str | None:
    similar = [name] if name in names else [each for each in names if plain_name(each) == plain_name(name)]
    return similar[0] if len(similar) == 1 else None


def tidy(number: float) -> Value:
    """A whole number as an int, so that the label 1.0 is written 1."""
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def usual_step(seconds: Floats) -> float:
    """The usual time from row to row, to three figures; NaN if there is none."""
    changes = np.abs(np.diff(seconds[~np.isnan(seconds)]))
    if not changes.any():
        return np.nan
    median = np.quantile(changes[changes > 0], 0.5, method="lower")
    if (changes == 0).mean() > 0.25:  # the clock is coarser than the rows
        step = changes[changes < 1.5 * median].mean()
    else:
        step = changes[np.abs(changes - median) <= median / 2].mean()
    for unit in (DAY, 3600.0, 60.0, 1.0):
        if step > 0.9 * unit and abs(step / (round(step / unit) * unit) - 1) < 0.005:
            return round(float(step) / unit) * unit
    return float(f"{step:.3g}")


def _key(value: Value) -> float | str:
    """Words match however they are spelt, and a number matches its spelling as text."""
    try:
        number = float(value)
    except ValueError:
        number = np.nan
    return number if np.isfinite(number) else _folded(str(value))


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is a number, a word, or empty."""

    numbers: Floats  # [row]; NaN where there is no number
    words: tuple[str, ...] = ()
    word_codes: Ints | None = None  # [row] places in `words`, or -1; None if there are no words

    @classmethod
    def of(cls, codes: Ints, values: Sequence[Value | None]) -> "Column":
        """The column whose cells are `values[code]`. A code of -1 is an empty cell, as is None."""
        numbers = np.array([*(np.nan if isinstance(each, str | None) else each for each in values), np.nan], float)
        words = {each: None for each in values if isinstance(each, str)}
        places: dict[object, int] = {word: place for place, word in enumerate(words)}
        word_codes = np.array([*(places.get(each, -1) for each in values), -1], np.int32)
        return cls(numbers[codes], tuple(words), word_codes[codes] if words else None)

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if len(parts) == 1:
            return parts[0]
        numbers = np.concatenate([part.numbers for part in parts])
        places = {word: place for place, word in enumerate(dict.fromkeys(w for part in parts for w in part.words))}
        if not places:
            return cls(numbers)
        codes = [np.array([*map(places.get, part.words), -1], np.int32)[part.word_places] for part in parts]
        return cls(numbers, tuple(places), np.concatenate(codes))

    def __getitem__(self, rows: Ints | slice) -> "Column":
        return Column(self.numbers[rows], self.words, None if self.word_codes is None else self.word_codes[rows])

    @property
    def word_places(self) -> Ints:
        return np.full(len(self.numbers), -1, np.int32) if self.word_codes is None else self.word_codes

    @property
    def filled(self) -> Bools:
        filled: Bools = ~np.isnan(self.numbers) | (self.word_places >= 0)
        return filled

    def cell(self, row: int) -> Value | None:
        if self.word_codes is not None and self.word_codes[row] >= 0:
            return self.words[int(self.word_codes[row])]
        number = self.numbers.item(row)
        return None if number != number else tidy(number)

    def distinct(self) -> tuple[Value, ...]:
        """The numbers in rising order, then the words. Of several spellings of one, the commonest is kept."""
        counts = np.bincount(self.word_places + 1, minlength=len(self.words) + 1)[1:]
        spellings = {_folded(self.words[place]): self.words[place] for place in counts.argsort() if counts[place]}
        numbers = np.unique(self.numbers[~np.isnan(self.numbers)]).tolist()
        return (*map(tidy, numbers), *(spellings[key] for key in sorted(spellings)))

    def without_unit(self) -> "Column":
        """If its words are numbers that all end in the same unit, such as 52% or 3.2 V, then those numbers."""
        matches = [match for word in self.words if (match := _WITH_UNIT.fullmatch(word))]
        if len(matches) < len(self.words) or len({match[2] for match in matches}) != 1:
            return self
        numbers = np.array([float(match[1].replace(",", ".")) for match in matches])
        return Column(np.where(self.word_places < 0, self.numbers, numbers[self.word_places]))

    def or_idle(self) -> "Column":
        """For a control column. If most cells are empty, it lists actions, and an empty cell means IDLE."""
        empty = ~self.filled
        if empty.mean() <= 0.5:
            return self
        return Column(self.numbers, (*self.words, IDLE), np.where(empty, len(self.words), self.word_places))

    def places_in(self, values: Sequence[Value]) -> Ints:
        """[row]: each cell's place among `values`, or -1 if it is empty or is none of them."""
        places: dict[object, int] = {_key(value): place for place, value in enumerate(values)}
        places |= {value: place for place, value in enumerate(values)}
        codes, numbers = pd.factorize(self.numbers)
        by_number = np.array([*(places.get(number, -1) for number in numbers.tolist()), -1])
        by_word = np.array([*(places.get(word, places.get(_key(word), -1)) for word in self.words), -1])
        found: Ints = np.maximum(by_number[codes], by_word[self.word_places])
        return found


@dataclass(frozen=True, eq=False)
class Recording:
    """One unbroken log, in the order of time."""

    source: str
    columns: dict[str, Column]  # without those that gave the time
    lines: Ints  # [row] where each row stands in the file, for messages
    elapsed: Floats | None = None  # [row] seconds on a steady clock; None if the rows are simply steps
    times: Floats | None = None  # [row] seconds since 1970, where the log has dates that can be read only one way
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed in reading it
    labels: dict[str, Column] = field(default_factory=dict)  # states that came from elsewhere than the columns
    control: Column | None = None  # a gateway's log has a field for it
    step_numbers: Ints | None = None  # [row] as a gateway's log counts them
    time_columns: tuple[str, ...] = ()
    unitless: bool = False  # nothing says that `elapsed` is in seconds
    asset: str | None = None
    step_seconds: float = 1.0
    zone: tzinfo | None = None  # None if the log names none; `times` then reads its wall clock as UTC
    held: dict[str, Bools] = field(default_factory=dict)  # on-change column -> [row] whether it repeats a report
    sparse: bool = False  # a gateway's policy chose which cells to fill

    @property
    def steps(self) -> Ints:
        """[row]: its step, rising from 0. A step with no row is a gap."""
        gaps = self.gaps(self.step_seconds)
        return gaps.cumsum() - gaps[0]

    @property
    def local_times(self) -> Floats | None:
        """[row]: `times` on the wall clock, so that the remainder by DAY is the time of day."""
        if self.times is None or self.zone is None:
            return self.times
        local = pd.to_datetime(self.times, unit="s", utc=True).tz_convert(self.zone).tz_localize(None)
        return (local - pd.Timestamp(0)).total_seconds().to_numpy()

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case and spacing."""
        return _find(name, self.columns)

    def column(self, name: str) -> Column:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.source}: {unknown_name('column', name, [*self.columns, *self.labels])}")
        return self.columns[found]

    def label(self, name: str) -> Column | None:
        """The true values of a state, if the log has them."""
        for columns in (self.labels, self.columns):
            if (found := _find(name, columns)) is not None:
                return columns[found]
        return None

    def gaps(self, step_seconds: float) -> Ints:
        """[row]: the steps since the row before, at least 1. Every row counts as a step of its own."""
        if self.elapsed is None:
            return np.ones(len(self), np.int64)
        usual = usual_step(self.elapsed)
        if self.unitless and usual > 0:
            step_seconds = usual
        if usual < step_seconds / 1.5:
            raise InputError(
                f"{self.source}: has a row every {usual:g} s, but the step is {step_seconds:g} s. "
                "Give a log with one row for each step, or fit with a shorter --step."
            )
        steps = np.diff(self.elapsed, prepend=self.elapsed[0]) / step_seconds
        ticks = np.flatnonzero(steps)
        steps[ticks] -= np.diff(ticks, prepend=0) - 1  # rows that shared a time took up some of the wait after it
        return np.clip(np.rint(steps), 1, 1e12).astype(np.int64)
