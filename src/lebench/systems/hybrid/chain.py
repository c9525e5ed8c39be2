"""LF-MMI training, which resumes at its last whole iteration.

The folder links `supervision`; `feats.$JOB.json` feed the features. Iteration N makes `N.mdl`.
It follows steps/nnet3/chain/train.py and steps/nnet3/chain/get_egs.sh.
"""

import itertools
import math
import re
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from annotated_types import MinLen

from lebench.jobs.launch import CPUS_FOR_A_GPU, Launcher
from lebench.jobs.progress import Progress
from lebench.systems.hybrid import ivectors
from lebench.systems.hybrid.kaldi import JobDirectory, reported_number
from lebench.systems.hybrid.network import Network, full_config, input_config
from lebench.systems.hybrid.supervision import SUBSAMPLING, from_lattices
from lebench.typed import Number, Positive

_MOST_MODELS_COMBINED = 20
_SHARDS_FOR_LDA = 10
_OBJECTIVE = re.compile(r"Overall average objective function for 'output' is (\S+)")
_MOST_ARCHIVES = 900  # each job holds them all open


@dataclass(frozen=True)
class Training:
    epochs: Positive
    initial_rate: Number
    final_rate: Number
    jobs: Positive  # models that are trained apart and averaged, at each iteration
    minibatch: Positive
    chunk_frames: Annotated[list[Positive], MinLen(1)]
    frames_per_iteration: Positive
    dropout: list[tuple[Number, Number]]  # pairs: the share of training done, and the dropout there
    xent_weight: Number
    leaky_hmm: Number
    max_change: Number

    def dropout_at(self, done: float) -> float:
        for (start, low), (end, high) in itertools.pairwise(self.dropout):
            if start <= done <= end and start < end:
                return low + (high - low) * (done - start) / (end - start)
        return 0.0

    def rate_at(self, done: float) -> float:
        """Averaging divides each job's step by the number of jobs."""
        return self.jobs * self.initial_rate * (self.final_rate / self.initial_rate) ** done


def models_in(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob("*.mdl") if path.stem.isdecimal())


def logged_objectives(folder: Path) -> list[float]:
    """By iteration, of the last training: the log also holds those that it replaced."""
    text = (folder / "train.log").read_text() if (folder / "train.log").exists() else ""
    found = dict(re.findall(r"iteration (\d+)/.* objective (-?\d\S*)", text[max(0, text.rfind("iteration 1/")) :]))
    return list(map(float, found.values()))


