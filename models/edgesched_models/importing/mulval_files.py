"""MulVAL's two CSV files, VERTICES and ARCS, as a checked graph."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from edgesched.errors import InputError
from edgesched.storage.files import file_errors
from edgesched_models.importing.source import read_text

_PREMISES = {"OR": ("AND", "LEAF"), "AND": ("OR", "LEAF"), "LEAF": ()}
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d*)?([eE][-+]?\d\d?)?")


@dataclass(frozen=True, eq=False)
class Vertex:
    number: int
    label: str
    kind: str  # OR is a derived fact, AND a rule, and LEAF a given fact
    probability: float | None  # its metric, where that can only be meant as one
    premises: list["Vertex"] = field(default_factory=list)


def find_pair(source: Path) -> tuple[Path, Path] | None:
    """The vertices and arcs files, if `source` is their folder or a CSV file."""
    if source.is_dir():
        folder, name = source, "vertices.csv"
    elif source.is_file() and source.suffix.lower() == ".csv" and re.search("vertices|arcs", source.name.lower()):
        folder, name = source.parent, source.name.lower()
    else:
        return None
    with file_errors(folder, "list"):
        present = {path.name.lower(): path for path in (*sorted(folder.iterdir()), source)}
    vertices, arcs = (re.sub("vertices|arcs", word, name) for word in ("vertices", "arcs"))
    for wanted in (vertices, arcs):
        if wanted not in present:
            raise InputError(
                f"{folder}: has no {wanted.upper()}. A MulVAL graph is VERTICES.CSV and ARCS.CSV together."
            )
    return present[vertices], present[arcs]


def read_graph(vertices_path: Path, arcs_path: Path) -> list[Vertex]:
    """The vertices in the order of their numbers, each with its premises."""
    vertices: dict[int, Vertex] = {}
    for place, cells in _rows(vertices_path):
        vertex = _vertex(place, cells)
        if vertices.setdefault(vertex.number, vertex) is not vertex:
            raise InputError(f"{place}: vertex {vertex.number} is listed twice. Give the files of one MulVAL run.")
    arcs = set()
    for place, cells in _rows(arcs_path):
        ends = [vertices.get(_number(cell)) for cell in cells[:2]]
        if len(ends) < 2 or ends[0] is None or ends[1] is None:
            raise InputError(
                f"{place}: an arc needs two vertices that {vertices_path.name} lists. Are they of one run?"
            )
        conclusion, premise = ends[0], ends[1]
        if premise.kind not in _PREMISES[conclusion.kind]:
            raise InputError(
                f"{place}: an arc cannot lead from {conclusion.kind} vertex {conclusion.number} to {premise.kind} "
                f"vertex {premise.number}. MulVAL's arcs run from a conclusion to its premise; are the columns swapped?"
            )
        arcs.add((conclusion.number, premise.number))
    for first, second in sorted(arcs):
        vertices[first].premises.append(vertices[second])
    for vertex in vertices.values():
        if vertex.kind != "LEAF" and not vertex.premises:
            raise InputError(f"{arcs_path}: {vertex.kind} vertex {vertex.number} has no arc. Is the file cut short?")
    return [vertices[number] for number in sorted(vertices)]


def _number(cell: str) -> int:
    """The vertex number in a cell, or -1."""
    return int(float(cell)) if _NUMBER.fullmatch(cell) and float(cell).is_integer() else -1


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row's place and cells. MulVAL writes no header, but a person may have added one, or a title."""
    text = read_text(path)
    separator = re.search(r'^[ "]*\d[\d.eE+]*[ "]*([,;\t|])', text, re.MULTILINE)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator[1] if separator else ",", skipinitialspace=True)
    started = False
    try:
        for row in reader:
            cells, place = [cell.strip() for cell in row], f"{path}, line {reader.line_num}"
            if not any(cells) or cells[0].startswith("#"):
                continue
            if _number(cells[0]) >= 0:
                started = True
                yield place, cells
            elif started or (len(cells) > 2 and _NUMBER.fullmatch(cells[-1])):
                raise InputError(f"{place}: starts with {cells[0][:40]!r}, not a vertex number. Mend or remove it.")
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None


def _vertex(place: str, cells: list[str]) -> Vertex:
    number, label, kind, metric, *_ = (*cells, "", "", "")
    try:
        probability = float(metric.replace(",", ".") or 0)
    except ValueError:
        raise InputError(f"{place}: the metric {metric[:40]!r} is not a number. Mend it, or leave it empty.") from None
    if kind.upper() not in _PREMISES:
        raise InputError(f"{place}: needs a number, a label in quotes, then OR, AND or LEAF; not {kind[:40]!r}.")
    # MulVAL writes 0 for no metric, and 1 for any given fact. So only on a rule does 1 say something: it is certain.
    stated = 0 < probability < 1 or (probability == 1 and kind.upper() == "AND")
    return Vertex(_number(number), label, kind.upper(), probability if stated else None)
