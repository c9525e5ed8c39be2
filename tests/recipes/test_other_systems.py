"""Recognisers that lebench did not train: an off-the-shelf model, and hypotheses from a file."""

from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile
import torch
import transformers
from in_process import run_steps
from support import Recipe, noise, run, save_random_recognizer, table, write_files, write_wav

from lebench.data.audio import from_int16, read_file, to_int16
from lebench.errors import UserError
from lebench.experiments.transcriber import Request
from lebench.systems.pretrained import whisper
from lebench.systems.pretrained.experiment import off_the_shelf
from lebench.systems.pretrained.models import load
from lebench.text.normalise import Normaliser

WHISPER = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def only_test(spoken_corpus, tmp_path_factory):
    """A corpus with neither a training nor a validation set."""
    home = tmp_path_factory.mktemp("only_test")
    rows = [line.split("\t") for line in (spoken_corpus / "fr/test.tsv").read_text().splitlines()[1:]]
    lines = (f"{spoken_corpus}/fr/clips/{row[1]}\t{row[0]}\t{row[2]}\n" for row in rows)
    write_files(home, **{"test.tsv": "audio\tspeaker\ttext\n" + "".join(lines)})
    return Recipe("template", home, "--corpus", home, "--test-sets", "test", "--nj", 1)


def transformers_own(clips, **settings):
    folder = off_the_shelf(WHISPER, None, None).checkpoint.path
    processor = transformers.WhisperProcessor.from_pretrained(folder)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    inputs = (processor(clip, sampling_rate=16000, return_tensors="pt") for clip in clips)
    found = (model.generate(**each, language="fr", **settings)[0] for each in inputs)
    return [" ".join(processor.decode(tokens, skip_special_tokens=True).split()) for tokens in found]


def test_whisper_gives_transformers_words_and_is_scored(only_test):
    options = "--system", "pretrained", "--model", WHISPER
    only_test(*options)
    clips, found = (
        table(only_test.home / "data/test/wav.scp"),
        table(only_test.experiment("*whisper*") / "decode_test/text"),
    )
    expected = transformers_own([from_int16(to_int16(read_file(path))) for path in clips.values()], task="transcribe")
    assert found == dict(zip(clips, expected, strict=True))
    result = only_test.result("*whisper*")
    assert (result["system"], result["encoder"]["name"], [*result["corpus"]["sets"]]) == (
        "pretrained",
        WHISPER,
        ["test"],
    )
    assert not result["scores"]["test"]["chose_settings"]
    assert "takes no --ssl" in only_test(*options, "--ssl", WHISPER, fails=True)


def test_a_hypothesis_that_outlasts_its_batch_is_whole_and_words_are_timed(real_data, monkeypatch):
    clip = read_file(real_data / "corpora/commonvoice-6.1/clips/common_voice_fr_17328315.mp3")
    monkeypatch.setattr(whisper, "_TOKENS_A_SECOND", 0)
    monkeypatch.setattr(whisper, "_SPARE_TOKENS", 3)
    (translation,) = load(off_the_shelf(WHISPER, "st", None), Request(), {}).hear([clip], [0])
    assert [translation.text.strip()] == transformers_own([clip], task="translate")

    delayed = np.concatenate([np.zeros(4 * 16000, np.float32), clip])
    (heard,) = load(off_the_shelf(WHISPER, None, None), Request(needs_times=True), {}).hear([delayed], [0])
    assert [word for word, _, _ in heard.words] == heard.text.split()
    assert all(4 < (start + end) / 2 < len(delayed) / 16000 for _, start, end in heard.words)


def test_a_ctc_model_gives_transformers_words_and_an_encoder_is_refused(tmp_path, large_encoder):
    model, processor = save_random_recognizer(tmp_path)
    clips = [noise(seconds, 1) for seconds in (1, 2)]
    with torch.no_grad():
        paths = [
            model(**processor(each, sampling_rate=16000, return_tensors="pt")).logits[0].argmax(-1) for each in clips
        ]
    found = load(off_the_shelf(str(tmp_path), None, None), Request(needs_times=True), {}).hear(clips, [0, 1])
    assert [each.text.split() for each in found] == [processor.decode(path).split() for path in paths]
    assert [word for word, _, _ in found[1].words] == found[1].text.split() != []
    with pytest.raises(UserError, match="is an encoder"):
        load(off_the_shelf(str(large_encoder), None, None), Request(), {})


