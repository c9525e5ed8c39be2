"""Extraction by the other families of encoders, beside transformers. They have the large widths and random weights."""

import shutil

from extraction import ON_GPU, model_alone, random_clips

from lebench.selftest.encoders import LARGE, save_random

DEPTH = 24 if ON_GPU else 4
LIKE_LARGE = LARGE | {"num_hidden_layers": DEPTH}
WHISPER_MEDIUM = {"d_model": 1024, "encoder_layers": DEPTH, "encoder_attention_heads": 16, "encoder_ffn_dim": 4096}
WHISPER_MEDIUM |= {"decoder_layers": 1, "decoder_attention_heads": 16}  # the decoder is not run
# transformers' name, the settings, and the seconds of audio on a GPU and on a CPU.
FAMILIES = {
    "HuBERT": ("hubert", LIKE_LARGE, 1800, 30),
    "data2vec": ("data2vec-audio", LIKE_LARGE | {"do_stable_layer_norm": False}, 1800, 30),
    "WavLM": ("wavlm", LIKE_LARGE, 1800, 30),
    "w2v-BERT": ("wav2vec2-bert", {"num_hidden_layers": DEPTH}, 600, 30),
    "Whisper": ("whisper", WHISPER_MEDIUM, 600, 10),
}


def measure(work):
    for title, (family, settings, on_gpu, on_cpu) in FAMILIES.items():
        folder = save_random(work / family, family, settings)
        yield model_alone(folder, random_clips(on_gpu if ON_GPU else on_cpu), f"{title}, {DEPTH} blocks")
        shutil.rmtree(folder)
