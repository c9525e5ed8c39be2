"""Training on batches whose activations would not fit in a GPU's memory."""

import math

import torch


class Recomputes(torch.nn.Module):
    """A module that can drop activations, which the backward pass then computes again. Gradients stay the same."""

    # It keeps as many activations as this many samples of audio have. The trainer lowers it until all batches fit.
    kept_samples: float = math.inf

    def kept_share(self, samples: int) -> float:
        return min(1.0, self.kept_samples / samples) if torch.is_grad_enabled() else 1.0
