"""Probe each encoder that has not been probed on a sample yet."""

import glob
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked
from lebench.jobs.launch import Launcher
from lebench.probing.sample import PHONES_FILE, Sample
from lebench.results.probes import PROBE_FORMAT, SUFFIX, Probed, SampleFacts, read_probed

log = logging.getLogger(__name__)

METHOD_VERSION = 1  # raise it when the same sample and encoder come to give other scores
FILTERBANKS = Frontend("fbank", {"num_mel_bins": 80})


def all_layers(frontend: Frontend) -> Frontend:
    return replace(frontend, layer="weighted") if frontend.checkpoint else frontend


@dataclass(frozen=True)
class Prober:
    sample: Sample
    data_name: str
    on_cpu: Launcher
    for_encoders: Launcher

    def align(self) -> None:
        folder = self.sample.folder
        with locked(folder / PHONES_FILE):
            if self.sample.has_words and not (folder / PHONES_FILE).exists():
                log.info("Aligning %d utterances with their phones", len(self.sample.utterances))
                work, job = folder / "alignment", "lebench.probing.alignment:align"
                shutil.rmtree(work, ignore_errors=True)  # it stays after a failure, for Kaldi's logs
                self.on_cpu.run("Alignment", job, [str(folder)], folder / "log/align.log", work_folder=str(work))
                shutil.rmtree(work)

    def facts(self, encoder: str, revision: str) -> dict[str, Any]:
        utterances = self.sample.utterances
        sample = SampleFacts(
            name=self.data_name,
            digest=self.sample.folder.name.removeprefix("sample_"),
            minutes=sum(each.seconds for each in utterances) / 60,
            utterances=len(utterances),
            holds_speakers_out=self.sample.holds_speakers_out,
        )
        return {
            "format": PROBE_FORMAT,
            "method": METHOD_VERSION,
            "encoder": encoder,
            "revision": revision,
            "sample": sample,
        }

    def record_of(self, label: str, digest: str) -> Path:
        return self.sample.folder / f"{label}.{fingerprint.of_value([METHOD_VERSION, digest])[:10]}{SUFFIX}"

    def forget_others(self, record: Path) -> None:
        """Those of a checkpoint that had the same name, and has been written over."""
        label = record.name.removesuffix(SUFFIX).rpartition(".")[0]
        for other in record.parent.glob(f"{glob.escape(label)}.{'?' * 10}{SUFFIX}"):
            if other != record:
                other.unlink(missing_ok=True)

    def _record(self, frontend: Frontend) -> Path:
        return self.record_of(frontend.checkpoint.label if frontend.checkpoint else "none", all_layers(frontend).digest)

    def _task(self, frontend: Frontend) -> dict[str, Any]:
        checkpoint = frontend.checkpoint
        facts = self.facts(checkpoint.name, checkpoint.revision) if checkpoint else self.facts("none", "")
        return {"frontend": all_layers(frontend).to_json(), "target": str(self._record(frontend)), "facts": facts}

    def run(self, frontends: Sequence[Frontend]) -> None:
        due = {self._record(each): each for each in frontends if not self._record(each).exists()}
        log.info("%d of %d encoders to probe, in %s", len(due), len(frontends), self.sample.folder)
        if not due:
            return
        self.align()
        with locked(next(iter(due))):  # so that a recipe's seeds, side by side, probe their encoder once
            tasks = [self._task(each) for record, each in due.items() if not record.exists()]
            job_log = self.sample.folder / f"log/probe_{fingerprint.of_value([*map(str, due)])[:8]}.JOB.log"
            arguments = {"folder": str(self.sample.folder), "gpu": self.for_encoders.gpu}
            self.for_encoders.run("Probe", "lebench.probing.judging:judge_encoders", tasks, job_log, **arguments)
        for record in due:
            self.forget_others(record)

    def found(self, frontend: Frontend) -> Probed | None:
        return read_probed(record) if (record := self._record(frontend)).exists() else None
