"""Speech recognition."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lebench.data.textfile import read_keyed
from lebench.errors import UserError
from lebench.jobs.programs import require
from lebench.option_groups import check_folder_name, option
from lebench.scoring.groups import Groups
from lebench.tasks.task import Scored, TextTask
from lebench.text.normalise import Normaliser

if TYPE_CHECKING:
    from lebench.scoring.wer import Scorer

TRAINING_LM = "train"


@dataclass(frozen=True)
class LmOptions:
    lm_text: str = option("", "text for a language model: a file, or a folder of .trs, .stm or .txt", is_path=True)
    lm_arpa: str = option("", "a language model, as an ARPA file", is_path=True)
    lm_name: str = option("large", "what results call it; alone, `train` takes the LM of the training text")

    def __post_init__(self) -> None:
        if self.lm_text and self.lm_arpa:
            raise UserError("give either --lm-text or --lm-arpa")
        if self.lm_name == TRAINING_LM and (self.lm_text or self.lm_arpa):
            raise UserError(f"--lm-name {TRAINING_LM} is taken by the model of the training text")
        check_folder_name(self.lm_name)

    @property
    def name(self) -> str | None:
        """That of the model which is asked for, if any."""
        return self.lm_name if self.lm_text or self.lm_arpa or self.lm_name == TRAINING_LM else None


class Recognition(TextTask):
    name = "asr"
    title = "recognition"
    metric = "wer"
    paper_table = 2
    option_group = LmOptions
    label = "asr"
    table = "text"
    column = "text"

    def training_text(self, reference: str) -> str:
        return self.normaliser.training_text(reference)

    def check(self, data: Path) -> None:
        super().check(data)
        if not shutil.which("sclite") and self.scorer(data).needs_sclite:
            require("sclite")

    def scorer(self, data: Path, normaliser: Normaliser | None = None) -> "Scorer":
        from lebench.scoring.wer import Scorer

        return Scorer(read_keyed(data / "text"), normaliser or self.normaliser, self.aligner, Groups.of(data))

    def score(self, data: Path, hypotheses: dict[str, str], folder: Path, weights: str) -> Scored:
        from lebench.scoring.details import write_details

        normalised = self.scorer(data).score(hypotheses)
        raw = self.scorer(data, Normaliser("none", lang=str(self.normaliser.lang))).score(hypotheses)
        details = write_details(normalised, normalised.groups, folder, weights)
        return normalised.summary() | {"raw": raw.summary()}, details
