"""Feature extraction beside transformers, with random weights of the large architecture."""

import itertools
import sys
from functools import partial

import kaldiio
import numpy as np
import soundfile
import torch
import transformers
from common import Row, process, random_wav2vec2, timed

from lebench.frontend.encoder import Encoder
from lebench.frontend.frozen import FrozenEncoder
from lebench.frontend.layered import relative_error
from lebench.frontend.plain import takes_waveforms

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"

MODEL_SECONDS, FILE_SECONDS = (3600, 18000) if ON_GPU else (40, 240)
# The published recipes' method, as a process of its own so that start-up counts on both sides.
PEER_SCRIPT = """
import sys, kaldiio, soundfile, torch, transformers
folder, scp, out, device = sys.argv[1:]
model = transformers.AutoModel.from_pretrained(folder, use_kernels=False).to(device).eval()
prepare = transformers.AutoFeatureExtractor.from_pretrained(folder)
with torch.inference_mode(), kaldiio.WriteHelper(f"ark,scp:{out}.ark,{out}.scp") as write:
    for key, path in map(str.split, open(scp)):
        inputs = prepare(soundfile.read(path)[0], sampling_rate=16000, return_tensors="pt").input_values
        write(key, model(inputs.to(device)).last_hidden_state[0].cpu().numpy())
"""


def random_clips(total_seconds):
    """1 to 30 s long, with the median of read and broadcast corpora: about 4 s."""
    generator, clips = np.random.default_rng(0), []
    while sum(map(len, clips)) < 16000 * total_seconds:
        seconds = np.clip(generator.lognormal(1.4, 0.7), 1, 30)
        clips.append(0.1 * generator.standard_normal(int(16000 * seconds), dtype=np.float32))
    return clips


def peer_batches(prepare, clips, size):
    """transformers' inputs, sorted by length and padded."""
    # w2v-BERT pads even a single clip, to an even number of frames.
    padding = {"padding": True, "return_attention_mask": size > 1 or not takes_waveforms(prepare)}
    if hasattr(prepare, "n_samples"):  # Whisper pads to 30 s, and takes no mask
        padding = {}
    for batch in itertools.batched(sorted(clips, key=len), size):
        yield prepare(list(batch), sampling_rate=16000, return_tensors="pt", **padding).to(DEVICE)


def through_peer(model, batches):
    return [model(**batch.to(model.dtype)).last_hidden_state for batch in batches]


@torch.inference_mode()
def model_alone(folder, clips, title):
    """Waveforms wait on the device. Filterbanks, for the models that take them, count on both sides."""
    prepare = transformers.AutoFeatureExtractor.from_pretrained(folder)
    peer = transformers.AutoModel.from_pretrained(folder, use_kernels=False).to(DEVICE).eval()
    peer = peer.get_encoder() if peer.config.is_encoder_decoder else peer
    ours = FrozenEncoder(Encoder(folder), DEVICE)
    waveforms = [torch.from_numpy(clip).to(ours.exact.input_device) for clip in clips]
    expected = [through_peer(peer, peer_batches(prepare, [clip], 1))[0][0] for clip in clips[:3]]
    peer = peer.half() if ON_GPU else peer

    first = timed(partial(ours.encode, waveforms, DEVICE))
    found = first.output[:3]
    error = relative_error(found, [exact[: len(frames)] for exact, frames in zip(expected, found, strict=True)])
    assert error < 5e-3
    runs = {"ours": partial(ours.encode, waveforms, DEVICE)}
    for size in (16, 32, 64) if ON_GPU else (1, 2, 4):
        if takes_waveforms(prepare):
            runs[size] = partial(through_peer, peer, list(peer_batches(prepare, clips, size)))
        else:
            runs[size] = lambda size=size: through_peer(peer, peer_batches(prepare, clips, size))
    rounds = [{name: timed(work)._replace(output=None) for name, work in runs.items()} for _ in range(2)]
    best = {name: min((each[name] for each in rounds), key=lambda timing: timing.seconds) for name in runs}
    warm, size = best.pop("ours"), min(best, key=lambda size: best[size].seconds)
    check = f"relative error {error:.0e}; first pass {first.seconds:.3g} s; transformers' best batch is {size}"
    return Row(f"{title}, {sum(map(len, clips)) / 16000:.0f} s, model alone", warm, best[size], check)


def files_to_archives(folder, clips, work):
    keys = [f"u{number:06d}" for number in range(len(clips))]
    for key, clip in zip(keys, clips, strict=True):
        soundfile.write(work / f"{key}.flac", clip, 16000)
    (work / "wav.scp").write_text("".join(f"{key} {work}/{key}.flac\n" for key in keys))
    (work / "utt2spk").write_text("".join(f"{key} {key}\n" for key in keys))
    peer = process(sys.executable, "-c", PEER_SCRIPT, folder, work / "wav.scp", work / "peer", DEVICE.type)
    ours = process("lebench", "extract", "--ssl", folder, work, work / "ours")
    lists = (kaldiio.load_scp(str(work / name)) for name in ("ours/feats.scp", "peer.scp"))
    error = relative_error(*([torch.tensor(each[key]) for key in keys[:3]] for each in lists))
    assert error < 5e-3
    title = f"Extraction of {sum(map(len, clips)) / 16000:.0f} s, FLAC files to archives"
    return Row(title, ours, peer, f"relative error {error:.0e}")


def measure(work):
    yield model_alone(folder := random_wav2vec2(work / "model"), random_clips(MODEL_SECONDS), "Extraction")
    yield files_to_archives(folder, random_clips(FILE_SECONDS), work)
