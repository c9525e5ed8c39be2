"""wav2vec 2.0's own objective, as an ESPnet model, so that the same trainer runs and resumes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from espnet2.torch_utils.device_funcs import force_gatherable
from espnet2.train.abs_espnet_model import AbsESPnetModel
from torch import Tensor
from transformers.models.wav2vec2.modeling_wav2vec2 import _compute_mask_indices, _sample_negative_indices

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend import weights
from lebench.frontend.devices import autocast, sent
from lebench.frontend.packed import model as packed
from lebench.frontend.packed.convolutions import hop_and_window
from lebench.frontend.plain import standardised
from lebench.frontend.recomputing import Recomputes
from lebench.frontend.regularization import RegularizationConfig


class Pretraining(AbsESPnetModel, Recomputes):
    """The loss is transformers', which would hold a copy of every codevector and distractor for each frame."""

    takes_host_lengths = True

    def __init__(
        self,
        path: str,
        mask_prob: float = 0.65,
        mask_length: int = 10,
        negatives: int = 100,
        diversity_weight: float = 0.1,
        gumbel_temperature: float = 0.16,
        longest_crop: float = 20.0,
    ) -> None:
        super().__init__()
        settings = {
            "diversity_loss_weight": diversity_weight,
            "num_negatives": negatives,
            "mask_time_length": mask_length,
        }
        self.model, self.preprocessor = weights.load(
            Path(path),
            settings,
            trust_remote_code=False,
            with_weights=True,
            with_quantiser=True,
            regularization=RegularizationConfig(mask_time_prob=mask_prob),
        )
        if not packed.supports(self.model.wav2vec2):
            raise UserError(f"--adapt ssl continues wav2vec 2.0's pre-training, but {path} has adapters")
        self.model.set_gumbel_temperature(gumbel_temperature)
        self.longest_crop = int(longest_crop * SAMPLE_RATE)

    def draw(self, lengths: list[int]) -> tuple[list[slice], np.ndarray, np.ndarray]:
        """Crops to the batch's shortest clip, so that nothing is padded; masks; distractors."""
        config, size = self.model.config, min(*lengths, self.longest_crop)
        crops = [slice(start, start + size) for start in (np.random.randint(length - size + 1) for length in lengths)]
        hop, window = hop_and_window(config)
        shape = len(lengths), (size - window) // hop + 1
        masks = _compute_mask_indices(shape, config.mask_time_prob, config.mask_time_length, min_masks=2)
        return crops, masks, _sample_negative_indices(shape, config.num_negatives, masks)

    def _encode(self, waveforms: Sequence[Tensor], is_masked: Tensor) -> tuple[Tensor, Tensor]:
        """The convolutions' features and the Transformer's output."""
        model, depth = self.model.wav2vec2, self.model.config.num_hidden_layers
        derived, kept_share = packed.Derived.of(model), self.kept_share(sum(map(len, waveforms)))
        frames, lengths = packed.convolve(model, derived, waveforms, kept_share)
        x, features = model.feature_projection(frames)
        x = packed.hide_frames(model, x, is_masked)
        return features, packed.transform(model, derived, x, lengths, [depth], depth, kept_share)

    def _quantise(self, features: Tensor, is_masked: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each frame's codevector and its codes; and the codes' perplexity over the masked frames."""
        quantiser = self.model.quantizer
        logits = quantiser.weight_proj(features).unflatten(1, (quantiser.num_groups, -1))
        if self.training:
            chosen, chances = F.gumbel_softmax(logits, quantiser.temperature, hard=True), logits.softmax(2)
        else:
            chosen = chances = torch.zeros_like(logits).scatter(2, logits.argmax(2, keepdim=True), 1.0)
        usage = (chances * is_masked[:, None, None]).sum(0) / is_masked.sum()
        # A code that is never chosen would make the logarithm's gradient infinite.
        perplexity = (-usage * usage.clamp(min=1e-30).log()).sum(1).exp().sum()
        codebooks = quantiser.codevectors.view(quantiser.num_groups, quantiser.num_vars, -1)
        return torch.einsum("fgc,gcw->fgw", chosen, codebooks).flatten(1), chosen.argmax(2), perplexity

    def losses(self, waveforms: Sequence[Tensor], masks: np.ndarray, distractors: np.ndarray) -> dict[str, Tensor]:
        """For each masked frame. `distractors` count frames from the start of the batch."""
        config, device, (clips, length) = self.model.config, waveforms[0].device, masks.shape
        is_masked, others = sent(masks.flatten(), device), sent(distractors, device).long()
        features, outputs = self._encode(waveforms, is_masked)
        with autocast(device):  # in fp32, since the temperatures magnify rounding
            codevectors, codes, perplexity = self._quantise(features.float(), is_masked)
            targets = F.normalize(self.model.project_q(codevectors), dim=1).view(clips, length, -1)
            guesses = F.normalize(self.model.project_hid(outputs.float()), dim=1).view(clips, length, -1)
            similarities = guesses @ targets.transpose(1, 2) / config.contrastive_logits_temperature
            is_the_target = (codes[others] == codes.view(clips, length, 1, -1)).all(3)
            wrong = similarities.gather(2, others % length).masked_fill(is_the_target, -torch.inf)
            logits = torch.cat([similarities.diagonal(dim1=1, dim2=2)[..., None], wrong], dim=2)
            contrastive = -(logits.log_softmax(2)[..., 0].flatten() * is_masked).sum() / int(masks.sum())
        diversity = 1 - perplexity / (config.num_codevector_groups * config.num_codevectors_per_group)
        loss = contrastive + config.diversity_loss_weight * diversity
        return {"loss": loss, "contrastive_loss": contrastive, "diversity_loss": diversity}

    def forward(self, speech: Tensor, speech_lengths: Tensor, **_: Any) -> tuple[Tensor, dict[str, Tensor], Tensor]:
        lengths = speech_lengths.tolist()
        if not self.training:  # the same draws at each epoch, so that dev losses can be compared
            np.random.seed(sum(lengths) % 2**32)
        crops, masks, distractors = self.draw(lengths)
        waveforms = standardised([row[crop] for row, crop in zip(speech, crops, strict=True)], self.preprocessor)
        losses = self.losses(waveforms, masks, distractors)
        figures = {name: loss.detach() for name, loss in losses.items()}
        return force_gatherable((losses["loss"], figures, sent(masks.sum(), speech.device)), speech.device)

    def collect_feats(self, speech: Tensor, speech_lengths: Tensor, **_: Any) -> dict[str, Tensor]:
        return {"feats": speech, "feats_lengths": speech_lengths}
