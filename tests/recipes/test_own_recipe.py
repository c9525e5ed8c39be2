"""A recipe outside the checkout, for a corpus in a format that lebench does not know."""

import csv
import json
import shutil
import subprocess

import pytest
from support import run, table, write_files

RUN_SH = """#!/usr/bin/env bash
. "$(dirname "$0")/utils/recipe.sh"
preset=small train_config=conf/quick.yaml nj=1 ngpu=0
option region north "the speakers to keep"
begin "$@"

if stage 0 "Find the corpus"; then step find_corpus; fi
if stage 1 "Data directories and audio"; then
  local/data.sh --region "$region" $local_data_opts "$corpus" "$datadir"
  step audio
fi
if stage 2 "Units"; then step units; fi
if stage 3 "Front end"; then step adapt; step features; fi
if stage 4 "Train"; then step train; fi
if stage 5 "Decode"; then step decode; fi
if stage 6 "Score"; then step score; fi
if stage 7 "Count the hypotheses"; then wc -l <"$experiment/decode_test/text" >"$experiment/count"; fi
"""
DATA_SH = """#!/usr/bin/env bash
set -euo pipefail
. ./path.sh
region=north
. utils/parse_options.sh
echo "$region" >>calls
rm -rf "$2"
for set in train dev test; do
  mkdir -p "$2/$set"
  awk -F '|' -v set="$set" -v region="$region" -v to="$2/$set" '$1 == set && ($2 == region || region == "all") {
    print $3, $4 >(to "/wav.scp"); print $3, $5 >(to "/text"); print $3, $3 >(to "/utt2spk")
  }' "$1/index.psv"
done
"""
QUICK = "max_epoch: 1\nencoder_conf: {projection_size: 32, rnn_layers: 1, rnn_size: 32}\n"


@pytest.fixture
def recipe(tmp_path, spoken_corpus):
    lines = []
    for name in ("train", "dev", "test"):
        rows = csv.DictReader((spoken_corpus / f"fr/{name}.tsv").read_text().splitlines(), delimiter="\t")
        for number, row in enumerate(rows):
            region, clip = "south" if number == 0 else "north", spoken_corpus / "fr/clips" / row["path"]
            lines.append(f"{name}|{region}|{name}{number:02d}|{clip}|{row['sentence']}\n")
    write_files(tmp_path / "corpus", **{"index.psv": "".join(lines)})
    home = tmp_path / "ma recette"
    run("lebench", "new", home)
    write_files(home, **{"run.sh": RUN_SH, "local/data.sh": DATA_SH, "conf/quick.yaml": QUICK})

    def call(*arguments, fails=False):
        done = subprocess.run(["./run.sh", *map(str, arguments)], cwd=home, capture_output=True, text=True)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    call.home, call.corpus = home, tmp_path / "corpus"
    call.calls = lambda: (home / "calls").read_text().split()
    return call


def test_it_runs_to_its_own_last_stage_and_then_redoes_nothing(recipe):
    write_files(recipe.home, **{"local/score.sh": '[ "$region" = all ] && echo "$1" >scored\n'})
    assert "--region             the speakers to keep [north]" in recipe("--help")
    assert "Run again with --stage 1" in recipe("--stage", 7, fails=True)
    recipe("--corpus", recipe.corpus, "--region", "all")
    experiment = recipe.home / (recipe.home / "scored").read_text().strip()
    assert (experiment / "count").read_text() == "4\n"
    assert json.loads((experiment / "result.json").read_text())["options"]["region"] == "all"

    trained = (experiment / "model.pth").stat().st_mtime_ns
    (experiment / "count").unlink()
    recipe("--stage", 7, "--region", "all")
    assert (experiment / "count").exists()
    run(experiment / "run.sh")  # the replay has the recipe's own option
    recipe("--region", "all")  # and the corpus is remembered
    assert "changed: --region. Run again with --stage 1" in recipe("--stage", 3, fails=True)
    command = ["lebench", "run", "--recipes", ".", "--ssl", "none", "--region", "all"]
    assert "up to date" in run(*command, "--dry-run", cwd=recipe.home)
    assert "ma recette" in run(*command, cwd=recipe.home).split("Overview")[1]
    assert recipe.calls() == ["all"]
    assert (experiment / "model.pth").stat().st_mtime_ns == trained


def test_the_data_script_runs_again_when_what_it_depends_on_changes(recipe):
    def prepare(*arguments):
        recipe("--corpus", recipe.corpus, "--stage", 1, "--stop-stage", 1, *arguments)

    prepare()
    prepare()
    assert recipe.calls() == ["north"]
    prepare("--local-data-opts", "--region south")
    assert list(table(recipe.home / "data/test/text")) == ["test00"]
    prepare()
    with (recipe.corpus / "index.psv").open("a") as index:
        index.write("\n")
    assert "changed: the corpus. Run again with --stage 1" in recipe("--stage", 2, fails=True)
    prepare()
    write_files(recipe.home, **{"local/data.sh": DATA_SH + "# edited\n"})
    prepare()
    shutil.rmtree(recipe.home / "data/dev")
    prepare()
    assert recipe.calls() == ["north", "south", "north", "north", "north", "north"]
    assert not list(recipe.home.glob("data.backup*"))


