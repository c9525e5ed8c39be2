"""Each published system is built by the real training job, takes a step, and decodes."""

from dataclasses import asdict

import numpy as np
import pytest
import torch
import transformers
from in_process import parse_recipe_options
from support import ROOT, noise, random_wav2vec2, save_encoder

from lebench.data.audio import to_int16
from lebench.data.store import Store
from lebench.data.textfile import write_keyed
from lebench.experiments.description import read_description
from lebench.frontend.extraction import load_extractor
from lebench.frontend.spec import Frontend
from lebench.systems.seq2seq import config
from lebench.systems.seq2seq.adaptation import adapt
from lebench.systems.seq2seq.adapting import Adaptation
from lebench.systems.seq2seq.recogniser import Recogniser
from lebench.systems.seq2seq.training import train
from lebench.text.units import learn

TEXT = {"a": "oui", "b": "non"}


def stepped(folder, settings, system, encoder, text=TEXT, job=train):
    """Returns the checkpoint after one step."""
    for step in (settings.espnet, *settings.espnet.get("first_steps", ())):
        step |= {"max_epoch": 1, "accum_grad": 1, "num_iters_per_epoch": None}
    features = dict(settings.features)
    frontend = Frontend(features.pop("kind"), features) if system == "baseline" else Frontend.ssl(str(encoder))
    store, extract = Store(folder / "store"), load_extractor(frontend, torch.device("cpu"))
    with store.new_shard(list(text)) as writer:
        for seed, key in enumerate(text):
            if system == "finetune":
                writer.add_audio(key, 16000, to_int16(noise(1, seed)))
            else:
                writer.add_features(key, extract([noise(0.6, seed)])[0], compress=True)
    speech = {key: entry.position for key, entry in store.entries().items()}
    lists = {"speech": speech, "durations": dict.fromkeys(text, 1), "text": text}
    for name, content in lists.items():
        write_keyed(folder / name, content)
    if settings.units["kind"] != "none":
        learn(list(text.values()), folder, **settings.units)
    sources = {role: {name: str(folder / name) for name in lists} for role in ("train", "valid")}
    modes = dict.fromkeys(("finetune", "from_audio"), system == "finetune") | {"gpus": 0, "seed": 0}
    job([None], folder=str(folder), config=asdict(settings), frontend=frontend.to_json(), sources=sources, **modes)
    checkpoint = torch.load(folder / "checkpoint.pth", mmap=True)
    assert np.isfinite(checkpoint["reporter"]["stats"][1]["train"]["loss"])
    assert all(state["step"] == 1 for optimiser in checkpoint["optimizers"] for state in optimiser["state"].values())
    return checkpoint


def decoded(folder, settings):
    recogniser = Recogniser(
        folder, Frontend.from_json(read_description(folder, config.TrainedModel)["frontend"]), False, settings.search
    )
    samples = to_int16(noise(0.1))
    frames, lengths = recogniser.encode([recogniser.input_for(samples)])
    assert frames.isfinite().all() and lengths.item() == frames.shape[1] > 0
    # After one step a model may say nothing. Made to prefer one unit, it must say that one.
    model = recogniser.model
    unit = next(number for number, token in enumerate(model.token_list) if "o" in token and "<" not in token)
    for name in ("ctc.ctc_lo.bias", "decoder.output.bias", "decoder.output_layer.bias"):
        if (bias := dict(model.named_parameters()).get(name)) is not None:
            bias[unit] += 100
    (said,) = recogniser.transcribe([(recogniser.input_for(samples), len(samples) / 16000)])
    assert set(said) - {" "} == set(model.token_list[unit]) - {"▁"}
    for path in folder.glob("*.pth"):  # gigabytes
        path.unlink()
    return recogniser.model


def preset(name, recipe="template"):
    return config.load([ROOT / f"egs/{recipe}/conf/{name}.yaml"])


