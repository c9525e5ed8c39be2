"""Every short name, fetched from a local mock of the hub that serves its repository's layout."""

import json
import shutil

import huggingface_hub
import kaldiio
import pytest
import torch
import transformers
from file_server import TOKEN, Fault, redirect_hub_client, serve_directory
from hub_repositories import WAV2VEC2_LAYOUTS, write_repository, write_speechbrain_checkpoint
from support import noise, random_wav2vec2, relative_error, run, save_encoder, write_files, write_wav

from lebench.commands.fetch import fetch_model
from lebench.data.audio import read_file
from lebench.errors import UserError
from lebench.frontend.encoder import Encoder
from lebench.frontend.extraction import load_extractor
from lebench.frontend.registry import SHORT_NAMES, resolve
from lebench.frontend.spec import Frontend
from lebench.selftest import encoders, tones
from lebench.selftest.systems import System

# One name for each way to find the quantiser. The others are trained with --slow.
QUICK_TRAINING_NAMES = ("fr-3k-base", "fr-3k-large", "fr-14k-large")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    with serve_directory(tmp_path / "hub") as server:
        redirect_hub_client(monkeypatch, server, tmp_path / "cache")
        yield server


def fetch(name, adapt="none"):
    return fetch_model(name, None, adapt, trust_remote_code=name.startswith("pantagruel"))


def get_downloaded_weights(hub):
    filenames = {request.path.rpartition("/")[2] for request in hub.requests if request.method == "GET"}
    return {name for name in filenames if name.endswith((".safetensors", ".bin", ".pt", ".ckpt"))}


@torch.no_grad()
def compute_reference_features(model, repository, samples):
    preprocessor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(repository)
    return model(preprocessor(samples, sampling_rate=16000, return_tensors="pt").input_values).last_hidden_state[0]


@pytest.mark.parametrize("name", [name for name in SHORT_NAMES if name in WAV2VEC2_LAYOUTS])
def test_wav2vec2_features_match_transformers_offline(hub, monkeypatch, name):
    model = write_repository(hub.directory, name)
    fetch(name)
    assert get_downloaded_weights(hub) == {WAV2VEC2_LAYOUTS[name].weight_files[0]}
    hub.requests.clear()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    (features,) = load_extractor(Frontend.ssl(name), torch.device("cpu"))([noise(1)])
    expected = compute_reference_features(model, hub.directory / SHORT_NAMES[name], noise(1))
    assert relative_error(features, expected) < 1e-5
    assert not hub.requests


def test_gated_pantagruel_needs_a_token_then_matches_transformers(hub, monkeypatch):
    hub.gated_paths = ["PantagrueLLM/"]
    for name in SHORT_NAMES.keys() - WAV2VEC2_LAYOUTS.keys():
        model = write_repository(hub.directory, name)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        with pytest.raises(UserError, match=f"gated.*huggingface.co/{SHORT_NAMES[name]}.*hf auth login"):
            fetch(name)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        assert fetch_model(name, None, "none", trust_remote_code=False) == fetch(name)
        hub.requests.clear()
        (features,) = load_extractor(Frontend.ssl(name, trust_remote_code=True), torch.device("cpu"))([noise(1)])
        expected = compute_reference_features(model, hub.directory / SHORT_NAMES[name], noise(1))
        assert relative_error(features, expected) < 1e-5
        assert not hub.requests

    waveforms = [torch.from_numpy(noise(1))]
    without_dropout = Encoder(fetch(name), trust_remote_code=True).train()
    assert all(relative_error(without_dropout(waveforms)[0].detach(), expected) < 1e-5 for _ in range(20))
    with_dropout = Encoder(fetch(name), trust_remote_code=True, dropout=0.3)
    assert {module.p for module in with_dropout.model.blocks.modules() if hasattr(module, "p")} == {0.3}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK_TRAINING_NAMES else pytest.mark.slow) for name in WAV2VEC2_LAYOUTS],
)
def test_wav2vec2_fine_tunes_and_adapts(hub, tmp_path, name):
    write_repository(hub.directory, name)
    sentences = {"train": tones.sentences(4, seed=0), "valid": tones.sentences(2, seed=1)}
    one_epoch = {"batch_type": "sorted", "batch_size": 2, "accum_grad": 1, "num_iters_per_epoch": None, "max_epoch": 1}
    for config_name, adapt in {
        "asr_paper_finetune": "none",
        "adapt_paper_ssl": "ssl",
        "adapt_paper_asr": "asr",
    }.items():
        path, output_directory = fetch(name, adapt), tmp_path / config_name
        system = System.published(config_name).narrow().changed(**one_epoch)
        if adapt == "asr":
            system = system.changed(frontend_conf={"frozen_batches": 0})
        system.train(output_directory, path, system.write_sets(output_directory, path, **sentences), 0, "fp32")
        weight_name = "model.feature_projection.projection.weight"
        initial = Encoder(path).state_dict()[weight_name]
        if adapt == "none":
            trained = torch.load(output_directory / "model.pth")[f"frontend.encoder.{weight_name}"]
        else:
            trained = Encoder(output_directory / "adapted").state_dict()[weight_name]
        assert 0 < relative_error(trained, initial) < 0.01
    uses_fairseq = "checkpoint_best.pt" in get_downloaded_weights(hub)
    assert uses_fairseq != WAV2VEC2_LAYOUTS[name].has_quantizer


