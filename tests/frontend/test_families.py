"""Frame times, outputs and dropout of each family of encoders that transformers loads, on narrow random models."""

import json

import pytest
import torch
import transformers
from support import noise, relative_error

from lebench.errors import UserError
from lebench.experiments.description import frontend_of
from lebench.frontend.encoder import Encoder
from lebench.frontend.spec import Frontend
from lebench.selftest.encoders import NARROW

BLOCKS = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
WAVEFORM = BLOCKS | {"conv_dim": [16] * 7, "feat_extract_norm": "layer"}
TEN_MS_CONVOLUTIONS = {"conv_stride": [5, 2, 2, 2, 2, 2, 1], "conv_kernel": [10, 3, 3, 3, 3, 2, 1]}
DECODER = BLOCKS | {"num_hidden_layers": 1, "num_key_value_heads": 2, "head_dim": 16, "vocab_size": 20}
FAST_CONFORMER = BLOCKS | {"subsampling_conv_channels": 16}
PARAKEET = {"encoder_config": FAST_CONFORMER, "vocab_size": 20, "pad_token_id": 19}
TRANSDUCER = PARAKEET | {"blank_token_id": 19, "decoder_hidden_size": 8}
CANARY = {"encoder_config": FAST_CONFORMER | {"num_mel_bins": 80}, "decoder_config": DECODER, "vocab_size": 20}
COHERE = DECODER | {"encoder_config": FAST_CONFORMER | {"num_mel_bins": 128}}
# transformers' model type, its settings, its feature extractor, and the frame period in seconds.
FAMILIES = {
    **{name: (*NARROW[name], "Wav2Vec2", 0.02) for name in NARROW if name not in ("w2v-BERT", "Whisper")},
    "w2v-BERT": (*NARROW["w2v-BERT"], "SeamlessM4T", 0.02),
    "Whisper": (*NARROW["Whisper"], "Whisper", 0.02),
    "wav2vec 2.0 at 10 ms": ("wav2vec2", WAVEFORM | TEN_MS_CONVOLUTIONS, "Wav2Vec2", 0.01),
    "wav2vec 2.0 with an adapter": ("wav2vec2", WAVEFORM | {"add_adapter": True}, "Wav2Vec2", 0.16),
    "Conformer": ("wav2vec2-conformer", WAVEFORM | {"conv_depthwise_kernel_size": 1}, "Wav2Vec2", 0.02),
    "UniSpeech-SAT": ("unispeech-sat", WAVEFORM, "Wav2Vec2", 0.02),
    "Omnilingual": ("omniasr_ctc", {"audio_config": BLOCKS | {"conv_dim": [16] * 7}}, "OmniASR", 0.02),
    "Parakeet CTC": ("parakeet_ctc", PARAKEET, "Parakeet", 0.08),
    "Parakeet TDT": ("parakeet_tdt", TRANSDUCER, "Parakeet", 0.08),
    "Canary": ("canary", CANARY, "Parakeet", 0.08),
    "Cohere Transcribe": ("cohere_asr", COHERE, "CohereAsr", 0.08),
}


def save_family(name, directory):
    model_type, settings, extractor_name, _ = FAMILIES[name]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **json.loads(json.dumps(settings)))
    model = transformers.AutoModel.from_config(config).eval()
    preprocessor = getattr(transformers, f"{extractor_name}FeatureExtractor")()
    model.save_pretrained(directory)
    preprocessor.save_pretrained(directory)
    return model, preprocessor


@pytest.mark.parametrize("name", FAMILIES)
@torch.no_grad()
def test_impulse_changes_the_frame_at_its_time(tmp_path, name):
    """The clip is encoded in three windows, and the impulse is put in each."""
    save_family(name, tmp_path)
    encoder = Encoder(tmp_path, window_seconds=3)
    first, period, _ = encoder.frames
    assert period == FAMILIES[name][-1]
    background = torch.from_numpy(noise(8))
    (expected,) = encoder([background])
    assert len(expected) == encoder.geometry.count_frames(len(background))
    assert encoder([background[:10]])[0].isfinite().all()
    for seconds in (1.3, 4.1, 7.0):
        frame_index = round(seconds / period)
        waveform = background.clone()
        waveform[round(16000 * (first + frame_index * period))] += 5
        changes = (encoder([waveform])[0] - expected).norm(dim=1)
        assert int(changes.argmax()) == frame_index


@pytest.mark.parametrize("name", FAMILIES)
def test_training_is_random_only_where_the_config_asks(tmp_path, name):
    save_family(name, tmp_path)
    waveforms = [torch.from_numpy(noise(0.5)), torch.from_numpy(noise(0.1))]

    def count_distinct_outputs(**rates):
        encoder = Encoder(tmp_path, **rates).train()
        with torch.no_grad():
            return len({torch.cat(encoder(waveforms)).numpy().tobytes() for _ in range(3 if rates else 12)})

    assert count_distinct_outputs() == 1
    assert count_distinct_outputs(dropout=0.1) == 3


@pytest.mark.parametrize("name", ["Parakeet CTC", "Parakeet TDT", "Canary", "Cohere Transcribe"])
@torch.no_grad()
def test_last_layer_of_a_recognizer_is_its_encoder_output(tmp_path, name):
    model, preprocessor = save_family(name, tmp_path)
    inputs = preprocessor(noise(1.5), sampling_rate=16000, return_tensors="pt")
    output = model.encoder(inputs["input_features"], inputs["attention_mask"])
    expected = output.last_hidden_state[0, : output.attention_mask.sum()]
    (features,) = Encoder(tmp_path)([torch.from_numpy(noise(1.5))])
    assert relative_error(features, expected) < 1e-4
    assert [Frontend.ssl(str(tmp_path), layer).layer for layer in "13"] == ["1", "last"]


@torch.no_grad()
def test_clip_above_the_feature_extractors_limit_keeps_all_frames(tmp_path):
    save_family("Cohere Transcribe", tmp_path)
    assert len(Encoder(tmp_path)([torch.from_numpy(noise(40))])[0]) == 500


@pytest.mark.parametrize("name", FAMILIES)
def test_only_the_families_that_were_misread_get_new_features(tmp_path, name):
    save_family(name, tmp_path)
    was_misread = FAMILIES[name][-1] > 0.02 or name == "Omnilingual"
    assert Frontend.ssl(str(tmp_path)).version == 1 + was_misread


@pytest.mark.parametrize(
    ("layer", "system", "is_valid"), [("last", "e2e", False), ("2", "emotion", False), ("2", "e2e", True)]
)
def test_stored_model_is_refused_only_if_it_learnt_from_wrong_features(tmp_path, layer, system, is_valid):
    save_family("Parakeet CTC", tmp_path)
    stored_frontend = Frontend.ssl(str(tmp_path), layer).to_json()
    del stored_frontend["version_offset"]
    description = {"system": system, "frontend": stored_frontend, "finetune": False}
    if is_valid:
        assert frontend_of(tmp_path, description, None, False).layer == layer
    else:
        with pytest.raises(UserError, match="--force true"):
            frontend_of(tmp_path, description, None, False)
