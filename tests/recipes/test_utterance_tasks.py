"""--task classify and --task verify."""

import csv
import functools
import json
import multiprocessing
import random
import shutil
from concurrent.futures import ProcessPoolExecutor

import kaldiio
import numpy as np
import pytest
import spoken_commands
import torch
from in_process import fine_tune_on_both_devices, run_steps
from safetensors.torch import load_file
from sklearn.metrics import balanced_accuracy_score, f1_score
from support import Recipe, assert_anonymous, kill_when, run, table, write_wav

from lebench.commands.comparison import compare_experiments
from lebench.commands.export import export_experiment
from lebench.commands.prediction import Prediction, predict
from lebench.commands.report import report
from lebench.data.textfile import write_keyed
from lebench.errors import UserError
from lebench.frontend.pooling import pooled, pooled_blocks
from lebench.metrics.registry import METRICS
from lebench.selftest import encoders
from lebench.systems.pooling.learner import Learner


def edit_rows(corpus, name, edit):
    rows = [line.split("\t") for line in (corpus / f"{name}.tsv").read_text().splitlines()]
    (corpus / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in edit(rows)))


def predicted(capsys, model, *clips):
    capsys.readouterr()
    predict(str(model), clips, Prediction())
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return spoken_commands.synthesise(tmp_path_factory.mktemp("commands"), repeats=1)


@pytest.fixture
def own_corpus(corpus, tmp_path):
    return shutil.copytree(corpus, tmp_path / "corpus")


@pytest.fixture(scope="module")
def shared_run(corpus, tmp_path_factory):
    return functools.cache(functools.partial(run_steps, tmp_path_factory.mktemp("runs"), corpus))


def test_pooling_in_blocks_is_pooling_at_once():
    frames = np.random.default_rng(0).normal(100, 0.5, (1000, 7)).astype(np.float32)
    expected = [frames.mean(0, dtype=np.float64), frames.std(0, dtype=np.float64)]
    assert np.allclose(pooled_blocks(np.split(frames, [1, 600])), expected, rtol=1e-6)
    assert np.allclose(pooled(torch.from_numpy(frames)), expected, rtol=1e-5)


def test_a_classifier_learns_and_its_export_predicts_as_stage_5_did(shared_run, tmp_path, capsys):
    folder, result = shared_run()
    assert result["scores"]["test"]["ci95"][0] > 25
    export_experiment(folder, tmp_path / "export", with_lm=False, ssl=None)
    rows = predicted(capsys, tmp_path / "export", folder.parents[1] / "data/test")
    assert {row["recording"]: row["label"] for row in rows} == table(folder / "decode_test/predictions")
    predict(str(folder), [folder.parents[1] / "data/test"], Prediction())
    labels, printed = folder.parents[1] / "data/test/utt2label", capsys.readouterr().out
    scored = json.loads(run("lebench", "score", "accuracy", labels, "-", "--json", stdin=printed))
    assert scored["value"] == result["scores"]["test"]["value"]


def test_a_verifier_learns_and_predicts_as_stage_5_did(shared_run, capsys):
    folder, result = shared_run(task="verify")
    assert result["scores"]["test"]["ci95"][1] < 50
    assert (folder / "decode_test/det.pdf").read_bytes().startswith(b"%PDF")
    scores = {(a, b): float(score) for a, b, score in map(str.split, (folder / "decode_test/scores").open())}
    rows = predicted(capsys, folder, folder.parents[1] / "data/test")
    assert len(rows) == 31
    for row in rows:
        assert float(row["score"]) == pytest.approx(scores[row["enrolment"], row["recording"]], abs=1e-3)


def test_both_tasks_are_compared_and_reported(shared_run, tmp_path, capsys):
    for task in ("classify", "verify"):
        good, result = shared_run(**({"task": task} if task == "verify" else {}))
        untrained, _ = shared_run(task=task, config_overrides="lr=0", max_epoch=1, test_sets="test")
        (test,) = compare_experiments(good, [untrained], None)
        assert test["a"] == pytest.approx(result["scores"]["test"]["value"])
        assert (test["resampled_count"], test["resampled"]) == (8, "speakers")
    report([good.parent], tmp_path, False, [], True)
    printed = capsys.readouterr().out
    assert "Classification on template (Accuracy, higher is better)" in printed
    assert "Speaker verification on template (EER, lower is better)" in printed
    assert "Not tested" not in printed


