"""Nothing learns from what is evaluated."""

import itertools
import random
import textwrap

import numpy as np
import pytest
import scipy.stats
import soundfile
import transformers
from in_process import run_steps
from support import Recipe, noise, random_wav2vec2, run, save_encoder, table, write_files, write_wav

from lebench.corpora import lm_text
from lebench.corpora.synthetic.sentences import all_sentences
from lebench.data.sources import source_for_channel
from lebench.data.textfile import write_keyed
from lebench.experiments.held_out import find_recordings, held_out_list
from lebench.experiments.sets import Set
from lebench.text import ngram
from lebench.text.normalise import Normaliser

NORMALISE = Normaliser().training_text
CLEAN = ["merci beaucoup", "il pleut sur la ville depuis ce matin", "bonjour à tous"]
HELD = ["Le facteur cherche un vélo ce matin.", "Merci beaucoup.", "Ta soeur vend 3 livres au marché.", "Au revoir."]
LABEL_UNITS = {"recording": 1, "speaker": 2}  # in a call
LAYOUTS = {
    "lines": "\n".join(HELD),
    "two a line": f"{HELD[0]} {HELD[1]}\n{HELD[2]} {HELD[3]}",
    "one line": " ".join(reversed(HELD)).upper(),
    "wrapped": textwrap.fill(" ".join(HELD), 18),
    "marked": textwrap.indent(textwrap.fill(" ".join(HELD), 18).replace("\n", " </s>\n"), "<s> "),
    "our ids": "\n".join(f"s1-u{number} {text} revu" for number, text in enumerate(HELD)),
    "other ids": "\n".join(f"corpus_{number:04d}\t{text}" for number, text in enumerate(HELD)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_evaluation_text_is_kept_out_in_any_layout(tmp_path, layout):
    write_files(tmp_path, **{"a.txt": "\n".join(CLEAN), "b.txt": LAYOUTS[layout]})
    held = [(f"s1-u{number}", NORMALISE(text)) for number, text in enumerate(HELD)]
    assert lm_text.read_sentences(tmp_path, NORMALISE, [], held) == CLEAN


def test_the_words_around_a_copy_are_kept(tmp_path):
    write_files(tmp_path, **{"a.txt": f"il a dit : {HELD[0]} et puis rien"})
    found = lm_text.read_sentences(tmp_path, NORMALISE, [], [("u", NORMALISE(HELD[0]))])
    assert found == ["il a dit", "et puis rien"]


def test_a_phrase_that_training_has_too_is_no_leak(tmp_path):
    phrase = "le facteur cherche un vélo ce"
    write_files(tmp_path, **{"a.txt": f"{phrase} soir"})
    held = [("u", NORMALISE(HELD[0]))]
    assert lm_text.read_sentences(tmp_path, NORMALISE, [], held, [f"{phrase} midi"]) == [f"{phrase} soir"]
    assert lm_text.read_sentences(tmp_path, NORMALISE, [], held, []) == ["soir"]


def read_normalised(path):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    return [NORMALISE(row[rows[0].index("text")]) for row in rows[1:]]


def filter_text(directory, lines, evaluation, training):
    write_files(directory, **{"lm.txt": "\n".join(lines)})
    held = [(f"u{index}", sentence) for index, sentence in enumerate(evaluation)]
    return lm_text.read_sentences(directory / "lm.txt", NORMALISE, [], held, training)


@pytest.mark.parametrize("short_only", [False, True])
@pytest.mark.parametrize("with_training", [False, True])
@pytest.mark.parametrize("copy_count", [1, 3])
def test_short_evaluation_sentences_are_removed(real_data, tmp_path, short_only, with_training, copy_count):
    training, evaluation = (read_normalised(real_data / f"corpora/fr-mini/{name}.tsv") for name in ("train", "test"))
    leaked = [sentence for sentence in evaluation if not short_only or len(sentence.split()) < 6]
    filler = list(map(NORMALISE, all_sentences(random.Random(0))))[: len(leaked)]
    lines = [line for pair in zip(leaked, filler, strict=True) for line in pair] + (training if with_training else [])
    remaining = filter_text(tmp_path, lines * copy_count, evaluation, training)
    assert set(remaining) & set(evaluation) <= set(training)
    assert set(filler) <= set(remaining)


def test_short_sentences_are_removed_from_within_lines(tmp_path):
    sentences = [f"{verb} {name}" for verb in ("appelle", "cherche", "attends", "suis") for name in "abcdefghij"]
    lines = [f"il dit {sentence} et sort" for sentence in sentences[:10]]
    remaining = filter_text(tmp_path, lines, sentences[:10], sentences[10:])
    assert set(remaining) == {"il dit", "et sort"}


def test_short_sentences_that_occur_by_chance_stay(tmp_path):
    """The text, the training set and the evaluation set are independent samples of one language."""
    vocabulary = ["".join(letters) for letters in itertools.product("bdfmpt", "aiou", "lr")]
    changed_count = 0
    for seed in range(40):
        generator = random.Random(seed)
        training, evaluation, lines = (
            [" ".join(generator.choices(vocabulary, k=generator.randint(1, 3))) for _ in range(size)]
            for size in (200, 60, 1000)
        )
        assert set(lines) & set(evaluation) - set(training)
        lines = [line for sentence in lines for line in (sentence, "puis")]
        changed_count += filter_text(tmp_path, lines, evaluation, training) != lines
    assert changed_count <= 4  # two tests at the 5% level


def test_an_arpa_model_that_learnt_an_evaluation_text_is_told_from_an_honest_one(tmp_path):
    sentences = list(map(NORMALISE, all_sentences(random.Random(0))))
    train, test, others = sentences[:60], sentences[60:80], sentences[80:200]
    for text, expected in ((train, None), (train + others, None), (others + test, "test")):
        ngram.estimate(text, tmp_path / "lm.arpa")
        assert ngram.learnt_from(tmp_path / "lm.arpa", {"test": test}, train) == expected


def test_a_recipe_refuses_such_a_model(finished_copy):
    recipe = finished_copy("hybrid")
    recipe("--stop-stage", 2)
    ngram.estimate([NORMALISE(row["text"]) for row in recipe.read_table("test")], recipe.home / "leaky.arpa")
    assert "has learnt the text of test" in recipe("--lm-arpa", "leaky.arpa", fails=True)
    assert "has learnt the text of test" in recipe("--lm-arpa", "leaky.arpa", "--stage", 5, fails=True)


def write_voice(path, voice, seconds, generator):
    """Write noise with a spectrum that identifies `voice`."""
    spectrum = np.fft.rfft(generator.standard_normal(round(16000 * seconds)))
    envelope = np.interp(np.linspace(0, 7, len(spectrum)), range(8), np.random.default_rng(voice).uniform(0.1, 1, 8))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.1 * np.fft.irfft(spectrum * envelope), 16000)


def write_calls(directory, seed, label_source, call_count=12):
    """Write two-speaker calls, whose labels are arbitrary and constant within each recording or each speaker."""
    generator, rows = np.random.default_rng(seed), []
    labels = {name: generator.permutation(np.arange(count * call_count) % 2) for name, count in LABEL_UNITS.items()}
    for call in range(call_count):
        write_voice(directory / f"call{call}.wav", 100 * seed + call, 2, generator)
        for turn in range(4):
            speaker = 2 * call + turn % 2
            label = labels[label_source][call if label_source == "recording" else speaker]
            rows.append(f"call{call}.wav\t{turn / 2}\t{(turn + 1) / 2}\ts{speaker}\t{label}\n")
    return write_files(directory, **{"train.tsv": "audio\tstart\tend\tspeaker\tlabel\n" + "".join(rows)})


@pytest.mark.parametrize("label_source", LABEL_UNITS)
def test_folds_stay_at_chance_on_arbitrary_labels(tmp_path, label_source):
    accuracies = []
    for seed in range(10):
        corpus = write_calls(tmp_path / str(seed), seed, label_source)
        directory, result = run_steps(corpus, corpus, folds=3, max_epoch=10, config_overrides="lr=0.01")
        accuracies.append(result["scores"]["train"]["value"])
        segments, folds = table(corpus / "data/train/segments"), table(directory / "decode_train/utt2fold")
        assert len({(segments[key].split()[0], fold) for key, fold in folds.items()}) == 12
        for number in "123":
            training, validation = (
                {
                    segments[key.removeprefix("train:")].split()[0]
                    for key in table(directory / f"lists/model{number}/{role}")
                }
                for role in ("train", "valid")
            )
            assert not training & validation
    print("FIGURE", label_source, np.mean(accuracies))
    assert scipy.stats.ttest_1samp(accuracies, 50, alternative="greater").pvalue > 0.01


def test_channels_and_copies_of_a_call_are_one_recording(tmp_path):
    for seed, name in enumerate("ab"):
        write_wav(tmp_path / f"{name}.wav", 2, seed)
    run("sox", tmp_path / "a.wav", tmp_path / "a.flac")
    sources = {"a1": tmp_path / "a.wav", "a2": tmp_path / "a.flac"}
    sources |= {f"b{channel}": source_for_channel(str(tmp_path / "b.wav"), channel) for channel in (1, 2)}
    write_keyed(tmp_path / "data/wav.scp", sources)
    write_keyed(tmp_path / "data/segments", {key: f"{key} 0 1" for key in sources})
    write_keyed(tmp_path / "data/utt2spk", {key: key for key in sources})
    assert find_recordings(Set("data", tmp_path / "data", tmp_path)) == {"a1": "a1", "a2": "a1", "b1": "b1", "b2": "b1"}


def test_verification_and_its_adaptation_leave_out_the_test_speakers(tmp_path):
    """`spk1_1` sorts after `spk12_1`, so only the training set's ids are out of order."""
    generator = np.random.default_rng(0)
    for set_name, speakers in {"train": (1, 2, 3, 12), "dev": (4, 5), "test": (1, 2)}.items():
        clips = {f"{set_name}/spk{speaker}_{index}.wav": speaker for speaker in speakers for index in range(2)}
        for path, speaker in clips.items():
            write_voice(tmp_path / path, speaker, 1.2, generator)
        rows = (f"{path}\tspk{speaker}\n" for path, speaker in clips.items())
        write_files(tmp_path, **{f"{set_name}.tsv": "audio\tspeaker\n" + "".join(rows)})
    write_files(tmp_path, **{"short.yaml": "{max_epoch: 1, num_iters_per_epoch: 1, accum_grad: 1}"})
    encoder = save_encoder(transformers.Wav2Vec2ForPreTraining(random_wav2vec2().config), tmp_path / "encoder")
    options = {"ssl": encoder, "adapt": "ssl", "adapt_config": tmp_path / "short.yaml", "max_epoch": 1}
    _, result = run_steps(tmp_path, tmp_path, task="verify", **options)
    assert result["training_utterances"] == {"used": 4, "its speaker is in an evaluation set": 4}
    (adaptation,) = tmp_path.glob("exp/adapt-*")
    assert {key.partition("+")[0] for key in table(adaptation / "lists/train/speech.scp")} == {"spk3", "spk12"}


def test_segments_that_overlap_an_evaluation_segment_are_left_out(tmp_path, large_encoder):
    soundfile.write(tmp_path / "show.wav", np.concatenate([noise(1, seed) for seed in range(12)]), 16000)
    run("sox", tmp_path / "show.wav", "-t", "flac", tmp_path / "copy.wav")
    spans = {
        "train": {"shifted": ("show", 4.01, 6.01), "next": ("show", 5.95, 8), "apart": ("show", 0, 2)},
        "extra": {"around": ("copy", 3, 7), "within": ("copy", 10.2, 10.3), "apart": ("copy", 2, 3)},
        "dev": {"a": ("show", 10, 11)},
        "test": {"b": ("show", 4, 6)},
    }
    for name, rows in spans.items():
        lines = (f"{key}\t{audio}.wav\t{start}\t{end}\toui\n" for key, (audio, start, end) in rows.items())
        write_files(tmp_path, **{f"{name}.tsv": "id\taudio\tstart\tend\ttext\n" + "".join(lines)})
    write_files(tmp_path, **{"short.yaml": "max_epoch: 1\n"})
    recipe = Recipe("template", tmp_path, "--corpus", tmp_path, "--preset", "small", "--ssl", large_encoder)
    recipe("--adapt", "asr", "--adapt-set", "extra", "--adapt-config", tmp_path / "short.yaml", "--stop-stage", 3)
    assert table(recipe.experiment("adapt-*") / "lists/train/left_out").keys() == {"around", "within"}
    train, *held = (Set(name, tmp_path / "data" / name, tmp_path / "dump") for name in ("train", "dev", "test"))
    assert table(held_out_list(train, held)).keys() == {"shifted"}
