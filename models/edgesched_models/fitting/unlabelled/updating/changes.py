"""What an update moved: as edits to the model file, and in words."""

from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Binned, Response
from edgesched_models.fitting.model_text import rounded
from edgesched_models.fitting.unlabelled.describing import in_words
from edgesched_models.fitting.unlabelled.updating.densities import alike_rows, quantiles
from edgesched_models.fitting.unlabelled.updating.editing import Document, Edits
from edgesched_models.fitting.unlabelled.updating.learning import Candidate
from edgesched_models.model_file.tables import Outline


def edits(old: Model, new: Model, document: Document) -> Edits:
    found: dict[tuple[str, ...], object] = {}

    def table(path: tuple[str, ...], before: Floats, after: Floats) -> None:
        if (moved := (before != after).any(axis=1)).any():
            rows = zip(moved, after, document.plain(*path), strict=True)
            found[path] = [rounded(row) if has_moved else written for has_moved, row, written in rows]

    for before, after in zip(old.variables, new.variables, strict=True):
        table(("variables", before.name, "transition"), before.table, after.table)
    for was, now in zip(old.sensors, new.sensors, strict=True):
        for key in ("mean", "sd", "edges"):
            if not np.array_equal(getattr(was.response, key, ()), numbers := getattr(now.response, key, ())):
                found["sensors", was.name, key] = np.asarray(numbers).tolist()
        if not isinstance(was.response, Gaussian):
            table(("sensors", was.name, "likelihood"), was.response.table, now.response.table)
        if was.usual != now.usual:
            found["sensors", was.name, "usual"] = list(now.usual)
    return found


def moved(old: Model, candidate: Candidate) -> list[dict[str, Any]]:
    """Each has the `part` of the model, `when` it applies, and how it was `before` and is `after`."""
    variables, new, found = old.variables, candidate.model, []
    outline = Outline(
        list(old.variable_index), [each.values for each in variables], [each.regimes for each in variables]
    )
    for at, sensor in enumerate(old.sensors):
        if offset := float(candidate.offsets[at]):
            after = f"{offset:+.3g} ({offset / candidate.spreads[at]:+.1f} sd)"
            found.append({"part": sensor.name, "when": "offset in every state", "before": "0", "after": after})
        for row in np.sort(alike_rows(sensor.response)[0]).tolist():
            if (before := row_text(sensor.response, row)) != row_text(candidate.tables.sensors[at].response, row):
                when, after = outline.describe_row(sensor.watches, row), row_text(new.sensors[at].response, row)
                found.append({"part": sensor.name, "when": when, "before": before, "after": after})
    for was, now in zip(variables, new.variables, strict=True):
        for row in np.flatnonzero((was.table != now.table).any(axis=1)).tolist():
            column = int(np.abs(was.table[row] - now.table[row]).argmax())
            when = f"{outline.describe_row(was.parents, row)} to {was.values[column // was.regimes]}"
            before, after = (f"{each.table[row, column]:.4g}" for each in (was, now))
            found.append({"part": was.name, "when": when, "before": before, "after": after})
    return found


def row_text(response: Response, row: int) -> str:
    if isinstance(response, Gaussian):
        return in_words({"mean": response.mean[row], "sd": response.sd[row]})
    if isinstance(response, Binned) and len(response.edges) > 2:
        return "mostly {:.4g} to {:.4g}".format(*(quantiles(response, share)[row] for share in (0.25, 0.75)))
    return " ".join(f"{each:.0%}" for each in response.table[row])
