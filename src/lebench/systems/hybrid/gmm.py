"""GMM training. One loop serves the monophone, deltas, LDA+MLLT and SAT stages.

A stage's folder links `lang`, `data` (the shards), `text` (the utterances to use) and `previous`.
`plain.$JOB` holds its features before speaker adaptation and `feats.$JOB` after: on disk, so that
an iteration only reads them.
It follows steps/train_mono.sh, train_deltas.sh, train_lda_mllt.sh and train_sat.sh.
"""

from dataclasses import dataclass

from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.jobs.progress import counted
from lebench.systems.hybrid.kaldi import JobDirectory, reported_number
from lebench.systems.hybrid.tree import SILENCE, build_tree

SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
UNALIGNED = "unaligned"
_TRANSFORM_AT = (2, 4, 6, 12)
_LDA_DIMENSION = 40


@dataclass(frozen=True)
class Stage:
    kind: str  # mono, deltas, lda or sat
    gaussians: int
    leaves: int = 0
    iterations: int = 35
    splice: int = 4
    feed: str = "mfcc"

    def realigns_at(self, iteration: int) -> bool:
        if self.kind != "mono":
            return iteration % 10 == 0
        return iteration % (1 if iteration <= 10 else 2 if iteration <= 20 else 3) == 0

    def gaussians_after(self, iteration: int, initial: int) -> int:
        """They grow evenly over the first three quarters of training."""
        share = min(1.0, (iteration - 1) / (0.75 * self.iterations - 1))
        return initial + int(max(0.0, share) * max(0, self.gaussians - initial))


def speech_posteriors(alignments: str, model: str) -> str:
    return f"ali-to-post ark:{alignments} ark:- | weight-silence-post 0.0 {SILENCE} {model} ark:- ark:-"


def unadapted_features(work: JobDirectory, model: str) -> str:
    """The filter from mean-subtracted cepstra to what the model in that folder takes."""
    if not (work.folder / model / "splice.conf").exists():
        return "add-deltas ark:- ark:-"
    return f"splice-feats --config={model}/splice.conf ark:- ark:- | transform-feats {model}/final.mat ark:- ark:-"


def adapt() -> str:
    return "transform-feats --utt2spk=ark:data/utt2spk.$JOB ark:trans.$JOB ark:plain.$JOB ark:feats.$JOB"


def adapt_further(posteriors: str, model: str) -> str:
    """Estimate transforms on the adapted `feats.$JOB`, add them to `trans.$JOB`, and adapt the features again."""
    return f"""
        {posteriors} | gmm-est-fmllr --spk2utt=ark:data/spk2utt.$JOB {model} ark:feats.$JOB ark:- ark:step.$JOB
        compose-transforms --b-is-affine=true ark:step.$JOB ark:trans.$JOB ark:composed.$JOB
        mv composed.$JOB trans.$JOB
        {adapt()}"""


def compile_graphs(model: str = "1.mdl", options: str = "", folder: str = ".", text: str = "text") -> str:
    compile_all = f"compile-train-graphs --read-disambig-syms=lang/phones/disambig.int {options}"
    return f"{compile_all} {folder}/tree {folder}/{model} lang/L.fst ark:{text}/text.$JOB ark:graphs.$JOB"


def _align(model: str, beam: int) -> str:
    aligner = f"gmm-align-compiled {SCALES} --beam={beam} --retry-beam=40"
    return f"{aligner} {model} ark:graphs.$JOB ark,s,cs:feats.$JOB ark:ali.$JOB"


def _accumulate(model: str) -> str:
    return f"gmm-acc-stats-ali {model} ark:feats.$JOB ark,s,cs:ali.$JOB acc.$JOB"


