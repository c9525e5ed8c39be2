"""Whole recordings cut into utterances, so that an encoder can be adapted on them."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from lebench.data.datadir import DataDir
from lebench.data.textfile import read_own
from lebench.experiments.held_out import held_out_list
from lebench.experiments.options import Options
from lebench.experiments.sets import Set, audio_fingerprints
from lebench.jobs.steps import Plan, Step

_LONGEST_SECONDS = 16


def _cut(whole: Set, others: list[Set], scratch: Path) -> None:
    durations = read_own(whole.audio / "utt2dur")
    held_out = read_own(held_out_list(whole, others))
    sources = {key: source for key, source in read_own(whole.audio / "wav.scp").items() if key not in held_out}
    segments: dict[str, str] = {}
    for key in sources:
        count = math.ceil(float(durations[key]) / _LONGEST_SECONDS)
        length = float(durations[key]) / count
        segments |= {f"{key}-{n:04d}": f"{key} {n * length:.3f} {(n + 1) * length:.3f}" for n in range(count)}
    tables = {"utt2spk": {key: key for key in segments}, "text": dict.fromkeys(segments, "")}
    DataDir(tables | {"wav.scp": sources, "segments": segments}).write(scratch)


def pieces_plan(options: Options, whole: Set, pieces: Set, kept_out: list[Set]) -> Plan:
    """The pieces leave out the recordings that one of the `kept_out` sets also has."""
    inputs = audio_fingerprints(whole, *kept_out) | {"dump": str(whole.dump.resolve())}
    step = Step(f"Cutting {whole.name} into {pieces.data}", 3, pieces.data, inputs)
    yield step, partial(step.run, partial(_cut, whole, kept_out))
    yield replace(pieces.audio_step(), stage=3), partial(pieces.prepare, options.jobs.launcher())