def test_classifiers_are_compared_by_any_of_their_figures(own_corpus, tmp_path):
    """With classes of unequal sizes, the three figures differ."""
    edit_rows(own_corpus, "test", lambda rows: rows[:12] + rows[13::4])
    folders = [run_steps(tmp_path, own_corpus, max_epoch=count, tag=f"e{count}")[0] for count in (1, 2)]
    labels = table(tmp_path / "data/test/utt2label")
    for name, oracle in {"uar": balanced_accuracy_score, "f1": functools.partial(f1_score, average="macro")}.items():
        test = json.loads(run("lebench", "compare", *folders, "--metric", name, "--json"))
        for side, folder in zip("ab", folders, strict=True):
            found = table(folder / "decode_test/predictions")
            assert test[side] == pytest.approx(100 * oracle(list(labels.values()), [found[key] for key in labels]))
    with pytest.raises(UserError, match="is scored by Accuracy, and has no EER"):
        compare_experiments(folders[0], folders[1:], None, METRICS["eer"])


def test_twins_are_refused_in_sets_that_stage_2_met_apart(own_corpus, tmp_path):
    rows = (own_corpus / "test.tsv").read_text()
    (own_corpus / "other.tsv").write_text(rows.replace("\tstop", "\tHalte"))
    (own_corpus / "quiet.tsv").write_text(rows.replace("\tstop", "\thalte"))
    for name in ("other", "quiet"):
        run_steps(tmp_path, own_corpus, max_epoch=1, test_sets=name)
    with pytest.raises(UserError, match=r"quiet has the class halte, and .*other has Halte"):
        run_steps(tmp_path, own_corpus, max_epoch=1, test_sets="other quiet")


def test_checkpoint_is_saved_before_the_time_limit(own_corpus, tmp_path, monkeypatch):
    def reach_time_limit(_):
        raise InterruptedError

    monkeypatch.setattr("lebench.jobs.time_limit.seconds_left", lambda: 0)
    monkeypatch.setattr("lebench.systems.pooling.learner.Learner._end_epoch", reach_time_limit)
    with pytest.raises(InterruptedError):
        run_steps(tmp_path, own_corpus)
    assert len(list(tmp_path.glob("exp/*/models/*.pth"))) == 1


def test_a_corpus_without_a_dev_set_is_told_of_folds(own_corpus, tmp_path):
    (own_corpus / "dev.tsv").unlink()
    recipe = Recipe("template", tmp_path, "--corpus", own_corpus)
    assert "pass --folds 5" in recipe("--task", "classify", fails=True)
    assert "--folds" not in recipe("--task", "verify", fails=True)


def test_unusable_clips_and_unseen_classes_are_errors(own_corpus, tmp_path):
    edit_rows(own_corpus, "test", lambda rows: [*rows[:-1], [*rows[-1][:2], "inconnue"]])
    (own_corpus / "clips/test0000.wav").write_text("not audio")
    folder, result = run_steps(tmp_path, own_corpus, max_epoch=1, test_sets="test")
    score = result["scores"]["test"]
    assert (score["utterances"], score["classes"], score["missing"]) == (32, 5, 1)
    assert "Training lacked the class of 1 of the utterances of test: they are errors." in result["notes"]
    assert (
        sum(int(row["(no prediction)"]) for row in csv.DictReader((folder / "decode_test/confusion.csv").open())) == 1
    )


