"""A step records what it was made from, and is skipped while that record holds."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked, scratch_folder, write_json
from lebench.jobs.ownership import WRITTEN, clear, files_in, install, listed_in, noting
from lebench.jobs.records import RECORD_FORMAT, StepRecord, read_step_record

log = logging.getLogger(__name__)

RECORD = ".step.json"
# What a message calls the inputs whose key would not tell a user enough.
_MEANINGS = {
    "source": "the corpus",
    "frontend": "front end",
    "held_out": "audio shared with evaluation",
    "held_text": "evaluation text",
    "valid": "the validation set",
    "audio_files": "audio files",
    "version": "the release of lebench",
    "not_comparable": "the settings",
    "supervision": "training data or alignments",
    **{f"train_{kind}": f"training {kind}" for kind in ("audio", "text", "ratings", "labels")},
    **{f"valid_{kind}": f"validation {kind}" for kind in ("audio", "text", "ratings", "labels")},
}

# Fills a folder, and returns the archives elsewhere that its files point into.
type Maker = Callable[[Path], Iterable[Path] | None]
# Steps in order, each with what brings it up to date. It is lazy: a step's inputs are the outputs of those before.
type Plan = Iterator[tuple[Step, Callable[[], object]]]


@dataclass(frozen=True)
class Step:
    action: str  # as in "Converting the audio of dev"
    stage: int
    folder: Path
    inputs: dict[str, str]  # fingerprints, by a key that never changes
    record_name: str = RECORD
    logs: Path | None = None  # of its jobs: a file or a folder
    # Some of the same inputs, as an earlier release knew them. None stands for one that it did not record.
    earlier: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def record_path(self) -> Path:
        return self.folder / self.record_name

    def record(self) -> StepRecord:
        return read_step_record(self.record_path)

    def _changes(self, record: StepRecord) -> str | None:
        before = record["inputs"]
        before = before | {key: self.inputs[key] for key, value in self.earlier.items() if before.get(key) == value}
        keys = [key for key in self.inputs | before if before.get(key) != self.inputs.get(key)]
        return f"changed: {', '.join(_MEANINGS.get(key, key) for key in keys)}" if keys else None

    def changes(self) -> str | None:
        """Which inputs differ from the record's, if any."""
        return self._changes(self.record())

    def why_to_run(self) -> str | None:
        if not self.record_path.exists():
            return "still to do"
        record = self.record()
        if changes := self._changes(record):
            return changes
        for name, size in record["outputs"].items():
            output = self.folder / name
            if not output.exists() or size not in (None, output.stat().st_size):
                return f"{output} is missing or altered"
        return None

    def require(self) -> None:
        if reason := self.why_to_run():
            raise UserError(
                f"an earlier step is not up to date. {self.action}: {reason}. Run again with --stage {self.stage}"
            )

    def is_due(self) -> bool:
        """Whether the step has to run. The user is told either way."""
        if not (reason := self.why_to_run()):
            log.info("%s: up to date", self.action, stacklevel=2)
            return False
        notes = [reason] if self.record_path.exists() else []
        notes += [f"log: {self.logs}"] if self.logs else []
        log.info("%s%s", self.action, f" ({'; '.join(notes)})" if notes else "", stacklevel=2)
        return True

    def finish(self, outputs: Iterable[Path], seconds: float, editable: bool = False, **facts: Any) -> None:
        """Record a step whose outputs are in place. Users may change `editable` ones without redoing it."""
        sizes = {str(path.relative_to(self.folder)): None if editable else path.stat().st_size for path in outputs}
        self._write_record(sizes, seconds, facts)

    def run(self, make: Maker) -> None:
        if self.is_due():
            self.publish(make)

    def run_in_place(self, make: Callable[[], object], **facts: Any) -> None:
        """For jobs whose logs must outlive a failure. The record comes last, so unfinished work never counts."""
        with locked(self.folder):
            if not self.is_due():
                return
            started = time.monotonic()
            self.record_path.unlink(missing_ok=True)
            clear(self.folder)
            self.folder.mkdir(exist_ok=True)
            (self.folder / WRITTEN).unlink(missing_ok=True)  # so that what a killed run leaves is not built on
            with noting(self.folder):
                make()
            files = [path for path in listed_in(self.folder) if path.parent == self.folder and not path.is_symlink()]
            self.finish(files, time.monotonic() - started, **facts)

    def publish(self, make: Maker, seconds_spent: float = 0.0, **facts: Any) -> None:
        """Let `make` fill a scratch folder, whose files become the step's, unless another run got there first."""
        with locked(self.folder):
            if not self.why_to_run():
                return
            started = time.monotonic() - seconds_spent
            with scratch_folder(self.folder) as scratch:
                sizes = {str(path.absolute()): path.stat().st_size for path in make(scratch) or ()}
                sizes |= {path.name: path.stat().st_size for path in files_in(scratch) if path.parent == scratch}
                self.record_path.unlink(missing_ok=True)
                install(scratch, self.folder)
            self._write_record(dict(sizes), time.monotonic() - started, facts)

    def _write_record(self, sizes: dict[str, int | None], seconds: float, facts: dict) -> None:
        digest = fingerprint.of_value(self.inputs)
        record = StepRecord(format=RECORD_FORMAT, inputs=self.inputs, outputs=sizes, seconds=seconds, digest=digest)
        write_json(self.record_path, {**record, **facts})


def require(plan: Plan) -> None:
    for step, _ in plan:
        step.require()


def carry_out(plan: Plan) -> None:
    for _, bring_up_to_date in plan:
        bring_up_to_date()
