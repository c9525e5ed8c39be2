"""What LF-MMI learns from, whatever the features: lattices, a left-biphone tree and the denominator graph.

It follows steps/align_fmllr_lats.sh and steps/nnet3/chain/build_tree.sh.
"""

from lebench.systems.hybrid.gmm import adapt_to_new_speakers, compile_graphs, flat_model, plain_features
from lebench.systems.hybrid.kaldi import JobDirectory
from lebench.systems.hybrid.tree import build_tree

SUBSAMPLING = 3


def from_lattices(folder: str, as_pdfs: bool) -> str:
    """The command that prints a shard's supervision."""
    return f"""lattice-align-phones --replace-output-symbols=true {folder}/model/final.mdl ark:{folder}/lat.$JOB ark:- |
        chain-get-supervision --lattice-input=true --frame-subsampling-factor={SUBSAMPLING} \\
        --left-tolerance=5 --right-tolerance=5 --convert-to-pdfs={str(as_pdfs).lower()} \\
        {folder}/tree {folder}/transitions.mdl ark:- ark:-"""


def make_supervision(work: JobDirectory, leaves: int) -> None:
    """For the linked `data`, aligned by the linked SAT `model`. Leaves `supervision.$JOB`."""
    # The graphs hold the transition scores, so the aligner adds none.
    first_pass = """gmm-align-compiled --transition-scale=0 --self-loop-scale=0 --acoustic-scale=0.1 \\
        --beam=10 --retry-beam=40 model/final.alimdl ark:graphs.$JOB ark,s,cs:plain.$JOB ark:- |
        ali-to-post ark:- ark:-"""
    work.jobs(
        "lattices",
        f"""
        {plain_features(work)}
        {compile_graphs("final.mdl", "--transition-scale=1.0 --self-loop-scale=0.1", folder="model", text="data")}
        {adapt_to_new_speakers(first_pass, silence_weight=0.0)}
        gmm-latgen-faster --acoustic-scale=0.1 --beam=20 --lattice-beam=20 --max-active=7000 --allow-partial=false \\
          --word-determinize=false model/final.mdl ark:graphs.$JOB ark,s,cs:feats.$JOB ark:lat.$JOB
        lattice-best-path --acoustic-scale=0.1 ark:lat.$JOB ark:/dev/null ark:ali.$JOB
        subsample-feats --n={SUBSAMPLING} ark:feats.$JOB ark:plain.$JOB
        mv plain.$JOB feats.$JOB
        """,
    )
    work.run("monophones", flat_model("lang/topo_chain", "mono.mdl", "mono.tree"))
    shorten = (
        f"convert-ali --frame-subsampling-factor={SUBSAMPLING} model/final.mdl mono.mdl mono.tree ark:ali.$JOB ark:-"
    )
    build_tree(work, "mono.mdl", shorten, leaves, "lang/topo_chain", "--context-width=2 --central-position=1")
    work.jobs(
        "denominator",
        f"""
        copy-transition-model tree.mdl transitions.mdl
        cat {work.each("ali.$JOB")} | ali-to-phones model/final.mdl ark:- ark:- |
          chain-est-phone-lm --num-extra-lm-states=2000 ark:- phones.fst
        chain-make-den-fst tree transitions.mdl phones.fst den.fst normalization.fst
        """,
        count=1,
    )
    work.jobs("supervision", f"{from_lattices('.', as_pdfs=False)} > supervision.$JOB")
    work.remove("graphs.*", "feats.*", "trans.*", "ali.*", "mono.*", "tree.mdl")
