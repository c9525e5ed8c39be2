"""A bidirectional recurrent layer that padding does not reach."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from lebench.frontend.devices import autocast, sent

# cuDNN gathers the two directions' weights at each call, which takes far less time than the recurrence.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


def initialise_orthogonally(module: nn.Module) -> None:
    """As SpeechBrain's `re_init`: each recurrent matrix, with all its gates, gets orthonormal columns."""
    for name, weight in module.named_parameters():
        if "weight_hh" in name:
            nn.init.orthogonal_(weight)


class Bidirectional(nn.Module):
    def __init__(self, kind: str, width: int, size: int) -> None:
        super().__init__()
        recurrent = {"lstm": nn.LSTM, "gru": nn.GRU}[kind]
        self.forwards = recurrent(width, size, batch_first=True)
        self.backwards = recurrent(width, size, batch_first=True)

    def in_two_calls(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Reverses each utterance within its own length: torch's fused CPU kernel takes no packed sequence."""
        batch, time = x.shape[:2]
        order = (lengths[:, None] - 1 - torch.arange(time)) % time
        rows = (order + time * torch.arange(batch)[:, None]).flatten()

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, rows).unflatten(0, (batch, time))

        return torch.cat([self.forwards(x)[0], reverse(self.backwards(reverse(x))[0])], dim=2)

    def in_one_call(self, x: Tensor, lengths: Tensor) -> Tensor:
        """cuDNN runs the two directions side by side."""
        lengths, order = lengths.cpu().sort(descending=True)
        packed = pack_padded_sequence(x.index_select(0, sent(order, x.device)), lengths, batch_first=True)
        start = x.new_zeros(2, len(x), self.forwards.hidden_size)
        weights = [*self.forwards.parameters(), *self.backwards.parameters()]
        # With biases, one layer and no dropout, in both directions.
        settings = True, 1, 0.0, self.training, True
        if isinstance(self.forwards, nn.LSTM):
            outputs = torch.lstm(packed.data, packed.batch_sizes, (start, start), weights, *settings)[0]
        else:
            outputs = torch.gru(packed.data, packed.batch_sizes, start, weights, *settings)[0]
        padded, _ = pad_packed_sequence(packed._replace(data=outputs), batch_first=True, total_length=x.shape[1])
        return padded.index_select(0, sent(order.argsort(), x.device))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        # Always in fp32: rounding builds up over thousands of steps.
        with autocast(x.device):
            x = x.to(self.forwards.weight_ih_l0.dtype)
            return self.in_two_calls(x, lengths) if x.is_cpu else self.in_one_call(x, lengths)