def _statistics(work: JobDirectory, aligned_in: str = ".") -> str:
    """The files of the shards that have an alignment. Those of the others may have no dimension."""
    jobs = [job for job in range(1, work.shards + 1) if (work.folder / aligned_in / f"ali.{job}").stat().st_size]
    if not jobs:
        raise UserError(f"no training utterance could be aligned with its transcript (logs: {work.folder / 'log'})")
    return " ".join(f"acc.{job}" for job in jobs)


def _estimate(work: JobDirectory, options: str, old: str, new: str) -> None:
    work.run(f"estimate.{new}", f"gmm-sum-accs - {_statistics(work)} | gmm-est {options} {old} - {new}")


def _prepare_features(work: JobDirectory, stage: Stage) -> None:
    cepstra = f"feed {stage.feed}.$JOB.json --subtract-mean | subset-feats --include=text/text.$JOB ark:-"
    if stage.kind == "lda":
        work.write("splice.conf", f"--left-context={stage.splice}\n--right-context={stage.splice}\n")
        work.jobs(
            "lda",
            f"""
            {cepstra} ark:cepstra.$JOB
            {speech_posteriors("previous/ali.$JOB", "previous/final.mdl")} |
              acc-lda --rand-prune=4 previous/final.mdl \\
              "ark:splice-feats --config=splice.conf ark:cepstra.$JOB ark:- |" ark,s,cs:- acc.$JOB
            """,
        )
        work.run("estimate_lda", f"est-lda --dim={_LDA_DIMENSION} final.mat {_statistics(work, 'previous')}")
        work.jobs("features", f"cat cepstra.$JOB | {unadapted_features(work, '.')} > feats.$JOB")
    elif stage.kind == "sat":
        work.run("copy", "cp previous/final.mat previous/splice.conf .")
        first_transforms = f"""{speech_posteriors("previous/ali.$JOB", "previous/final.mdl")} |
            gmm-est-fmllr --spk2utt=ark:data/spk2utt.$JOB previous/final.mdl ark:plain.$JOB ark:- ark:trans.$JOB"""
        if (work.folder / "previous/trans.1").exists():
            first_transforms = "cp previous/trans.$JOB ."
        work.jobs(
            "features", f"{cepstra} ark:- | {unadapted_features(work, '.')} > plain.$JOB\n{first_transforms}\n{adapt()}"
        )
    else:
        work.jobs("features", f"{cepstra} ark:- | {unadapted_features(work, '.')} > feats.$JOB")


def _initialise(work: JobDirectory, stage: Stage) -> None:
    """`tree`, `1.mdl`, and alignments and graphs that fit them."""
    if stage.kind != "mono":
        build_tree(work, "previous/final.mdl", "cat previous/ali.$JOB", stage.leaves, "lang/topo")
        (work.folder / "tree.mdl").rename(work.folder / "1.mdl")
        convert = "convert-ali previous/final.mdl 1.mdl tree ark:previous/ali.$JOB ark:ali.$JOB"
        work.jobs("graphs", f"{convert}\n{compile_graphs()}")
        return
    work.run("flat_start", flat_model("lang/topo", "0.mdl", "tree"))
    equal = "align-equal-compiled ark:graphs.$JOB ark,s,cs:feats.$JOB ark:ali.$JOB"
    work.jobs("graphs", f"{compile_graphs('0.mdl')}\n{equal}\n{_accumulate('0.mdl')}")
    _estimate(work, "--min-gaussian-occupancy=3", "0.mdl", "1.mdl")


def flat_model(topology: str, model: str, tree: str) -> str:
    return f"""gmm-init-mono --shared-phones=lang/phones/sets.int \\
        --train-feats='ark:subset-feats --n=10 ark:feats.1 ark:- |' \\
        {topology} "$(feat-to-dim ark:feats.1 -)" {model} {tree}"""


