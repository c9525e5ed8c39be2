"""Long recordings: streaming, cutting at pauses, and the formats that have times."""

import itertools
import json

import numpy as np
import pytest
import soundfile
from support import noise

from lebench.data.audio import read_recording, stream_recording
from lebench.data.nist import read_ctm
from lebench.data.pauses import Cutting, cut_at_pauses
from lebench.data.subtitles import as_srt
from lebench.data.transcripts import Heard, Segment, Transcript, Word, as_ctm, as_json
from lebench.systems.pretrained.whisper import Whisper

CUTTING = Cutting(whole_seconds=60, piece_seconds=15)


def bursts(seed, floor):
    """A recording of more than two windows, and the spans of its sounds."""
    generator = np.random.default_rng(seed)
    parts, spans, place = [], [], 0
    for number in range(30):
        pause = np.zeros(int(16000 * generator.uniform(0.5, 3)), np.float32)
        sound = noise(generator.uniform(0.3, 9), number) * np.float32(generator.uniform(0.2, 2))
        spans.append((place + len(pause), place := place + len(pause) + len(sound)))
        parts += [pause, sound]
    samples = np.concatenate(parts)
    return samples + floor * generator.standard_normal(len(samples)).astype(np.float32), spans


def spans_of(blocks, cutting=CUTTING):
    return [(start, start + len(samples)) for start, samples in cut_at_pauses(blocks, cutting)]


@pytest.mark.parametrize(("seed", "floor"), list(itertools.product(range(3), (0, 0.002))))
def test_each_sound_is_one_piece_whatever_the_blocks(seed, floor):
    samples, sounds = bursts(seed, floor)
    pieces = spans_of([samples])
    assert len(pieces) == len(sounds)
    for (start, end), (first, last) in zip(pieces, sounds, strict=True):
        assert start <= first and last <= end
    assert spans_of(np.array_split(samples, 37 + seed)) == pieces

    filled = spans_of([samples], Cutting(30, 30, fills_pieces=True))
    assert len(filled) < len(pieces) / 2 and max(end - start for start, end in filled) <= 30 * 16000
    assert all(sum(start <= first and last <= end for start, end in filled) == 1 for first, last in sounds)


def generate_background(sample_count, exponent, level):
    """Return noise whose power falls as frequency ** -exponent above 100 Hz."""
    spectrum = np.fft.rfft(np.random.default_rng(exponent).standard_normal(sample_count))
    samples = np.fft.irfft(spectrum * np.maximum(np.fft.rfftfreq(sample_count, 1 / 16000), 100) ** (-exponent / 2))
    return (level * samples / samples.std()).astype(np.float32)


@pytest.mark.parametrize("exponent", [0, 1, 2], ids=["white", "pink", "brown"])
@pytest.mark.parametrize("snr", [5, 0])
def test_quiet_speaker_is_kept(real_data, exponent, snr):
    """A speaker who is 30 dB above the noise alternates with one who is `snr` dB above it."""
    paths = sorted((real_data / "corpora/commonvoice-6.1/clips").glob("*.mp3"))[:30]
    parts, is_speech = [], []
    for index, path in enumerate(paths):
        clip, pause = read_recording(str(path)), np.zeros(16000 * (index % 6))
        powers = np.convolve(clip**2, np.ones(160), "same")
        is_active = powers > np.percentile(powers, 95) / 100
        parts += [clip / clip[is_active].std() * 0.003 * 10 ** ((snr if index % 2 else 30) / 20), pause]
        is_speech += [is_active, pause.astype(bool)]
    samples, is_kept = np.concatenate(parts, dtype=np.float32), np.zeros(sum(map(len, parts)), bool)
    for start, end in spans_of([samples + generate_background(len(samples), exponent, 0.003)]):
        is_kept[start:end] = True
    assert is_kept[np.concatenate(is_speech)].mean() > 0.995


@pytest.mark.parametrize("level", [0, 0.001])
@pytest.mark.parametrize("seconds", [8, 100])
def test_whisper_gets_no_stretch_of_background(level, seconds):
    background = generate_background(16000 * (2 * seconds + 2), 1, level)
    assert spans_of([background], Whisper.cutting) == []
    background[16000 * seconds : 16000 * (seconds + 2)] += noise(2)
    margin = 19200 if level else 0
    assert spans_of([background], Whisper.cutting) == [(16000 * seconds - margin, 16000 * (seconds + 2) + margin)]