def test_folds_share_neither_speakers_nor_audio(own_corpus, tmp_path, caplog):
    """One clip is given to every speaker."""
    copies = [[f"clips/copy{voice}.wav", voice, "stop"] for voice in spoken_commands.VOICES["train"]]
    for name, *_ in copies:
        shutil.copyfile(own_corpus / "clips/dev0000.wav", own_corpus / name)
    edit_rows(own_corpus, "train", lambda rows: rows + copies)
    for name in ("dev", "test"):
        (own_corpus / f"{name}.tsv").unlink()
    with caplog.at_level("INFO"):
        folder, result = run_steps(tmp_path, own_corpus, folds=3, max_epoch=4)
    assert "in an evaluation set" not in caplog.text  # though the training set is the scored one
    score = result["scores"]["train"]
    assert (score["utterances"], score["missing"], score["chose_settings"]) == (70, 0, False)
    speakers, folds = table(tmp_path / "data/train/utt2spk"), table(folder / "decode_train/utt2fold")
    for number in "123":
        training, validation = (
            [key.removeprefix("train:") for key in table(folder / f"lists/model{number}/{role}")]
            for role in ("train", "valid")
        )
        scored = [key for key in folds if folds[key] == number]
        sides = [{speakers[key] for key in keys} for keys in (training, validation, scored)]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 14
        assert not [key for key in (*training, *validation) if "copy" in key]


def test_verification_takes_voxceleb_trials_and_never_trains_on_their_speakers(own_corpus, tmp_path):
    edit_rows(own_corpus, "train", lambda rows: [[row[0], row[1].replace("m1", "m3")] for row in rows])
    trials = tmp_path / "list.txt"
    trials.write_text("1 clips/test0000.wav clips/test0001.wav\n0 clips/test0000.wav test0009\n")
    folder, result = run_steps(tmp_path, own_corpus, task="verify", trials=trials, max_epoch=1, test_sets="test")
    assert (folder / "decode_test/trials").read_text().splitlines() == [
        "m3-test0000 klatt3-test0009 nontarget",
        "m3-test0000 m3-test0001 target",
    ]
    assert result["training_utterances"] == {"used": 52, "its speaker is in an evaluation set": 4}
    assert "test shares 1 of its speakers with train: the model's training left them out." in result["notes"]
    trials.write_text("1 test0000 test0001\n0 test0000 train0000\n")
    with pytest.raises(UserError, match=r"list.txt:2: train0000 names no utterance"):
        run_steps(tmp_path, own_corpus, task="verify", trials=trials)


def test_each_list_of_trials_keeps_its_score(corpus, tmp_path, capsys):
    def scores(**options):
        _, result = run_steps(tmp_path, corpus, task="verify", max_epoch=1, test_sets="test", **options)
        return {score["trials"]: score["nontargets"] for score in result["scores"].values()}

    easy, hard = tmp_path / "easy.txt", tmp_path / "hard.txt"
    easy.write_text("1 test0000 test0001\n0 test0000 test0009\n")
    hard.write_text(f"{easy.read_text()}0 test0000 test0010\n")
    own = scores()
    scores(trials=easy)
    assert scores(trials=hard) == scores(trials=easy) == own | {str(easy): 1, str(hard): 2}
    easy.write_text(f"{hard.read_text()}0 test0000 test0011\n")
    assert scores(trials=easy) == scores() == own | {str(easy): 3, str(hard): 2}
    capsys.readouterr()
    report([tmp_path / "exp"], tmp_path / "report", False, [], True)
    assert "trials hard.txt of test" in capsys.readouterr().out
    easy.write_text("0 test0000 test0001\n1 test0000 test0009\n")
    with pytest.raises(UserError, match="every answer is the opposite"):
        scores(trials=easy)


