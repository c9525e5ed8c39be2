"""A model of torchaudio's pipelines, by its name: --ssl torchaudio_encoder.py:WAV2VEC2_BASE"""

import torchaudio
from torchaudio.models.wav2vec2.components import EncoderLayer


def load(name):
    return getattr(torchaudio.pipelines, name).get_model()


def layers(model, waveforms, lengths):
    # torchaudio gives only the blocks' outputs. A hook adds the first block's input, as layer 0.
    first_block = next(module for module in model.modules() if isinstance(module, EncoderLayer))
    inputs = []
    with first_block.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0])):
        outputs, _ = model.extract_features(waveforms, lengths)
    return inputs + outputs