def test_hypotheses_are_matched_by_their_audio_and_missing_ones_count(only_test, tmp_path):
    only_test("--system", "external", "--hypotheses", only_test.home / "test.tsv", "--stop-stage", 1)
    references, clips = (table(only_test.home / "data/test" / name) for name in ("text", "wav.scp"))
    said = {key: " ".join(text.split()[1:]) for key, text in [*references.items()][1:]}
    rows = "".join(f'{Path(clips[key]).name},"{text}"\r\n' for key, text in said.items())
    write_files(tmp_path, **{"nemo.csv": "\ufefffile,hypothesis\r\n" + rows, "other.txt": "x-1 bonjour\n"})
    options = "--system", "external", "--normalise", "none", "--hypotheses"
    assert "lacks 1 utterances of test" in only_test(*options, tmp_path / "nemo.csv")
    expected = jiwer.wer([*references.values()], [said.get(key, "") for key in references])
    score = only_test.result("*nemo")["scores"]["test"]
    assert (score["value"], score["missing"]) == (pytest.approx(100 * expected), 1)
    assert only_test.result("*nemo")["notes"] == ["1 utterances of test have no hypothesis, and count as errors."]
    assert "has only 0 of the 4 utterances of test" in only_test(*options, tmp_path / "other.txt", fails=True)
    soundfile.write(tmp_path / "a.wav", noise(1), 16000)
    assert "no model" in run("lebench", "predict", only_test.experiment("*nemo"), tmp_path / "a.wav", fails=True)


@pytest.fixture
def numbered_corpus(tmp_path):
    """Both sets have the clips 0.wav to 3.wav. Each clip's transcript is its set's name."""
    for name in ("dev", "test"):
        paths = [write_wav(tmp_path / name / f"{index}.wav", seed=10 * len(name) + index) for index in range(4)]
        write_files(tmp_path, **{f"{name}.tsv": "audio\ttext\n" + "".join(f"{path}\t{name}\n" for path in paths)})
    return tmp_path


def score_hypotheses(corpus, path, lines, **options):
    write_files(corpus, **{path: "".join(f"{line}\n" for line in lines)})
    return run_steps(corpus, corpus, task="asr", system="external", hypotheses=corpus / path, **options)


@pytest.mark.parametrize("prefix", ["", "/elsewhere/", "C:\\audio\\"])
def test_sets_that_number_their_clips_alike_get_their_own_lines(numbered_corpus, prefix):
    lines = [f"{prefix}{name}/{index}.mp3 {name}" for name in ("dev", "test") for index in range(4)]
    _, result = score_hypotheses(numbered_corpus, "all.txt", lines[1:])
    assert {name: (score["value"], score["missing"]) for name, score in result["scores"].items()} == {
        "dev": (25, 1),
        "test": (0, 0),
    }
    for test_sets in ("dev test", "dev"):
        with pytest.raises(UserError, match="only 0 of the 4 utterances of dev"):
            score_hypotheses(numbered_corpus, "test_only.txt", lines[4:], test_sets=test_sets)
    with pytest.raises(UserError, match="could be several utterances"):
        score_hypotheses(numbered_corpus, "ids.txt", [f"{index} test" for index in range(4)])


def test_files_with_one_name_are_two_experiments(numbered_corpus):
    def score(path, word):
        lines = [f"{index} {word}" for index in range(4)]
        directory, result = score_hypotheses(numbered_corpus, path, lines, test_sets="test")
        return directory.name, result["scores"]["test"]["value"]

    assert score("kaldi/hyp.txt", "test") == ("asr_external_hyp", 0)
    assert score("nemo/hyp.txt", "non") == ("asr_external_nemo_hyp", 100)
    assert score("kaldi/hyp.txt", "test oui oui") == ("asr_external_hyp", 200)
    assert score("copy/hyp.txt", "test oui oui") == ("asr_external_hyp", 200)


def test_raw_wer_follows_the_language(numbered_corpus):
    _, result = score_hypotheses(numbered_corpus, "a.txt", [f"{n} test" for n in range(4)], test_sets="test", lang="de")
    assert result["scores"]["test"]["raw"]["normaliser"] == Normaliser("none", lang="de").id
