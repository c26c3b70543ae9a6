"""Both trainers beside Stable-Baselines3's DQN with the paper's hyperparameters. Needs the [bench] extra.

All run on one thread and are timed by CPU time. Stable-Baselines3 gets 20 times the time that a
short `expected` run takes, and our `dqn` then takes as many steps as it did.
Usage: python benchmarks/speed/stable_baselines.py [MODEL...]
"""

import sys
import time
from dataclasses import dataclass

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback

from edgesched.policies.network import Inputs, Observer
from edgesched_train import Settings
from edgesched_train.baselines import Baseline, Baselines
from edgesched_train.environment import SchedulingEnv
from edgesched_train.evaluation.comparison import compare
from edgesched_train.learners.dqn import DqnSettings
from edgesched_train.learners.networks import tensor, training_context
from edgesched_train.problem import pose
from edgesched_train.spaces import space_of
from edgesched_train.training import fit_policy

EXPECTED_EFFORT = 0.4


class StopAt(BaseCallback):
    def __init__(self, deadline):
        super().__init__()
        self.deadline = deadline

    def _on_step(self):
        return time.process_time() < self.deadline


@dataclass(frozen=True)
class Foreign:
    """Another library's Q-network, behind our policy interface."""

    network: torch.nn.Module

    def build(self, belief_filter, rules):
        observe = Observer(Inputs("belief"), belief_filter, rules)
        return lambda situation: self.network(tensor(observe(situation)[0])).detach().numpy()


def peer(name):
    paper = DqnSettings()
    return DQN(
        "MlpPolicy",
        SchedulingEnv(name, reward="change"),
        learning_rate=paper.learning_rate,
        buffer_size=paper.memory,
        learning_starts=0,
        batch_size=paper.batch,
        tau=paper.tau,
        gamma=paper.discount,
        train_freq=paper.update_every,
        target_update_interval=paper.update_every,
        exploration_initial_eps=paper.epsilon,
        exploration_final_eps=paper.epsilon,
        policy_kwargs={"net_arch": list(paper.hidden)},
        seed=0,
        device="cpu",
    )


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def main(names=("bag10", "cellcycle10")):
    for name in names:
        problem, theirs = pose(name, Settings()), peer(name)
        baselines = Baselines(problem.space, problem.choices, problem.objective)
        (expected, _), allowance = timed(fit_policy, problem, baselines, Settings(effort=EXPECTED_EFFORT), False)
        with training_context(0):
            _, their_time = timed(theirs.learn, 10**9, callback=StopAt(time.process_time() + 20 * allowance))
        steps = theirs.num_timesteps
        (dqn, _), our_time = timed(
            fit_policy, problem, baselines, Settings(algorithm="dqn", dqn={"steps": steps}), False
        )
        print(
            f"dqn, {name}, {steps:,} steps: edgesched {steps / our_time:,.0f} steps/s, "
            f"Stable-Baselines3 {steps / their_time:,.0f} steps/s, ratio {their_time / our_time:.1f}"
        )
        specs = {f"expected ({allowance:.0f} s)": expected.spec, f"dqn ({our_time:.0f} s)": dqn.spec}
        specs[f"Stable-Baselines3 ({their_time:.0f} s)"] = Foreign(theirs.q_net)
        entries = {label: Baseline(spec, problem.choices) for label, spec in specs.items()}
        results = compare(
            space_of(problem.model, problem.engine, 5),
            entries,
            problem.goal,
            episodes=4000,
            steps=problem.model.episode_steps,
        )
        print(f"entropy, {name}:", "; ".join(f"{k} {v.figures['entropy']:.3f}" for k, v in results.items()), flush=True)


if __name__ == "__main__":
    main(*([sys.argv[1:]] if sys.argv[1:] else []))
