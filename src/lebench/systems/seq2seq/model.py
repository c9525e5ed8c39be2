"""Our additions to ESPnet's model classes, registered under the names that configs use."""

from collections.abc import Sequence
from typing import Any

import torch
from espnet2.asr.decoder.rnn_decoder import RNNDecoder
from espnet2.asr.espnet_model import ESPnetASRModel
from espnet2.tasks import asr
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from lebench.frontend.devices import autocast, sent
from lebench.systems.seq2seq.conv_transformer import ConvTransformerEncoder
from lebench.systems.seq2seq.crdnn import CrdnnEncoder
from lebench.systems.seq2seq.pyramid import PyramidEncoder
from lebench.systems.seq2seq.recurrent import initialise_orthogonally
from lebench.systems.seq2seq.ssl_input import LayerMix, SslFrontend
from lebench.text.units import words_of


def collapse(best_path: Tensor) -> list[int]:
    """CTC's rule: merge repeats, then drop blanks."""
    merged = torch.unique_consecutive(best_path)
    return merged[merged != 0].tolist()


class EmbeddingRnnDecoder(RNNDecoder):
    """ESPnet's attention decoder, with embeddings of their own size."""

    def __init__(
        self,
        vocab_size: int,
        encoder_output_size: int,
        embedding_size: int,
        orthogonal_init: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(vocab_size, encoder_output_size, **settings)
        self.embed = torch.nn.Embedding(vocab_size, embedding_size)
        self.decoder[0] = type(self.decoder[0])(embedding_size + encoder_output_size, self.dunits)
        if orthogonal_init:
            initialise_orthogonally(self.decoder)


def _logits_in_fp32(_: Any, arguments: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    logits, targets = arguments
    return logits.float(), targets


class Model(ESPnetASRModel):
    """Validation also reports `word_errors`, greedy CTC's per utterance, which is proportional to the WER."""

    def __init__(self, *arguments: Any, scaled_embeddings: bool = False, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        if scaled_embeddings and hasattr(self.decoder, "output_layer"):
            # As in fairseq. The decoder multiplies its embeddings by the root of their width, so with
            # torch's deviation of 1 they would drown the positions.
            for layer in (self.decoder.embed[0], self.decoder.output_layer):
                torch.nn.init.normal_(layer.weight, std=layer.weight.shape[1] ** -0.5)
        if hasattr(self, "criterion_att"):  # it builds the smoothed targets in the type of its input
            self.criterion_att.register_forward_pre_hook(_logits_in_fp32)

    def forward(self, *arguments: Any, **named: Any) -> tuple[Tensor, dict[str, Tensor | None], Tensor]:
        if "is_wizard" in named:
            self.encoder.is_wizard = named["is_wizard"][:, 0]
        loss, stats, weight = super().forward(*arguments, **named)
        stats["word_errors"] = stats.pop("cer_ctc", None)
        return loss, stats, weight

    def _calc_att_loss(self, frames: Tensor, lengths: Tensor, text: Tensor, text_lengths: Tensor) -> Any:
        """ESPnet's decoders want their lengths on the device."""
        return super()._calc_att_loss(frames, sent(lengths, frames.device), text, sent(text_lengths, frames.device))

    def _calc_ctc_loss(
        self, frames: Tensor, lengths: Tensor, text: Tensor, text_lengths: Tensor
    ) -> tuple[Tensor, float | None]:
        # ESPnet rounds the loss to the frames' type, and bf16 is coarser than the schedule's threshold.
        frames = frames.to(self.ctc.ctc_lo.weight.dtype)
        with autocast(frames.device):
            loss = self.ctc(frames, lengths, text, text_lengths)
            paths = None if self.training else self.ctc.argmax(frames).cpu()
        if self.criterion_att.normalize_length:  # ESPnet applies `length_normalized_loss` to the attention loss alone
            loss = loss * len(frames) / text_lengths.sum()
        if paths is None:
            return loss, None

        def words(numbers: Sequence[int]) -> list[str]:
            return words_of(self.token_list, numbers)

        rows = zip(paths, lengths.tolist(), text.cpu(), text_lengths.tolist(), strict=True)
        errors = sum(
            Levenshtein.distance(words(expected[:size].tolist()), words(collapse(path[:length])))
            for path, length, expected, size in rows
        )
        return loss, errors / len(frames)


asr.frontend_choices.classes["ssl"] = SslFrontend
asr.preencoder_choices.classes["layer_mix"] = LayerMix
asr.encoder_choices.classes["crdnn"] = CrdnnEncoder
asr.encoder_choices.classes["pyramid"] = PyramidEncoder
asr.encoder_choices.classes["conv_transformer"] = ConvTransformerEncoder
asr.decoder_choices.classes["embedding_rnn"] = EmbeddingRnnDecoder
asr.model_choices.classes["lebench"] = Model
