"""A replay memory: the newest rows of a few arrays."""

import numpy as np
import torch

from edgesched.arrays import Floats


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
            self._arrays = [np.empty((self._capacity, *a.shape[1:]), k) for a, k in zip(arrays, kinds, strict=True)]
        rows = (self.added + np.arange(len(arrays[0]))) % self._capacity
        for kept, array in zip(self._arrays, arrays, strict=True):
            kept[rows] = array
        self.added += len(rows)

    def sample(self, count: int, rng: np.random.Generator) -> list[torch.Tensor]:
        rows = rng.integers(len(self), size=count)
        return [torch.from_numpy(array.take(rows, axis=0)) for array in self._arrays]