def trained(folder, recipe, system, encoder):
    settings = preset(f"asr_paper_{system}", recipe)
    checkpoint = stepped(folder, settings, system, encoder)
    first = checkpoint["optimizers"][0]
    assert {name: first["param_groups"][0][name] for name in ("lr", "rho", "eps")} == {
        "lr": 1,
        "rho": 0.95,
        "eps": 1e-8,
    }
    return decoded(folder, settings), checkpoint["optimizers"]


def dense_sizes(encoder):
    return [layer.out_features for layer in encoder.dense if isinstance(layer, torch.nn.Linear)]


@pytest.mark.parametrize(
    ("recipe", "system", "channels", "recurrent", "dense", "attention"),
    [
        ("template", "baseline", [128, 200, 256], [("GRU", 500)] * 5, [500] * 2, (256, 4)),
        ("template", "frozen", [], [("GRU", 500)], [500], (256, 4)),
        pytest.param(
            "commonvoice",
            "baseline",
            [128, 200, 256],
            [("LSTM", 1024)] * 5,
            [1024] * 2,
            (1024, 10),
            marks=pytest.mark.slow,
        ),
        ("commonvoice", "frozen", [], [("LSTM", 1024)] * 3, [1024], (1024, 10)),
    ],
)
def test_attention_systems(tmp_path, large_encoder, recipe, system, channels, recurrent, dense, attention):
    model, optimisers = trained(tmp_path, recipe, system, large_encoder)
    encoder, decoder = model.encoder, model.decoder
    assert len(optimisers) == 1
    assert [block.convolutions[1].out_channels for block in encoder.blocks] == channels
    assert [(layer.forwards.mode, layer.forwards.hidden_size) for layer in encoder.recurrent] == recurrent
    assert dense_sizes(encoder) == dense
    assert (decoder.dtype, decoder.dunits, decoder.embed.embedding_dim) == ("gru", dense[0], 128)
    assert (decoder.att_list[0].att_dim, decoder.att_list[0].loc_conv.out_channels) == attention
    for matrix in (encoder.recurrent[0].backwards.weight_hh_l0, decoder.decoder[0].weight_hh):
        assert (matrix.T @ matrix - torch.eye(matrix.shape[1])).abs().max() < 0.05  # one update after orthogonal
    is_common_voice_baseline = (recipe, system) == ("commonvoice", "baseline")
    assert encoder.time_pooling == (4 if is_common_voice_baseline else 1)
    assert (model.specaug is not None) == is_common_voice_baseline
    if is_common_voice_baseline:
        assert list(model.specaug.freq_mask.mask_width_range) == [0, 30]
        assert list(model.specaug.time_mask.mask_width_range) == [0, 40]


@pytest.mark.parametrize("recipe", ["template", "commonvoice"])
def test_fine_tuned_systems(tmp_path, large_encoder, recipe):
    model, (_, second) = trained(tmp_path, recipe, "finetune", large_encoder)
    assert model.decoder is None
    assert dense_sizes(model.encoder) == [1024] * 3
    assert sum(isinstance(layer, torch.nn.Dropout) for layer in model.encoder.dense) == 2
    assert (second["param_groups"][0]["lr"], tuple(second["param_groups"][0]["betas"])) == (1e-4, (0.9, 0.999))
    assert len(second["state"]) == len(list(model.frontend.parameters()))  # convolutions included


@pytest.mark.parametrize("system", ["baseline", "frozen", "finetune"])
def test_understanding(tmp_path, large_encoder, system):
    settings = preset(f"slu_paper_{system}")
    stepped(tmp_path, settings, system, large_encoder, {"a": "oui <reponse>", "b": "non <wizard>"})
    assert (tmp_path / "lists/train/is_wizard").read_text() == "a 0\nb 1\n"
    assert not any(name.startswith("decoder") for name in torch.load(tmp_path / "step2/1epoch.pth"))
    model = decoded(tmp_path, settings)
    assert [[layer.forwards.hidden_size for layer in stage] for stage in model.encoder.stages] == [
        [256],
        [256] * 2,
        [256],
    ]
    assert model.encoder.stages[0][0].forwards.input_size == (81 if system == "baseline" else 64)
    assert (model.decoder.dtype, model.decoder.dlayers, model.decoder.dunits) == ("lstm", 2, 256)


