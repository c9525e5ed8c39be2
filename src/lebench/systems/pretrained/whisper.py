"""Whisper, in batches, with the words that transformers gives for each clip alone."""

import itertools
from collections.abc import Sequence
from types import MethodType
from typing import Any

import numpy as np
import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from lebench.data.pauses import Cutting, speech_in
from lebench.data.sources import SAMPLE_RATE
from lebench.data.transcripts import Heard, Word
from lebench.errors import UserError
from lebench.experiments.transcriber import Request
from lebench.frontend.batches import within_memory
from lebench.systems.pretrained.precision import MixedPrecisionModel

_CLIPS_A_BATCH = {"cpu": 8, "cuda": 64}
# More than anyone says, so that only a hypothesis that loops goes past it.
_TOKENS_A_SECOND = 8
_SPARE_TOKENS = 8
_LONGEST_WORD_SECONDS = 2
_SPACE = "Ġ"  # as it starts a token


def _encode_frugally(encoder: Any, input_features: torch.Tensor, **_: Any) -> BaseModelOutput:
    """A CPU is fastest with one clip at a time. The encoder's attention weights would take gigabytes, for nothing."""
    groups = input_features.split(1) if input_features.is_cpu else [input_features]
    frames = [type(encoder).forward(encoder, group, output_attentions=False).last_hidden_state for group in groups]
    return BaseModelOutput(last_hidden_state=torch.cat(frames))


def _without_pauses(start: float, end: float, speech: list[tuple[float, float]]) -> tuple[float, float]:
    """Attention gives a pause to the word beside it. That word keeps its longest overlap with speech."""
    overlaps = [(max(start, first), min(end, last)) for first, last in speech if first < end and start < last]
    start, end = max(overlaps, key=lambda span: span[1] - span[0], default=(start, max(start, end)))
    return start, min(end, start + _LONGEST_WORD_SECONDS)  # music is no pause, but is not the word either


class Whisper:
    cutting = Cutting(whole_seconds=30, piece_seconds=30, fills_pieces=True, trims_short_recordings=True)
    batch_seconds = 120

    def __init__(
        self, folder: str, device: torch.device, lang: str, translates: bool, request: Request, search: dict[str, Any]
    ) -> None:
        self.processor: Any = transformers.WhisperProcessor.from_pretrained(folder, trust_remote_code=False)
        model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
            folder, dtype=torch.float32, use_kernels=False, trust_remote_code=False
        )
        self.model = model.to(device).eval()
        encoder = self.model.model.encoder
        # Bound as a method, so that a deep copy of the model runs its own weights.
        encoder.forward = MethodType(_encode_frugally, encoder)
        config = self.model.generation_config
        self.is_greedy = not search and (config.num_beams or 1) == 1
        self.settings = dict(search)
        if getattr(config, "is_multilingual", True):
            if f"<|{lang}|>" not in getattr(config, "lang_to_id", ()):
                raise UserError(f"this Whisper's generation_config.json does not list the language {lang}")
            self.settings |= {"language": lang, "task": "translate" if translates else "transcribe"}
        elif translates or lang != "en":
            raise UserError("this Whisper knows only English: take a multilingual one, or pass --lang en")
        self.can_time_words = hasattr(config, "alignment_heads") and not translates
        self.needs_times = request.needs_times and self.can_time_words
        self.precisions = MixedPrecisionModel(
            self.model, lambda model, samples: self._generate_with(model, [samples], max_new_tokens=1)
        )

    def _generate_with(self, model: Any, pieces: Sequence[np.ndarray], **settings: Any) -> Any:
        inputs = self.processor.feature_extractor(
            list(pieces), sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True
        )
        return model.generate(**inputs.to(model.device, model.dtype), **self.settings | settings)

    def _generate(self, pieces: Sequence[np.ndarray], **settings: Any) -> Any:
        return self.precisions.run(lambda model: self._generate_with(model, pieces, **settings))

    def _text(self, tokens: Sequence[int]) -> str:
        return self.processor.tokenizer.decode(tokens, skip_special_tokens=True)

    def _whole_texts(self, pieces: list[np.ndarray]) -> list[str | None]:
        return [*map(self._text, self._generate(pieces).tolist())]

    def _short_texts(self, pieces: list[np.ndarray]) -> list[str | None]:
        """A batch lasts as long as its longest hypothesis, so one that loops is given up, to be made again apart."""
        limit = _SPARE_TOKENS + _TOKENS_A_SECOND * max(map(len, pieces)) // SAMPLE_RATE
        rows = self._generate(pieces, max_new_tokens=limit).tolist()
        padding = self.model.generation_config.pad_token_id
        return [self._text(row) if len(row) - row.count(padding) < limit else None for row in rows]

    def _texts(self, pieces: Sequence[np.ndarray]) -> list[str]:
        texts: list[str | None] = [None] * len(pieces)
        by_length = sorted(range(len(pieces)), key=lambda index: len(pieces[index]))
        for decode in (self._short_texts, self._whole_texts) if self.is_greedy else (self._whole_texts,):
            due = [index for index in by_length if texts[index] is None]
            for batch in itertools.batched(due, _CLIPS_A_BATCH[self.model.device.type]):
                for index, text in zip(batch, within_memory(decode, [pieces[i] for i in batch]), strict=True):
                    texts[index] = text
        return [text or "" for text in texts]

    def _timed(self, piece: np.ndarray) -> Heard:
        """transformers gives the time at which each token starts."""
        found = self._generate([piece], return_token_timestamps=True)
        tokens = found["sequences"][0].tolist()
        starts = [*found["token_timestamps"][0].tolist()[: len(tokens)], len(piece) / SAMPLE_RATE]
        names = self.processor.tokenizer.convert_ids_to_tokens(tokens)
        firsts = [index for index, name in enumerate(names) if index == 0 or name.startswith(_SPACE)]
        speech, words = speech_in(piece), []
        onset = int(np.argmax(piece != 0)) / SAMPLE_RATE  # no word is in digital silence
        starts = [max(start, onset) for start in starts]
        for first, after in itertools.pairwise([*firsts, len(tokens)]):
            # A full stop lasts until the next sentence.
            spoken = (index for index in range(first, after) if any(map(str.isalnum, self._text([tokens[index]]))))
            span = _without_pauses(starts[first], starts[max(spoken, default=first) + 1], speech)
            words += [Word(word, *span) for word in self._text(tokens[first:after]).split()]
        return Heard(self._text(tokens), words)

    def hear(self, pieces: Sequence[np.ndarray], speakers: Sequence[int]) -> list[Heard]:
        return [*map(self._timed, pieces)] if self.needs_times else [*map(Heard, self._texts(pieces))]
