"""The hybrid system's stages.

They follow the local/chain/run_tdnn.sh of a Kaldi recipe.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from lebench.data.datadir import DataDir
from lebench.data.nist import CtmWord, format_ctm
from lebench.data.settings import Source
from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.decodings import remove_score_files
from lebench.experiments.description import DESCRIPTION, read_description, update_description, write_description
from lebench.experiments.exporting import Export
from lebench.experiments.options import Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining, IgnoredKeys
from lebench.experiments.transcribing import Decoded, Transcribing
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_text
from lebench.jobs.programs import require
from lebench.jobs.steps import Plan, Step
from lebench.results.record import Curves
from lebench.systems.hybrid import config as configs
from lebench.systems.hybrid.alignments import Alignments, positions
from lebench.systems.hybrid.chain import ChainTrainer, logged_objectives, models_in
from lebench.systems.hybrid.chunks import frames_without_gaps
from lebench.systems.hybrid.decoding import Weights, decode_chain, read_sweep, sweep, timed_words
from lebench.systems.hybrid.features import HIRES
from lebench.systems.hybrid.ivectors import EXTRACTOR_FILES
from lebench.systems.hybrid.kaldi import JobDirectory, can_use_gpu
from lebench.systems.hybrid.language import LEXICON_VERSION, Language
from lebench.systems.hybrid.lattices import build_graph, choose_weights, decoding_directory, decoding_inputs, graph_step
from lebench.systems.hybrid.options import HybridOptions
from lebench.systems.hybrid.shards import frames_in, read_shards, write_feed
from lebench.tasks.recognition import TRAINING_LM

_EXAMPLES_TO_FEATURES = 1.4  # Kaldi's examples overlap. They are deleted when training ends


class Hybrid(Transcribing):
    name = "hybrid"
    title = "Kaldi"
    tasks = ("asr",)
    option_group = HybridOptions
    target_steps: ClassVar = {
        "lang": "the training text and the lexicon",
        "lm": "the language models",
        "gmm": "cepstra, the GMMs and their clean-up",
        "ivectors": "the i-vector extractor, if the config has one",
        "supervision": "the network's lattices and tree",
    }
    mixes_layers = False
    predictor = "lebench.systems.hybrid.prediction:Transcriber"
    epochs_key = "training.epochs"

    system = "hybrid"
    config: configs.HybridConfig
    weights_file = "final.mdl"
    checkpoints = "[0-9]*.mdl"
    model_files = ("final.mdl", "egs/done", "egs/[0-9]*", "egs/part.*", *(f"extractor/{n}" for n in EXTRACTOR_FILES))

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        require("gmm-est")
        if options.jobs.ngpu and not can_use_gpu():
            raise UserError("this Kaldi cannot use a GPU: run tools/install.sh --cuda, or pass --ngpu 0")
        self.config_name = f"asr_{options.model.preset}_hybrid"
        self.config = self.preset_with_variant()
        if epochs := options.model.max_epoch:
            self.config = replace(self.config, training=replace(self.config.training, epochs=epochs))
        self.language = Language(self)
        self.lm_names = self.language.lm_names
        self.alignments = Alignments(self, self.language)

        self.lang_plan = self.language.lang_plan
        self.lm_plan = self.language.lm_plan
        self.gmm_plan = self.alignments.gmm_plan
        self.ivectors_plan = self.alignments.ivectors_plan
        self.supervision_plan = self.alignments.supervision_plan

    @staticmethod
    def load_config(paths: Sequence[Source]) -> configs.HybridConfig:
        return configs.load(paths)

    @staticmethod
    def export(export: Export) -> dict[str, Any]:
        if not export.with_lm:
            raise UserError(
                "a hybrid model needs its graph, which holds the words and word triples of its language model's text. "
                "If you may share those, pass --with-lm true"
            )
        graph = read_description(export.source, configs.TrainedModel)["decoding"]["graph"]
        export.copy(["final.mdl", *(f"extractor/{name}" for name in EXTRACTOR_FILES)])
        export.copy(f"{graph}/{name}" for name in ("HCLG.fst", "words.txt", "word_boundary.int"))
        return {}

    @property
    def stored_copies(self) -> tuple[float, float]:
        speeds = len(self.config.augmentation.speeds)
        return speeds, speeds * (1 + _EXAMPLES_TO_FEATURES)

    def baseline_frontend(self) -> Frontend:
        return HIRES

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        if not self.config.cleanup.enabled:
            yield ["cleanup.most_errors"], "cleanup.enabled is false"
        if not self.config.ivectors.enabled:
            yield ["ivectors.size", "ivectors.gaussians", "ivectors.iterations"], "ivectors.enabled is false"

    def digest(self, config: configs.HybridConfig) -> str:
        shaping = {name: value for name, value in asdict(config).items() if name not in ("search", "decode_gmms")}
        return fingerprint.of_value(shaping | {"training": shaping["training"] | {"epochs": None}})

    @property
    def epochs(self) -> int:
        return self.config.training.epochs

    def features(self) -> Plan:
        """The baseline's were made in stage 2."""
        sets = [] if self.frontend == HIRES else [*self.alignments.training_sets, *self.held_sets]
        return self.feature_plan(self.frontend, sets, stage=3)

    @property
    def learnt_sets(self) -> list[Set]:
        return [self.train]

    def editions(self) -> dict[str, int]:
        return super().editions() | {"lexicon": self.language.version}

    def earlier_editions(self) -> list[str]:
        version = self.language.version
        return super().earlier_editions() + ([f"version {version} of the lexicon"] if version < LEXICON_VERSION else [])

    def training_data(self) -> dict[str, str]:
        return {"supervision": self.alignments.digest("supervision")}

    def earlier_training_data(self) -> dict[str, str]:
        return {"supervision": self.alignments.recorded_digest("supervision")}

    def model_paths(self) -> list[Path]:
        return [*(self.folder / f"{number}.mdl" for number in models_in(self.folder)), *super().model_paths()]

    @property
    def search(self) -> dict[str, Any]:
        return asdict(self.config.search)

    def _trainer(self) -> ChainTrainer:
        config, jobs = self.config, self.options.jobs
        shards = read_shards(self.alignments.folder("chain_data"))
        return ChainTrainer(
            work=JobDirectory(self.folder, jobs.launcher(), len(shards)),
            trainer=JobDirectory(self.folder, jobs.launcher(may_use_gpu=True), len(shards)),
            network=config.network,
            training=config.training,
            frames=sum(frames_in(item.seconds) for shard in shards for item in shard),
            ivector_size=config.ivectors.size if config.ivectors.enabled else 0,
            seed=10_000 * self.options.model.seed,
        )

    def why_not_resume(self) -> str | None:
        if not (done := models_in(self.folder)):
            return "its last iteration's model is gone"
        return "it has already been trained for more epochs" if done[-1] > self._trainer().iterations else None

    def fit(self) -> None:
        import kaldiio

        trainer, supervision = self._trainer(), self.alignments.folder("supervision")
        has_ended = (self.folder / DESCRIPTION).exists()
        # The learning rate follows the whole schedule, so a run of the new length would give another network.
        is_extended = has_ended and (models_in(self.folder)[-1] < trainer.iterations or self.departures())
        features = positions(self.frontend, self.alignments.training_sets)
        vary_volume = self.config.augmentation.volume and self.frontend == HIRES
        kept = partial(frames_without_gaps, chunk_frames=self.config.training.chunk_frames)
        write_feed(read_shards(self.alignments.folder("chain_data")), features, self.folder, "feats", vary_volume, kept)
        trainer.work.link(supervision=supervision)
        # Copied, so that the folder decodes wherever it is moved.
        shutil.copyfile(supervision / "tree", self.folder / "tree")
        for name in EXTRACTOR_FILES if self.config.ivectors.enabled else ():
            (self.folder / "extractor").mkdir(exist_ok=True)
            shutil.copyfile(self.alignments.folder("ivectors") / name, self.folder / "extractor" / name)
        trainer.train_in_one_job(feature_size=kaldiio.load_mat(next(iter(features.values()))).shape[1])
        description = configs.TrainedModel(
            system=self.name, frontend=self.frontend.to_json(), finetune=False, utterances=self.alignments.counts()
        )
        if is_extended:
            description["is_extended"] = True
        write_description(self.folder, description)
        trainer.tidy()

    def _graph(self, lm: str) -> Step:
        return graph_step(self.folder, self.alignments.graph_source(lm), lm, stage=5)

    def _lattices(self, lm: str, of: Set) -> Step:
        inputs = decoding_inputs(self._graph(lm), of) | {"search": fingerprint.of_value(self.search)}
        label = of.name if lm == TRAINING_LM else f"{of.name}_{lm}"
        folder = self.folder / f"decode_{label}"
        return Step(f"Decoding {of.name} with LM {lm}", 5, folder, inputs, logs=folder / "log")

    def decoding_steps(self) -> list[Step]:
        names, sets = self.lm_names, self.held_sets
        return [*map(self._graph, names), *(self._lattices(lm, each) for lm in names for each in sets)]

    def _decode_set(self, lm: str, of: Set) -> None:
        feeds = {"feats": self.frontend, "hires": HIRES}
        work = decoding_directory(self.options, self._lattices(lm, of).folder, self._graph(lm).folder, of, feeds)
        decode_chain(work, self.config.search)

    def decode(self) -> None:
        for lm in self.lm_names:
            build_graph(self.options, self._graph(lm), self.alignments.graph_source(lm), self_loop_scale=1.0)
            for each in self.held_sets:
                self._lattices(lm, each).run_in_place(partial(self._decode_set, lm, each), search=self.search)

    def _decoded_directory(self, lm: str, of: Set) -> JobDirectory:
        folder = self._lattices(lm, of).folder
        work = JobDirectory(folder, self.options.jobs.launcher(decoding=True), len(read_shards(folder / "data")))
        remove_score_files(folder)
        return work

    def _write_hypotheses(self, work: JobDirectory, weights: Weights, of: Set) -> None:
        write_keyed(work.folder / "text", read_sweep(work, [weights])[weights])
        data, durations = DataDir.read(of.data), read_own(of.audio / "utt2dur")
        segments, channels, words = data.segments(), data.tables.get("reco2file_and_channel", {}), []
        for key, (start, duration, word) in timed_words(work, weights):
            recording, offset, _ = segments[key]
            show, channel = channels.get(recording, f"{recording} 1").split()
            # The last frame can pass the end, and would take a short word into the next segment.
            end = min(start + duration, float(durations[key]) - 0.002)
            words.append(CtmWord(show, channel, offset + min(start, end), max(0, end - start), word))
        write_text(work.folder / "hyp.ctm", format_ctm(words))

    def hypotheses(self) -> list[Decoded]:
        """The LM weight and the penalty are chosen on the validation set. Other sets are scored with those alone."""
        decoded, candidates = [], self.config.search.candidates()
        for lm in self.lm_names:
            sweep(on_valid := self._decoded_directory(lm, self.valid), candidates)
            weights, _ = choose_weights(self, on_valid.folder, read_sweep(on_valid, candidates).items())
            chosen: dict[str, Any] = {"weight": weights.lm, "penalty": weights.penalty}
            for each in self.evaluation:
                work = on_valid
                if each != self.valid:
                    sweep(work := self._decoded_directory(lm, each), [weights])
                self._write_hypotheses(work, weights, each)
                facts = {"language_model": {"name": lm} | chosen | self.language.quality(lm, each)}
                decoded.append(
                    Decoded(work.folder.name.removeprefix("decode_"), each, work.folder, str(weights), facts)
                )
        search = {"graph": self._graph(lm).folder.name, "search": self.search}
        update_description(self.folder, decoding=chosen | search)
        return decoded

    def curves(self) -> Curves:
        objectives = logged_objectives(self.folder)
        return {"LF-MMI objective": {"training": objectives}} if objectives else {}
