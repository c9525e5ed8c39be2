"""`--system external`: hypotheses that another toolkit made, scored on our references."""

import itertools
import logging
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import NamedTuple

from lebench.corpora.shows import AUDIO_SUFFIXES
from lebench.data.datadir import SPLITS, DataDir, remove_speaker_prefix
from lebench.data.textfile import write_keyed
from lebench.errors import UserError
from lebench.experiments.options import Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining
from lebench.experiments.untrained import Untrained
from lebench.frontend.registry import Checkpoint
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.records import read_step_record
from lebench.jobs.steps import RECORD, Step
from lebench.option_groups import option
from lebench.results.record import RESULT_FILE, read_result

log = logging.getLogger(__name__)

# Importing may have put the speaker before the corpus's id, and other toolkits often give the audio file.
_NAMINGS = ("id", "corpus id", "file")
_MAX_NAME_PARTS = 3
_LEAST_SHARE_FOUND = 0.5  # with fewer, the file is of another set or has other ids


type NameParts = tuple[str, ...]


class _Utterance(NamedTuple):
    set_name: str
    key: str
    audio: tuple[str, float, float | None]  # its wav.scp entry, start and end


@dataclass(frozen=True)
class ExternalOptions:
    hypotheses: str = option("", "a file of ids and words, or a folder with one for each set: test.txt", is_path=True)


def _split_name(name: str) -> NameParts:
    """Return an audio file's directories and stem, or an id whole. TRN files ignore case."""
    path = PurePath(name.casefold().replace("\\", "/"))
    return (*path.parts[:-1], path.stem) if path.suffix in AUDIO_SUFFIXES else (name.casefold(),)


def _list_utterances(set_name: str, data: DataDir, naming: str) -> Iterator[tuple[NameParts, _Utterance]]:
    """Yield each utterance with the directories of its audio, followed by the name that `naming` gives it."""
    for key, (recording, start, end) in data.segments().items():
        source = data.tables["wav.scp"][recording]
        *directories, stem = _split_name(source)
        names = {"id": key, "corpus id": remove_speaker_prefix(key, data.utt2spk[key]), "file": stem}
        if naming != "file" or "segments" not in data.tables:
            yield (*directories, names[naming].casefold()), _Utterance(set_name, key, (source, start, end))


def _match_names(
    given: Iterable[str], utterances: Iterable[tuple[NameParts, _Utterance]], set_names: Collection[str]
) -> Iterator[tuple[int, str, list[_Utterance]]]:
    """Yield each name with the utterances whose path ends most like it, after the number of parts that they share."""
    by_suffix = defaultdict(list)
    for parts, utterance in utterances:
        for length in range(1, len(parts) + 1):
            by_suffix[parts[-length:]].append(utterance)
    for name in given:
        parts = _split_name(name)
        length = sum(parts[-count:] in by_suffix for count in range(1, len(parts) + 1))
        if not length:
            continue
        # test/0001.wav is no clip of dev, even in a run without test.
        named_sets = [part for part in parts[:-length] if part in set_names][-1:]
        matches = [
            utterance
            for utterance in by_suffix[parts[-length:]]
            if all(
                part == utterance.set_name.casefold() or part in _split_name(utterance.audio[0]) for part in named_sets
            )
        ]
        yield length, name, matches


def _match_hypotheses(
    set_name: str, sets: Mapping[str, DataDir], given: Mapping[str, str], path: Path
) -> dict[str, str]:
    """Return the hypotheses of `set_name` by its ids. `sets` are all those that the file at `path` serves."""
    set_names = {name.casefold() for name in (*SPLITS, *sets)}
    best_names: dict[str, str] = {}
    ambiguous_names: list[str] = []
    for naming in _NAMINGS:
        utterances = (pair for name, data in sets.items() for pair in _list_utterances(name, data, naming))
        candidates: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        ambiguous = []
        for length, name, matches in _match_names(given, utterances, set_names):
            matches = [utterance for utterance in matches if utterance.key == name] or matches
            keys = [utterance.key for utterance in matches if utterance.set_name == set_name]
            if len(keys) > 1 or (keys and len({utterance.audio for utterance in matches}) > 1):
                ambiguous.append(name)
            for key in keys:
                candidates[key][sys.maxsize if name == key else length].append(name)
        names = {key: by_length[max(by_length)] for key, by_length in candidates.items()}
        if len(names) > len(best_names):
            best_names = {key: tied[0] for key, tied in names.items()}
            ambiguous_names = ambiguous + [tied[0] for tied in names.values() if len(tied) > 1]
    if ambiguous_names:
        raise UserError(
            f"{path}: {ambiguous_names[0]} could be several utterances: "
            "name each by its id in utt2spk or by its audio's path, or give a folder with one file for each set"
        )
    return {key: given[name] for key, name in best_names.items()}


