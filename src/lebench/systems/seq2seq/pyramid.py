"""The published encoder for understanding: BiLSTM stages, with adjacent frames averaged between them."""

from collections.abc import Sequence

import torch
from espnet2.asr.encoder.abs_encoder import AbsEncoder
from torch import Tensor, nn

from lebench.frontend.devices import sent
from lebench.systems.seq2seq.crdnn import valid_frames
from lebench.systems.seq2seq.recurrent import Bidirectional

_MARKER_FRAMES = 3
_MARKER_VALUE = 5.0


def _at(x: Tensor, frames: Tensor) -> Tensor:
    return x[torch.arange(len(x), device=x.device)[:, None], sent(frames, x.device)]


class PyramidEncoder(AbsEncoder):
    ignores_padding = True
    takes_host_lengths = True

    def __init__(
        self,
        input_size: int,
        depths: Sequence[int] = (1, 2, 1),
        size: int = 256,
        dropout: float = 0.5,
        least_frames: int = 15,
        speaker_markers: bool = False,
    ) -> None:
        super().__init__()
        self.size, self.least_frames, self.speaker_markers = size, least_frames, speaker_markers
        self.is_wizard: Tensor | None = None  # for each utterance of the next batch; by default all are the user's
        widths = iter([input_size] + [2 * size] * sum(depths))
        self.stages = nn.ModuleList(
            nn.ModuleList(Bidirectional("lstm", next(widths), size) for _ in range(n)) for n in depths
        )
        self.norms = nn.ModuleList(nn.LayerNorm(2 * size) for _ in depths)
        self.dropout = nn.Dropout(dropout)

    def output_size(self) -> int:
        return 2 * self.size

    def _marked(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Constant frames at both ends say who speaks."""
        is_wizard = x.new_zeros(len(x)) if self.is_wizard is None else self.is_wizard
        self.is_wizard = None
        x = nn.functional.pad(x, (0, 0, _MARKER_FRAMES, _MARKER_FRAMES))
        is_speech = valid_frames(x, lengths + _MARKER_FRAMES)
        is_speech[:, :_MARKER_FRAMES] = False
        markers = (_MARKER_VALUE * (1 - 2 * is_wizard)).to(x)[:, None, None]
        return torch.where(is_speech[..., None], x, markers), lengths + 2 * _MARKER_FRAMES

    def forward(self, xs_pad: Tensor, ilens: Tensor, prev_states: None = None) -> tuple[Tensor, Tensor, None]:
        x, lengths = self._marked(xs_pad, ilens) if self.speaker_markers else (xs_pad, ilens)
        for index, (stage, norm) in enumerate(zip(self.stages, self.norms, strict=True)):
            for layer in stage.children():
                x = layer(x, lengths)
            if index < len(self.stages) - 1:  # an odd last frame is paired with itself
                frames = torch.arange(x.shape[1] + x.shape[1] % 2, device=lengths.device).minimum(lengths[:, None] - 1)
                x, lengths = _at(x, frames).unflatten(1, (-1, 2)).mean(2), (lengths + 1) // 2
            x = self.dropout(norm(x))
        # A short turn is stretched by repetition, so that CTC has room for its tokens.
        stretched = lengths.clamp(min=self.least_frames)
        frames = torch.arange(int(stretched.max()), device=lengths.device) * lengths[:, None] // stretched[:, None]
        return _at(x, frames.clamp(max=x.shape[1] - 1)), stretched, None