@pytest.mark.parametrize(
    ("options", "column", "cell", "message"),
    [
        ({}, 2, "Stop", "has the class (stop|Stop), and (stop|Stop)"),
        ({"folds": 3}, 1, "M1", "has the speaker [mM]1, and [mM]1"),
        ({"task": "verify"}, 1, "M3", "test has the speaker m3, and .*train has M3"),
        ({"folds": 3}, 1, "", "1 of its utterances, such as .*train0000, have no speaker"),
        ({"task": "verify"}, 1, "", "have no speaker"),
    ],
)
def test_a_cell_that_would_make_a_new_class_or_speaker_is_refused(own_corpus, tmp_path, options, column, cell, message):
    def edit(rows):
        rows[1][column] = cell
        return rows

    edit_rows(own_corpus, "train", edit)
    with pytest.raises(UserError, match=message):
        run_steps(tmp_path, own_corpus, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 up"),
        ({"config_overrides": "lr=abc"}, r"abc is not a valid lr \(input should be a valid number\)"),
        ({"folds": 15}, "has 14 speakers, and 15 folds need 15"),
        ({"task": "verify", "folds": 3}, "for that you need --task classify"),
        ({"finetune": True}, "you need an encoder"),
        ({"system": "hybrid"}, "only does --task asr"),
        ({"folds": 3, "ssl": "fr-3k-large", "layer": "best"}, "would be chosen on the scored folds"),
        ({"folds": 3, "ssl": "fr-3k-large", "adapt": "ssl"}, "--adapt needs other speech"),
    ],
)
def test_what_cannot_run_is_refused(shared_run, options, message):
    with pytest.raises(UserError, match=message):
        shared_run(**options)


def test_weighted_layers_are_learnt_from_two_stored_rows(shared_run, large_encoder):
    folder, result = shared_run(ssl=large_encoder, layer="weighted", max_epoch=2, test_sets="test")
    (weights,) = result["layer_weights"].values()
    assert len(set(weights)) == 4
    assert sum(weights) == pytest.approx(1)
    assert {kaldiio.load_mat(each).shape for each in table(folder / "lists/model1/train.scp").values()} == {(2, 256)}


def test_fine_tuning_resumes_within_an_epoch_and_is_exported(corpus, large_encoder, tmp_path, monkeypatch, capsys):
    encoder = shutil.copytree(large_encoder, tmp_path / "encoder")
    (config := tmp_path / "quick.yaml").write_text(
        "{batch_size: 28, checkpoint_minutes: 0, encoder: {frozen_epochs: 0, crop_seconds: 0.4, dropout: 0.1}}"
    )
    options = {"ssl": encoder, "finetune": True, "train_config": config, "max_epoch": 1, "test_sets": "dev"}
    whole, _ = run_steps(tmp_path, corpus, tag="whole", **options)
    update = Learner._update
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Learner, "_update", lambda self, *rest: 1 / 0 if self.losses else update(self, *rest))
        run_steps(tmp_path, corpus, tag="resumed", **options)
    resumed, _ = run_steps(tmp_path, corpus, tag="resumed", **options)
    weights, again = (load_file(each / "models/model1.safetensors") for each in (whole, resumed))
    assert all(torch.equal(weights[name], again[name]) for name in weights)
    name = "encoder.layers.0.attention.q_proj.weight"
    assert not torch.equal(weights[f"encoder.model.{name}"], load_file(encoder / "model.safetensors")[name])
    export_experiment(whole, tmp_path / "export", with_lm=False, ssl=None)
    assert torch.equal(weights[f"encoder.model.{name}"], load_file(tmp_path / "export/encoder/model.safetensors")[name])
    shutil.rmtree(encoder)
    rows = predicted(capsys, tmp_path / "export", tmp_path / "data/dev")
    assert {row["recording"]: row["label"] for row in rows} == table(whole / "decode_dev/predictions")
    # An export of release 0.7.0 has the encoder among the model's weights.
    shutil.rmtree(tmp_path / "export/encoder")
    shutil.copyfile(whole / "models/model1.safetensors", tmp_path / "export/models/model1.safetensors")
    assert predicted(capsys, tmp_path / "export", tmp_path / "data/dev") == rows


