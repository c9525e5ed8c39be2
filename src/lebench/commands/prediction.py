"""`lebench predict`: a trained system, or an off-the-shelf one, on new recordings."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lebench.commands.recordings import Recording, Unusable, recordings_in
from lebench.data.audio import from_int16, to_int16
from lebench.data.pauses import Piece, cut_at_pauses
from lebench.data.sources import SAMPLE_RATE
from lebench.data.subtitles import as_srt
from lebench.data.transcripts import Segment, Transcript, as_ctm, as_json, as_text
from lebench.errors import UserError
from lebench.experiments.description import Description, frontend_of, read_description
from lebench.experiments.transcriber import Request, Transcriber
from lebench.experiments.transcribing import Transcribing
from lebench.jobs.loading import load_function, skip_type_checks
from lebench.jobs.ownership import write_own_files
from lebench.systems.pretrained.experiment import Pretrained, is_model_name, off_the_shelf
from lebench.systems.registry import SYSTEMS

FORMATS = {"txt": as_text, "ctm": as_ctm, "srt": as_srt, "json": as_json}


class Prediction(NamedTuple):
    """The command's options."""

    format: str = "txt"
    out: Path | None = None
    gpu: bool = False
    ssl: str | None = None
    trust_remote_code: bool = False
    uses_lm: bool = True
    task: str | None = None
    lang: str | None = None


type _Queued = tuple[int, Piece | None]  # a recording's number, and one of its pieces or else its end


def _batches(recordings: Sequence[Recording], transcriber: Transcriber, unusable: Unusable) -> Iterator[list[_Queued]]:
    batch: list[_Queued] = []
    samples = 0
    for number, blocks in unusable.readable(recordings):
        # Rounded as stage 1 stores it, so that a clip gets the words that stage 5 gave it.
        rounded = (from_int16(to_int16(block)) for block in blocks)
        for piece in cut_at_pauses(rounded, transcriber.cutting):
            if samples + len(piece.samples) > transcriber.batch_seconds * SAMPLE_RATE:
                yield batch
                batch, samples = [], 0
            batch.append((number, piece))
            samples += len(piece.samples)
        batch.append((number, None))
    yield batch


def _transcripts(recordings: Sequence[Recording], transcriber: Transcriber, unusable: Unusable) -> Iterator[Transcript]:
    """Short recordings share a batch, and a long one takes many, so memory does not grow with either."""
    segments: list[Segment] = []
    for batch in _batches(recordings, transcriber, unusable):
        pieces = [piece.samples for _, piece in batch if piece]
        heard = iter(transcriber.hear(pieces, [number for number, piece in batch if piece]) if pieces else ())
        for number, piece in batch:
            recording = recordings[number]
            if piece:
                start = recording.clip.start + piece.start / SAMPLE_RATE
                segments.append(Segment.of(next(heard), start, start + len(piece.samples) / SAMPLE_RATE))
            else:
                yield Transcript(recording.name, recording.ctm_name, [each for each in segments if each.text])
                segments = []


def _joined(transcripts: Iterable[Transcript]) -> Iterator[Transcript]:
    """Utterances have the same name when they are to make the subtitles of one recording."""
    for _, group in itertools.groupby(transcripts, lambda each: each.name):
        first, *others = group
        yield first._replace(segments=[segment for each in (first, *others) for segment in each.segments])


def _print(transcripts: Iterable[Transcript], form: str) -> None:
    """JSON is one list, with a line for each recording."""
    is_json = form == "json"
    sys.stdout.write("[" * is_json)
    for count, transcript in enumerate(transcripts):
        sys.stdout.write(",\n" * (is_json and count > 0) + FORMATS[form](transcript))
        sys.stdout.flush()
    sys.stdout.write("]\n" * is_json)


def _transcribe(transcriber: Transcriber, recordings: list[Recording], asked: Prediction, unusable: Unusable) -> None:
    if asked.format == "ctm" and not transcriber.can_time_words:
        raise UserError("this model cannot time its words: --format srt or json gives the times of its segments")
    transcripts = _joined(_transcripts(recordings, transcriber, unusable))
    if not asked.out:
        _print(transcripts, asked.format)
        return
    file_names = {each.name: each.file_name for each in recordings}
    texts = (
        (f"{file_names[transcript.name]}.{asked.format}", FORMATS[asked.format](transcript))
        for transcript in transcripts
    )
    write_own_files(asked.out, texts)


def _whole(recordings: Sequence[Recording], unusable: Unusable) -> Iterator[tuple[str, np.ndarray]]:
    for number, blocks in unusable.readable(recordings):
        yield recordings[number].name, np.concatenate([*map(to_int16, blocks)])


def predict(model: str, audio: Sequence[Path], asked: Prediction) -> None:
    """The system's code needs torch, which takes seconds and so comes after the checks."""
    folder, unusable = Path(model), Unusable()
    recordings = recordings_in(audio, by_utterance=asked.format != "srt")
    if asked.format == "srt" and len({each.name for each in recordings}) > 1 and not asked.out:
        raise UserError("subtitles are a file for each recording: add --out DIR")
    if asked.out and asked.out.exists() and not asked.out.is_dir():
        raise UserError(f"--out takes a folder, and {asked.out} is a file")
    if is_model_name(model):
        system, frontend = SYSTEMS[Pretrained.name], off_the_shelf(model, asked.task, asked.lang)
    elif not folder.exists():
        raise UserError(f"{model}: no such folder. Give an experiment, or a hub id such as openai/whisper-small")
    elif asked.task or asked.lang:
        raise UserError("--task and --lang are for an off-the-shelf model: an experiment has its own")
    else:
        description = read_description(folder, Description)
        system = SYSTEMS[description["system"]]
        if not system.predictor:
            raise UserError(f"{folder} has hypotheses but no model")
        frontend = frontend_of(folder, description, asked.ssl, asked.trust_remote_code)
    if not issubclass(system, Transcribing) and (asked.format != "txt" or asked.out):
        raise UserError(f"--format and --out are for models that output text, and {folder} prints a table")
    skip_type_checks()
    predictor = load_function(system.predictor)
    if issubclass(system, Transcribing):
        request = Request(asked.gpu, asked.format != "txt", asked.uses_lm, asked.trust_remote_code)
        _transcribe(predictor(folder, frontend, request), recordings, asked, unusable)
    else:
        predictor(folder, frontend, asked.gpu, _whole(recordings, unusable))
    unusable.report(len(recordings))
