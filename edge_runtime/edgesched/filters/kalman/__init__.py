"""Numbers, tracked by a Kalman filter whose noise follows recent surprises."""

from edgesched.filters.kalman.filter import Kalman, KalmanFilter

__all__ = ["Kalman", "KalmanFilter"]