@pytest.mark.slow
@pytest.mark.parametrize("choice", [{"layer": "best"}, {"adapt": "asr"}, {"adapt": "ssl"}], ids=str)
def test_the_layer_is_chosen_or_the_encoder_adapted(own_corpus, pretrained, tmp_path, capsys, choice):
    """Both need transcripts, and a command's label is what it says."""
    for name in ("train", "dev"):
        edit_rows(own_corpus, name, lambda rows: [[*rows[0], "text"], *([*row, row[2]] for row in rows[1:])])
    recipe = Recipe("template", tmp_path, "--corpus", own_corpus, "--preset", "small", "--nj", 1, "--max-epoch", 2)
    recipe("--task", "classify", "--ssl", pretrained, *(f"--{name}={value}" for name, value in choice.items()))
    folder = recipe.experiment("classify*")
    export_experiment(folder, tmp_path / "export", with_lm=False, ssl=None)
    shutil.rmtree(tmp_path / "dump")
    rows = predicted(capsys, tmp_path / "export", tmp_path / "data/test")
    assert {row["recording"]: row["label"] for row in rows} == table(folder / "decode_test/predictions")


@pytest.mark.slow
def test_a_fine_tuned_whisper_is_exported_without_its_decoder(corpus, tmp_path, capsys):
    whisper = encoders.save_random(tmp_path / "whisper", *encoders.NARROW["Whisper"])
    folder, _ = run_steps(tmp_path, corpus, ssl=whisper, finetune=True, max_epoch=1, test_sets="dev")
    export_experiment(folder, tmp_path / "export", with_lm=False, ssl=None)
    shutil.rmtree(whisper)
    assert not [name for name in load_file(tmp_path / "export/encoder/model.safetensors") if "decoder.layers" in name]
    clips = tmp_path / "data/dev"
    assert predicted(capsys, tmp_path / "export", clips) == predicted(capsys, folder, clips)


@pytest.mark.slow
def test_added_epochs_give_the_model_of_one_run(shared_run):
    shared_run(max_epoch=2, tag="extended")
    folders = [shared_run(max_epoch=5, tag=tag)[0] for tag in ("extended", "whole")]
    assert len({(folder / "models/model1.safetensors").read_bytes() for folder in folders}) == 1
    with pytest.raises(UserError, match="already been trained for 5 epochs"):
        shared_run(max_epoch=3, tag="whole")


@pytest.mark.slow
def test_data_directories_bring_their_trials_features_and_segments(tmp_path):
    """Each pair of speakers shares two recordings."""
    for seed, name in enumerate(("train", "dev", "test")):
        keys = [(f"{name}{n // 2}-{n % 2}", n) for n in range(16)]
        data = tmp_path / "corpus" / name
        write_keyed(data / "wav.scp", {f"show{n}": write_wav(data / f"{n}.wav", 3, 8 * seed + n) for n in range(8)})
        write_keyed(
            data / "segments", {key: f"show{n // 4 * 2 + n % 2} {n // 2 % 2} {n // 2 % 2 + 1.5}" for key, n in keys}
        )
        write_keyed(data / "utt2spk", {key: key[:-2] for key, _ in keys})
        write_keyed(data / "utt2label", {key: n % 2 for key, n in keys})
        features = {key: np.full((3, 2), n % 2, np.float32) for key, n in keys}
        kaldiio.save_ark(str(data / "feats.ark"), features, scp=str(data / "feats.scp"))
    (data / "trials").write_text("test0-0 test0-1 target\ntest0-0 test1-0 nontarget\n")
    _, result = run_steps(tmp_path, data.parent, task="verify", max_epoch=1)
    assert (result["scores"]["test"]["targets"], result["scores"]["test"]["nontargets"]) == (1, 1)
    _, result = run_steps(tmp_path, data.parent, ssl="precomputed", folds=4)
    assert result["scores"]["train"]["value"] == 100


@pytest.mark.slow
@pytest.mark.parametrize(("task", "card", "precision"), [("classify", "A100", "bf16"), ("verify", "V100", "fp16")])
def test_fine_tuning_on_a_gpu_follows_the_cpu(corpus, large_encoder, tmp_path, task, card, precision):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        trial = pool.submit(fine_tune_on_both_devices, tmp_path, corpus, large_encoder, task, card)
        on_cpu, on_gpu, peak_bytes = trial.result()
    assert (on_cpu["precision"], on_gpu["precision"]) == ("fp32", precision)
    assert peak_bytes > 0
    for curve in ("training loss", "dev loss"):
        assert on_gpu["curves"][curve]["lr 0.001"] == pytest.approx(on_cpu["curves"][curve]["lr 0.001"], rel=0.05)


