"""Time and peak memory of each command, by default settings, on random models. Usage: commands.py [MODEL...]"""

import sys
import tempfile
from pathlib import Path

from stopwatch import apart, measure

MODELS = {  # states of each variable, sensors, and sensors read in a step
    "factored-108": ((3, 2, 3, 3, 2), 6, 1),
    "factored-5184": ((3, 2, 4, 3, 2, 3, 4, 3), 12, 1),
    "dense-200": ((200,), 6, 1),
    "dense-2000": ((2000,), 6, 1),
    "64-sensors": ((3, 2, 3, 3, 2), 64, 1),
    "3-of-16": ((2,) * 8, 16, 3),
}


def write_model(path, sizes, sensors, at_once):
    """Each variable tends to stay, and otherwise moves by a random table over itself and up to two others."""
    import numpy as np

    from edgesched_models.model_file import writing

    rng, sizes, tables = np.random.default_rng(0), np.array(sizes), []
    for index, size in enumerate(sizes):
        parents = [*rng.permutation(np.delete(np.arange(len(sizes)), index))[:2], index]
        rows = sizes[parents].prod()
        table = 0.8 * np.eye(size)[np.arange(rows) % size] + 0.2 * rng.dirichlet(np.full(size, 0.3), rows)
        keys = writing.entries({"values": range(size), "parents": [f"x{each}" for each in parents]})
        tables.append([f"[variables.x{index}]", *keys, *writing.rows("transition", table.round(8))])
    for index in range(sensors):
        watched = index % len(sizes)
        keys = writing.entries({"watches": [f"x{watched}"], "readings": range(4)})
        likelihood = rng.dirichlet(np.full(4, 0.5), sizes[watched]).round(8)
        tables.append([f"[sensors.s{index}]", *keys, *writing.rows("likelihood", likelihood)])
    path.write_text(writing.document(*tables, ["[schedule]", f"at_least = {at_once}", f"at_most = {at_once}"]))


def main(names=MODELS):
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            model, bundle, logs, page = (Path(folder, each) for each in ("m.toml", "m.msgpack", "logs", "page.html"))
            apart(write_model, model, *MODELS[name])
            measure(f"{name}: inspect", "inspect", model)
            measure(f"{name}: train", "train", model, "-o", bundle)
            measure(f"{name}: eval", "eval", bundle, "--report", page)
            measure(f"{name}: run 10,000 steps", "run", "--bundle", bundle, "--steps", 10_000, "--log", logs)
            measure(f"{name}: report", "report", logs, "-o", page)


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
