"""The options and the steps of `--system pretrained`."""

import shutil
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NotRequired

from lebench.data.textfile import read_own
from lebench.errors import UserError
from lebench.experiments import parts
from lebench.experiments.description import DESCRIPTION, Description, update_description
from lebench.experiments.options import Options, Text
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining
from lebench.experiments.transcriber import CUTTING_VERSION
from lebench.experiments.untrained import Untrained
from lebench.frontend.registry import looks_like_a_hub_id, read_json, resolve
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.loading import load_function
from lebench.jobs.steps import Step
from lebench.option_groups import option
from lebench.tasks.translation import TranslationOptions
from lebench.text.language_codes import LanguageCode

# Besides the weights and the configs that make a folder's revision, these shape the hypotheses.
_DECODING_FILES = ("generation_config.json", "*token*.json", "vocab.*", "merges.txt", "*.model")
_MAX_UNCUT_SECONDS = 30


@dataclass(frozen=True)
class PretrainedOptions:
    model: str = option("", "a transformers recogniser: a hub id such as openai/whisper-small, or a folder")


class SearchedModel(Description):
    search: NotRequired[dict[str, Any]]


def is_model_name(name: str) -> bool:
    """Rather than an experiment's, or a mistyped path to one."""
    path = Path(name)
    if path.exists():
        return (path / "config.json").is_file() and not (path / DESCRIPTION).exists()
    return looks_like_a_hub_id(name) and not path.parent.exists() and path.parent.name != "exp"


def off_the_shelf(name: str, task: str | None, lang: str | None) -> Frontend:
    """The whole model stands where an encoder would, with what it is asked to do."""
    checkpoint = resolve(name)
    if not Path(checkpoint.path, "config.json").is_file():
        raise UserError(f"{name} is not a transformers model")
    language = LanguageCode.parse(lang or Text.lang)
    return Frontend("pretrained", {"translates": task == "st", "lang": language.in_whisper}, checkpoint)


class Pretrained(Untrained):
    name = "pretrained"
    title = "an off-the-shelf model"
    tasks = ("asr", "st")
    option_group = PretrainedOptions
    predictor = "lebench.systems.pretrained.models:transcriber"

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        if not options.of(PretrainedOptions).model:
            raise UserError("--system pretrained needs a model: add --model openai/whisper-small, or another")

    def baseline_frontend(self) -> Frontend:
        options = self.options
        frontend = off_the_shelf(options.of(PretrainedOptions).model, options.model.task, options.of(Text).lang)
        assert frontend.checkpoint
        is_whisper = read_json(Path(frontend.checkpoint.path, "config.json")).get("model_type") == "whisper"
        if is_whisper and options.model.task == "st" and options.of(TranslationOptions).tgt_lang != "en":
            raise UserError("Whisper translates only into English: pass --tgt-lang en")
        return frontend

    def check_config(self) -> None:
        if self.search and (checkpoint := self.unadapted.checkpoint):
            validate_search = load_function("lebench.systems.pretrained.search:validate_search")
            validate_search(checkpoint.path, checkpoint.read_config(), self.search)

    @property
    def _log(self) -> Path:
        return self.folder / "log/decode.JOB.log"

    def decoding_step(self, of: Set) -> Step:
        assert self.frontend.checkpoint
        home = Path(self.frontend.checkpoint.path)
        files = sorted({path for pattern in _DECODING_FILES for path in home.glob(pattern)})
        inputs = {
            "model": self.frontend.digest,
            "tokenizer": fingerprint.of_value([*map(fingerprint.of_file, files)]),
            "audio": of.audio_digest(),
            "search": fingerprint.of_value(self.search),
        }
        durations = of.audio / "utt2dur"
        if durations.exists() and any(float(seconds) > _MAX_UNCUT_SECONDS for seconds in read_own(durations).values()):
            inputs["cuts"] = str(CUTTING_VERSION)
        return Step(f"Decoding {of.name}", 5, self.folder / f"decode_{of.name}", inputs, logs=self._log)

    def decode(self) -> None:
        started, work = time.monotonic(), self.folder / parts.WORK_FOLDER
        steps = {each: step for each in self.evaluation if (step := self.decoding_step(each)).is_due()}
        due = {each: parts.parts_of(each, each.audio / "wav.scp", step.inputs, work) for each, step in steps.items()}
        update_description(self.folder, search=self.search)  # `lebench predict` searches the same way
        launcher = self.options.jobs.launcher(may_use_gpu=True, decoding=True)
        launcher.run(
            "Decoding",
            "lebench.systems.pretrained.decoding:decode",
            parts.still_to_do(*due.values()),
            self._log,
            frontend=self.frontend.to_json(),
            gpu=launcher.gpu,
            search=self.search,
        )
        seconds_each = (time.monotonic() - started) / max(1, len(due))
        for each, step in steps.items():
            step.publish(partial(parts.join, list(due[each])), seconds_each, search=self.search)
        shutil.rmtree(work, ignore_errors=True)