def test_fetch_and_extract_commands_survive_faults(hub, tmp_path):
    model, hub_id = write_repository(hub.directory, "fr-14k-large"), SHORT_NAMES["fr-14k-large"]
    hub.faults[f"api/models/{hub_id}"] = [Fault(status=429)]
    hub.faults[f"{hub_id}/wav2vec2.ckpt"] = [Fault(status=503), Fault(drop_after=1000)]
    run("lebench", "fetch", "fr-14k-large", "--adapt", "ssl")
    assert not any(hub.faults.values())
    clip = write_wav(tmp_path / "clip.wav")
    data = write_files(tmp_path / "data", wav_scp=f"clip {clip}\n", utt2spk="clip clip\n")
    options = ["--ssl", "fr-14k-large", "--compress", "false", "--ngpu", 0]
    run("lebench", "extract", *options, data, tmp_path / "features", env={"HF_HUB_OFFLINE": "1"})
    features = kaldiio.load_scp(str(tmp_path / "features/feats.scp"))["clip"]
    assert relative_error(features, compute_reference_features(model, hub.directory / hub_id, read_file(clip))) < 1e-5


def test_fetch_reports_what_a_job_would(hub):
    save_encoder(random_wav2vec2(), hub.directory / "lab/no-quantizer")
    assert fetch("lab/no-quantizer", adapt="asr")
    with pytest.raises(UserError, match="has no quantiser"):
        fetch("lab/no-quantizer", adapt="ssl")
    config_path = save_encoder(random_wav2vec2(), hub.directory / "lab/wrong-depth") / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"num_hidden_layers": 4}))
    with pytest.raises(UserError, match=r"weights are missing.*layers\.3\."):
        fetch("lab/wrong-depth")
    with pytest.raises(UserError, match=r"Check the name.*hf auth login"):
        fetch("lab/misspelt")


def test_fp32_variant_of_whisper_is_not_downloaded(hub):
    repository = encoders.save_random(hub.directory / "openai/whisper-large-v3", *encoders.NARROW["Whisper"])
    for filename in ("model.fp32-00001-of-00002.safetensors", "model.fp32-00002-of-00002.safetensors"):
        shutil.copy(repository / "model.safetensors", repository / filename)
    (repository / "pytorch_model.bin").touch()
    fetch("openai/whisper-large-v3")
    assert get_downloaded_weights(hub) == {"model.safetensors"}


@torch.no_grad()
def test_local_speechbrain_checkpoint_needs_its_config(tmp_path):
    model = random_wav2vec2()
    write_speechbrain_checkpoint(model, tmp_path)
    with pytest.raises(UserError, match=r"config\.json"):
        resolve(str(tmp_path / "wav2vec2.ckpt"))
    model.config.save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    (features,) = Encoder(resolve(str(tmp_path / "wav2vec2.ckpt")).path)([torch.from_numpy(noise(1))])
    assert relative_error(features, compute_reference_features(model, tmp_path, noise(1))) < 1e-5
