"""An encoder that transformers loads."""

import copy
import logging
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError, summarize_error
from lebench.frontend import plain, weights
from lebench.frontend.geometry import Geometry, measure_geometry
from lebench.frontend.layered import LONGEST_SECONDS, ROUNDING, LayeredEncoder, relative_error, trial_signals
from lebench.frontend.packed import model as packed
from lebench.frontend.packed.convolutions import hop_and_window
from lebench.frontend.regularization import RegularizationConfig
from lebench.frontend.spec import taps_of

log = logging.getLogger(__name__)

_MIN_UNPADDED_WINDOW = 400  # 25 ms; a smaller measured window means that the model pads its input
_TWO_FILTERBANK_FRAMES = 560  # samples


class Encoder(LayeredEncoder):
    def __init__(
        self,
        path: str | Path,
        layer: str = "last",
        trust_remote_code: bool = False,
        with_weights: bool = True,
        window_seconds: float = LONGEST_SECONDS,
        **regularization_rates: float,
    ) -> None:
        super().__init__()
        regularization = RegularizationConfig(**regularization_rates)
        if layer != "last":  # LayerDrop would shift the tapped layers
            regularization = replace(regularization, layerdrop=0.0)
        model, self.preprocessor = weights.load(
            Path(path), {}, trust_remote_code, with_weights, regularization=regularization
        )
        self.config = model.config
        self.model = model.get_encoder() if self.config.is_encoder_decoder else model
        layers = plain.layer_stack(self.model)
        self.depth = len(layers)
        self.taps = taps_of(layer, self.depth)
        del layers[max(1, *self.taps) :]
        max_samples = min(plain.get_max_samples(self.preprocessor), LONGEST_SECONDS * SAMPLE_RATE)
        self.longest = round(min(max_samples, window_seconds * SAMPLE_RATE))
        self._derived: packed.Derived | None = None
        self.eval()
        try:
            self.geometry = self._measure_geometry(str(path))
        except UserError:
            raise
        except Exception as error:  # a model that takes other inputs fails in its own way
            raise UserError(f"{path}: {type(model).__name__} cannot encode audio: {summarize_error(error)}") from None
        hop, window = self.geometry
        # A model that pads gives one frame for very few samples, but its norms over time need two.
        self.shortest = window if window >= _MIN_UNPADDED_WINDOW else max(window + hop, _TWO_FILTERBANK_FRAMES)
        self._compare_paths()

    @torch.no_grad()
    def _measure_geometry(self, name: str) -> Geometry:
        if packed.supports(self.model):  # `_compare_paths` checks these values against transformers' output
            return Geometry(*hop_and_window(self.config))
        # An adapter or an upsampling layer after the blocks changes the rate of the last layer only.
        tap = 1 if self.depth in self.taps else 0

        def count_frames(waveform: Tensor) -> int:
            return len(plain.forward(self.model, self.preprocessor, [waveform], [tap], 1, in_batches=False)[0])

        with plain.keep_first_layer_only(self.model):
            if padded_length := getattr(self.preprocessor, "n_samples", None):  # every pass is long, so one must do
                return Geometry(padded_length // count_frames(torch.zeros(padded_length)), window=1)
            return measure_geometry(count_frames, name)

    @torch.no_grad()
    def _compare_paths(self) -> None:
        signals = trial_signals(torch.device("cpu"))
        self.is_packed = False
        expected = self(signals)
        self.width = expected[0].shape[1]
        self.is_packed = packed.supports(self.model) and plain.takes_waveforms(self.preprocessor)
        if self.is_packed and (error := relative_error(self(signals), expected)) > ROUNDING:
            log.warning("The packed pass differs from transformers by %.1e: using transformers' own", error)
            self.is_packed = False

    @property
    def input_device(self) -> torch.device:
        """Filterbanks are computed on the CPU."""
        return next(self.parameters()).device if plain.takes_waveforms(self.preprocessor) else torch.device("cpu")

    def in_half_precision(self) -> Self:
        return copy.deepcopy(self).half()

    def freeze(self) -> Self:
        super().freeze()
        self._derived = packed.Derived.of(self.model, is_frozen=True) if self.is_packed else None
        return self

    def save_description(self, folder: Path) -> None:
        """All but the weights, from which `with_weights=False` builds the same module."""
        self.config.save_pretrained(folder)
        self.preprocessor.save_pretrained(folder)

    def encode_windows(self, windows: list[Tensor]) -> list[Tensor]:
        kept_share = self.kept_share(sum(map(len, windows)))
        if self.is_packed:
            inputs = plain.standardised(windows, self.preprocessor)
            derived = self._derived or packed.Derived.of(self.model)
            return packed.forward(self.model, derived, inputs, self.taps, self.depth, kept_share)
        plain.recompute_blocks(self.model, kept_share)
        # A CPU is fastest with one utterance at a time.
        in_batches = plain.may_batch(self.model) and not next(self.parameters()).is_cpu
        return plain.forward(self.model, self.preprocessor, windows, self.taps, self.depth, in_batches)
