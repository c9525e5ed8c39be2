"""SpeechBrain's wav2vec 2.0, from a folder or a hub id: --ssl speechbrain_encoder.py:facebook/wav2vec2-base-960h"""

from pathlib import Path

from speechbrain.integrations.huggingface.wav2vec2 import Wav2Vec2


def load(source):
    model = Wav2Vec2(source, save_path=str(Path(__file__).with_name("downloads")), output_all_hiddens=True)
    model.model.config.layerdrop = 0.0  # in fine-tuning it would change the number of layers
    return model


def layers(model, waveforms, lengths):
    return list(model(waveforms, lengths / waveforms.shape[1]))  # SpeechBrain takes relative lengths
