"""Six layers of one encoder in one pass, beside six extractions."""

import kaldiio
import numpy as np
import soundfile
from common import Row, Timing, process, random_wav2vec2
from extraction import ON_GPU, random_clips

LAYERS = ("4", "8", "12", "16", "20", "last")
SECONDS = 3600 if ON_GPU else 100


def measure(work):
    clips = random_clips(SECONDS)
    for number, clip in enumerate(clips):
        soundfile.write(work / f"{number}.flac", clip, 16000)
    (work / "wav.scp").write_text("".join(f"u{number:06d} {work}/{number}.flac\n" for number in range(len(clips))))
    extract = ["lebench", "extract", "--ssl", random_wav2vec2(work / "model"), work]
    ours = process(*extract, work / "together", "--layer", ",".join(LAYERS))
    apart = [process(*extract, work / layer, "--layer", layer) for layer in LAYERS]
    lists = [(work / layer / "feats.scp", work / f"together/layer_{layer}/feats.scp") for layer in LAYERS]
    firsts = [[kaldiio.load_scp(str(path))["u000000"] for path in pair] for pair in lists]
    difference = max(np.abs(alone - together).max() for alone, together in firsts)
    peer = Timing(sum(each.seconds for each in apart), max(each.peak_bytes for each in apart))
    yield Row(f"Six layers of a large encoder, {SECONDS} s", ours, peer, f"largest difference {difference:.0e}")
