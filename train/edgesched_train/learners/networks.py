"""The fully connected network that both algorithms train, and torch's settings while they do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.optim.adam import adam

from edgesched.arrays import Floats
from edgesched.policies.network import Inputs
from edgesched_export.graph import Layer
from edgesched_train.simulation.workload import simulating


@contextmanager
def training_context(seed: int) -> Iterator[None]:
    """Seeded, on one thread (quicker for networks this small), and with slow denormals flushed to zero."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]), simulating():
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def tensor(array: Floats) -> torch.Tensor:
    return torch.from_numpy(np.asarray(array, np.float32))


class Perceptron(torch.nn.Module):
    """ReLU layers between a fixed standardisation of the inputs and a fixed linear map of the outputs."""

    def __init__(self, widths: Sequence[int], typical: Floats | None = None, mixing: Floats | None = None) -> None:
        """`typical` is a sample of inputs. `mixing` is [last width, outputs], or one factor for all."""
        super().__init__()
        linears = [torch.nn.Linear(*shape) for shape in pairwise(widths)]
        self.linears = torch.nn.ModuleList(linears)
        self._shift = self._scale = None
        if typical is not None:
            spread = typical.std(axis=0)
            # An input that hardly varied in the sample may yet vary later, so its scale is bounded.
            self._shift = tensor(typical.mean(axis=0))
            self._scale = tensor(1 / np.maximum(spread, 0.3 * spread.max() + 1e-6))
        self._mixing = None if mixing is None else tensor(mixing)
        self._parts = [(linear.weight, linear.bias) for linear in linears]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self._shift is not None and self._scale is not None:
            inputs = (inputs - self._shift) * self._scale
        for weight, bias in self._parts[:-1]:
            inputs = torch.nn.functional.linear(inputs, weight, bias).relu_()
        outputs = torch.nn.functional.linear(inputs, *self._parts[-1])
        if self._mixing is None:
            return outputs
        return outputs @ self._mixing if self._mixing.ndim else outputs * self._mixing

    def evaluate(self, inputs: Floats) -> Floats:
        with torch.inference_mode():
            return self.forward(tensor(inputs)).numpy()

    def start_at_zero(self) -> None:
        for parameter in self._parts[-1]:
            torch.nn.init.zeros_(parameter)

    def ignore(self, inputs: list[int]) -> None:
        """For inputs that are constant in training, whose weights would otherwise stay random."""
        with torch.no_grad():
            self._parts[0][0][:, inputs] = 0

    def scale_outputs(self, factor: float) -> None:
        with torch.no_grad():
            for parameter in self._parts[-1]:
                parameter.mul_(factor)

    def layers(self) -> list[Layer]:
        """Plain arrays, with the standardisation and the mixing folded in."""
        layers = [Layer(weight.detach().numpy().T.astype(float), bias.detach().numpy()) for weight, bias in self._parts]
        if self._shift is not None and self._scale is not None:
            weight = layers[0].weight * self._scale.numpy()[:, None]
            layers[0] = Layer(weight, layers[0].bias - self._shift.numpy() @ weight)
        if self._mixing is not None:
            layers[-1] = Layer(layers[-1].weight.dot(self._mixing.numpy()), layers[-1].bias.dot(self._mixing.numpy()))
        return layers


class Adam:
    """torch's own update. Its `Adam` class would first spend seconds importing a compiler that is never used."""

    def __init__(self, *networks: Perceptron) -> None:
        self._weights: list[torch.Tensor] = [weight for network in networks for weight in network.parameters()]
        self._means, self._squares = ([torch.zeros_like(weight) for weight in self._weights] for _ in range(2))
        self._counts = [torch.zeros(()) for _ in self._weights]

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        slopes = [slope.contiguous() for slope in torch.autograd.grad(loss, self._weights)]
        usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
        state = self._means, self._squares, list[torch.Tensor](), self._counts
        with torch.no_grad():
            adam(self._weights, slopes, *state, lr=rate, fused=True, amsgrad=False, maximize=False, **usual)


@dataclass(frozen=True, eq=False)
class Trained:
    network: Perceptron
    inputs: Inputs
    samples: tuple[Floats, ...]  # real inputs, for the parity check
    record: dict[str, Any]  # the settings that it was trained with

    def q_values(self, samples: tuple[Floats, ...]) -> Floats:
        values: Floats = self.network.evaluate(samples[0]) + (samples[1] if len(samples) > 1 else 0)
        return values
