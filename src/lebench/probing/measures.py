"""The regression from an encoder's frames to phones, and the effective rank, for all of its layers at once.

Only sums are kept, so memory does not grow with the audio. Tensors are (layers, rows, width).
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

# Dimensions are not scaled one by one, and the penalty is three times their mean variance. Like a short training,
# the regression then misses what a layer holds only in its faint directions.
PENALTY = 3.0
_ROWS_A_PRODUCT = 2000


class Phones(NamedTuple):
    """Those of one utterance, without its pauses."""

    means: Tensor  # of each one's frames
    numbers: Tensor

    @classmethod
    def of(cls, layers: Tensor, numbers: Tensor, owners: Tensor) -> "Phones":
        """`owners` has each frame's place in `numbers`, where 0 is a pause."""
        owned = F.one_hot(owners, len(numbers)).T.float()
        is_heard = (numbers > 0) & owned.any(1)
        owned = owned[is_heard]
        return cls(owned / owned.sum(1, keepdim=True) @ layers, numbers[is_heard])

    def with_targets(self, phone_count: int) -> Tensor:
        targets = F.one_hot(self.numbers, phone_count).float()
        return torch.cat([self.means, targets.expand(len(self.means), -1, -1)], dim=2)


class Sums:
    """Of rows, and of their products."""

    def __init__(self) -> None:
        self.count = 0
        self._waiting: list[Tensor] = []
        self._total: Tensor | float = 0.0
        self._products: Tensor | float = 0.0

    def add(self, rows: Tensor) -> None:
        self._waiting.append(rows)
        self.count += rows.shape[1]
        if sum(each.shape[1] for each in self._waiting) >= _ROWS_A_PRODUCT:
            self._flush()

    def _flush(self) -> None:
        """One large product is several times faster than one for each utterance."""
        if self._waiting:
            rows, self._waiting = torch.cat(self._waiting, dim=1), []
            self._total += rows.sum(1, keepdim=True).double()
            self._products += (rows.mT @ rows).double()

    def moments(self) -> tuple[Tensor, Tensor]:
        """The means and the covariances."""
        self._flush()
        means = torch.as_tensor(self._total) / self.count
        return means, self._products / self.count - means.mT @ means


class Regression:
    """A ridge regression to one-hot phones, in closed form."""

    def __init__(self, sums: Sums, width: int) -> None:
        means, covariances = sums.moments()
        penalised = covariances[:, :width, :width] + PENALTY * torch.eye(width, device=means.device)
        weights = torch.cholesky_solve(covariances[:, :width, width:], torch.linalg.cholesky(penalised))
        self.weights = weights.float()
        self.biases = (means[..., width:] - means[..., :width] @ weights).float()

    def errors(self, phones: Phones) -> Tensor:
        """For each layer, how many of them it takes for another."""
        return ((phones.means @ self.weights + self.biases).argmax(2) != phones.numbers).sum(1)


def effective_ranks(frames: Sums) -> list[float]:
    """The exponential of the entropy of the centred frames' singular values (Roy and Vetterli, 2007)."""
    values = torch.linalg.eigvalsh(frames.moments()[1]).clamp(min=0).sqrt()
    shares = values / values.sum(1, keepdim=True).clamp(min=1e-30)
    return torch.special.entr(shares).sum(1).exp().tolist()
