"""`result.json`: everything from which a table is made."""

import platform
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from lebench.errors import UserError
from lebench.jobs.layout import SHARE
from lebench.jobs.ownership import BACKUP, discard
from lebench.jobs.records import read_versioned
from lebench.release import VERSION
from lebench.results.naming import in_natural_order

RESULT_FORMAT = 2  # in format 1, every score had an interval
RESULT_FILE = "result.json"
RESULTS_PAGE = "RESULTS.md"
STARTED = ".started.json"  # the record of what a model is trained from
VARIANT_MARK = "@"  # in a label, before what tells an earlier decoding of the set from the latest
VALIDATION_ERROR_CURVE = "dev errors (%)"  # of the pooling system; in cross-validation, one line for each fold
_PLACES = ("", "*/", "*/*/", "exp/*/*/", "*/exp/*/", "egs/*/exp/*/")
_LIBRARIES = ("espnet", "torch", "transformers", "sentencepiece", "numpy")

type Curves = dict[str, dict[str, list[float]]]  # a value for each epoch or iteration, by quantity and line


class SetFacts(TypedDict):
    utterances: int
    unusable: int
    hours: float
    covered_hours: NotRequired[float]  # of shows: their UEM's, with overlapped speech and pauses
    source: str


class CorpusFacts(TypedDict):
    name: str
    release: str | None
    sets: dict[str, SetFacts]  # a system that lebench did not train has only its evaluation sets
    is_synthetic: NotRequired[bool]


class EncoderFacts(TypedDict):
    name: str
    revision: str


class LanguageModel(TypedDict):
    name: str
    weight: int | float
    penalty: int | float
    oov_rate: float
    perplexity: float


class Score(TypedDict):
    """A metric adds its own keys."""

    metric: str
    value: float
    ci95: list[float] | None
    ci95_of_set: NotRequired[list[float] | None]  # of a mean of seeds, without their spread
    resampled: NotRequired[str]
    resampled_count: NotRequired[int]
    missing: int
    set: str
    references: str  # their digest
    audio: NotRequired[str]
    identity: NotRequired[str]  # a digest of all that shaped the score, but for the seed
    inputs: NotRequired[dict[str, dict[str, str]]]  # digests of what options only name, such as train_set
    chose_settings: NotRequired[bool]
    not_comparable: NotRequired[list[str]]
    search: NotRequired[dict[str, Any]]
    normaliser: NotRequired[str]
    seeds: NotRequired[list[float]]  # the values whose mean this is
    sd: NotRequired[float]
    language_model: NotRequired[LanguageModel]
    trials: NotRequired[str]  # of verification: the file of --trials, or nothing for the set's own


class Result(TypedDict):
    format: int
    name: str
    task: str
    system: str
    corpus: CorpusFacts
    encoder: EncoderFacts | None
    encoder_depth: NotRequired[int | None]
    best_layer: NotRequired[str]  # what --layer best chose
    features: NotRequired[str]  # the name of the encoder's store, in the dump
    adapted: dict[str, str] | None
    options: dict[str, Any]
    config: dict[str, Any]
    epochs: int
    training_utterances: dict[str, int]
    seed: int
    precision: NotRequired[str]
    normaliser: str
    trained_with: NotRequired[list[str]]  # earlier versions of the text profile or the lexicon
    not_comparable: list[str]
    notes: NotRequired[list[str]]  # sentences that a reader of its scores should know
    scores: dict[str, Score]
    unscored: NotRequired[list[str]]
    curves: NotRequired[Curves]
    layer_weights: NotRequired[dict[str, list[float]]]
    seconds: dict[str, float]  # by stage
    versions: dict[str, str | None]
    folder: NotRequired[Path]  # where it was read; this is not stored


class Scored(NamedTuple):
    """One score of one experiment."""

    result: Result
    label: str

    @property
    def score(self) -> Score:
        return self.result["scores"][self.label]

    @property
    def place(self) -> str:
        """The experiment's folder, since two recipes can have experiments of one name."""
        return str(self.result.get("folder", self.result["name"]))


def is_trained(result: Result) -> bool:
    """Whether lebench trained it. An off-the-shelf model or a user's hypotheses have no preset, layer or epochs."""
    return result["options"]["system"] not in ("pretrained", "external")


def _commit() -> str | None:
    if not (SHARE / ".git").exists():
        return None
    command = ["git", "-C", str(SHARE), "describe", "--always", "--dirty"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except FileNotFoundError:
        return None


def versions() -> dict[str, str | None]:
    from importlib.metadata import version

    own = {"commit": _commit(), "python": platform.python_version(), "lebench": VERSION}
    return own | {name: version(name) for name in _LIBRARIES}


def read_result(folder: Path) -> Result:
    return _read_file(folder / RESULT_FILE)


def _read_file(path: Path) -> Result:
    """A result that was copied under another name has no directory of details beside it."""
    result = read_versioned(path, Result, RESULT_FORMAT)
    result["folder"] = path.parent if path.name == RESULT_FILE else path.with_suffix("")
    return result


def results_in(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder] if folder.suffix == ".json" else []
    found = (path for prefix in _PLACES for path in folder.glob(prefix + RESULT_FILE))
    ours = (path for path in found if BACKUP not in path.relative_to(folder).parts)
    return sorted(ours, key=lambda path: in_natural_order(str(path)))


def read_results(folders: Iterable[Path]) -> list[Result]:
    """From results' files, experiments, `exp` folders, recipes, or a folder of those."""
    results: dict[Path, Result] = {}
    for folder in folders:
        if not (paths := results_in(folder)):
            raise UserError(f"{folder} holds no scored experiment ({RESULT_FILE})")
        results |= {path.resolve(): _read_file(path) for path in paths}
    return list(results.values())


def withdraw_result(folder: Path) -> None:
    """A score must not outlive the model or the hypotheses that it describes."""
    discard([folder / RESULT_FILE, folder / RESULTS_PAGE], folder)
