import json
import re
import shutil

import pytest
from support import ROOT, Recipe, run, table, util, write_files, write_wav


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_run_leaves_its_scores_where_users_look(finished):
    folder, result = finished.experiment(), finished.result()
    assert (result["format"], result["corpus"]["release"], result["seed"]) == (2, "cv-corpus-9.9-test", 0)
    alone = ["lebench", "score", "wer", finished.home / "data/test/text", folder / "decode_test/text", "--json"]
    assert json.loads(run(*alone, "--normalise", "commonvoice")).items() <= result["scores"]["test"].items()
    assert json.loads(run(*alone, "--normalise", "none")) == result["scores"]["test"]["raw"]

    best = run("bash", "-c", f"grep WER exp/*/decode*/wer_* | {ROOT}/utils/best_wer.sh", cwd=finished.home)
    assert best.startswith(f"%WER {min(score['value'] for score in result['scores'].values()):.2f} [")
    speakers = (folder / "decode_test/scoring_kaldi/wer_details/per_spk").read_text().splitlines()
    assert speakers[-2].split()[:4] == ["SUM", "raw", "4", str(result["scores"]["test"]["ref_tokens"])]
    assert "Not comparable" in (folder / "RESULTS.md").read_text()
    assert len(finished.archives()) <= 6


def test_a_finished_recipe_redoes_nothing_and_imports_no_torch(finished, tmp_path):
    before = stamps(finished.home)
    write_files(tmp_path, **{"torch.py": "raise SystemExit('torch was imported')"})
    for arguments in ([], ["--stage", 4], ["--stage", 6]):
        printed = run(*finished.command, *arguments, env={"PYTHONPATH": str(tmp_path)})
        assert printed in finished.output
    assert stamps(finished.home) == before


def test_edits_redo_only_what_depends_on_them(quick_recipe):
    recipe = quick_recipe()
    recipe("--max-epoch", 1)
    archives, words = recipe.archives(), recipe.result()["scores"]["test"]["ref_tokens"]
    model = recipe.experiment() / "model.pth"
    trained = model.stat().st_mtime_ns

    edit(recipe.corpus / "test.tsv", ".\t", " encore.\t")
    assert "changed: test.tsv. Run again with --stage 1" in recipe("--stage", 6, "--max-epoch", 1, fails=True)
    assert "Decoding test: up to date" in recipe("--max-epoch", 1)
    assert recipe.result()["scores"]["test"]["ref_tokens"] == words + 1

    edit(recipe.home / "data/train/text", ".\n", " encore.\n")
    assert "is stale (changed: training text)" in recipe("--max-epoch", 1, fails=True)
    assert model.stat().st_mtime_ns == trained
    recipe("--max-epoch", 1, "--force", "true", "--stop-stage", 4)
    assert model.stat().st_mtime_ns > trained
    assert not (recipe.experiment() / "result.json").exists()
    assert recipe.archives() == archives
    util("fix_data_dir.sh", recipe.home / "data/train")  # it must not pass the edit off as lebench's own
    assert "train/text was edited by hand" in recipe("--max-epoch", 1, "--stage", 5)


def test_bad_clips_leave_training_but_not_evaluation(quick_recipe, finished):
    recipe = quick_recipe()
    clips = sorted((recipe.corpus / "clips").iterdir())
    clips[0].unlink()
    clips[1].write_bytes(b"")
    clips[2].write_bytes(clips[2].read_bytes()[:5000])
    shutil.copyfile(clips[-2], clips[3])
    clips[-1].unlink()
    printed = recipe("--max-epoch", 1)
    assert "train: 3 of 32 clips are unusable" in printed
    assert "35 utterances to extract, of 40 (1 with the same audio as another, 4 with unusable audio)" in printed
    result = recipe.result()
    assert result["training_utterances"] == {
        "used": 28,
        "unusable audio": 3,
        "the same audio is in an evaluation set": 1,
    }
    assert len(table(recipe.experiment() / "lists/train/left_out")) == 4
    assert result["scores"]["test"]["missing"] == 1
    assert result["scores"]["test"]["ref_tokens"] == finished.result()["scores"]["test"]["ref_tokens"]

    for clip in clips[4:12]:
        clip.write_bytes(b"")
    assert "many clips are missing or unusable (11 of 32)" in recipe(fails=True)


