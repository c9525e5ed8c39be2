import pytest
import soundfile
import torch
from support import random_wav2vec2, relative_error, write_wav

import lebench


def test_an_encoder_takes_files_and_samples(large_encoder, tmp_path):
    path = write_wav(tmp_path / "a.wav")
    samples = soundfile.read(path, dtype="float32")[0]
    encode = lebench.load_encoder(large_encoder)
    with torch.no_grad():
        expected = random_wav2vec2()(torch.tensor((samples - samples.mean()) / samples.std())[None])[0][0]
    assert all(relative_error(found, expected) < 1e-4 for found in encode([path, samples]))
    with pytest.raises(lebench.UserError, match="a list of clips"):
        encode(samples)


def test_normalising_and_scoring():
    assert lebench.normalise("L'usine ouvre à 8h30.") == "l' usine ouvre à huit heures trente"
    assert lebench.score("wer", {"a": "Deux chats", "b": "oui"}, {"a": "2 chats"})["value"] == pytest.approx(100 / 3)
    assert lebench.score("concepts", {"a": "oui <x> là <y>"}, {"a": "oui <x>"})["value"] == 50
    assert lebench.score("bleu", {"a": "a b c d e"}, {"a": "a b c d e"})["value"] == pytest.approx(100)
    assert lebench.score("ccc", {"a": ([0, 1], [0, 2])}, {"a": ([0, 1], [1, 3])})["value"] == pytest.approx(2 / 3)
    with pytest.raises(lebench.UserError, match="text profiles"):
        lebench.normalise("x", "english")
