"""Reading cells as numbers and words, however the numbers are spelt."""

import re
import unicodedata
from numbers import Number

import numpy as np
import pandas as pd

from edgesched.arrays import Floats, Value
from edgesched.errors import InputError
from edgesched_models.recordings.column import Column

# Not pandas's own list, which holds "None": that is a likely label.
EMPTY = ["", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL"]
_GROUPED = r"[-+]?[1-9]\d{0,2}(\%s\d{3})+"
GROUPED_BY = {mark: re.compile(_GROUPED % mark + rf"(\{other}\d*)?") for mark, other in (",.", ".,")}
DECIMAL = {mark: re.compile(rf"[-+]?[\d{other}]*\{mark}\d+([eE][-+]?\d+)?") for mark, other in (",.", ".,")}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LATE_MINUS = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_SPACED = re.compile(r"[-+]?\d{1,3}([ '\u2019]\d{3})+([.,]\d+)?")
_TRUTHS = {"true": 1, "false": 0}


def read_cells(cells: pd.Series, decimal: str | None, source: str) -> Column:
    if pd.api.types.is_numeric_dtype(cells) and str(cells.dtype).lower() != "float32":
        return Column(_finite(cells.to_numpy(float, na_value=np.nan)))
    codes, distinct = pd.factorize(cells)
    if str(cells.dtype).lower() == "float32":  # by its shortest spelling, so that 19.8 is not 19.799999237
        return Column(_finite(np.append(distinct.to_numpy(np.float32).astype(str).astype(float), np.nan)[codes]))
    objects = distinct.to_numpy(object)
    numbers = np.full(len(objects) + 1, np.nan)  # the last is for a code of -1
    if decimal != ",":
        numbers[:-1] = pd.to_numeric(objects, errors="coerce")
    others = np.flatnonzero(np.isnan(numbers[:-1]))
    values = [_value(cell, decimal) for cell in objects[others].tolist()]
    words = [each for each in values if isinstance(each, str) and not GROUPED_BY[","].fullmatch(each)]
    if decimal is None and 2 * sum(bool(DECIMAL[","].fullmatch(each)) for each in words) > len(words):
        return read_cells(cells, ",", source)
    for code, value in zip(others, values, strict=True):
        if decimal is None and isinstance(value, str) and GROUPED_BY[","].fullmatch(value):
            raise InputError(
                f"{source}: line {cells.index[codes == code][0]}, column {cells.name}: the comma in {value!r} "
                'may mark decimals or thousands. Give --decimal "," or --decimal ".".'
            )
    places = np.full(len(numbers), -1)
    places[others] = np.arange(len(others))
    rest = Column.of(places, values)
    return Column(_finite(np.fmax(numbers, rest.numbers)), rest.words, rest.word_codes)[codes]


def _finite(numbers: Floats) -> Floats:
    return np.where(np.abs(numbers) < 1e150, numbers, np.nan)


def _value(cell: object, decimal: str | None) -> Value | None:
    cell, decimal = unicodedata.normalize("NFC", str(cell).strip()), "." if isinstance(cell, Number) else decimal
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if late := _LATE_MINUS.fullmatch(text):
        text = "-" + (late[1] or late[2])
    if _SPACED.fullmatch(text):
        text = re.sub(r"[ '\u2019]", "", text)
    if decimal:
        grouping = "." if decimal == "," else ","
        text = (text.replace(grouping, "") if GROUPED_BY[grouping].fullmatch(text) else text).replace(decimal, ".")
    if _NUMBER.fullmatch(text):
        return float(text)
    return None if cell in EMPTY else _TRUTHS.get(cell.lower(), cell)
