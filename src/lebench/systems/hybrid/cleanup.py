"""Find the training utterances whose transcript is not what is said.

It follows steps/cleanup/find_bad_utts.sh.
"""

import math
from collections import Counter

from lebench.data.textfile import read_own, write_keyed
from lebench.systems.hybrid.gmm import adapt, plain_features
from lebench.systems.hybrid.kaldi import JobDirectory

_COMMON_WORDS = 100
_SHARE_OF_COMMON_WORDS = 0.1


def _biased_grammar(words: list[str], common: dict[str, float]) -> str:
    """Any sequence of the utterance's own words and, less readily, of the commonest words."""
    own = {word: (1 - _SHARE_OF_COMMON_WORDS) * count / len(words) for word, count in Counter(words).items()}
    chances = {word: own.get(word, 0) + common.get(word, 0) for word in common | own}
    return "".join(f"0 0 {word} {word} {-math.log(chance):.4f}\n" for word, chance in chances.items()) + "0\n"


def clean_up(work: JobDirectory, most_errors: float) -> None:
    """Decode each utterance with a grammar biased to its transcript; `text.$JOB` keeps those that match.

    One wrong word is always allowed: in a short utterance it is as likely the decoder's fault.
    """
    from lebench.scoring.alignment import align  # a run that has nothing to do need not import RapidFuzz

    texts = [read_own(work.folder / f"data/text.{job}") for job in range(1, work.shards + 1)]
    counts = dict(
        Counter(word for text in texts for words in text.values() for word in words.split()).most_common(_COMMON_WORDS)
    )
    common = {word: _SHARE_OF_COMMON_WORDS * count / sum(counts.values()) for word, count in counts.items()}
    for job, text in enumerate(texts, 1):
        work.write(
            f"grammars.{job}",
            "".join(f"{key}\n{_biased_grammar(words.split(), common)}\n" for key, words in text.items()),
        )
    work.jobs(
        "decode",
        f"""
        {plain_features(work)}
        cp model/trans.$JOB .
        {adapt()}
        compile-train-graphs-fsts --read-disambig-syms=lang/phones/disambig.int \\
          --transition-scale=1.0 --self-loop-scale=0.1 model/tree model/final.mdl lang/L_disambig.fst \\
          ark:grammars.$JOB ark:- |
          gmm-latgen-faster --acoustic-scale=0.1 --beam=15 --lattice-beam=0.5 --max-active=750 --allow-partial=true \\
          model/final.mdl ark:- ark,s,cs:feats.$JOB ark:/dev/null ark,t:heard.$JOB
        """,
    )
    dropped: dict[str, str] = {}
    for job, text in enumerate(texts, 1):
        heard = read_own(work.folder / f"heard.{job}")
        errors = {key: align(words.split(), heard.get(key, "").split()).errors for key, words in text.items()}
        allowed = {key: max(1, most_errors * len(words.split())) for key, words in text.items()}
        # A job with no utterance would fail.
        kept = {key for key in text if key in heard and errors[key] <= allowed[key]} or {
            min(errors, key=errors.__getitem__)
        }
        write_keyed(work.folder / f"text.{job}", {key: text[key] for key in kept})
        dropped |= {key: f"{errors[key]} errors in {len(text[key].split())} words" for key in text.keys() - kept}
    write_keyed(work.folder / "dropped", dropped)
    work.remove("grammars.*", "plain.*", "feats.*", "trans.*")
