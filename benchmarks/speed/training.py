"""`train`, `eval`, `inspect` and `import` on the inputs that they find hardest. Usage: training.py [CASE...]"""

import os
import sys
import tempfile
from pathlib import Path

from commands import MODELS, write_model
from stopwatch import apart, measure

CASES = {
    "curve": [
        "train small.toml -o m.msgpack --budget 0.3 --effort 0.1",
        "eval m.msgpack --report m.html --budgets 0.1,0.3,0.9",
    ],
    "5184-states": ["train 5184.toml -o m.msgpack --policy greedy", "eval m.msgpack"],
    "1000-genes": [
        "import genes.bnet -o m.toml",
        "inspect m.toml",
        "train m.toml -o m.msgpack --policy greedy",
    ],
    "60-pumps": ["inspect pumps.toml", "train pumps.toml -o m.msgpack"],
    "healthy-site": ["fit healthy.csv --healthy -o m.toml", "train m.toml -o m.msgpack --assets 200 --budget 40"],
}


def write_inputs():
    import numpy as np

    from many_parts import pumps_text

    rng = np.random.default_rng(0)
    write_model(Path("small.toml"), *MODELS["factored-108"])
    write_model(Path("5184.toml"), *MODELS["factored-5184"])
    Path("pumps.toml").write_text(pumps_text(60))
    rules = (f"g{gene}, g{a} & !g{b} | g{c}" for gene, (a, b, c) in enumerate(rng.integers(1000, size=(1000, 3))))
    Path("genes.bnet").write_text("\n".join(["targets, factors", *rules]))
    is_on = (rng.random(20_000) < 0.02).cumsum() % 2  # a machine with two modes and five sensors
    readings = 10 + np.outer(is_on, rng.uniform(5, 20, 5)) + rng.normal(size=(len(is_on), 5))
    np.savetxt("healthy.csv", readings, "%.3f", ",", header="a,b,c,d,e", comments="")


def main(cases=CASES):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        apart(write_inputs)
        for case in cases:
            for command in CASES[case]:
                measure(f"{case}: {command.split()[0]}", *command.split())


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
