"""The search. It prunes, ends and ranks as ESPnet's does, so it finds the same hypotheses."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lebench.systems.seq2seq.search.prefixes import PrefixScorer
from lebench.systems.seq2seq.search.steppers import Stepper

_PRE_BEAM_RATIO = 1.5  # CTC scores only the decoder's best tokens
_HOPELESS = 10.0  # the search ends once three lengths in a row finish this far below the best


@dataclass(frozen=True)
class Settings:
    beam_size: int = 1
    ctc_weight: float = 0.0
    penalty: float = 0.0
    maxlenratio: float = 0.0
    normalize_length: bool = False
    temperature: float = 1.0

    def longest(self, lengths: Tensor) -> Tensor:
        if self.maxlenratio < 0:
            return torch.full_like(lengths, -int(self.maxlenratio))
        return (lengths.double() * (self.maxlenratio or 1)).long().clamp(min=1)


class _Finished:
    """The best finished hypothesis of each utterance."""

    def __init__(self, count: int, steps: int, device: torch.device) -> None:
        self.ranks = torch.full((count,), -torch.inf, device=device)
        self.tokens = torch.zeros(count, steps, dtype=torch.long, device=device)
        self.best_at_step = torch.full((count, steps), -torch.inf, device=device)

    def add(self, utterances: Tensor, history: Tensor, scores: Tensor, divisors: Tensor | int) -> None:
        """`scores` is -inf for the hypotheses that go on."""
        step = history.shape[2] - 1
        best, which = scores.max(1)
        self.best_at_step[utterances, step] = best
        ranks = best / divisors
        better = ranks > self.ranks[utterances]
        # Indexing by `better` would make a GPU stop at each use, to count its true values.
        winners = history[torch.arange(len(which), device=which.device), which]
        self.ranks[utterances] = torch.where(better, ranks, self.ranks[utterances])
        self.tokens[utterances, : step + 1] = torch.where(better[:, None], winners, self.tokens[utterances, : step + 1])

    def are_hopeless(self, utterances: Tensor, step: int) -> Tensor:
        scores = self.best_at_step[utterances]
        recent = scores[:, max(0, step - 4) : max(0, step - 1)]
        return (recent.isfinite() & (recent < scores.amax(1, keepdim=True) - _HOPELESS)).sum(1) == 3


def _candidates(scores: Tensor, beam: int, end: int, stepper: Stepper | None, has_ctc: bool) -> tuple[Tensor, Tensor]:
    """Each hypothesis's next tokens that are worth scoring, with the decoder's scores."""
    count = int(_PRE_BEAM_RATIO * beam) if has_ctc else beam
    if stepper is None or count >= scores.shape[2]:
        return scores, torch.arange(scores.shape[2], device=scores.device).expand_as(scores)
    values, tokens = scores.topk(count)
    if has_ctc and stepper.always_tries_the_end:
        extra = scores[..., end, None].masked_fill((tokens == end).any(2, keepdim=True), -torch.inf)
        return torch.cat([values, extra], 2), torch.cat([tokens, torch.full_like(tokens[..., :1], end)], 2)
    return values, tokens


def beam_search(
    model: Any, stepper: Stepper | None, frames: Tensor, lengths: Tensor, settings: Settings
) -> list[list[int]]:
    """Without a stepper, CTC alone guides the search. A result is padded with zeros."""
    end, device, weight = model.eos, frames.device, settings.ctc_weight if stepper else 1.0
    beam, longest = min(settings.beam_size, model.vocab_size), settings.longest(lengths)
    ctc = PrefixScorer(model.ctc.log_softmax(frames), lengths, end) if weight else None
    finished = _Finished(len(frames), int(longest.max()), device)
    utterances = torch.arange(len(frames), device=device)
    tokens, scores = torch.full((len(frames), 1), model.sos, device=device), frames.new_zeros(len(frames), 1)
    history = tokens.new_zeros(len(frames), 1, 0)
    for step in range(int(longest.max())):
        if stepper:
            gains = (1 - weight) * (stepper.step(tokens) / settings.temperature).log_softmax(2) + settings.penalty
        else:
            gains = frames.new_full((*tokens.shape, model.vocab_size), settings.penalty)
        gains, candidates = _candidates(gains, beam, end, stepper, ctc is not None)
        ctc_gains = ctc.gains(candidates) if ctc else torch.zeros_like(gains)
        scores, chosen = (scores[..., None] + gains + weight * ctc_gains).flatten(1).topk(beam)
        parents, tokens = chosen // gains.shape[2], candidates.flatten(1).gather(1, chosen)
        rows = torch.arange(len(utterances), device=device)
        history = torch.cat([history[rows[:, None], parents], tokens[..., None]], dim=2)

        # At the longest length every hypothesis is given an end, which counts as one more token.
        is_last = longest[utterances] == step + 1
        ends = (tokens == end) | is_last[:, None]
        finished.add(
            utterances,
            history,
            scores.masked_fill(~ends, -torch.inf),
            step + 1 + is_last if settings.normalize_length else 1,
        )
        scores = scores.masked_fill(ends, -torch.inf)
        goes_on = scores.isfinite().any(1)
        if settings.maxlenratio == 0:
            goes_on &= ~finished.are_hopeless(utterances, step)
        if settings.penalty <= 0:  # scores only fall, so a hypothesis that cannot win now never will
            ceiling = scores.amax(1) / (longest[utterances] + 1 if settings.normalize_length else 1)
            goes_on &= ceiling > finished.ranks[utterances]
        if not len(rows := rows[goes_on]):
            break
        utterances, scores, tokens, history = utterances[rows], scores[rows], tokens[rows], history[rows]
        if stepper:
            stepper.follow(rows, parents[rows])
        if ctc:
            ctc.follow(rows, parents[rows], tokens, ctc_gains.flatten(1).gather(1, chosen)[rows])
    return finished.tokens.tolist()
