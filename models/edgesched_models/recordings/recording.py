"""A recorded log as columns of cells, whatever kind of file it came from."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import compress

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.errors import InputError, unknown_name
from edgesched.model.zones import named_zone
from edgesched_models.recordings.clocks.zones import wall_clock
from edgesched_models.recordings.ledger import Ledger

IDLE = "none"
DAY = 86400.0
FEW_WORDS = 5  # so few, such as "10%" and "50%", may as well stay a list
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+|,(?!\d{3}(?!\d))\d+)?) ?([^\d\s.,:+-]\S*)")  # 1,234 could be either


def _folded(text: str) -> str:
    """The same for spellings that a reader would take as one word: "Off", "off." and " OFF"."""
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()


def plain_name(name: str) -> str:
    """What is left of a column's name without its letter case and word separators."""
    return re.sub(r"[\s_-]+", "", _folded(name))


def find_name(name: str, names: Collection[str]) -> str | None:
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
    step = changes[np.abs(changes - median) <= median / 2].mean()
    if (changes == 0).mean() > 0.25:  # the clock is coarser than the rows
        step *= (np.count_nonzero(changes) + 1) / (len(changes) + 1)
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

    def pruned(self) -> "Column":
        """Without the words that no cell holds."""
        if self.word_codes is None:
            return self
        used = np.bincount(self.word_codes + 1, minlength=len(self.words) + 1)[1:] > 0
        places = np.append(used.cumsum() - 1, -1).astype(np.int32)
        return Column(self.numbers, tuple(compress(self.words, used)), places[self.word_codes] if used.any() else None)

    def emptied(self, cells: Bools) -> "Column":
        codes = None if self.word_codes is None else np.where(cells, -1, self.word_codes)
        return Column(np.where(cells, np.nan, self.numbers), self.words, codes).pruned()

    def changes(self) -> Bools:
        """[row after the first]: whether its cell differs from the one before."""
        numbers = np.nan_to_num(self.numbers, nan=np.inf)
        changed: Bools = (numbers[1:] != numbers[:-1]) | (np.diff(self.word_places) != 0)
        return changed

    def without_unit(self) -> "Column":
        """If most of its words are numbers that all end in the same unit, such as 52% or 3.2 V, then those numbers."""
        matches = [_WITH_UNIT.fullmatch(word) for word in self.words]
        if 2 * matches.count(None) > len(matches) or len({match[2] for match in matches if match}) != 1:
            return self
        values = [
            float(each[1].replace(",", ".")) if each else word for each, word in zip(matches, self.words, strict=True)
        ]
        words = Column.of(self.word_places, values)
        return replace(words, numbers=np.fmax(self.numbers, words.numbers))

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
        numbers = {key: place for key, place in places.items() if not isinstance(key, str)}
        codes = pd.Index(list(numbers), float).get_indexer(pd.Index(self.numbers)) if numbers else -1
        by_number = np.array([*numbers.values(), -1])
        by_word = np.array([*(places.get(word, places.get(_key(word), -1)) for word in self.words), -1])
        found: Ints = np.maximum(by_number[codes], by_word[self.word_places])
        return found


@dataclass(frozen=True, eq=False)
class Recording:
    """One asset's log, in the order of time, with each row on a step of its own."""

    source: str
    columns: dict[str, Column]
    lines: Ints  # [row] where each row stands in the file, for messages
    steps: Ints  # [row] rising from 0; a step with no row is a gap
    step_seconds: float = 1.0
    asset: str | None = None
    times: Floats | None = None  # [row] seconds since 1970, where the log has dates that can be read only one way
    zone: tzinfo | None = None  # None if the log names none; `times` then reads its wall clock as UTC
    counter: Floats | None = None  # [row] a gateway's step number, or the time in a log with no dates
    labels: dict[str, Column] = field(default_factory=dict)  # states that came from elsewhere than the columns
    control: Column | None = None  # a gateway's log has a field for it
    held: dict[str, Bools] = field(default_factory=dict)  # on-change column -> [row] whether it repeats a report
    sparse: bool = False  # a gateway's policy chose which cells to fill
    time_columns: tuple[str, ...] = ()  # the file's columns that gave the time or the asset, or were not chosen
    notes: list[str] = field(default_factory=list)  # what was assumed in lining it up with a model
    ledger: Ledger = field(default_factory=Ledger)  # what was skipped or assumed in reading it and its fellows

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Ints | slice) -> "Recording":
        """Some of its rows, in order."""
        return replace(
            self,
            columns={name: column[rows].pruned() for name, column in self.columns.items()},
            lines=self.lines[rows],
            steps=self.steps[rows] - self.steps[rows][0],
            times=None if self.times is None else self.times[rows],
            counter=None if self.counter is None else self.counter[rows],
            labels={name: column[rows] for name, column in self.labels.items()},
            control=None if self.control is None else self.control[rows],
            held={name: repeats[rows] for name, repeats in self.held.items()},
            notes=list(self.notes),
        )

    @property
    def local_times(self) -> Floats | None:
        """[row]: `times` on the wall clock, so that the remainder by DAY is the time of day."""
        return None if self.times is None else wall_clock(self.times, self.zone)

    def wall_times(self, timezone: str | None) -> Floats | None:
        """[row] on the wall clock of a model with this zone. A log that names no zone is taken to be on it already."""
        return replace(self, zone=named_zone(timezone) if timezone and self.zone else self.zone).local_times

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case and spacing."""
        return find_name(name, self.columns)

    def column(self, name: str) -> Column:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.source}: {unknown_name('column', name, [*self.columns, *self.labels])}")
        return self.columns[found]

    def label(self, name: str) -> Column | None:
        """The true values of a state, if the log has them."""
        for columns in (self.labels, self.columns):
            if (found := find_name(name, columns)) is not None:
                return columns[found]
        return None
