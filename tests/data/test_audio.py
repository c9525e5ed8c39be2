import shlex

import av
import numpy as np
import pytest
import soundfile
from support import noise, relative_error, write_wav

from lebench.data.audio import UnusableAudio, cut, read_recording
from lebench.data.sources import source_for_file
from lebench.data.store import Store, plan_shards

WITH_A_SIZE = ("AIFF", "AU", "W64", "RF64", "CAF", "WAVEX")


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype", "seconds"),
    [
        ("a.wav", 8000, 1, "PCM_16", 1),
        ("a.wav", 48000, 2, "PCM_24", 25),  # more than one block
        ('l\'été "$HOME".flac', 44100, 2, "PCM_16", 1),
        ("a.mp3", 48000, 1, None, 25),
        ("touch made |", 16000, 1, "FLOAT", 1),
    ],
)
def test_any_format_becomes_16_khz_mono(tmp_path, monkeypatch, name, rate, channels, subtype, seconds):
    monkeypatch.chdir(tmp_path)
    samples = np.tile(tone(rate, seconds)[:, None], channels) * ([1.5, 0.5] if channels == 2 else 1)
    soundfile.write(name, samples, rate, subtype, format="WAV" if subtype == "FLOAT" else None)
    found = read_recording(source_for_file(name))
    assert relative_error(found[500:-500], tone(16000, seconds)[500:-500]) < (0.05 if subtype is None else 1e-3)
    assert not (tmp_path / "made").exists()


def test_a_sox_pipe_gives_the_same_samples(tmp_path):
    path = write_wav(tmp_path / "a b.wav")
    piped = read_recording(f"sox {shlex.quote(str(path))} -t wav - trim 0.1 |")
    assert np.array_equal(piped, read_recording(str(path))[1600:])


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_empty_and_truncated_files_are_unusable(tmp_path, suffix, share):
    path = write_wav(tmp_path / f"a.{suffix}", 3)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UnusableAudio, match=r"empty|cut short|unreadable"):
        read_recording(str(path))


def test_other_faults_are_named(tmp_path):
    with pytest.raises(UnusableAudio, match="missing"):
        read_recording(str(tmp_path / "none.wav"))
    with pytest.raises(UnusableAudio, match="command failed"):
        read_recording("sox none.wav -t wav - |")
    assert len(cut(np.zeros(16000), 0.5, 1.2)) == 8000
    with pytest.raises(UnusableAudio, match="cut short"):
        cut(np.zeros(16000), 0.5, 2)


def test_half_a_shard_never_counts(tmp_path):
    store = Store(tmp_path)
    for key in "ab":
        with store.new_shard([key]) as writer:
            writer.add_features(key, np.eye(3, dtype=np.float32), compress=True)
    with pytest.raises(OSError, match="full"), store.new_shard(["c"]) as writer:
        writer.add_features("c", np.eye(3, dtype=np.float32), compress=True)
        raise OSError("the disk is full")
    with open(store.entries()["b"].archive, "r+b") as archive:
        archive.truncate(10)
    assert list(store.entries()) == ["a"]


def test_a_resumed_run_makes_the_same_shards():
    sizes = np.random.default_rng(0).uniform(1, 20, 2000).tolist()
    shards = plan_shards(range(2000), sizes, sum(sizes), least=10)
    left = [item for shard in shards[1::2] for item in shard]
    assert len(shards) <= 64
    assert plan_shards(left, [sizes[item] for item in left], sum(sizes), least=10) == shards[1::2]


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    speech = tone(16000)
    soundfile.write(tmp_path / "a.wav", np.column_stack([speech, -0.8 * speech]), 16000)
    assert relative_error(read_recording(str(tmp_path / "a.wav")), 0.9 * speech) < 1e-3

    two_voices = np.column_stack([noise(1, seed=1), noise(1, seed=2)])
    soundfile.write(tmp_path / "b.wav", two_voices, 16000)
    assert relative_error(read_recording(str(tmp_path / "b.wav")), two_voices.mean(axis=1)) < 1e-3


