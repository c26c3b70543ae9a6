"""Other tools' files to model files: Boolean networks and MulVAL attack graphs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.storage.files import write_with_backup
from edgesched_models.importing.mulval import read_attack_graph
from edgesched_models.importing.mulval_files import find_pair
from edgesched_models.importing.networks import read_network
from edgesched_models.importing.source import Assumptions, Translation
from edgesched_models.model_file import parse_model, writing
from edgesched_models.model_path import check_model_path

__all__ = ["Assumptions", "Imported", "import_model"]


@dataclass(frozen=True, eq=False)
class Imported:
    model: Model
    kind: str  # of the source, such as "SBML-qual network"
    notes: tuple[str, ...]  # what the source did not say, and what stands in for it


def import_model(
    source: str | Path,
    output: str | Path,
    assumptions: Assumptions | None = None,
    *,
    force: bool = False,
    tell: Callable[[str], object] = lambda message: None,
) -> Imported:
    """Write the model file for a network file, or for a MulVAL folder or either of its CSV files.

    An earlier model file is kept as a backup, and `tell` is given its name.
    """
    source, output, assumptions = Path(source), Path(output), assumptions or Assumptions()
    pair = find_pair(source)
    if output.resolve() in [path.resolve() for path in pair or [source]]:
        raise InputError(f"{output}: is the file being imported. Give -o another name, such as model.toml.")
    check_model_path(output, force=force, any_name=True)
    found = read_attack_graph(*pair, assumptions) if pair else read_network(source, assumptions)
    notes = (
        *found.notes,
        f"Each variable has a sensor of its name, which is wrong with probability {assumptions.sensor_error:g} "
        "(--sensor-error).",
    )
    text = _model_text(found, notes, assumptions.sensor_error)
    model = parse_model(text, str(source))
    write_with_backup(output, text.encode(), tell)
    return Imported(model, found.kind, notes)


def _model_text(found: Translation, notes: tuple[str, ...], error: float) -> str:
    right = float(f"{1 - error:.15g}")
    sensors = {name: {"watches": [name], "likelihood": [[right, error], [error, right]]} for name in found.variables}
    remarks = [f"Imported from the {found.kind} {found.path.name}.", *notes]
    top = {"name": found.name} | ({"step": found.step} if found.step else {})
    return writing.document(
        [*(line for remark in remarks for line in writing.comment(remark)), *writing.entries(top)],
        *([writing.header("variables", name), *lines] for name, lines in found.variables.items()),
        [writing.header("sensors"), *writing.entries(sensors)],
    )
