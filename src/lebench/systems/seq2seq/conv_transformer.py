"""The published encoder for translation: an optional projection, two gated convolutions, a pre-norm Transformer."""

import torch.nn.functional as F
from espnet2.asr.encoder.abs_encoder import AbsEncoder
from espnet2.legacy.nets.pytorch_backend.transformer.embedding import PositionalEncoding
from torch import Tensor, nn

from lebench.systems.seq2seq.crdnn import valid_frames


class ConvTransformerEncoder(AbsEncoder):
    ignores_padding = True
    takes_host_lengths = True

    def __init__(
        self,
        input_size: int,
        projection_size: int | None = None,
        conv_channels: int = 1024,
        width: int = 256,
        layers: int = 6,
        heads: int = 4,
        feed_forward: int = 1024,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        self.width = width
        self.projection = nn.Sequential(
            *([nn.Linear(input_size, projection_size), nn.ReLU()] if projection_size else [])
        )
        sizes = (projection_size or input_size, conv_channels), (conv_channels // 2, 2 * width)
        self.convolutions = nn.ModuleList(nn.Conv1d(*size, kernel_size=5, stride=2, padding=2) for size in sizes)
        self.positions = PositionalEncoding(width, dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, heads, feed_forward, dropout, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def output_size(self) -> int:
        return self.width

    def forward(self, xs_pad: Tensor, ilens: Tensor, prev_states: None = None) -> tuple[Tensor, Tensor, None]:
        x, lengths = self.projection(xs_pad), ilens
        for convolution in self.convolutions:
            x = F.glu(convolution((x * valid_frames(x, lengths)[..., None]).transpose(1, 2)), dim=1).transpose(1, 2)
            lengths = (lengths + 1) // 2
        x, padding = self.positions(x), ~valid_frames(x, lengths)
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=padding)
        return self.norm(x), lengths, None