@pytest.mark.parametrize(("scale", "peak"), [(1, 0.5), (2**15, 0.5), (2**23, 0.5), (2**31, 0.5), (10, 1)])
def test_float_samples_on_any_scale_are_not_clipped(tmp_path, scale, peak):
    soundfile.write(tmp_path / "a.wav", scale * tone(16000), 16000, "FLOAT")
    assert relative_error(read_recording(str(tmp_path / "a.wav")), 2 * peak * tone(16000)) < 1e-3


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [("NIST", None), ("NIST", "ULAW"), ("OGG", "VORBIS"), ("OGG", "OPUS"), *((each, None) for each in WITH_A_SIZE)],
)
def test_a_file_of_any_format_is_whole_or_unusable(tmp_path, kind, subtype):
    soundfile.write(path := tmp_path / "a", noise(6), 16000, subtype, format=kind)
    whole = path.read_bytes()
    assert len(read_recording(str(path))) == 6 * 16000
    lengths = [int(share * len(whole)) for share in (0.4, 0.7, 0.97)]
    for length in [*lengths, *([whole.rindex(b"OggS")] if kind == "OGG" else [])]:
        path.write_bytes(whole[:length])
        with pytest.raises(UnusableAudio, match=r"cut short|unreadable"):
            read_recording(str(path))


@pytest.mark.parametrize("between", [b"", b"TAG" + bytes(125), b"ID3\4\0\0\0\0\0\x08" + bytes(8)])
def test_joined_mp3_files_are_all_read(tmp_path, between):
    paths = [tmp_path / f"{rate}.mp3" for rate in (16000, 44100, 22050)]
    for path in paths:
        soundfile.write(path, tone(int(path.stem), 2), int(path.stem))
    (tmp_path / "all.mp3").write_bytes(between.join(path.read_bytes() for path in paths))
    expected = np.concatenate([read_recording(str(path)) for path in paths])
    assert np.array_equal(read_recording(str(tmp_path / "all.mp3")), expected)


def test_an_mp3_that_does_not_state_its_length_is_all_read(tmp_path):
    """Its first frames are large, so libsndfile's estimate is too short."""
    parts = []
    for level in (0.0, 0.9):
        soundfile.write(tmp_path / "a.mp3", tone(16000, 3), 16000, compression_level=level, bitrate_mode="CONSTANT")
        content = (tmp_path / "a.mp3").read_bytes()
        parts.append(content[content.index(content[:2], 40) :])
    (tmp_path / "all.mp3").write_bytes(b"".join(parts))
    assert soundfile.info(tmp_path / "all.mp3").duration < 5
    samples = read_recording(str(tmp_path / "all.mp3"))
    assert len(samples) / 16000 == pytest.approx(6.2, abs=0.2)
    assert samples[-16000:-8000].std() == pytest.approx(tone(16000).std(), rel=0.1)


@pytest.mark.parametrize("suffix", ["ogg", "flac"])
def test_other_joined_files_are_refused(tmp_path, suffix):
    path = write_wav(tmp_path / f"a.{suffix}", 2)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(UnusableAudio, match="several files"):
        read_recording(str(path))


def write_with_ffmpeg(path, codec, rate, with_video=False, **options):
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream("mpeg4", 10, width=32, height=32) if with_video else None
        track = file.add_stream(codec, rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.float32([tone(rate, 4)] * 2), "fltp", "stereo")
        frame.rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode()])
        for _ in range(60 * with_video):
            file.mux(video.encode(av.VideoFrame(32, 32)))
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.m4a", "aac", 44100), ("a.aac", "aac", 16000), ("a.webm", "libopus", 48000), ("video.mp4", "aac", 48000)],
)
def test_what_phones_and_browsers_record(tmp_path, name, codec, rate):
    found = read_recording(str(write_with_ffmpeg(tmp_path / name, codec, rate, with_video="video" in name)))
    delay = 1024 if name == "a.aac" else 0  # only a container can say that the encoder added these samples
    assert len(found) == pytest.approx(64000 + delay, abs=1024)
    assert relative_error(found[delay:][2000:62000], tone(16000, 4)[2000:62000]) < 0.1


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_half_of_such_a_file_is_unusable(tmp_path, name, codec):
    path = write_with_ffmpeg(tmp_path / name, codec, 48000, **({"movflags": "faststart"} if codec == "aac" else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnusableAudio, match="cut short"):
        read_recording(str(path))


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav")
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UnusableAudio, match="unreadable"):
        read_recording("a.m4a")
