import kaldiio
import numpy as np
import pytest
import torch
from support import noise, relative_error, run, write_files, write_wav

import lebench
from lebench.data.audio import read_recording
from lebench.frontend.encoder import Encoder
from lebench.frontend.spectral import SpectralFeatures


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fbank", {"num_mel_bins": 80}),
        ("mfcc", {}),
        ("mfcc", {"use_energy": False, "num_mel_bins": 40, "num_ceps": 40, "low_freq": 20, "high_freq": -400}),
        ("spectrogram", {"frame_length": 20}),
    ],
)
def test_spectral_features_equal_kaldi(tmp_path, kind, options):
    path = write_wav(tmp_path / "a.wav", 61)  # more than one block of frames
    flags = [f"--{name.replace('_', '-')}={str(value).lower()}" for name, value in options.items()]
    run(f"compute-{kind}-feats", "--dither=0", *flags, "scp:-", f"ark:{tmp_path}/ark", stdin=f"a {path}\n")
    expected = dict(kaldiio.load_ark(str(tmp_path / "ark")))["a"]
    assert relative_error(SpectralFeatures(kind, options)([read_recording(str(path))])[0], expected) < 1e-4


def test_tiny_and_silent_clips_give_finite_filterbanks():
    tiny, silent = SpectralFeatures("fbank", {})([noise(0.02), 0 * noise(1)])
    assert (len(tiny), len(silent)) == (1, 98)
    assert np.isfinite(tiny).all() and np.isfinite(silent).all()


@torch.no_grad()
def test_extract_writes_what_kaldi_and_kaldiio_read(tmp_path, large_encoder):
    recording = write_wav(tmp_path / "l'été.wav", 3)
    data = write_files(
        tmp_path / "data",
        wav_scp=f'r sox "{recording}" -t wav - |\n',
        segments="a r 0 1\nb r 1 1.02\nc r 1.5 3\n",
        utt2spk="a s\nb s\nc s\n",
    )
    out = tmp_path / "JOB $x d'ici"
    command = ["lebench", "extract", "--ssl", large_encoder, "--layer", 2, "--ngpu", 0, data, out]
    run(*command)
    run("copy-feats", f"scp:{out}/feats.scp", f"ark:{tmp_path}/copy.ark")
    (expected,) = Encoder(large_encoder, "2")([torch.from_numpy(read_recording(str(recording))[24000:])])
    for features in (kaldiio.load_scp(str(out / "feats.scp")), dict(kaldiio.load_ark(str(tmp_path / "copy.ark")))):
        assert list(features) == ["a", "b", "c"]
        assert relative_error(features["c"], expected) < 1e-4

    (archive,) = out.rglob("*.ark")
    made = archive.stat().st_mtime_ns
    run(*command)
    assert archive.stat().st_mtime_ns == made
    assert "cannot be extracted" in run(*command, "--layer", "weighted", fails=True)


@pytest.mark.parametrize("compress", ["true", "false"])
def test_a_long_recording_is_streamed_to_the_same_features(large_encoder, tmp_path, compress):
    import lebench

    paths = [write_wav(tmp_path / f"{name}.wav", seconds) for name, seconds in (("a", 1), ("b", 310), ("c", 1))]
    write_files(tmp_path, wav_scp="".join(f"{path.stem} {path}\n" for path in paths), utt2spk="a a\nb b\nc c\n")
    run(
        "lebench",
        "extract",
        "--ssl",
        large_encoder,
        "--layer",
        1,
        "--compress",
        compress,
        "--nj",
        1,
        tmp_path,
        tmp_path / "out",
    )
    run("copy-feats", f"scp:{tmp_path}/out/feats.scp", f"ark:{tmp_path}/copy.ark")
    stored = [matrix for _, matrix in kaldiio.load_ark(str(tmp_path / "copy.ark"))]
    for found, expected in zip(stored, lebench.load_encoder(large_encoder, 1)(paths), strict=True):
        assert relative_error(found, expected) < 1e-4


@pytest.mark.slow
def test_an_hour_of_silence_is_finite_and_fits_in_two_gigabytes(large_encoder, tmp_path):
    run("sox", "-n", "-r", 16000, "-b", 16, "-D", tmp_path / "a.wav", "trim", 0, 3600)
    write_files(tmp_path, wav_scp=f"a {tmp_path}/a.wav\n", utt2spk="a a\n")
    capped = ["bash", "-c", 'ulimit -d 2000000; exec "$@"', "capped", "lebench", "extract", "--ngpu", 0]
    run(*capped, "--ssl", large_encoder, "--layer", 0, tmp_path, tmp_path / "out", env={"OMP_NUM_THREADS": "2"})
    features = kaldiio.load_scp(str(tmp_path / "out/feats.scp"))["a"]
    assert len(features) == 3600 * 50 - 1
    assert np.isfinite(features).all()


def test_several_layers_take_one_pass_and_equal_single_ones(tmp_path, large_encoder):
    """One recording is long enough to be written in blocks, and one layer is already stored in part."""
    lines = [f"u{n} {write_wav(tmp_path / f'{n}.wav', seconds, n)}\n" for n, seconds in enumerate((0.7, 1.3, 301))]
    write_files(tmp_path / "all", wav_scp="".join(lines))
    write_files(tmp_path / "first", wav_scp=lines[0])
    extract = ["lebench", "extract", "--ssl", large_encoder, "--nj", 1]
    run(*extract, "--layer", 1, tmp_path / "first", tmp_path / "out/layer_1")
    run(*extract, "--layer", "last,1,3", tmp_path / "all", tmp_path / "out")
    clips = [tmp_path / f"{n}.wav" for n in range(3)]
    for layer in ("1", "last"):
        stored = kaldiio.load_scp(str(tmp_path / f"out/layer_{layer}/feats.scp"))
        for number, expected in enumerate(lebench.load_encoder(large_encoder, layer)(clips)):
            assert relative_error(stored[f"u{number}"], expected) < 1e-4
