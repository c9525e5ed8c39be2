"""Our JSON records, which say in which format they are, and the record of a step."""

import json
import re
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.typed import validated

RECORD_FORMAT = 2

# Format 1 named a step's inputs as its messages did.
_KEYS_OF_FORMAT_1 = {
    "the corpus": "source",
    "audio files": "audio_files",
    "--channels": "channels",
    "--lm-arpa": "lm_arpa",
    "--lm-text": "lm_text",
    "audio shared with evaluation": "held_out",
    "evaluation text": "held_text",
    "front end": "frontend",
    "language model": "lm",
    "number of epochs": "epochs",
    "settings or data": "settings",
    "training data or alignments": "supervision",
    r"training (audio|text|ratings)": r"train_\1",
    r"validation (audio|text|ratings)": r"valid_\1",
    r"the (\w+) step": r"after/\1",
    r"(?:Hypotheses|Predictions|Lattices) for (\S+)": r"decode_\1",
    r"Graph of .+ with LM (\S+)": r"graph_\1",
    r"(\S+) of (\S+)": r"\2/\1",
}


class StepRecord(TypedDict):
    format: int
    inputs: dict[str, str]  # fingerprints
    outputs: dict[str, int | None]  # sizes; none for a file that users may edit
    seconds: float
    digest: NotRequired[str]  # of the inputs, by which later steps know this one
    search: NotRequired[dict[str, Any]]  # of a decoding
    editions: NotRequired[dict[str, int]]  # of a training: the versions of the text profile and of the lexicon


def read_versioned[T](path: Path, model: type[T], newest_format: int) -> T:
    """A later release may add keys to a format, so those that the model lacks are kept."""
    try:
        record = json.loads(path.read_bytes())
        is_too_new = record["format"] > newest_format
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error})") from None
    if is_too_new:
        raise UserError(f"{path} has format {record['format']}, from a later lebench: upgrade to read it")
    return validated(model, record, f"{path} is damaged", other_keys="allow")


def _key_for(phrase: str) -> str:
    for pattern, key in _KEYS_OF_FORMAT_1.items() if " " in phrase or phrase.startswith("--") else ():
        if found := re.fullmatch(pattern, phrase):
            return found.expand(key)
    return phrase


def read_step_record(path: Path) -> StepRecord:
    """The file is left as it is, since later steps hold its fingerprint."""
    record = read_versioned(path, StepRecord, RECORD_FORMAT)
    if record["format"] == 1:
        record["digest"] = fingerprint.of_value(record["inputs"])
        record["inputs"] = {_key_for(phrase): value for phrase, value in record["inputs"].items()}
    return record
