"""Numbers, tracked by a Kalman filter whose noise follows recent surprises."""

from edgesched.filters.kalman.filter import KalmanFilter
from edgesched.filters.kalman.spec import Kalman

__all__ = ["Kalman", "KalmanFilter"]
