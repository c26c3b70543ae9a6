"""A step for numbers beside Stone Soup's greedy sensor manager: predict, choose one of the sensors, update.

Both follow four drifting levels with one sensor each, on the same readings. It needs `pip install stonesoup`.
"""

import time
from datetime import datetime, timedelta

import numpy as np
from stonesoup.base import Property
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, RandomWalk
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.sensor.sensor import Sensor
from stonesoup.sensormanager import GreedySensorManager
from stonesoup.sensormanager.action import Action, ActionableProperty, ActionGenerator
from stonesoup.sensormanager.reward import UncertaintyRewardFunction
from stonesoup.types.detection import TrueDetection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import GaussianState, State
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

from edgesched import Scheduler
from edgesched_models import parse_model
from edgesched_train import Settings, train

DRIFTS, NOISE, SPREAD, STEPS = np.array([0.3, 0.5, 0.8, 1.3]), 0.2, 10.0, 300
MODEL = "".join(
    f"[numbers.n{at}]\nstart = 0\nspread = {SPREAD}\ndrift = {drift}\ntolerance = 1\n"
    f'[sensors.s{at}]\nwatches = "n{at}"\nsd = {NOISE}\n'
    for at, drift in enumerate(DRIFTS)
)


class Select(Action):
    def act(self, current_time, timestamp, init_value, **kwargs):
        return self.target_value


class Selections(ActionGenerator):
    @property
    def default_action(self):
        return Select(generator=self, end_time=self.end_time, target_value=self.current_value)

    def __contains__(self, item):
        return True

    def __iter__(self):
        return (Select(generator=self, end_time=self.end_time, target_value=at) for at in range(len(DRIFTS)))


class Multiplexer(Sensor):
    """Stone Soup's way to read one of several channels: a sensor whose action selects it."""

    channel: int = ActionableProperty(generator_cls=Selections)
    models: list = Property()

    @property
    def measurement_model(self):
        return self.models[self.channel]

    def measure(self, ground_truths, noise=True, **kwargs):
        model = self.measurement_model
        return {
            TrueDetection(
                model.function(each), measurement_model=model, timestamp=each.timestamp, groundtruth_path=each
            )
            for each in ground_truths
        }


def stone_soup(readings):
    now, count = datetime(2025, 1, 1), len(DRIFTS)
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([RandomWalk(each**2) for each in DRIFTS]))
    models = [LinearGaussian(count, (at,), np.array([[NOISE**2]])) for at in range(count)]
    sensor, updater = Multiplexer(channel=0, models=models), KalmanUpdater(None)
    sensor.timestamp = now
    manager = GreedySensorManager({sensor}, reward_function=UncertaintyRewardFunction(predictor, updater))
    state, estimates = GaussianState(np.zeros((count, 1)), SPREAD**2 * np.eye(count), now), []
    for row in readings:
        now += timedelta(seconds=1)
        for chosen in manager.choose_actions({Track([state])}, now):
            sensor.add_actions(chosen[sensor])
        sensor.act(now)
        (detection,) = sensor.measure({State(row[:, None], now)})
        state = updater.update(SingleHypothesis(predictor.predict(state, timestamp=now), detection))
        estimates.append(np.ravel(state.mean))
    return estimates


def ours(bundle, readings):
    scheduler, estimates = Scheduler(bundle), []
    for row in readings.tolist():
        posterior = scheduler.observe({name: row[int(name[1])] for name in scheduler.choose()})
        estimates.append([each.value for each in posterior.estimates.values()])
    return estimates


def main():
    rng = np.random.default_rng(0)
    truth = (rng.normal(size=(STEPS, len(DRIFTS))) * DRIFTS).cumsum(axis=0)
    readings = truth + rng.normal(0, NOISE, truth.shape)
    runs = {"Stone Soup": stone_soup}
    for policy in ("greedy", "network"):
        bundle = train(parse_model(MODEL), Settings(policy=policy, effort=0.1))
        runs[policy] = lambda readings, bundle=bundle: ours(bundle, readings)
    seconds, errors = {name: [] for name in runs}, {}
    for _ in range(3):
        for name, run in runs.items():
            start = time.process_time()
            errors[name] = np.abs(run(readings) - truth)[10:].mean()
            seconds[name].append((time.process_time() - start) / STEPS)
    for name, own in seconds.items():
        ratio = min(seconds["Stone Soup"]) / min(own)
        print(f"{name:12} {min(own) * 1e6:7.0f} us a step {ratio:6.1f} times as fast   mean error {errors[name]:.3f}")


if __name__ == "__main__":
    main()