class External(Untrained):
    name = "external"
    title = "your hypotheses"
    tasks = ("asr", "slu", "st")
    option_group = ExternalOptions
    predictor = ""

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        if not options.of(ExternalOptions).hypotheses:
            raise UserError("--system external needs its hypotheses: add --hypotheses FILE")
        if self.search:
            raise UserError("--system external decodes nothing, so it has no search to set")
        self.source = Path(options.of(ExternalOptions).hypotheses)

    def _build_frontend(self, name: str) -> Frontend:
        name = re.sub(r"[^\w.-]", "_", name)
        return Frontend(self.name, checkpoint=Checkpoint(name, "", revision=name))

    def _is_made_from_source(self, directory: Path) -> bool:
        """Return whether the experiment in `directory` has read our path, or a copy of our files."""
        if Path(read_result(directory)["options"].get("hypotheses", "")).resolve() == self.source.resolve():
            return True
        digests = {read_step_record(path)["inputs"].get("words") for path in directory.glob(f"decode_*/{RECORD}")}
        return digests.issuperset(map(fingerprint.of_file, self._files.values()))

    def baseline_frontend(self) -> Frontend:
        """The name is the file's stem, after enough of its directories to differ from other files' experiments."""
        if self.options.model.tag:
            return self._build_frontend(self.options.model.tag)
        source = Path(os.path.abspath(self.source))
        parts = (*source.parts[1:-1], source.stem)
        names = ["_".join(parts[-count:]) for count in range(1, min(len(parts), _MAX_NAME_PARTS) + 1)]
        frontends = [*map(self._build_frontend, [*names, f"{source.stem}-{fingerprint.of_value(str(source))[:6]}"])]
        used = [frontend for frontend in frontends if (self.get_directory(frontend) / RESULT_FILE).exists()]
        matching = (frontend for frontend in used if self._is_made_from_source(self.get_directory(frontend)))
        return next(itertools.chain(matching, (frontend for frontend in frontends if frontend not in used)))

    @cached_property
    def _files(self) -> dict[Set, Path]:
        if self.source.is_file():
            return dict.fromkeys(self.evaluation, self.source)
        files = {}
        for each in self.evaluation:
            found = [path for path in self.source.iterdir() if each.name in (path.name, path.stem) and path.is_file()]
            if len(found) != 1:
                raise UserError(f"{self.source} must have one file for the set {each.name}, such as {each.name}.txt")
            files[each] = found[0]
        return files

    def _get_overlapping_sets(self, of: Set) -> list[Set]:
        """Return the other sets that read the same file, and share an utterance's name with this set."""
        if not all((data_set.data / "utt2spk").exists() for data_set in self.evaluation):
            return []  # a dry run, before stage 1
        others = [other for other in self.evaluation if other != of and self._files[other] == self._files[of]]
        return [other for other in others if not self._last_names[of].isdisjoint(self._last_names[other])]

    @cached_property
    def _last_names(self) -> dict[Set, set[str]]:
        data = {data_set: DataDir.read(data_set.data) for data_set in self.evaluation}
        return {
            data_set: {parts[-1] for naming in _NAMINGS for parts, _ in _list_utterances("", data[data_set], naming)}
            for data_set in self.evaluation
        }

    def decoding_step(self, of: Set) -> Step:
        inputs = {name: fingerprint.of_file(of.data / name) for name in ("utt2spk", "wav.scp")}
        # Like a language model's words, other hypotheses set the earlier decoding aside instead of replacing it.
        inputs["words"] = fingerprint.of_file(self._files[of])
        if others := self._get_overlapping_sets(of):
            inputs["other_sets"] = fingerprint.of_value(
                [fingerprint.of_file(other.data / "wav.scp") for other in others]
            )
        return Step(f"Reading the hypotheses of {of.name}", 5, self.folder / f"decode_{of.name}", inputs)

    def _read(self, of: Set, scratch: Path) -> None:
        from lebench.scoring.files import read_hypotheses

        path, data = self._files[of], DataDir.read(of.data)
        given = read_hypotheses(path, data.utt2spk)
        sets = {other.name: DataDir.read(other.data) for other in self._get_overlapping_sets(of)} | {of.name: data}
        hypotheses, count = _match_hypotheses(of.name, sets, given, path), len(data.utt2spk)
        if len(hypotheses) < _LEAST_SHARE_FOUND * count:
            absent = min(data.utt2spk.keys() - hypotheses.keys())
            raise UserError(
                f"{path} has only {len(hypotheses)} of the {count} utterances of {of.name}, and lacks {absent}. "
                "Start each line with an utterance's id or its audio file, and name the file's sets in --test-sets"
            )
        if len(hypotheses) < count:
            log.warning("%s lacks %d utterances of %s, which count as errors", path, count - len(hypotheses), of.name)
        write_keyed(scratch / "text", hypotheses)

    def decode(self) -> None:
        for each in self.evaluation:
            self.decoding_step(each).run(partial(self._read, each))