def test_a_set_that_the_script_was_not_asked_for_is_made_again_when_it_is(recipe):
    script = DATA_SH.replace('rm -rf "$2"\n', "").replace("train dev test", "$sets")
    write_files(recipe.home, **{"local/data.sh": script})
    recipe("--corpus", recipe.corpus, "--stop-stage", 1)
    index = recipe.corpus / "index.psv"
    index.write_text(index.read_text().replace(".\n", " encore.\n"))
    recipe("--stop-stage", 1, "--test-sets", "dev")
    assert "test is from an earlier run" in recipe("--stage", 2, fails=True)
    for _ in range(2):
        recipe("--stop-stage", 1)
    assert "encore" in (recipe.home / "data/test/text").read_text()
    assert len(recipe.calls()) == 3


def test_the_data_script_loses_no_file_that_was_made_by_hand(recipe):
    recipe("--corpus", recipe.corpus, "--stop-stage", 1)
    edited = (recipe.home / "data/dev/text").read_text() + "\n"
    write_files(recipe.home / "data", **{"dev/text": edited, "dev/notes": "mine", "list": "mine too"})
    write_files(recipe.home / "data/dev/.backup", text="older")
    (recipe.home / "data/link").symlink_to(recipe.corpus)
    write_files(recipe.home, **{"local/data.sh": DATA_SH + "exit 3\n"})
    printed = recipe("--stop-stage", 1, fails=True)
    assert "local/data.sh failed with status 3" in printed
    assert [(recipe.home / "data" / name).read_text() for name in ("dev/notes", "list")] == ["mine", "mine too"]
    assert (recipe.home / "data/dev/.backup/text").exists() and (recipe.home / "data/link").is_symlink()
    (backup,) = recipe.home.glob("data.backup-*")
    assert (backup / "dev/text").read_text() == edited
    assert backup.name in printed
    assert "Run again with --stage 1" in recipe("--stage", 2, fails=True)
    write_files(recipe.home, **{"local/data.sh": DATA_SH})
    recipe("--stop-stage", 1)  # the failure has not made it forget the corpus


@pytest.mark.parametrize(
    ("line", "mistake", "message"),
    [
        ("step units", "true", "Normalising the text of train: still to do"),
        ("step units", "step gmm", "the e2e system has no step gmm"),
        ('begin "$@"', "", 'call begin "$@" before the first stage'),
        ('begin "$@"', "begin", 'call begin "$@" before the first stage'),
        ("stage 0", "stage 0.5", "expected a whole number and a title"),
        ("option region", "option seed", "the name seed is taken"),
    ],
)
def test_a_mistake_in_run_sh_stops_the_run(recipe, line, mistake, message):
    write_files(recipe.home, **{"run.sh": RUN_SH.replace(line, mistake)})
    assert message in recipe("--corpus", recipe.corpus, fails=True)


def test_mistyped_corpus_is_neither_run_nor_remembered(recipe):
    recipe("--corpus", recipe.corpus, "--stop-stage", 1)
    assert "does not exist" in recipe("--corpus", f"{recipe.corpus}x", "--stop-stage", 1, fails=True)
    assert "local/data.sh: up to date" in recipe("--stop-stage", 1)


def test_the_short_form_needs_only_a_corpus_format(tmp_path, spoken_corpus):
    """As `lebench new` wrote it in release 0.2.0, without local/ and conf/recipe.yaml."""
    run("lebench", "new", tmp_path)
    for name in ("local", "conf"):
        shutil.rmtree(tmp_path / name)
    script = '#!/usr/bin/env bash\n. "$(dirname "$0")/utils/recipe.sh"\ncorpus_format={}\nbegin "$@"\nall_stages\n'
    write_files(tmp_path, **{"run.sh": script.format("commonvoice")})
    run(tmp_path / "run.sh", "--corpus", spoken_corpus, "--preset", "small", "--stop-stage", 2)
    assert len(table(tmp_path / "data/train/text")) == 32
    assert "Common Voice" in run(tmp_path / "run.sh", "--help")
    write_files(tmp_path, **{"run.sh": script.format("timit")})
    assert "no reader is called timit" in run(tmp_path / "run.sh", fails=True)


@pytest.mark.parametrize("source", ["template", "etape", "commonvoice", "media", "mtedx", "recola", "fleurs"])
def test_a_new_recipes_configs_are_ours_and_can_be_edited(tmp_path, source):
    from lebench.data.settings import read_settings
    from lebench.jobs.layout import SHARE

    run("lebench", "new", tmp_path, "--from", source)
    configs = list(tmp_path.glob("conf/*_*.yaml"))
    assert len(configs) >= 6
    assert not any(path.is_symlink() for path in configs)
    for path in configs:
        ours = next(
            filter(type(path).exists, (SHARE / f"egs/{name}/conf/{path.name}" for name in (source, "template")))
        )
        assert read_settings([path]) == read_settings([ours]), path.name
