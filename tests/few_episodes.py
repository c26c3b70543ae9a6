from contextlib import contextmanager
from unittest.mock import patch

from edgesched_train.simulation import workload


@contextmanager
def few_episodes():
    """Tuning and default scoring use an eighth of their episodes, for tests whose choices are clear-cut."""
    usual = workload.step_microseconds
    with patch.object(workload, "step_microseconds", lambda *arguments: 8 * usual(*arguments)):
        yield