def test_the_template_takes_tables_and_kaldi_directories(tmp_path):
    corpus = tmp_path / "s5/data"
    write_wav(tmp_path / "s5/audio/show.wav", 3)
    piped = write_wav(tmp_path / "other.flac", 1, seed=1)
    write_files(
        corpus / "train",
        wav_scp=f"r1 audio/show.wav\nr2 sox {piped} -t wav - |\n",
        segments="a r1 0.5 2\nb r2 0 0.02\n",
        text="a Où ça ?\nb oui\n",
        utt2spk="a s\nb s\n",
    )
    for seed, name in enumerate(("dev.tsv", "test.csv"), 2):
        write_files(corpus, **{name: f"audio\ttext\n{write_wav(corpus / f'{seed}.wav', 1, seed).name}\tnon\n"})
    recipe = Recipe("template", tmp_path, "--preset", "small")
    recipe("--corpus", corpus, "--stop-stage", 2)
    assert table(next(tmp_path.glob("dump/sets/train*/audio/utt2dur"))) == {"a": "1.5", "b": "0.02"}
    assert "Run again with --stage 3" in recipe("--stage", 4, fails=True)

    util("subset_data_dir.sh", "--first", tmp_path / "data/train", 1, tmp_path / "data/one")
    archives = recipe.archives()
    recipe("--corpus", corpus, "--train_set", "one", "--stop_stage", 2)
    assert recipe.archives() == archives


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "pass --corpus DIR"),
        (["--stage", 3], "Run again with --stage 1"),
        (["--finetune", "true"], "need an encoder"),
        (["--lexicon", ROOT / "README.md"], "cannot use --lexicon: for that you need --system hybrid"),
        (["--lists", ROOT], "you need the corpus format broadcast"),
        (["--task", "st", "--system", "hybrid"], "--system hybrid only does --task asr"),
        (["--seed", 100_001], "--seed goes up to 100000"),
        (["--nj", 0], "--nj takes a number from 1 up"),
        (["--layer", "weighted"], "need an encoder"),
        (["--preset", "big"], "--preset takes paper or small"),
        (["--stage", "three"], "--stage takes a whole number"),
        (["--tag", "../x"], "cannot name"),
        (["--test-sets", "train"], "both for training and for evaluation"),
        (["--nope", 1], "unknown option"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(tmp_path, arguments, message):
    assert message in Recipe("template", tmp_path)(*arguments, fails=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "shown", "hidden"),
    [
        ("template", ["--task", "--lexicon", "--delays", "--tgt-lang"], ["--lists", "--channels"]),
        ("etape", ["--lists", "--lexicon", "2  supervision"], ["--task", "--tgt-lang", "--delays"]),
        ("commonvoice", ["--finetune", "[commonvoice]"], ["--lists", "--labels"]),
        ("media", ["--channels", "--labels"], ["--wizard-turns", "--corpus-url"]),
        ("mtedx", ["--corpus-url", "--tgt-lang"], ["--labels"]),
        ("recola", ["--delays", "2  ratings"], ["--finetune", "--normalise", "--system", "--lexicon"]),
        ("allosat", ["AlloSat"], ["units"]),
        ("demo", ["synthetic"], []),
    ],
)
def test_help_shows_what_a_recipe_can_use(name, shown, hidden):
    printed = run(ROOT / "egs" / name / "run.sh", "--help")
    assert all(word in printed for word in [*shown, "--stop-stage"])
    assert not any(f"  {word} " in printed for word in hidden)


def test_a_run_says_what_it_does_and_how_training_goes(finished):
    assert f"Training {finished.experiment()} (log: {finished.experiment()}/train.log)" in finished.output
    epochs = re.findall(
        r"Epoch (\d) of 3: training loss \S+, dev loss (\S+), dev word errors.*?(left|\n)", finished.output
    )
    assert [(epoch, end) for epoch, _, end in epochs] == [("1", "left"), ("2", "left"), ("3", "\n")]
    losses = finished.result()["curves"]["loss"]["dev"]
    assert [float(loss) for _, loss, _ in epochs] == pytest.approx(losses, rel=1e-3)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("encoder: linear", "encoder takes "),
        ("batch_bins: eight", "batch_bins takes a number"),
        ("encoder_conf: {rnn_sise: 8}", "rnn_sise"),
        ("search: {beam: 3}", "there is no key search.beam"),
        ("max_epoch: many", "many is not a valid max_epoch"),
    ],
)
def test_a_mistake_in_a_config_is_one_line_before_any_work(tmp_path, spoken_corpus, config, message):
    write_files(tmp_path, **{"wrong.yaml": config})
    recipe = Recipe("commonvoice", tmp_path, "--corpus", spoken_corpus, "--preset", "small")
    *progress, error = recipe("--train-config", tmp_path / "wrong.yaml", fails=True).splitlines()
    assert all(re.match(r"\d{4}-\S+ \(", line) for line in progress)  # ours, and no library's
    assert error.startswith(f"run.sh: error: {tmp_path}/wrong.yaml: ")
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["wrong.yaml"]
