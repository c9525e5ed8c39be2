"""The emotion row's stages: every head, dimension and seed in one experiment."""

import itertools
import logging
import math
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

from lebench.data.datadir import TRACE_PREFIX, dimensions_in
from lebench.data.selection import select
from lebench.data.settings import Source
from lebench.data.textfile import line_of, read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.description import read_description, write_description
from lebench.experiments.experiment import Experiment
from lebench.experiments.exporting import Export
from lebench.experiments.features import feature_list, stored_frames
from lebench.experiments.options import Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining, IgnoredKeys
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.option_groups import option
from lebench.results.record import Curves
from lebench.systems.emotion import config as configs
from lebench.systems.emotion.scoring import score_set
from lebench.systems.emotion.selection import gather, histories
from lebench.tasks.task import Scored
from lebench.text.normalise import Normaliser

log = logging.getLogger(__name__)

_MOST_SECONDS_PAST_THE_AUDIO = 5
_DECODING_LOG = "log/decode.JOB.log"
_SECONDS = re.compile(r"[0-9]{1,2}(\.[0-9]{1,3})?")


@dataclass(frozen=True)
class EmotionOptions:
    delays: str = option("", 'annotator delays to choose from on dev, in seconds, as in "0 1 2 4"')

    def __post_init__(self) -> None:
        if not all(map(_SECONDS.fullmatch, self.delays.split())):
            raise UserError('--delays takes seconds below 100, as in "0 1 2.5"')


