"""Bundles as the first release wrote them, with each kind of policy, engine and stage."""

from pathlib import Path

import numpy as np
import pytest

from dense_oracle import Oracle
from edgesched import Scheduler

FOLDER = Path(__file__).parent / "format_1"
STEPS = [("wait", {"plain": "yes"}), (None, {"binned": 2.0, "slow": 2.5}), ("reset", {"binned": 0.5})]


@pytest.mark.parametrize("name", ["network_gather", "dqn_dense", "greedy_contractions", "cycle_sparse", "particles"])
def test_bundle_of_format_1_passes_its_self_test_and_filters_rightly(name):
    scheduler, oracle = Scheduler.load(FOLDER / f"{name}.msgpack"), Oracle((FOLDER / "model.toml").read_text())
    belief = oracle.start
    for control, readings in STEPS:
        scheduler.choose(control)
        belief = oracle.update(belief @ oracle.matrices[control], readings)
        found = scheduler.observe(readings).marginal_vector
        np.testing.assert_allclose(found, oracle.marginals(belief), atol=0.05 if name == "particles" else 1e-9)