def test_long_hiss_is_background_even_beside_digital_silence():
    parts = [np.zeros(5 * 16000, np.float32), noise(2), generate_background(35 * 16000, 0, 0.01), noise(2)]
    spans = spans_of([np.concatenate(parts)], Whisper.cutting)
    assert spans == [(5 * 16000, 7 * 16000 + 19200), (42 * 16000 - 19200, 44 * 16000)]


def test_speech_without_a_pause_is_cut_where_it_is_quietest_and_loses_nothing():
    samples = noise(130) * np.tile(np.repeat(np.float32([1, 0.01]), [3200, 640]), 600)[: 130 * 16000]
    for dip in range(10, 130, 10):
        samples[dip * 16000 - 1600 : dip * 16000 + 1600] *= 0.001
    pieces = spans_of([samples])
    assert (pieces[0][0], pieces[-1][1]) == (0, len(samples))
    for (_, end), (start, _) in itertools.pairwise(pieces):
        assert start == end and abs(end - round(end / 160_000) * 160_000) <= 1600


def test_a_short_recording_stays_whole_and_a_long_silence_gives_nothing():
    assert spans_of([np.zeros(5 * 16000, np.float32), noise(1)]) == [(0, 6 * 16000)]
    assert spans_of([np.zeros(200 * 16000, np.float32)]) == []


@pytest.mark.parametrize(("suffix", "subtype", "gain"), [("flac", None, 1), ("wav", "FLOAT", 3000), ("mp3", None, 1)])
def test_streaming_gives_the_samples_of_reading(tmp_path, suffix, subtype, gain):
    left = gain * noise(3)
    soundfile.write(path := tmp_path / f"opposed.{suffix}", np.stack([left, -left], 1), 22050, subtype)
    whole = read_recording(str(path))
    assert 0.001 < whole.std() < 1
    assert np.array_equal(np.concatenate(list(stream_recording(str(path), most_kept=100))), whole)


def test_the_formats_agree(tmp_path):
    words = [Word(f"été{number}", number / 2, number / 2 + 0.4) for number in range(40)]
    heard = Heard(" ".join(each.word for each in words), words)
    transcript = Transcript("a b.wav", "a_b", [Segment.of(heard, 3590, 3609.8)])
    (tmp_path / "a.ctm").write_text(as_ctm(transcript), encoding="utf-8")
    timed = json.loads(as_json(transcript))["words"]
    assert timed[-1] == {"word": "été39", "start": 3609.5, "end": 3609.8}
    assert [(w.show, w.word, w.start) for w in read_ctm(tmp_path / "a.ctm")] == [
        ("a_b", each["word"], each["start"]) for each in timed
    ]
    cues = [cue.split("\n") for cue in as_srt(transcript).strip().split("\n\n")]
    assert [cue[0] for cue in cues] == ["1", "2", "3", "4"]
    assert cues[0][1].startswith("00:59:50,000 --> ") and cues[-1][1].endswith(" --> 01:00:09,800")
    assert all(len(cue) <= 4 and max(map(len, cue)) <= 42 for cue in cues)
    assert " ".join(line for cue in cues for line in cue[2:]) == heard.text


def test_subtitles_end_at_sentences_and_pauses_and_restore_elisions():
    said = [("Bonjour", 0), ("à", 0.5), ("tous", 1), ("!", 1.4), ("ce", 1.5), ("n'", 2), ("est", 2.2), ("rien", 8)]
    heard = Heard("", [Word(word, start, start + 0.3) for word, start in said])
    cues = as_srt(Transcript("a", "a", [Segment.of(heard, 0, 9)])).strip().split("\n\n")
    assert [cue.split("\n")[1:] for cue in cues] == [
        ["00:00:00,000 --> 00:00:01,500", "Bonjour à tous !"],
        ["00:00:01,500 --> 00:00:03,500", "ce n'est"],
        ["00:00:08,000 --> 00:00:09,000", "rien"],
    ]