class Emotion(Experiment):
    name = "emotion"
    title = "regression heads"
    tasks = ("emotion",)
    option_group = EmotionOptions
    target_steps: ClassVar = {"ratings": "the ratings, checked against the audio"}
    predictor = "lebench.systems.emotion.prediction:print_ratings"

    label = "emotion"
    normaliser = Normaliser("none")
    config: configs.EmotionConfig
    weights_file = configs.WEIGHTS
    checkpoints = f"{configs.RUN_FILES}.pth"
    model_files = (
        *(f"{configs.RUN_FILES}.{kind}" for kind in ("pth", "json", "safetensors")),
        configs.WEIGHTS,
    )

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        self.system = "baseline" if options.encoder.ssl == "none" else "frozen"
        self.config_name = f"emotion_{options.model.preset}"
        config = self.preset_with_variant()
        delays = {float(each) for each in options.of(EmotionOptions).delays.split() or config.delays}
        self.config = replace(config, max_epoch=options.model.max_epoch or config.max_epoch, delays=sorted(delays))
        self.seeds = [config.seeds * options.model.seed + rank for rank in range(config.seeds)]
        self.encoder_settings = {"window_seconds": config.window_seconds}

    @staticmethod
    def load_config(paths: Sequence[Source]) -> configs.EmotionConfig:
        return configs.load(paths)

    @staticmethod
    def export(export: Export) -> dict[str, Any]:
        export.copy([configs.WEIGHTS])
        return {}

    @property
    def training_log(self) -> Path:
        return self.folder / "log/train.JOB.log"

    def baseline_frontend(self) -> Frontend:
        return Frontend.spectral(self.config.features)

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        yield from super().find_ignored_keys()
        if self.system == "baseline":
            yield ["window_seconds"], "it is for an encoder, and this run has no --ssl"
        if self.options.of(EmotionOptions).delays.split():
            yield ["delays"], "--delays overrides it"

    def digest(self, config: configs.EmotionConfig) -> str:
        return fingerprint.of_value(asdict(config) | {"max_epoch": None, "delays": [*map(float, config.delays)]})

    @property
    def epochs(self) -> int:
        return self.config.max_epoch

    @cached_property
    def dimensions(self) -> list[str]:
        if not (dimensions := dimensions_in(self.train.data)):
            raise UserError(
                f"{self.train.data} has no ratings ({TRACE_PREFIX}*): give the corpus a column named labels"
            )
        return dimensions

    def reference_tables(self) -> list[str]:
        return [TRACE_PREFIX + dimension for dimension in self.dimensions]

    def _ratings(self, of: Set) -> Path:
        return of.view / "ratings"

    def _check_ratings(self, of: Set, scratch: Path) -> None:
        from lebench.data.traces import read_table

        durations = read_own(of.audio / "utt2dur")
        for dimension in self.dimensions:
            traces = read_table(table := of.data / (TRACE_PREFIX + dimension))
            for key, trace in traces.items():
                if trace.times[-1] > float(durations.get(key, math.inf)) + _MOST_SECONDS_PAST_THE_AUDIO:
                    fault = f"{key} is rated until {trace.times[-1]:g} s, but its audio lasts {durations[key]} s"
                    raise UserError(f"{line_of(table, key)}: {fault}; times are in seconds")
                if abs(trace.values).max() > 1.5:
                    fault = f"a rating of {key} reaches {max(trace.values, key=abs):g}, and the heads give -1 to 1"
                    raise UserError(f"{line_of(table, key)}: {fault}: rescale the ratings")
            write_keyed(scratch / dimension, {key: trace.as_line() for key, trace in traces.items()})

    def ratings_plan(self) -> Plan:
        for each in dict.fromkeys([self.train, self.valid, *self.evaluation]):
            lacking = sorted(set(self.dimensions).difference(rated := dimensions_in(each.data)))
            if lacking and (rated or each == self.valid):
                raise UserError(f"{each.data} has no ratings of {lacking[0]}, which {self.train.name} has")
            if rated:
                inputs = {table: fingerprint.of_file(each.data / table) for table in self.reference_tables()}
                inputs["audio"] = each.audio_digest()
                step = Step(f"Checking the ratings of {each.name}", 2, self._ratings(each), inputs)
                yield step, partial(step.run, partial(self._check_ratings, each))

    def features(self) -> Plan:
        return self.feature_plan(self.frontend, [self.train, *self.held_sets], stage=3)

    def training_data(self) -> dict[str, str]:
        inputs = {"held_out": fingerprint.of_file(self.held_out())}
        for role, each in (("train", self.train), ("valid", self.valid)):
            ratings = {name: fingerprint.of_file(self._ratings(each) / name) for name in self.dimensions}
            inputs |= {f"{role}_audio": each.audio_digest(), f"{role}_ratings": fingerprint.of_value(ratings)}
        return inputs

    def why_not_resume(self) -> str | None:
        if not any(self.folder.glob(self.checkpoints)):
            return "its checkpoints are gone"
        epochs = max((len(curve) for run in histories(self.folder).values() for curve in run.values()), default=0)
        return f"it has already been trained for {epochs} epochs" if epochs > self.epochs else None

    def _write_lists(self, of: Set, role: str) -> dict[str, int]:
        lists, positions = self.folder / "lists" / role, read_own(feature_list(self.frontend, of))
        held_out = self.held_out() if role == "train" else None
        chosen = select(self._ratings(of) / self.dimensions[0], of.audio / "utt2dur", held_out, (0, math.inf))
        write_keyed(lists / "feats.scp", {key: positions[key] for key in chosen.text})
        write_keyed(lists / "left_out", chosen.left_out)
        for dimension in self.dimensions:
            shutil.copyfile(self._ratings(of) / dimension, lists / dimension)
        return chosen.counts()

    def fit(self) -> None:
        from lebench.data.matrices import load_matrix
        from lebench.data.traces import read_table

        counts = self._write_lists(self.train, "train")
        self._write_lists(self.valid, "valid")
        frames = stored_frames(self.options, self.frontend)
        width = load_matrix(next(iter(read_own(self.folder / "lists/train/feats.scp").values()))).shape[1]
        self.options.jobs.launcher().run(
            "Training",
            "lebench.systems.emotion.training:train",
            list(itertools.product(self.dimensions, self.config.delays, self.seeds)),
            self.training_log,
            folder=str(self.folder),
            config=asdict(self.config),
            frames=frames,
            width=width,
            is_spectral=self.frontend.checkpoint is None,
        )
        with (self.folder / "train.log").open("wb") as whole:
            whole.writelines(path.read_bytes() for path in sorted(self.folder.glob("log/train.*.log")))
        traces = read_table(self._ratings(self.train) / self.dimensions[0]).values()
        period = round(median(trace.period for trace in traces), 6) or 1.0
        description = configs.TrainedRow(
            system=self.name,
            frontend=self.frontend.to_json(),
            finetune=False,
            input_size=width,
            frames=frames,
            dimensions=self.dimensions,
            seeds=self.seeds,
            utterances=counts,
            ratings={"first": min(period, *(float(trace.times[0]) for trace in traces)), "period": period},
            cells=gather(self.folder, self.config, self.dimensions, self.seeds),
        )
        write_description(self.folder, description)

    def _decoding_step(self, of: Set) -> Step:
        inputs = {"model": fingerprint.of_file(self.folder / configs.WEIGHTS), "audio": of.audio_digest()}
        inputs |= {table: fingerprint.of_file(of.data / table) for table in self.reference_tables()}
        return Step(f"Rating {of.name}", 5, self.folder / f"decode_{of.name}", inputs, logs=self.folder / _DECODING_LOG)

    def decoding_steps(self) -> list[Step]:
        return [self._decoding_step(each) for each in self.evaluation]

    def decode(self) -> None:
        started, work = time.monotonic(), self.folder / ".decoding"
        shutil.rmtree(work, ignore_errors=True)
        due, sets = [each for each in self.evaluation if self._decoding_step(each).is_due()], []
        for each in due:
            paths = {"features": feature_list(self.frontend, each), "durations": each.audio / "utt2dur"}
            (work / each.name).mkdir(parents=True)
            sets.append(
                {name: str(path) for name, path in (paths | {"data": each.data, "output": work / each.name}).items()}
            )
        job, job_log = "lebench.systems.emotion.prediction:decode", self.folder / _DECODING_LOG
        self.options.jobs.launcher(decoding=True).run("Decoding", job, sets, job_log, folder=str(self.folder))

        def move(name: str, scratch: Path) -> None:
            (work / name).replace(scratch)

        for each in due:
            self._decoding_step(each).publish(partial(move, each.name), (time.monotonic() - started) / len(due))
        shutil.rmtree(work, ignore_errors=True)

    def _cells(self) -> list[configs.Cell]:
        return read_description(self.folder, configs.TrainedRow)["cells"]

    def unscored(self) -> list[str]:
        return [each.name for each in self.evaluation if not dimensions_in(each.data)]

    def score(self) -> Scored:
        scores: dict[str, Any] = {}
        outputs = []
        for each in self.evaluation:
            of_a_set, files = score_set(each, self._decoding_step(each).folder, self._cells(), self.seeds)
            scores |= of_a_set
            outputs += files
        return scores, outputs

    def curves(self) -> Curves:
        history = histories(self.folder)
        curves: Curves = {}
        for cell in self._cells():
            run = history.get(configs.Run(cell["dimension"], cell["delay"], self.seeds[0]).name)
            for name, title in (("train_loss", "training loss"), ("dev_loss", "dev loss")):
                values = [epoch[name] for epoch in run[cell["head"]]] if run else []
                curves.setdefault(f"{cell['dimension']}, {title}", {})[cell["head"]] = values
        return curves

    def layer_weights(self) -> dict[str, list[float]]:
        cells = self._cells()
        return {f"{cell['dimension']} {cell['head']}": cell["layer_weights"] for cell in cells if cell["layer_weights"]}
