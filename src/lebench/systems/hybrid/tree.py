"""Decision trees, and the decoding graphs that are built on them.

It follows steps/train_deltas.sh for the tree, and utils/mkgraph.sh for the graph.
"""

from lebench.systems.hybrid.kaldi import JobDirectory, reported_number

SILENCE = '"$(cat lang/phones/silence.csl)"'


def build_tree(work: JobDirectory, model: str, alignments: str, leaves: int, topology: str, context: str = "") -> None:
    """`tree`, and `tree.mdl` with a Gaussian a leaf, from `feats.$JOB` and a command that prints their alignments."""
    work.jobs(
        "tree_statistics",
        f"{alignments} | acc-tree-stats {context} --ci-phones={SILENCE} {model} ark:feats.$JOB ark,s,cs:- treeacc.$JOB",
    )
    work.jobs(
        "tree",
        f"""
        sum-tree-stats treeacc {work.each("treeacc.$JOB")}
        cluster-phones {context} treeacc lang/phones/sets.int questions.int
        cat lang/phones/extra_questions.int >> questions.int
        compile-questions {context} {topology} questions.int questions.qst
        build-tree {context} --max-leaves={leaves} --cluster-thresh=-1 \\
          treeacc lang/phones/roots.int questions.qst {topology} tree
        gmm-init-model tree treeacc {topology} tree.mdl
        """,
        count=1,
    )
    work.remove("treeacc*")


def make_graph(work: JobDirectory, self_loop_scale: float) -> None:
    """`HCLG.fst` for the linked `lang` and `model` folders, with what is needed to read its output."""
    report = work.run("tree_info", "tree-info model/tree")
    context = f"--context-size={reported_number(report, 'context-width')}"
    context += f" --central-position={reported_number(report, 'central-position')}"
    work.jobs(
        "graph",
        f"""
        fstcomposecontext {context} --read-disambig-syms=lang/phones/disambig.int ilabels lang/LG.fst |
          fstarcsort --sort_type=ilabel > CLG.fst
        make-h-transducer --disambig-syms-out=disambig.int --transition-scale=1.0 \\
          ilabels model/tree model/final.mdl > H.fst
        fsttablecompose H.fst CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols disambig.int | fstrmepslocal |
          fstminimizeencoded | add-self-loops --self-loop-scale={self_loop_scale} --reorder=true model/final.mdl |
          fstconvert --fst_type=const > HCLG.fst
        cp lang/words.txt lang/phones/word_boundary.int .
        """,
        count=1,
    )
    work.remove("CLG.fst", "H.fst", "ilabels", "disambig.int")
