"""Whether off-the-shelf recognizers give the CPU's logits on the device, where they run in fp16."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from lebench.data.audio import from_int16
from lebench.experiments.transcriber import Request
from lebench.frontend.frozen import HALF_TOLERANCE
from lebench.frontend.layered import relative_error
from lebench.selftest import encoders, tones
from lebench.selftest.outcome import Outcome, Setup
from lebench.systems.pretrained.experiment import off_the_shelf
from lebench.systems.pretrained.models import load
from lebench.systems.pretrained.precision import observe_logits

_LETTERS = "abcdefgh"
_FP32_TOLERANCE = 1e-4


def save_random_ctc_model(directory: Path) -> None:
    tokens = ["<pad>", "<unk>", "|", *_LETTERS]
    directory.mkdir(parents=True)
    (directory / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(directory / "vocab.json"))
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(directory)
    config = transformers.Wav2Vec2Config(**encoders.NARROW["wav2vec 2.0 large"][1], vocab_size=len(tokens))
    transformers.Wav2Vec2ForCTC(config).save_pretrained(directory)


def save_random_whisper(directory: Path) -> None:
    tokens = [*_LETTERS, "<|endoftext|>", "<|startoftranscript|>", "<|fr|>", "<|transcribe|>", "<|notimestamps|>"]
    ids = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=[])
    transformers.WhisperProcessor(transformers.WhisperFeatureExtractor(), tokenizer).save_pretrained(directory)
    token_ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), ids["<|endoftext|>"])
    token_ids["decoder_start_token_id"] = ids["<|startoftranscript|>"]
    settings = encoders.NARROW["Whisper"][1] | token_ids
    model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**settings, vocab_size=len(ids)))
    model.generation_config = transformers.GenerationConfig(
        **token_ids,
        max_length=12,
        suppress_tokens=[
            index for token, index in ids.items() if token.startswith("<|") and index != ids["<|endoftext|>"]
        ],
        is_multilingual=True,
        lang_to_id={"<|fr|>": ids["<|fr|>"]},
        task_to_id={"transcribe": ids["<|transcribe|>"]},
        no_timestamps_token_id=ids["<|notimestamps|>"],
    )
    model.save_pretrained(directory)


def _compute_first_logits(directory: Path, uses_gpu: bool) -> torch.Tensor:
    """Transcribe a clip as stage 5 does, and return the logits of the first forward pass."""
    transcriber: Any = load(off_the_shelf(str(directory), "asr", "fr"), Request(uses_gpu), search={})
    logits: list[torch.Tensor] = []
    with observe_logits(transcriber.precisions.fp16 or transcriber.precisions.fp32, logits.append):
        transcriber.hear([from_int16(tones.speak("oui non", seed=0))], [0])
    return logits[0].cpu()


def check_recognizer(save_model: Callable[[Path], None], setup: Setup, directory: Path) -> Outcome:
    torch.manual_seed(0)
    save_model(directory)
    expected, actual = (_compute_first_logits(directory, uses_gpu) for uses_gpu in (False, setup.gpus > 0))
    # The recognizer chooses fp16 on a signal of its own, and speech may be rounded a little more.
    is_fp16 = actual.dtype == torch.float16
    name, tolerance = ("logits in fp16", 2 * HALF_TOLERANCE) if is_fp16 else ("logits", _FP32_TOLERANCE)
    return Outcome.of({name: relative_error([actual], [expected])}, tolerance)
