"""A study of checkpoints: sweeps, the disk, an encoder in Python, and precomputed features."""

import json
import re
import shutil
import subprocess

import kaldiio
import pytest
import torch
from support import random_wav2vec2, run, save_encoder, write_files

FILTERS = """
import torch

def load():
    torch.manual_seed(0)
    return torch.nn.Linear(64, 16)

def layers(model, waveforms, lengths):
    spectra = torch.fft.rfft(waveforms.unfold(1, 400, 320) * torch.hann_window(400))[..., :64]
    projected = model((spectra.abs() + 1e-3).log())
    return [projected - projected.mean(2, keepdim=True), projected.mean(2, keepdim=True).expand_as(projected)]
"""


def sweep(recipe, *arguments):
    """Returns what it printed, and what it logged."""
    common = ["--recipes", recipe.home, "--preset", "small", "--train-config", "tiny.yaml", "--ngpu", 0, "--nj", 1]
    command = ["lebench", "run", *common, "--max-epoch", 1, *arguments]
    printed = run("bash", "-c", '"$@" 2> log', "-", *command, cwd=recipe.home)
    return printed, (recipe.home / "log").read_text()


def checkpoints(folder, *steps):
    return [save_encoder(random_wav2vec2(seed=step), folder / f"checkpoint-{step}") for step in steps]


def results_in(recipe, pattern):
    return [json.loads(path.read_text()) for path in sorted(recipe.home.glob(f"exp/{pattern}/result.json"))]


def test_a_sweep_takes_one_pass_frees_its_features_and_stays_finished(finished_copy, tmp_path):
    recipe = finished_copy("e2e")
    arguments = [
        "--ssl",
        *checkpoints(tmp_path, 900),
        "--layer",
        1,
        2,
        "--set",
        "optim_conf.lr=0.005",
        "--free-features",
    ]
    printed, logged = sweep(recipe, *arguments)
    assert [int(count) > 0 for count in re.findall(r"(\d+) utterances to extract", logged)] == [True, False]
    results = results_in(recipe, "*checkpoint*_optim_conf.lr=0.005_seed0")
    assert [each["config"]["espnet"]["optim_conf"]["lr"] for each in results] == [0.005, 0.005]
    assert re.search(r"layer 1 +layer 2", printed.rpartition("Overview")[2])
    assert not list(recipe.home.glob("dump/features/checkpoint*/*.ark"))

    again, logged = sweep(recipe, *arguments)
    assert again == printed
    assert "Extracting" not in logged
    assert "Scoring" in run("bash", "-c", f"'{next(recipe.home.glob('exp/*layer1*/run.sh'))}' 2>&1")


@pytest.mark.slow
def test_three_checkpoints_two_layers_and_two_rates(finished_copy, tmp_path):
    recipe = finished_copy("e2e")
    encoders = checkpoints(tmp_path, 1000, 900, 20000)
    printed, _ = sweep(
        recipe, "--ssl", *encoders, "--layer", 1, "last", "--set", "optim_conf.lr=1e-3,5e-3", "--at-once", 2
    )
    print(overview := printed[printed.index("Overview") :])
    assert len(results_in(recipe, "*checkpoint*")) == 12
    assert max(len(line) for line in overview.splitlines() if str(recipe.home) not in line) <= 100
    assert re.findall(r"checkpoint-(\d+)", overview) == ["900", "1000", "20000"]
    assert "lr=0.005" in (recipe.home / "lebench-report/by_step.svg").read_text()


def test_a_scored_model_keeps_only_what_more_epochs_need(finished_copy):
    recipe = finished_copy("e2e")
    folder = recipe.experiment
    assert sorted(path.name for path in folder.glob("*.pth")) == ["checkpoint.pth", "model.pth"]
    best_of_two = torch.load(shutil.copyfile(folder / "model.pth", folder / "my_2epoch.pth"))
    assert "already been trained for 2 epochs" in recipe("--max-epoch", 1, fails=True)

    # The preset averages five epochs, so the two that were pruned now count.
    recipe("--max-epoch", 5, "--stop-stage", 4)
    epochs = [best_of_two, best_of_two, *(torch.load(folder / f"{number}epoch.pth") for number in (3, 4, 5))]
    mean = {key: sum(epoch[key] for epoch in epochs) / 5 for key in best_of_two}
    torch.testing.assert_close(torch.load(folder / "model.pth"), mean)
    assert "epochs were added after training had ended" in recipe("--max-epoch", 5, "--stage", 5)
    assert sorted(path.name for path in folder.glob("*.pth")) == ["checkpoint.pth", "model.pth", "my_2epoch.pth"]


def test_more_epochs_differ_from_one_go_only_if_their_mean_splits_the_pruned_one():
    from lebench.systems.seq2seq.pruning import differs_from_one_go

    earlier = {"averaged_epochs": [2, 3], "pruned_epochs": [2, 3]}
    assert [differs_from_one_go(earlier, each) for each in ([2, 3], [3, 4], [4, 5])] == [False, True, False]
    assert not differs_from_one_go({"averaged_epochs": [2, 3]}, [3, 4])


