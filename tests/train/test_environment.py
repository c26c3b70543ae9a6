import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from edgesched_train import Settings
from edgesched_train.environment import SchedulingEnv


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("bag10", Settings()),
        ("station", Settings(budget=100)),
        ("cellcycle10", Settings(particles=100)),
        ("tank", Settings()),
    ],
)
def test_environment_passes_gymnasiums_checker(model, settings):
    environment = SchedulingEnv(model, settings)
    check_env(environment, skip_render_check=True)
    assert environment.reset(seed=1)[0] in environment.observation_space


def test_rewards_of_equation_14_sum_to_the_fall_in_entropy_over_an_episode():
    environment, rewards, truncated = SchedulingEnv("cellcycle10", reward="change"), [], False
    environment.reset(seed=0)
    while not truncated:
        _, reward, _, truncated, info = environment.step(len(rewards) % 10)
        rewards.append(reward)
    assert len(rewards) == 100
    assert sum(rewards) == pytest.approx(np.log(1024) + info["objective"])


def test_action_that_the_budget_forbids_is_replaced():
    environment = SchedulingEnv("bag10", Settings(budget=0.25))
    environment.reset(seed=0)
    assert [environment.step(3)[4]["action"] for _ in range(8)] == [0, 0, 0, 3] * 2


def test_action_mask_is_one_that_gymnasium_can_sample_by():
    environment = SchedulingEnv("bag10", Settings(budget=0.25))
    assert environment.action_space.sample(mask=environment.reset(seed=0)[1]["action_mask"]) == 0