@pytest.mark.parametrize("system", ["baseline", "frozen", "finetune"])
def test_translation(tmp_path, large_encoder, system):
    settings = preset(f"st_paper_{system}")
    stepped(tmp_path, settings, system, large_encoder)
    model = decoded(tmp_path, settings)
    assert (len(model.encoder.layers), len(model.decoder.decoders), model.ctc) == (6, 3, None)
    assert [tuple(each.weight.shape) for each in model.encoder.convolutions] == [
        (1024, 80 if system == "baseline" else 256, 5),
        (512, 512, 5),
    ]
    assert float(model.decoder.embed[0].weight.std()) == pytest.approx(1 / 16, rel=0.1)
    assert 9e6 < sum(weight.numel() for weight in model.parameters()) < 11.5e6


@pytest.mark.parametrize("regime", ["ssl", "asr"])
def test_adaptation(tmp_path, regime):
    encoder = save_encoder(transformers.Wav2Vec2ForPreTraining(random_wav2vec2().config), tmp_path / "base")
    optimisers = stepped(tmp_path, preset(f"adapt_paper_{regime}"), "finetune", encoder, job=adapt)["optimizers"]
    assert tuple(optimisers[0]["param_groups"][0]["betas"]) == (0.9, 0.98)
    # In regime (c), only the head trains at first.
    assert [bool(optimiser["state"]) for optimiser in optimisers] == ([True] if regime == "ssl" else [True, False])
    assert (tmp_path / "adapted/model.safetensors").exists()


@pytest.mark.parametrize(("recipe", "hours"), [("etape", 22), ("media", 41.5)])
def test_adaptation_sees_each_corpus_as_often_as_mtedx(recipe, hours):
    def updates(espnet):
        return espnet["max_epoch"] * espnet["num_iters_per_epoch"] // espnet["accum_grad"]

    ssl, asr = (preset(f"adapt_paper_{regime}", recipe).espnet for regime in ("ssl", "asr"))
    assert updates(ssl) == ssl["scheduler_conf"]["warmup_steps_list"][-1] == pytest.approx(20000 * hours / 50, 0.03)
    assert updates(asr) == asr["scheduler_conf"]["max_steps"] == pytest.approx(80000 * hours / 50, 0.03)
    assert asr["scheduler2_conf"] == asr["scheduler_conf"]
    assert asr["frontend_conf"]["frozen_batches"] == updates(asr) * asr["accum_grad"] / 8


@pytest.mark.parametrize(
    ("encoder", "published_updates"),
    [("fr-3k-large", 500_000), ("xlsr-53", 1_000_000), ("facebook/wav2vec2-large-xlsr-53", 1_000_000)],
)
def test_continued_pretraining_starts_where_fairseqs_schedules_had_arrived(tmp_path, encoder, published_updates):
    """The published runs decay linearly from 5e-5 after 32,000 updates, and anneal the temperature from 2 to 0.1."""
    options = {"recipe_dir": ROOT / "egs/media", "task": "slu", "preset": "paper", "ssl": encoder, "adapt": "ssl"}
    espnet = Adaptation(parse_recipe_options(tmp_path, tmp_path, **options)).config.espnet
    learning_rate = 5e-5 * 20_000 / (published_updates + 20_000 - 32_000)
    assert espnet["scheduler_conf"]["warmup_lr_list"] == [pytest.approx(learning_rate, rel=0.03), 0]
    assert espnet["scheduler_conf"]["warmup_steps_list"] == [0, 16500]
    temperature = max(0.1, 2 * 0.999995**published_updates)
    assert espnet["pretraining"]["gumbel_temperature"] == pytest.approx(temperature, rel=0.03)
