"""MEDIA: hotel-booking calls, in stereo, with the user's turns annotated by concept."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from lebench.corpora.media_xml import Span, Turn, read_turns
from lebench.corpora.reader import Reader, fingerprints
from lebench.corpora.shows import files_under
from lebench.corpora.transcript import names_of
from lebench.corpora.utterances import SHORTEST_SECONDS, Utterance, to_data_dir
from lebench.data.datadir import DataDir
from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.option_groups import option
from lebench.text.concepts import NULL, WIZARD

log = logging.getLogger(__name__)

_FILES = {
    "train": [f"media_lot{number}.xml" for number in range(1, 5)],
    "dev": ["media_testHC_a_blanc.xml"],
    "test": ["media_testHC.xml"],
}
_CHANNELS = {"l": 1, "r": 2, "left": 1, "right": 2}


def _files_of(first: Path) -> list[Path]:
    """All the files of the split that this one starts."""
    names = next((names for names in _FILES.values() if names[0].lower() == first.name.lower()), [first.name])
    beside = {path.name.lower(): path for path in first.parent.iterdir()}
    for name in names:
        if name.lower() not in beside:
            raise UserError(f"{first.parent} has {first.name} but not {name}")
    return [beside[name.lower()] for name in names]


def _audio_under(corpus: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in files_under(corpus) if path.suffix.lower() == ".wav"}


def _read_overrides(path: Path) -> dict[str, int]:
    overrides = {}
    for number, line in enumerate(read_lines(path), 1):
        fields = re.findall(r'[^\s;,"]+', line.lower())
        fields.sort(key=lambda field: field in _CHANNELS)  # SpeechBrain's table has the channel first
        if len(fields) == 2 and fields[1] in _CHANNELS:
            overrides[fields[0].removesuffix(".wav")] = _CHANNELS[fields[1]]
        elif fields and (overrides or any(character.isdigit() for character in fields[0])):  # else a header
            raise UserError(f"{path}:{number}: expected a dialogue's id, and l or r")
    if not overrides:
        raise UserError(f"{path}: expected lines with a dialogue's id, and l or r")
    return overrides


def _user_channel(turns: list[Turn]) -> int:
    named = Counter(turn.channel for turn in turns if turn.is_user and turn.channel)
    if not named and turns[0].users_channel:
        return _CHANNELS[turns[0].users_channel]
    if not named:
        expected = "expected an audioFilename that ends in .l.wav or .r.wav, or the dialogue's channelLeft"
        raise UserError(f"{turns[0].where}: {expected}; give the user's channel in {turns[0].dialogue} with --channels")
    return _CHANNELS[named.most_common(1)[0][0]]


def _check_channel(audio: Path, turns: list[Turn], channel: int) -> None:
    import soundfile

    try:
        samples, rate = soundfile.read(audio, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError:
        return  # reported with the other unusable audio
    if samples.shape[1] != 2:
        raise UserError(f"{audio}: expected a stereo dialogue, and found {samples.shape[1]} channel(s)")
    spoken = (samples[round(turn.start * rate) : round(turn.end * rate)] for turn in turns if turn.is_user)
    energies = [(piece**2).sum(0) for piece in spoken]
    if sum(energy[2 - channel] - energy[channel - 1] for energy in energies) > 0:
        log.warning("%s: in the user's turns the other channel is louder; if the mark is wrong, use --channels", audio)


def _label(span: Span, is_full: bool) -> str:
    if span.concept == "null":
        return NULL
    specifier = "" if span.specifier == "null" or not is_full else span.specifier
    specifier = "-relative-reservation" if specifier == "Relative-reservation" else specifier
    return "<" + re.sub(r"[\s<>]+", "_", span.concept + specifier) + ">"


def _words(pieces: list[str]) -> str:
    return re.sub("[<>]", " ", "".join(pieces))


def _annotated(turn: Turn, is_full: bool) -> str:
    if not turn.spans or not turn.is_user:
        words = _words(turn.pieces).strip()
        return words and f"{words} {NULL if turn.is_user else WIZARD}"
    return " ".join(f"{_words(span.pieces)} {_label(span, is_full)}" for span in turn.spans)


def _read(files: list[Path], corpus: Path, with_wizard: bool, channels: Path | None) -> DataDir:
    """Whole turns, each from its speaker's own channel."""
    dialogues = defaultdict(list)
    for turn in (turn for path in files for turn in read_turns(path)):
        dialogues[turn.dialogue].append(turn)
    audio, overrides, utterances = _audio_under(corpus), _read_overrides(channels) if channels else {}, []
    for dialogue, turns in dialogues.items():
        if not any(turn.is_user for turn in turns):
            continue
        names = [name.lower() for name in (dialogue, *names_of(turns[0].recording))]
        recording = next(filter(None, map(audio.get, names)), corpus / f"{dialogue}.wav").absolute()
        user = next(filter(None, map(overrides.get, names)), None) or _user_channel(turns)
        if recording.exists():
            _check_channel(recording, turns, user)
        for turn in (turn for turn in turns if turn.is_user or with_wizard):
            speaker = "_".join(f"{dialogue}-{'user' if turn.is_user else 'wizard'}".split())
            span = turn.start, max(turn.end, round(turn.start + SHORTEST_SECONDS, 6))
            tables = {"text.concepts": _annotated(turn, False), "text.concepts_full": _annotated(turn, True)}
            text, channel = _words(turn.pieces), user if turn.is_user else 3 - user
            utterances.append(
                Utterance(
                    turn.where, str(recording), text, f"{speaker}-{turn.name}", speaker, span, speaker, tables, channel
                )
            )
    return to_data_dir(utterances, files[0])


@dataclass(frozen=True)
class MediaOptions:
    channels: str = option("", "a file that gives the user's channel, l or r, by dialogue", is_path=True)
    wizard_turns: bool = option(False, "import the wizard's turns too", in_recipes=False)


class Media(Reader):
    name = "media"
    version = 2
    option_group = MediaOptions

    @property
    def _channels(self) -> Path | None:
        return Path(self.options.channels) if self.options.channels else None

    def find(self, name: str) -> Path:
        """The split's first file."""
        if name not in _FILES:
            raise UserError(f"MEDIA's sets are {', '.join(_FILES)}, not {name}")
        wanted = _FILES[name][0].lower()
        if not (found := [path for path in files_under(self.corpus) if path.name.lower() == wanted]):
            raise UserError(f"{self.corpus}: expected ELRA-E0024's {_FILES[name][0]} at some depth, and found none")
        return found[0]

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        return fingerprints(_files_of(source)) | {
            "audio_files": fingerprint.of_value([str(path) for path in _audio_under(self.corpus).values()]),
            "channels": fingerprint.of_file(self._channels) if self._channels else "none",
        }

    def read(self, source: Path, split: str | None) -> DataDir:
        if source.is_dir() or not _audio_under(self.corpus):
            raise UserError("for MEDIA, give one of its XML files, and with --audio the folder of the dialogues")
        return _read(_files_of(source), self.corpus, self.options.wizard_turns, self._channels)

    def read_set(self, source: Path, name: str) -> DataDir:
        """The published system also trains on the wizard's turns."""
        return _read(_files_of(source), self.corpus, name == "train", self._channels)
