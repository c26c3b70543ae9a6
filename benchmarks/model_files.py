"""CPU time to read, compile and bundle large model files."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time
import tomllib

import numpy as np

from edgesched import Bundle
from edgesched.bundle import Contents
from edgesched.objectives import Objective
from edgesched.policies import Greedy
from edgesched_cli.printing import print_table
from edgesched_export import make_bundle
from edgesched_models import compile_model, make_terms, parse_model, writing
from large_families import attack_graph, boolean_network


def dense_model(states, seed=0):
    rng = np.random.default_rng(seed)

    def table(columns):
        return rng.dirichlet(np.ones(columns), states).round(8)

    return writing.document(
        ["[variables.x]", *writing.entries({"values": range(states)}), *writing.rows("transition", table(states))],
        ["[sensors.s]", 'watches = ["x"]', "readings = [0, 1, 2, 3]", *writing.rows("likelihood", table(4))],
    )


def seconds(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, f"{time.process_time() - start:.3f}"


def main():
    texts = {
        "dense, 200 states": dense_model(200),
        "dense, 2,000 states": dense_model(2000),
        "20 nodes with repairs": attack_graph(20, 0, repairs=True),
        "100 genes": boolean_network(100, 0),
    }
    rows = [["seconds", "MB", "tomllib alone", "read", "compile", "make bundle", "load bundle"]]
    for name, text in texts.items():
        _, plain = seconds(tomllib.loads, text)
        model, reading = seconds(parse_model, text)
        engine, compiling = seconds(compile_model, model)
        objective = Objective("entropy" if len(model.variables) == 1 else "marginal")
        bundle, making = seconds(make_bundle, Contents(model, engine, make_terms(model), objective, Greedy(objective)))
        _, loading = seconds(Bundle.from_bytes, bundle.contents.to_bytes())
        rows.append([name, f"{len(text) / 1e6:.2f}", plain, reading, compiling, making, loading])
    print_table(rows)


if __name__ == "__main__":
    main()
