"""An upstream of s3prl, with its checkpoint if it takes one: --ssl s3prl_encoder.py:hubert_local=/models/hubert.pt"""

import sys
from unittest.mock import Mock

import torchaudio

# s3prl 0.4.18 imports two things that torchaudio no longer has. Its encoders use neither.
torchaudio.set_audio_backend = Mock()
sys.modules["torchaudio.sox_effects"] = Mock()


def load(upstream):
    from s3prl.nn import S3PRLUpstream

    name, _, checkpoint = upstream.partition("=")
    return S3PRLUpstream(name, checkpoint or None)


def layers(model, waveforms, lengths):
    hidden_states, _ = model(waveforms, lengths)
    return hidden_states
