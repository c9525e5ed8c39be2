"""Online i-vectors from high-resolution MFCC.

It follows train_diag_ubm.sh, train_ivector_extractor.sh and extract_ivectors_online.sh of steps/online/nnet2/.
"""

from lebench.jobs.progress import counted
from lebench.systems.hybrid.kaldi import JobDirectory

PERIOD = 10  # frames between two i-vectors
EXTRACTOR_FILES = ("final.ie", "final.dubm", "final.mat", "splice.conf", "global_cmvn.stats", "online_cmvn.conf")
_SELECTION = "--num-gselect=5 --min-post=0.025"
_UBM_ITERATIONS = 4


def train_extractor(work: JobDirectory, gaussians: int, dimension: int, iterations: int) -> None:
    """On the linked `data`, in the space of the linked `transform` stage. Every other frame is enough."""
    work.write("online_cmvn.conf", "")
    work.run("copy", "cp transform/final.mat transform/splice.conf .")
    work.jobs("hires", "feed hires.$JOB.json > hires.$JOB\ncompute-cmvn-stats ark:hires.$JOB cmvn.$JOB")
    work.run("global_mean", f"matrix-sum --binary=false {work.each('cmvn.$JOB')} global_cmvn.stats")
    project = "splice-feats --config=splice.conf ark:- ark:- | transform-feats final.mat ark:- ark:-"
    project += " | subsample-feats --n=2 ark:-"
    work.jobs(
        "features",
        f"""
        cat hires.$JOB | {project} ark:raw.$JOB
        apply-cmvn-online --spk2utt=ark:data/spk2utt.$JOB global_cmvn.stats ark:hires.$JOB ark:- |
          {project} ark:centred.$JOB
        """,
    )
    sizes = (
        f"--num-gauss={gaussians} --num-gauss-init={gaussians // 2} --num-frames=500000 --num-iters=20 --num-threads=1"
    )
    work.jobs(
        "ubm",
        f"cat {work.each('centred.$JOB')} | "
        f"gmm-global-init-from-feats {sizes} --min-gaussian-weight=0.0001 ark:- final.dubm",
        count=1,
    )
    work.jobs("select", "gmm-gselect --n=30 final.dubm ark:centred.$JOB ark:selected.$JOB")
    for iteration in range(1, _UBM_ITERATIONS + 1):
        work.jobs(
            f"ubm.{iteration}",
            "gmm-global-acc-stats --gselect=ark,s,cs:selected.$JOB final.dubm ark:centred.$JOB acc.$JOB",
        )
        # Removing a Gaussian earlier would renumber those that were selected.
        options = (
            f"--min-gaussian-weight=0.0001 --remove-low-count-gaussians={str(iteration == _UBM_ITERATIONS).lower()}"
        )
        work.run(
            f"estimate_ubm.{iteration}",
            f"gmm-global-sum-accs - {work.each('acc.$JOB')} | gmm-global-est {options} final.dubm - final.dubm",
        )

    work.run(
        "start",
        "gmm-global-to-fgmm final.dubm - | "
        f"ivector-extractor-init --ivector-dim={dimension} --use-weights=false - final.ie",
    )
    work.jobs(
        "posteriors",
        "gmm-global-get-post --n=5 --min-post=0.025 final.dubm ark:centred.$JOB ark:- | "
        "scale-post ark:- 0.2 ark:post.$JOB",
    )
    for iteration in counted(range(1, iterations + 1), work.folder.name):
        work.jobs(
            f"accumulate.{iteration}",
            "ivector-extractor-acc-stats --num-threads=1 final.ie ark:raw.$JOB ark,s,cs:post.$JOB acc.$JOB",
        )
        total = f"ivector-extractor-sum-accs {work.each('acc.$JOB')} acc.all"
        work.jobs(
            f"estimate.{iteration}",
            f"{total}\nivector-extractor-est --num-threads=1 final.ie acc.all final.ie",
            count=1,
        )
    work.remove("mfcc.*", "hires.*", "cmvn.*", "raw.*", "centred.*", "selected.*", "post.*", "acc.*")


def extraction(speakers: str) -> str:
    """Writes `ivectors.$JOB` from `hires.$JOB.json`, with the files of the linked `extractor` folder."""
    return f"""feed hires.$JOB.json | ivector-extract-online2 --ivector-period={PERIOD} {_SELECTION} \\
        --posterior-scale=0.1 --max-remembered-frames=1000 \\
        --cmvn-config=extractor/online_cmvn.conf --splice-config=extractor/splice.conf \\
        --lda-matrix=extractor/final.mat --global-cmvn-stats=extractor/global_cmvn.stats \\
        --diag-ubm=extractor/final.dubm --ivector-extractor=extractor/final.ie \\
        ark:data/{speakers}.$JOB ark:- ark:ivectors.$JOB"""


def options(folder: str) -> str:
    return f"--online-ivectors=ark:{folder}/ivectors.$JOB --online-ivector-period={PERIOD}"
