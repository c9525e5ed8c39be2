"""The open corpora in their real layouts, for `file_server` to serve."""

import csv
import io
import tarfile
from typing import NamedTuple

import pyarrow
import pyarrow.parquet
import soundfile
import soxr


class Clip(NamedTuple):
    speaker: str
    text: str
    samples: object
    rate: int

    def as_file(self, rate, subtype, kind="WAV"):
        stream = io.BytesIO()
        soundfile.write(stream, soxr.resample(self.samples, self.rate, rate), rate, subtype, format=kind)
        return stream.getvalue()


def real_clips(real_data, sizes):
    """That many clips of each split, spread over its speakers."""
    corpus, clips = real_data / "corpora/fr-mini", {}
    for split, size in sizes.items():
        lines = (corpus / f"{split}.tsv").read_text(encoding="utf-8").splitlines()
        rows = [row for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE) if "[" not in row["text"]]
        chosen = rows[:: len(rows) // size][:size]
        clips[split] = [Clip(row["speaker"], row["text"], *soundfile.read(corpus / row["audio"])) for row in chosen]
    return clips


def _write_archive(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def fleurs_line(sentence, name, text):
    return f"{sentence}\t{name}\t{text}\t{text.lower()}\t{' '.join(text.lower().replace(' ', '|'))} |\t16000\tMALE\n"


def write_fleurs(folder, clips):
    """Samples are floats, and two rows may have the same id."""
    for split, some in clips.items():
        named = {f"{len(split)}{index:018d}.wav": clip for index, clip in enumerate(some)}
        files = {f"{split}/{name}": clip.as_file(16000, "FLOAT") for name, clip in named.items()}
        _write_archive(folder / f"fr_fr/audio/{split}.tar.gz", files)
        lines = (fleurs_line(index // 2, name, clip.text) for index, (name, clip) in enumerate(named.items()))
        (folder / f"fr_fr/{split}.tsv").write_text("".join(lines), encoding="utf-8")


def massive_row(number, clip):
    """The annotation is made up: the last word is a slot, and the intent says whether the request is short."""
    *words, last = clip.text.lower().split()
    slot = "date" if len(last) % 2 else "place_name"
    return {
        "id": str(number),
        "locale": "fr-FR",
        "intent_str": "alarm_set" if len(words) < 4 else "calendar_query",
        "utt": " ".join([*words, last]),
        "annot_utt": " ".join([*words, f"[{slot} : {last}]"]),
        "tokens": [*words, last],
        "labels": ["Other"] * len(words) + [slot],
        "audio": {"bytes": clip.as_file(48000, "PCM_16"), "path": f"{number:032x}.wav"},
        "path": f"train/{number:032x}.wav",
        "speaker_id": clip.speaker,
    }


def write_shards(stem, rows, count):
    stem.parent.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        shard = pyarrow.Table.from_pylist(rows[index::count])
        pyarrow.parquet.write_table(shard, f"{stem}-{index:05d}-of-{count:05d}.parquet")


def write_speech_massive(folder, clips):
    for split, stem, count in (("train", "train", 3), ("dev", "validation", 2), ("test", "test", 1)):
        rows = [massive_row(1000 * count + index, clip) for index, clip in enumerate(clips[split])]
        write_shards(folder / "fr-FR" / stem, rows, count)
    write_shards(folder / "fr-FR/train_115", [massive_row(0, clips["train"][0])], 1)


def write_mtedx(folder, clips):
    """The archive of fr-fr, with each clip as a talk of its own."""
    files = {}
    for split, some in clips.items():
        name, entries = split.replace("dev", "valid"), ""
        for index, clip in enumerate(some):
            files[f"fr-fr/data/{name}/wav/{name}{index}.flac"] = clip.as_file(44100, "PCM_16", "FLAC")
            times = f"duration: {len(clip.samples) / clip.rate:.3f}, offset: 0.0"
            entries += f"- {{{times}, speaker_id: {clip.speaker}, wav: {name}{index}.wav}}\n"
        files[f"fr-fr/data/{name}/txt/{name}.yaml"] = entries.encode()
        files[f"fr-fr/data/{name}/txt/{name}.fr"] = "".join(f"{clip.text}\n" for clip in some).encode()
    _write_archive(folder / "mtedx_fr.tgz", files)


def write_open_corpora(folder, clips):
    for write in (write_fleurs, write_speech_massive, write_mtedx):
        write(folder, clips)
    return folder
