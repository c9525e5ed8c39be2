"""`feed LIST [--subtract-mean]`: write a shard's features to standard output, as Kaldi's binaries want them.

It stands for the feature pipes of the scripts in steps/, and for utils/data/perturb_data_dir_volume.sh.
"""

import itertools
import json
import math
import sys
from pathlib import Path
from typing import Any

import kaldiio
import numpy as np


def at_ten_milliseconds(features: np.ndarray, frames: int) -> np.ndarray:
    """Repeat an encoder's frames, so that there are `frames` of them, as many as the MFCC have."""
    repeats = max(1, round(frames / len(features)))
    if abs(repeats * len(features) - frames) > 2 * repeats:  # the period is not a multiple of 10 ms
        return features[np.arange(frames) * len(features) // frames]
    return features[np.minimum(np.arange(frames) // repeats, len(features) - 1)]


def _features(item: dict[str, Any]) -> np.ndarray:
    parts = [at_ten_milliseconds(kaldiio.load_mat(position), frames) for position, frames in item["parts"]]
    features = np.concatenate(parts, dtype=np.float32)[: item.get("frames")]
    if gain := item.get("gain"):
        # Scaling a waveform adds a constant to each log-mel energy, and so changes only the first cepstrum.
        features[:, 0] += 2 * math.log(gain) * math.sqrt(features.shape[1])
    return features


def main(path: str, subtract_mean: bool) -> None:
    items = json.loads(Path(path).read_text(encoding="utf-8"))
    means = {}
    if subtract_mean:
        for speaker, group in itertools.groupby(
            sorted(items, key=lambda item: item["speaker"]), lambda item: item["speaker"]
        ):
            sums = [(features.sum(0, dtype=np.float64), len(features)) for features in map(_features, group)]
            means[speaker] = np.float32(sum(total for total, _ in sums) / sum(count for _, count in sums))
    for item in items:
        kaldiio.save_ark(sys.stdout.buffer, {item["key"]: _features(item) - means.get(item["speaker"], 0)})


if __name__ == "__main__":
    main(sys.argv[1], "--subtract-mean" in sys.argv[2:])
