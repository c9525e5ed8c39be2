"""Text for a language model, without what is evaluated."""

import logging
import re
from collections.abc import Callable, Collection
from pathlib import Path

from lebench.corpora.lm_guard import EvaluationText
from lebench.corpora.shows import TRANSCRIPT_SUFFIXES, files_under, read_transcript, show_key, transcripts_among
from lebench.data.textfile import read_lines
from lebench.errors import UserError

log = logging.getLogger(__name__)

GUARD_VERSION = 3  # raise it when the same text comes to give other sentences
_LEAST_SHARE_OF_IDS = 0.01
_SENTENCE_MARK = re.compile(r"</?s>")
_ID = re.compile(r"\S*[^\W\d]\S*[\d_]\S*|\d+[-_]\S+")


def text_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    found = files_under(source)
    # Beside transcripts, a .txt is a readme or a list.
    if not (files := transcripts_among(found) or [path for path in found if path.suffix.lower() == ".txt"]):
        raise UserError(f"{source} is neither a file nor a folder with .trs, .stm or .txt files")
    return files


def _lines(path: Path) -> list[tuple[str, str]]:
    """Each with the show or the utterance that it is from, or else the file's name."""
    if path.suffix.lower() in TRANSCRIPT_SUFFIXES:
        return [(segment.show, segment.text) for segment in read_transcript(path).segments]
    lines = [words for line in read_lines(path) if (words := _SENTENCE_MARK.sub(" ", line).split(None, 1))]
    has_id = [bool(_ID.fullmatch(words[0])) for words in lines]
    # Prose seldom starts with such a word, as in `A380`.
    is_keyed = sum(has_id) > _LEAST_SHARE_OF_IDS * len(lines)
    return [
        (words[0], "".join(words[1:])) if is_keyed and starts_with_id else (path.stem, " ".join(words))
        for words, starts_with_id in zip(lines, has_id, strict=True)
    ]


def read_sentences(
    source: Path,
    normalise: Callable[[str], str],
    held_shows: Collection[str],
    held_text: Collection[tuple[str, str]],
    training_text: Collection[str] = (),
) -> list[str]:
    """The evaluation shows and utterances are kept out by name. Text that does not give one is searched for them."""
    held_names = {*map(show_key, held_shows), *(show_key(key) for key, _ in held_text)}
    sentences, kept_out = [], 0
    for path in text_files(source):
        lines = _lines(path)
        names = {name for name, _ in lines}
        is_held = {name: not held_names.isdisjoint(map(show_key, (name, path.stem))) for name in names}
        for name, line in lines:
            if sentence := normalise(line):
                kept_out += is_held[name]
                sentences += [] if is_held[name] else [sentence]
    sentences, changed_count = EvaluationText([words for _, words in held_text], training_text).remove_copies(sentences)
    log.info(
        "%s: %d sentences; %d more were kept out as evaluation text", source, len(sentences), kept_out + changed_count
    )
    return sentences