@pytest.mark.slow
def test_run_sh_survives_a_kill_and_lebench_run_sweeps(corpus, shared_run, tmp_path):
    recipe = Recipe("template", tmp_path, "--corpus", corpus, "--preset", "small", "--nj", 1, "--task", "classify")
    kill_when(recipe, "exp/*/models/*.pth")
    recipe()
    assert recipe.result()["scores"]["test"]["value"] == shared_run()[1]["scores"]["test"]["value"]
    run("lebench", "export", recipe.experiment(), tmp_path / "export")
    assert_anonymous(tmp_path / "export", recipe)
    run("lebench", "new", tmp_path / "mine")
    script = tmp_path / "mine/run.sh"
    script.write_text(script.read_text().replace('begin "$@"', 'task=verify\nbegin "$@"'))
    sweep = ("--preset", "small", "--ssl", "none", "--set", "margin=0.1,0.3", "--max-epoch", 2, "--ngpu", 0, "--nj", 1)
    printed = run("lebench", "run", "--recipes", "mine", "--corpus", f"mine={corpus}", *sweep, cwd=tmp_path)
    assert "EER" in printed
    assert len([*tmp_path.glob("mine/exp/verify_*margin=*/result.json")]) == 2


@pytest.mark.slow
def test_both_learn_on_held_out_voices_and_fall_to_chance_with_shuffled_labels(tmp_path):
    scores = {}
    for name, shuffled in (("true", ()), ("training", ("train", "dev")), ("all", ("train", "dev", "test"))):
        corpus = spoken_commands.synthesise(tmp_path / name, 4, shuffled)
        for task in ("classify", "verify"):
            scores[task, name] = score = run_steps(corpus, corpus, task=task)[1]["scores"]["test"]
            print("FIGURE", task, name, score["value"], score["ci95"])
    assert scores["classify", "true"]["value"] > 80
    assert scores["classify", "training"]["ci95"][0] < 25
    assert scores["verify", "true"]["value"] < 10
    # Pooled filterbanks tell voices apart without any training, so only shuffled trials are at chance.
    assert scores["verify", "training"]["value"] > 1.5 * scores["verify", "true"]["value"]
    assert scores["verify", "all"]["value"] == pytest.approx(50, abs=3)


@pytest.mark.slow
def test_real_voices_are_verified_until_their_names_are_shuffled(real_data, tmp_path):
    """It learns from three voices of one corpus, and is scored on Common Voice."""
    small, common_voice = real_data / "corpora/fr-mini", real_data / "corpora/commonvoice-6.1"
    by_speaker = {}
    for audio, speaker, *_ in (line.split("\t") for line in (small / "train.tsv").read_text().splitlines()[1:]):
        by_speaker.setdefault(speaker, []).append(small / audio)
    sets = {"train": ("gcompris", "artikulate", "siwis"), "dev": ("asterisk", "tuxpaint")}
    rows = {name: [(clip, each) for each in sets[name] for clip in by_speaker[each][:60]] for name in sets}
    clips = [line.split("\t") for line in (common_voice / "validated.tsv").read_text().splitlines()[1:]]
    speakers, rates = [clip[0][:8] for clip in clips], []
    for names in (speakers, random.Random(0).sample(speakers, len(speakers))):
        rows["test"] = [(common_voice / "clips" / clip[1], name) for clip, name in zip(clips, names, strict=True)]
        for name, own in rows.items():
            (tmp_path / f"{name}.tsv").write_text("audio\tspeaker\n" + "".join(f"{a}\t{b}\n" for a, b in own))
        score = run_steps(tmp_path, tmp_path, task="verify", tag=f"run{len(rates)}")[1]["scores"]["test"]
        rates.append(score["ci95"])
    assert rates[0][1] < 50
    assert rates[1][0] < 50 < rates[1][1]
