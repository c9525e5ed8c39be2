"""A trained end-to-end model on new recordings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lebench.data.audio import to_int16
from lebench.data.sources import SAMPLE_RATE
from lebench.data.transcripts import Heard, Word
from lebench.errors import UserError
from lebench.experiments.description import read_description
from lebench.experiments.transcriber import Request
from lebench.frontend.spec import Frontend
from lebench.jobs.programs import require
from lebench.systems.hybrid.decoding import Weights
from lebench.systems.seq2seq.config import TrainedModel
from lebench.systems.seq2seq.ngram.graph import GRAPH
from lebench.systems.seq2seq.ngram.lattices import search_graph
from lebench.systems.seq2seq.recogniser import CUTTING, Input, Recogniser, read_espnet_config
from lebench.systems.seq2seq.search.alignment import forced_path
from lebench.text.units import spoken, words_of, words_of_path

# The classes that only build layers. ESPnet's others import, unpickle or download whatever their settings name.
_SELF_CONTAINED_CLASSES = {
    "encoder": """none crdnn pyramid conv_transformer conformer transformer contextual_block_transformer
        contextual_block_conformer vgg_rnn rnn branchformer e_branchformer multiconv_conformer""",
    "postencoder": "none length_adaptor",
    "decoder": """none embedding_rnn transformer rnn lightweight_conv lightweight_conv2d dynamic_conv
        dynamic_conv2d linear_decoder""",
}


def _refuse_external_classes(directory: Path) -> None:
    config = read_espnet_config(directory)
    for key, names in _SELF_CONTAINED_CLASSES.items():
        if (name := str(config.get(key)).lower()) not in names.split():
            raise UserError(
                f"this model's {key}, {name}, can load other code; if you trust it, pass --trust-remote-code true"
            )


class Transcriber:
    cutting = CUTTING
    batch_seconds = 100

    def __init__(self, folder: Path, frontend: Frontend, request: Request) -> None:
        description = read_description(folder, TrainedModel)
        if not request.trust_remote_code:
            _refuse_external_classes(folder)
        self.folder = folder
        self.lm = description.get("language_model") if request.uses_lm else None
        if self.lm:
            require("gmm-est", otherwise=", or pass --lm false")
            if not (folder / self.lm["graph"] / GRAPH).exists():
                raise UserError(f"{folder / self.lm['graph']} is gone: run stage 5 again, or pass --lm false")
        self.recogniser = Recogniser(folder, frontend, request.gpu, description["search"])
        self.tokens = self.recogniser.model.token_list
        # A translation's words are not said, and come in another order.
        self.can_time_words = self.recogniser.model.ctc is not None and description.get("task") != "st"
        self.needs_times = request.needs_times and self.can_time_words

    def _heard(self, path: Sequence[int], seconds: float) -> Heard:
        """From CTC's unit for each frame."""
        period = seconds / max(1, len(path))
        words = [Word(word, first * period, end * period) for word, first, end in words_of_path(self.tokens, path)]
        return Heard(" ".join(each.word for each in words), words)

    def _timed(self, units: list[int], outputs: np.ndarray, seconds: float) -> Heard:
        units = spoken(self.tokens, units)
        # An attention decoder that loops may give more units than there are frames, which are then subdivided.
        while (path := forced_path(outputs, units)) is None:
            outputs = outputs.repeat(2, axis=0)
        return self._heard(path, seconds)

    def hear(self, pieces: Sequence[np.ndarray], speakers: Sequence[int]) -> list[Heard]:
        inputs: list[Input] = [(self.recogniser.input_for(to_int16(each)), len(each) / SAMPLE_RATE) for each in pieces]
        durations = [seconds for _, seconds in inputs]
        if self.lm:
            weights = Weights(self.lm["weight"], self.lm["penalty"])
            paths = search_graph(self.folder / self.lm["graph"], self.recogniser.ctc_outputs(inputs), weights)
            return list(map(self._heard, paths, durations))
        if self.needs_times:
            found = self.recogniser.units_and_ctc_outputs(inputs)
            return [self._timed(*each, seconds) for each, seconds in zip(found, durations, strict=True)]
        return [Heard(" ".join(words_of(self.tokens, units))) for units in self.recogniser.units(inputs)]