def _update_transform(work: JobDirectory, stage: Stage, iteration: int) -> str:
    """Returns what each job must then do to bring its features up to date."""
    model = f"{iteration}.mdl"
    posteriors = speech_posteriors("ali.$JOB", model)
    if stage.kind == "sat":
        return adapt_further(posteriors, model)
    work.jobs(
        f"mllt.{iteration}", f"{posteriors} | gmm-acc-mllt --rand-prune=4 {model} ark:feats.$JOB ark,s,cs:- acc.$JOB"
    )
    work.run(
        f"estimate_mllt.{iteration}",
        f"""
        est-mllt step.mat {_statistics(work)}
        # A few seconds of speech do not determine a transform.
        if [[ $(copy-matrix --binary=false step.mat -) == *nan* ]]; then exit; fi
        gmm-transform-means step.mat {model} {model}
        compose-transforms step.mat final.mat final.mat
        """,
    )
    return f"cat cepstra.$JOB | {unadapted_features(work, '.')} > feats.$JOB"


def _list_unaligned(work: JobDirectory) -> None:
    given, aligned = (
        {key for job in range(1, work.shards + 1) for key in read_own(work.folder / f"{name}.{job}")}
        for name in ("text/text", "phones")
    )
    write_keyed(work.folder / UNALIGNED, dict.fromkeys(given - aligned, "could not be aligned"))


def train_gmm(work: JobDirectory, stage: Stage) -> None:
    """Leaves `final.mdl`, `tree`, and the final model's alignments, also as `phones.$JOB`, for the next stage."""
    _prepare_features(work, stage)
    _initialise(work, stage)
    initial = stage.leaves or reported_number(work.run("info", "gmm-info 1.mdl"), "number of gaussians")
    power = 0.2 if stage.kind == "sat" else 0.25
    for iteration in counted(range(1, stage.iterations), work.folder.name):
        model, commands = f"{iteration}.mdl", []
        if stage.realigns_at(iteration):
            commands.append(_align(model, beam=6 if iteration == 1 else 10))
        if stage.kind in ("lda", "sat") and iteration in _TRANSFORM_AT:
            commands.append(_update_transform(work, stage, iteration))
        work.jobs(f"accumulate.{iteration}", "\n".join([*commands, _accumulate(model)]))
        _estimate(
            work, f"--mix-up={stage.gaussians_after(iteration, initial)} --power={power}", model, f"{iteration + 1}.mdl"
        )
        work.remove(model)
    (work.folder / f"{stage.iterations}.mdl").rename(work.folder / "final.mdl")
    work.jobs("align", f"{_align('final.mdl', beam=10)}\nali-to-phones final.mdl ark:ali.$JOB ark,t:phones.$JOB")
    _list_unaligned(work)
    if stage.kind == "sat":  # the same model for features that are not adapted yet, to make a first pass with
        both = "gmm-acc-stats-twofeats final.mdl ark:feats.$JOB ark,s,cs:plain.$JOB ark,s,cs:- acc.$JOB"
        work.jobs("unadapted", f"ali-to-post ark:ali.$JOB ark:- | {both}")
        _estimate(work, f"--power={power} --remove-low-count-gaussians=false", "final.mdl", "final.alimdl")
    work.remove("*.json", "acc.*", "feats.*", "plain.*", "cepstra.*", "graphs.*", "step.*", "0.mdl")


def adapt_to_new_speakers(first_pass_posteriors: str, silence_weight: float) -> str:
    """From `plain.$JOB` to `feats.$JOB`, for the SAT model in the linked `model` folder."""
    return f"""{first_pass_posteriors} | weight-silence-post {silence_weight} {SILENCE} model/final.alimdl ark:- ark:- |
        gmm-post-to-gpost model/final.alimdl ark:plain.$JOB ark,s,cs:- ark:- |
        gmm-est-fmllr-gpost --spk2utt=ark:data/spk2utt.$JOB model/final.mdl ark:plain.$JOB ark:- ark:trans.$JOB
        {adapt()}"""


def plain_features(work: JobDirectory) -> str:
    return f"feed mfcc.$JOB.json --subtract-mean | {unadapted_features(work, 'model')} > plain.$JOB"