def test_python_code_gets_its_best_layer_and_clean_spares_what_it_needs(finished_copy):
    recipe = finished_copy("e2e")
    write_files(recipe.home, **{"filters.py": FILTERS})
    arguments = ["--ssl", "filters.py", "--layer", "best", "--max-epoch", 1]
    recipe(*arguments, "--stop-stage", 3)
    assert "kept for asr_filters.py" in run("lebench", "clean", recipe.home)
    recipe(*arguments, "--stage", 4)
    (result,) = results_in(recipe, "*_best_*")
    assert result["best_layer"] == "0"  # the other has only the loudness
    (probed,) = (json.loads(path.read_text()) for path in recipe.home.glob("exp/probe/*/*.probe.json"))
    assert (probed["sample"]["name"], probed["sample"]["utterances"]) == ("train", len(recipe.read_table("train")))
    assert "Probe on" in run("lebench", "report", "--brief", cwd=recipe.home)

    assert "would be freed" in run("lebench", "clean", "--dry-run", cwd=recipe.home)
    assert list(recipe.home.glob("dump/features/filters*/*.ark"))
    run("lebench", "extract", "--ssl", "filters.py", "--nj", 1, "data/dev", "features", cwd=recipe.home)
    run("lebench", "clean", cwd=recipe.home)
    assert kaldiio.load_mat((recipe.home / "features/feats.scp").read_text().split("\n")[0].split(" ", 1)[1]).size
    assert not list(recipe.home.glob("dump/features/filters*/*.ark"))
    assert list(recipe.home.glob("dump/features/fbank*/*.ark"))
    folder = recipe.experiment
    clip = next(recipe.home.glob("audio/*.wav"))
    assert "--trust-remote-code true" in run("lebench", "predict", folder, clip, fails=True)


@pytest.mark.slow
@pytest.mark.parametrize("option", [("--finetune", "true"), ("--layer", "weighted")])
def test_python_code_is_fine_tuned_or_mixed(finished_copy, option):
    recipe = finished_copy("e2e")
    write_files(recipe.home, **{"filters.py": FILTERS})
    recipe("--ssl", "filters.py", *option, "--train-config", "", "--max-epoch", 1, "--tag", "own")
    weights = torch.load(recipe.home / "exp/own/model.pth")
    torch.manual_seed(0)
    untrained = {
        "preencoder.logits": torch.zeros(2),
        "frontend.encoder.model.weight": torch.nn.Linear(64, 16).weight,
    }
    (name,) = weights.keys() & untrained.keys()
    assert not torch.equal(weights[name], untrained[name])
    clip = next(recipe.home.glob("audio/*.wav"))
    assert run("lebench", "predict", "--ssl", "filters.py", "exp/own", clip, cwd=recipe.home).startswith(f"{clip}\t")


def test_precomputed_features_are_known_by_their_content(finished_copy):
    recipe = finished_copy("e2e")
    for name in ("train", "dev", "test"):
        (listing,) = recipe.home.glob(f"dump/sets/{name}_*/feats_fbank*/feats.scp")
        data = shutil.copytree(recipe.home / "data" / name, recipe.home / "kaldi" / name)
        kaldiio.save_ark(str(data / "feats.ark"), dict(kaldiio.load_scp(str(listing))), str(data / "feats.scp"))
    arguments = ["--ssl", "precomputed", "--corpus", "kaldi", "--max-epoch", 1]
    recipe(*arguments)
    (result,) = results_in(recipe, "*precomputed*")
    assert (result["encoder"]["name"], result["scores"]["test"]["missing"]) == ("precomputed", 0)

    def rewrite(name, change):
        matrices = {key: change(each) for key, each in kaldiio.load_ark(str(recipe.home / f"kaldi/{name}/feats.ark"))}
        kaldiio.save_ark(
            *(str(recipe.home / f"kaldi/{name}/feats.ark"), matrices, str(recipe.home / f"kaldi/{name}/feats.scp"))
        )

    rewrite("test", lambda matrix: 2 * matrix)
    recipe(*arguments, "--stop-stage", 3)
    assert "Decoding test: changed: features" in recipe(*arguments, "--stage", 6, fails=True)
    rewrite("train", lambda matrix: 2 * matrix)
    assert "is stale (changed: front end)" in recipe(*arguments, fails=True)
    rewrite("dev", lambda matrix: matrix[:, :7])
    assert "dev/feats.scp:1: 7 columns, where training starts with 80" in recipe(*arguments, fails=True)


@pytest.mark.parametrize(
    ("system", "override"), [("hybrid", "network.widht=8"), ("emotion", "lr=fast"), ("e2e", "units=3")]
)
def test_a_bad_override_is_refused_before_any_work(tmp_path, system, override):
    run("lebench", "new", tmp_path / "recipe")
    options = ["--task", "emotion"] if system == "emotion" else ["--system", system]
    error = run(tmp_path / "recipe/run.sh", *options, "--ngpu", 0, "--set", override, fails=True)
    assert f"error: --set {override}: " in error


def test_a_sweep_that_would_not_do_what_it_says_is_refused(finished_copy):
    command = ["lebench", "run", "--recipes", finished_copy("e2e").home, "--ssl", "none", "--dry-run", "--set"]
    assert "write decimals with a point" in run(*command, "optim_conf.lr=0,001", fails=True)
    for arguments, message in {
        ("lr=1e-3",): "no key lr; did you mean optim_conf.lr?",
        ("max_epoch=2,3", "--max-epoch", "1"): "either --max-epoch or --set max_epoch",
    }.items():
        assert message in subprocess.run([*command, *arguments], capture_output=True, text=True).stdout


@pytest.mark.parametrize(("system", "override"), [("hybrid", "training.epochs=1"), ("emotion", "lr=0.01")])
def test_an_override_names_its_experiment_in_every_system(finished_copy, system, override):
    """One that changes only the search, or nothing, does not."""
    same_model = "search.beam=7" if system == "hybrid" else "patience=2"
    printed = finished_copy(system)("--set", same_model, f"--set={override}", "--stop-stage", 0)
    assert re.search(rf"The experiment is .*_small_tiny-\w+_{override}_seed0", printed)
