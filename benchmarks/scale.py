"""Time and memory at one and at ten times the size. The encoder is shallow, but as wide as a large one."""

import numpy as np
import soundfile
from common import Row, process, random_wav2vec2
from scoring import write_pair

from lebench.jobs.layout import SHARE


def write_audio(folder, recordings, seconds, rate, suffix):
    folder.mkdir()
    second = 0.1 * np.random.default_rng(0).standard_normal(rate)
    for number in range(recordings):
        with soundfile.SoundFile(folder / f"{number}.{suffix}", "w", rate, 1) as sound:
            for _ in range(seconds):
                sound.write(second)
    (folder / "wav.scp").write_text("".join(f"{n} {folder}/{n}.{suffix}\n" for n in range(recordings)))
    (folder / "utt2spk").write_text("".join(f"{n} {n}\n" for n in range(recordings)))
    return folder


def measure(work):
    shallow = random_wav2vec2(work / "encoder", num_hidden_layers=1, intermediate_size=32, conv_dim=[32] * 7)
    extractions = {"18 minutes of clips": (108, 10, 16000, "wav"), "3 hours of clips": (1080, 10, 16000, "wav")}
    extractions |= {"one 18-minute MP3": (1, 1080, 44100, "mp3"), "one 3-hour MP3": (1, 10800, 44100, "mp3")}
    for number, (title, shape) in enumerate(extractions.items()):
        data = write_audio(work / str(number), *shape)
        ours = process("lebench", "extract", "--ssl", shallow, "--layer", 0, data, data / "out")
        frames = sum(int(line.split()[1]) for line in (data / "out/utt2num_frames").read_text().splitlines())
        yield Row(f"Extraction of {title}", ours, None, f"{frames:,} frames")
    for count in (100_000, 1_000_000):
        (data := work / f"data{count}").mkdir()
        write_pair(work, count)
        keys = [f"u{number:07d}" for number in range(count)]
        (data / "text").write_bytes((work / "ref").read_bytes())
        for name in ("utt2spk", "spk2utt", "wav.scp"):
            (data / name).write_text("".join(f"{key} {key}\n" for key in keys))
        yield Row(
            f"Validation of {count:,} utterances", process(SHARE / "utils/validate_data_dir.sh", "--no-feats", data)
        )
        yield Row(f"WER of {count:,} utterances", process("lebench", "score", "wer", work / "ref", work / "hyp"))
