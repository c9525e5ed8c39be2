"""Load an off-the-shelf model. All but Whisper go through transformers' pipeline."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from lebench.data.pauses import Cutting
from lebench.data.sources import SAMPLE_RATE
from lebench.data.transcripts import Heard, Word
from lebench.errors import UserError, summarize_error
from lebench.experiments.description import DESCRIPTION, read_description
from lebench.experiments.transcriber import Request, Transcriber
from lebench.frontend.devices import torch_device
from lebench.frontend.registry import read_json
from lebench.frontend.spec import Frontend
from lebench.systems.pretrained.experiment import SearchedModel
from lebench.systems.pretrained.precision import MixedPrecisionModel
from lebench.systems.pretrained.search import validate_search
from lebench.systems.pretrained.whisper import Whisper

_SHORTEST = SAMPLE_RATE // 10  # convolutions fail on less


class Pipeline:
    """One clip at a time, since padding changes the words of most of these models."""

    cutting = Cutting(whole_seconds=60, piece_seconds=20)
    batch_seconds = 20

    def __init__(self, folder: str, device: torch.device, translates: bool, request: Request, search: dict) -> None:
        # Given its parts, the pipeline does not look for a language model, which would need other packages.
        self.pipeline: Any = transformers.pipeline(
            "automatic-speech-recognition",
            folder,
            feature_extractor=transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False),
            tokenizer=transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
            device=device,
            dtype=torch.float32,
            trust_remote_code=False,
            model_kwargs={"use_kernels": False},
        )
        if self.pipeline.feature_extractor.sampling_rate != SAMPLE_RATE:
            raise UserError(f"{folder} is not a model of {SAMPLE_RATE} Hz speech")
        is_ctc = self.pipeline.type == "ctc"
        if is_ctc and (translates or search):
            raise UserError("this is a CTC recogniser: it cannot translate, and has no search to set")
        self.can_time_words = is_ctc
        self.settings: dict[str, Any] = {"generate_kwargs": search} if search else {}
        if is_ctc and request.needs_times:
            self.settings["return_timestamps"] = "word"
        self.precisions = MixedPrecisionModel(self.pipeline.model, self._transcribe_with)

    def _transcribe_with(self, model: Any, samples: np.ndarray) -> dict[str, Any]:
        self.pipeline.model = model
        return self.pipeline(np.pad(samples, (0, max(0, _SHORTEST - len(samples)))), **self.settings)

    def _heard(self, piece: np.ndarray) -> Heard:
        found = self.precisions.run(lambda model: self._transcribe_with(model, piece))
        words = [Word(chunk["text"], *map(float, chunk["timestamp"])) for chunk in found.get("chunks", ())]
        return Heard(found["text"], words)

    def hear(self, pieces: Sequence[np.ndarray], speakers: Sequence[int]) -> list[Heard]:
        return [*map(self._heard, pieces)]


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """A language or a setting that the model does not know shows only once it decodes."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # transformers, safetensors and torch each have their own
        raise UserError(f"transformers cannot run {name} as a recogniser: {summarize_error(error)}") from None


def _check(name: str, config: dict[str, Any]) -> None:
    """transformers would load these, and print noise."""
    kind = "".join(config.get("architectures") or ())
    if kind.endswith(("Model", "ForPreTraining")) and not config.get("is_encoder_decoder"):
        raise UserError(f"{name} is an encoder, with no layer that outputs text. To train one on it, pass it as --ssl")
    if config.get("adapter_attn_dim"):
        raise UserError(f"{name} has an adapter for each language: save a copy that was loaded with its target_lang")


def load(frontend: Frontend, request: Request, search: dict[str, Any]) -> Transcriber:
    assert frontend.checkpoint
    name, folder, asked = frontend.checkpoint.name, frontend.checkpoint.path, frontend.options
    _check(name, config := read_json(Path(folder, "config.json")))
    device = torch_device(request.gpu)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", module="transformers")
    validate_search(folder, config, search)
    with refusing(name):
        if config.get("model_type") == "whisper":
            return Whisper(folder, device, asked["lang"], asked["translates"], request, search)
        return Pipeline(folder, device, asked["translates"], request, search)


def can_load(frontend: Frontend) -> bool:
    try:
        load(frontend, Request(), search={})
    except UserError:
        return False
    return True


def transcriber(folder: Path, frontend: Frontend, request: Request) -> Transcriber:
    """For `lebench predict`. An experiment searches as its stage 5 last did."""
    search = read_description(folder, SearchedModel).get("search", {}) if (folder / DESCRIPTION).exists() else {}
    return load(frontend, request, search)