@dataclass(frozen=True)
class ChainTrainer:
    work: JobDirectory  # on the CPU
    trainer: JobDirectory  # the same folder, on a GPU if there is one
    network: Network
    training: Training
    frames: int
    ivector_size: int
    seed: int

    @property
    def archives(self) -> int:
        return min(_MOST_ARCHIVES, self.frames // self.training.frames_per_iteration + 1)

    @property
    def iterations(self) -> int:
        """An epoch sees each archive at each of the three frame offsets."""
        return max(1, self.training.epochs * self.archives * SUBSAMPLING // self.training.jobs)

    def _format_command(self, program: str) -> str:
        return f"{self.trainer.format_training_command(program)} --leaky-hmm-coefficient={self.training.leaky_hmm}"

    def _cut(self, context: int, options: str) -> str:
        """The command that prints a shard's examples, given options that end with its supervision."""
        longest = max(self.training.chunk_frames)  # more than frames_without_gaps trims
        speakers = ivectors.options("supervision") if self.ivector_size else ""
        return f"""feed feats.$JOB.json | nnet3-chain-get-egs {speakers} \\
              --num-frames={",".join(map(str, self.training.chunk_frames))} --num-frames-overlap=0 \\
              --left-context={context} --right-context={context} --frame-subsampling-factor={SUBSAMPLING} \\
              --supervision-length-tolerance={longest} --length-tolerance={longest + 100} \\
              --srand=$((JOB + {self.seed})) {options} ark:-"""

    def _make_examples(self) -> None:
        work, context = self.work, self.network.context + SUBSAMPLING // 2
        (work.folder / "egs").mkdir(exist_ok=True)
        outputs = " ".join(f"ark:egs/part.$JOB.{archive}" for archive in range(1, self.archives + 1))
        cut = self._cut(
            context, "--transition-model=supervision/transitions.mdl ark:- ark,s,cs:supervision/supervision.$JOB"
        )
        work.jobs(
            "examples", f"{cut} | nnet3-chain-copy-egs --random=true --srand=$((JOB + {self.seed})) ark:- {outputs}"
        )
        parts = " ".join(f"egs/part.{shard}.$JOB" for shard in range(1, work.shards + 1))
        # With no buffer, shuffle-egs too would take an unseeded random source.
        buffer = 20 * self.frames // self.archives // max(self.training.chunk_frames) + 100
        work.jobs(
            "shuffle",
            f"""
            cat {parts} | nnet3-chain-normalize-egs supervision/normalization.fst ark:- ark:- |
              nnet3-chain-shuffle-egs --buffer-size={buffer} --srand=$((JOB + {self.seed})) ark:- ark:egs/$JOB
            rm {parts}
            """,
            count=self.archives,
        )
        work.write("egs/done", "")

    def _initialise(self, feature_size: int) -> None:
        work, shards = self.work, min(self.work.shards, _SHARDS_FOR_LDA)
        targets = reported_number(work.run("tree_info", "tree-info supervision/tree"), "num-pdfs")
        work.write("input.config", input_config(feature_size, self.ivector_size))
        work.write(
            "network.config",
            full_config(self.network, feature_size, self.ivector_size, targets, self.training.xent_weight),
        )
        work.run("input", "nnet3-init input.config input.raw")
        # Not from the training examples, for which Kaldi draws one path each, with an unseeded random source.
        cut = self._cut(1, "--compress=false ark:- ark,s,cs:pdfs.$JOB")
        accumulate = "nnet3-chain-acc-lda-stats --rand-prune=4 input.raw ark:- acc.$JOB"
        work.jobs(
            "lda", f"{from_lattices('supervision', as_pdfs=True)} > pdfs.$JOB\n{cut} | {accumulate}", count=shards
        )
        work.jobs(
            "initialise",
            f"""
            input_transform lda.mat {work.each("acc.$JOB", shards)}
            nnet3-init --srand={self.seed} network.config - | nnet3-am-init supervision/transitions.mdl - next.mdl
            mv next.mdl 0.mdl
            """,
            count=1,
        )
        work.remove("acc.*", "pdfs.*", "input.raw", "lda.mat")

    def _iterate(self, number: int) -> str:
        """Returns the objective on the first job's examples."""
        training = self.training
        first = number == 1
        done = (number - 1) / max(1, self.iterations - 1)
        rate = training.rate_at(done)
        edits = f"set-dropout-proportion name=* proportion={training.dropout_at(done)}"
        # Random networks are too unlike to be averaged, and too unstable for full steps.
        jobs, minibatch = (1, max(1, training.minibatch // 2)) if first else (training.jobs, training.minibatch)
        # A minibatch that is not full is dropped, which would leave nothing of a few seconds of speech.
        is_tiny = self.frames < len(training.chunk_frames) * max(training.chunk_frames) * minibatch
        sizes = f"1:{minibatch}" if is_tiny else minibatch
        change = training.max_change / (math.sqrt(2) if first else 1)
        self.trainer.jobs(
            f"train.{number}",
            f"""
            turn=$(({(number - 1) * training.jobs} + JOB - 1))
            archive=$((turn % {self.archives} + 1))
            offset=$(((archive + turn / {self.archives}) % {SUBSAMPLING}))
            nnet3-chain-copy-egs --frame-shift=$offset ark:egs/$archive ark:- |
              nnet3-chain-shuffle-egs --buffer-size=5000 --srand=$((turn + {self.seed})) ark:- ark:- |
              nnet3-chain-merge-egs --minibatch-size={sizes} ark:- ark:- |
              {self._format_command("nnet3-chain-train")} \\
              --apply-deriv-weights=false --xent-regularize={training.xent_weight} \\
              --max-param-change={change} --l2-regularize-factor={1 / training.jobs} --srand=$((turn + {self.seed})) \\
              "nnet3-am-copy --raw=true --learning-rate={rate} --edits='{edits}' {number - 1}.mdl - |" \\
              supervision/den.fst ark,bg:- job.$JOB.raw
            """,
            count=jobs,
        )
        average = f"nnet3-average {self.work.each('job.$JOB.raw', jobs)} -"
        insert = f"nnet3-am-copy --set-raw-nnet=- {number - 1}.mdl next.mdl"
        self.work.run(f"average.{number}", f"{average} | {insert}\nmv next.mdl {number}.mdl\nrm job.*.raw")
        found = _OBJECTIVE.search(self.work.read(f"log/train.{number}.1.log"))
        objective = found[1] if found else "unknown"
        with (self.work.folder / "train.log").open("a") as log:
            print(f"iteration {number}/{self.iterations} rate {rate:.3g} objective {objective}", file=log)
        return objective

    def _models_to_combine(self) -> range:
        """Half an epoch's, or the last 20 if that is more, but never from the first half of training."""
        half_epoch = self.archives * SUBSAMPLING // self.training.jobs // 2 + 1
        span = max(1, min(max(half_epoch, _MOST_MODELS_COMBINED), self.iterations // 2))
        return range(self.iterations, self.iterations - span, -max(1, span // _MOST_MODELS_COMBINED))

    def _combine(self) -> None:
        numbers = [number for number in self._models_to_combine() if number in models_in(self.work.folder)]
        models = " ".join(f"'nnet3-am-copy --raw=true {number}.mdl - |'" for number in numbers)
        self.trainer.jobs(
            "combine",
            f"""
            nnet3-chain-subset-egs --n=1000 ark:egs/1 ark:- |
              nnet3-chain-merge-egs --minibatch-size=1:{self.training.minibatch} ark:- ark:- |
              {self._format_command("nnet3-chain-combine")} \\
              --max-objective-evaluations=30 supervision/den.fst {models} ark:- - |
              nnet3-am-copy --set-raw-nnet=- {self.iterations}.mdl next.mdl
            mv next.mdl final.mdl
            """,
            count=1,
        )

    def train(self, feature_size: int) -> None:
        folder = self.work.folder
        if not (folder / "egs/done").exists():
            self._make_examples()
        if not models_in(folder):
            self._initialise(feature_size)
        done = models_in(folder)[-1]
        progress = Progress(self.iterations, done)
        for number in range(done + 1, self.iterations + 1):
            objective = self._iterate(number)
            progress.advance()
            if progress.is_time_to_report or number in (done + 1, self.iterations):
                epoch = math.ceil(self.training.epochs * number / self.iterations)
                place = f"Epoch {epoch} of {self.training.epochs}, iteration {number} of {self.iterations}"
                progress.report(f"{place}: LF-MMI objective {objective}")
            if number - 1 not in self._models_to_combine():
                self.work.remove(f"{number - 1}.mdl")
        self._combine()

    def train_in_one_job(self, feature_size: int) -> None:
        """Under a scheduler, hundreds of iterations must not each wait in its queue."""
        outer = self.trainer.launcher
        if outer.is_local:
            self.train(feature_size)
            return
        gpus = min(outer.jobs, self.training.jobs) if outer.gpu else 0
        cpus = outer.cpus_on_one_node(max(self.work.launcher.jobs, CPUS_FOR_A_GPU * gpus))
        on_cpus = replace(self.work, launcher=Launcher(jobs=cpus))
        on_gpus = replace(self.work, launcher=Launcher(jobs=gpus, gpus=1)) if gpus else on_cpus
        work = partial(replace(self, work=on_cpus, trainer=on_gpus).train, feature_size)
        replace(outer, gpus=gpus).call("Training", work, self.work.folder / "log/network.log", cpus)

    def tidy(self) -> None:
        """Delete the examples and all models but the last, which resuming needs."""
        shutil.rmtree(self.work.folder / "egs")
        self.work.remove(*(f"{number}.mdl" for number in models_in(self.work.folder)[:-1]))
