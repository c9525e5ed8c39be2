"""The published encoder: convolutions, bidirectional recurrent layers, dense layers. Padding changes nothing."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from espnet2.asr.encoder.abs_encoder import AbsEncoder
from torch import Tensor, nn

from lebench.frontend.devices import sent
from lebench.systems.seq2seq.recurrent import Bidirectional, initialise_orthogonally


def valid_frames(x: Tensor, lengths: Tensor) -> Tensor:
    return torch.arange(x.shape[1], device=x.device) < sent(lengths, x.device)[:, None]


def _groups(x: Tensor, lengths: Tensor, size: int, filler: float) -> tuple[Tensor, Tensor]:
    """(batch, time, width) as (batch, time / size, size, width)."""
    x = F.pad(
        x.masked_fill(~valid_frames(x, lengths)[..., None], filler),
        (0, 0, 0, -x.shape[1] % size),
        value=filler,
    )
    return x.unflatten(1, (-1, size)), (lengths + size - 1) // size


class _ConvolutionBlock(nn.Module):
    def __init__(self, bins: int, channels_in: int, channels: int, dropout: float) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(n, channels, 3, padding=1) for n in (channels_in, channels))
        self.norms = nn.ModuleList(nn.LayerNorm([bins, channels]) for _ in range(2))
        self.dropout = nn.Dropout2d(dropout)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        """(batch, time, bins, channels), with the bins halved."""
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = convolution((x * valid[..., None, None]).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            x = F.leaky_relu(norm(x))
        return self.dropout(F.max_pool2d(x.permute(0, 3, 1, 2), (1, 2))).permute(0, 2, 3, 1)


class CrdnnEncoder(AbsEncoder):
    ignores_padding = True
    takes_host_lengths = True

    def __init__(
        self,
        input_size: int,
        cnn_channels: Sequence[int] = (),
        time_pooling: int = 1,
        frame_stacking: int = 1,
        projection_size: int | None = None,
        rnn_type: str = "lstm",
        rnn_layers: int = 0,
        rnn_size: int = 0,
        dense_layers: int = 0,
        dense_size: int = 0,
        dropout: float = 0.0,
        final_dropout: bool = True,
        orthogonal_init: bool = False,
    ) -> None:
        super().__init__()
        self.time_pooling, self.frame_stacking = time_pooling, frame_stacking
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList()
        bins, channels = input_size, 1
        for size in cnn_channels:
            self.blocks.append(_ConvolutionBlock(bins, channels, size, dropout))
            bins, channels = bins // 2, size
        width = bins * channels * frame_stacking

        self.projection: nn.Module = nn.Identity()
        if projection_size:
            layers = nn.Linear(width, projection_size), nn.LayerNorm(projection_size), nn.GELU(), self.dropout
            self.projection, width = nn.Sequential(*layers), projection_size
        self.recurrent = nn.ModuleList()
        for _ in range(rnn_layers):
            self.recurrent.append(Bidirectional(rnn_type, width, rnn_size))
            width = 2 * rnn_size
        if orthogonal_init:
            initialise_orthogonally(self.recurrent)
        self.dense = nn.Sequential()
        for index in range(dense_layers):
            self.dense.extend([nn.Linear(width, dense_size), nn.BatchNorm1d(dense_size), nn.LeakyReLU()])
            if final_dropout or index < dense_layers - 1:
                self.dense.append(self.dropout)
            width = dense_size
        self.width = width

    def output_size(self) -> int:
        return self.width

    def forward(self, xs_pad: Tensor, ilens: Tensor, prev_states: None = None) -> tuple[Tensor, Tensor, None]:
        x, lengths = xs_pad[..., None], ilens
        for block in self.blocks:
            x = block(x, valid_frames(x, lengths))
        x = x.flatten(2)
        if self.time_pooling > 1:
            x, lengths = _groups(x, lengths, self.time_pooling, -torch.inf)
            x = x.amax(2).nan_to_num(neginf=0.0)
        if self.frame_stacking > 1:
            x, lengths = _groups(x, lengths, self.frame_stacking, 0.0)
            x = x.flatten(2)
        x = self.projection(x)
        for index, layer in enumerate(self.recurrent):
            x = layer(x, lengths)
            x = x if self.dense and index == len(self.recurrent) - 1 else self.dropout(x)
        if self.dense:  # batch norm must not see padding
            is_speech = torch.arange(x.shape[1]) < lengths.cpu()[:, None]
            rows = sent(is_speech.flatten().nonzero()[:, 0], x.device)
            frames = self.dense(x.flatten(0, 1).index_select(0, rows))
            x = frames.new_zeros(is_speech.numel(), self.width).index_copy(0, rows, frames).unflatten(0, x.shape[:2])
        return x, lengths, None
