"""A GRU's recurrence over one long sequence, compiled. torch's own spends its time between 15,000 tiny steps."""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
_ONE, _TWO = np.float32(1), np.float32(2)


@_compiled
def _forward(projected: np.ndarray, transposed: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states, from the initial one on; and each step's reset, update, candidate and recurrent candidate."""
    steps, size = len(projected), len(transposed)
    states, gates = np.zeros((steps + 1, size), np.float32), np.empty((steps, 4, size), np.float32)
    recurrent = np.empty(3 * size, np.float32)
    for t in range(steps):
        for j in range(3 * size):
            recurrent[j] = bias[j]
        for i in range(size):
            state, row = states[t, i], transposed[i]
            for j in range(3 * size):
                recurrent[j] += state * row[j]
        for i in range(size):
            reset = _ONE / (_ONE + math.exp(-projected[t, i] - recurrent[i]))
            update = _ONE / (_ONE + math.exp(-projected[t, size + i] - recurrent[size + i]))
            inner = projected[t, 2 * size + i] + reset * recurrent[2 * size + i]
            candidate = _TWO / (_ONE + math.exp(-_TWO * inner)) - _ONE  # tanh, which takes longer
            states[t + 1, i] = candidate + update * (states[t, i] - candidate)
            gates[t, 0, i], gates[t, 1, i], gates[t, 2, i] = reset, update, candidate
            gates[t, 3, i] = recurrent[2 * size + i]
    return states, gates


@_compiled
def _backward(
    gradient: np.ndarray, weight: np.ndarray, states: np.ndarray, gates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of the projected input and of the recurrent product."""
    steps, size = gradient.shape
    of_input, of_recurrent = np.empty((steps, 3 * size), np.float32), np.empty((steps, 3 * size), np.float32)
    carried = np.zeros(size, np.float32)
    for t in range(steps - 1, -1, -1):
        for i in range(size):
            reset, update, candidate = gates[t, 0, i], gates[t, 1, i], gates[t, 2, i]
            total = carried[i] + gradient[t, i]
            inner = total * (_ONE - update) * (_ONE - candidate * candidate)
            of_input[t, i] = of_recurrent[t, i] = inner * gates[t, 3, i] * reset * (_ONE - reset)
            of_update = total * (states[t, i] - candidate) * update * (_ONE - update)
            of_input[t, size + i] = of_recurrent[t, size + i] = of_update
            of_input[t, 2 * size + i], of_recurrent[t, 2 * size + i] = inner, inner * reset
            carried[i] = total * update
        for j in range(3 * size):
            part, row = of_recurrent[t, j], weight[j]
            for i in range(size):
                carried[i] += part * row[i]
    return of_input, of_recurrent


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, projected: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        states, gates = map(torch.from_numpy, _forward(_array(projected), _array(weight.T), _array(bias)))
        context.save_for_backward(weight, states, gates)
        return states[1:]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, states, gates = context.saved_tensors
        of_input, of_recurrent = map(torch.from_numpy, _backward(*map(_array, (*gradients, weight, states, gates))))
        return of_input, of_recurrent.T @ states[:-1], of_recurrent.sum(0)


def run_gru(gru: Any, features: Tensor) -> Tensor:
    """What a one-layer torch.nn.GRU gives for (frames, width)."""
    projected = torch.nn.functional.linear(features, gru.weight_ih_l0, gru.bias_ih_l0)
    return _Recurrence.apply(projected, gru.weight_hh_l0, gru.bias_hh_l0)
