"""A replay memory: the newest rows of a few arrays."""

import numpy as np
import torch

from edgesched.arrays import Floats, Ints


class Memory:
    def __init__(self, capacity: int) -> None:
        self._capacity, self._arrays = capacity, list[Floats]()
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def add(self, *arrays: Floats) -> None:
        """The oldest rows make room. Floats are kept as float32."""
        if not self._arrays:
            kinds = [np.float32 if array.dtype.kind == "f" else array.dtype for array in arrays]
            self._arrays = [np.zeros((self._capacity, *a.shape[1:]), k) for a, k in zip(arrays, kinds, strict=True)]
        rows = (self.added + np.arange(len(arrays[0]))) % self._capacity
        for kept, array in zip(self._arrays, arrays, strict=True):
            kept[rows] = array
        self.added += len(rows)

    def sample(self, count: int, rng: np.random.Generator) -> list[torch.Tensor]:
        rows = rng.integers(len(self), size=count)
        return [torch.from_numpy(array.take(rows, axis=0)) for array in self._arrays]


class Returns(Memory):
    """Targets for a value network, from the last few steps of episodes that run side by side.

    Each target also takes a fading share of the Bellman errors that follow it, as in Watkins's
    Q(lambda). Where beliefs drift slowly, a one-step target is mostly the network's own guess.
    """

    def __init__(self, steps: int, episodes: int, fading: float) -> None:
        super().__init__(steps * episodes)
        self._fading, self._shares = fading, np.zeros((steps, episodes), np.float32)
        self._mean_error = 0.0

    def extend(self, inputs: Floats, values: Floats, backed_up: Floats) -> None:
        """One step of every episode: the network's inputs and values, and the values after a backup."""
        errors = backed_up - values
        # Only differences in value matter, so the mean error is taken out, and the discount can be near 1.
        self._mean_error += (0.05 if self.added else 1) * (errors.mean() - self._mean_error)
        newest = self.added // len(values) % len(self._shares)
        self.add(inputs, values)
        self._shares *= self._fading
        self._shares[newest] = 1
        self._arrays[1] += (self._shares * np.float32(errors - self._mean_error)).ravel()

    def cut(self, episodes: Ints) -> None:
        """These episodes left the policy or restarted, so what follows says nothing of their past."""
        self._shares[:, episodes] = 0
