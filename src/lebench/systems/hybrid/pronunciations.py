"""How likely each pronunciation is, and a pause before and after it, learnt from alignments.

It follows steps/get_prons.sh and utils/dict_dir_add_pronprobs.sh, whose model is that of Chen et al.,
"Pronunciation and silence probability modeling for ASR" (Interspeech 2015).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_own
from lebench.systems.hybrid.kaldi import JobDirectory
from lebench.text.lexicon import Lexicon
from lebench.text.phones import Pronunciation

LEXICON_FILE = "lexiconp_silprob.txt"
PAUSES_FILE = "silprob.txt"
_PRIOR_COUNT = 2  # a word is taken to have been heard that often, with the usual share of pauses

type Entry = tuple[str, Pronunciation]
type Junction = tuple[Entry, bool, Entry]  # two neighbours, and whether there is a pause between them

START: Entry = ("<s>", ())
END: Entry = ("</s>", ())


class Chances(NamedTuple):
    pronunciation: float  # 1 for a word's commonest
    pause_after: float
    after_a_pause: float  # this and the next are factors that correct the previous word's `pause_after`
    after_a_word: float


@dataclass(frozen=True)
class Probabilities:
    """By default every pronunciation is as likely as any other, and a pause is as likely as none."""

    pause: float = 0.5
    learnt: dict[Entry, Chances] = field(default_factory=dict)

    def of(self, entry: Entry) -> Chances:
        return self.learnt.get(entry) or Chances(1, self.pause, 1, 1)

    def write(self, work: JobDirectory) -> None:
        """In the formats of Kaldi's dictionary folder."""
        rows = [(word, *chances, *phones) for (word, phones), chances in self.learnt.items() if phones]
        work.write(LEXICON_FILE, "".join(" ".join(map(str, row)) + "\n" for row in rows))
        start, end = self.of(START), self.of(END)
        pauses = {"<s>": start.pause_after, "</s>_s": end.after_a_pause, "</s>_n": end.after_a_word}
        work.write(PAUSES_FILE, "".join(f"{name} {p}\n" for name, p in (pauses | {"overall": self.pause}).items()))

    @classmethod
    def read(cls, folder: Path) -> "Probabilities":
        pauses = {name: float(value) for name, value in read_own(folder / PAUSES_FILE).items()}
        rows = map(str.split, (folder / LEXICON_FILE).read_text(encoding="utf-8").splitlines())
        learnt = {(row[0], tuple(row[5:])): Chances(*map(float, row[1:5])) for row in rows}
        learnt[START] = Chances(1, pauses["<s>"], 1, 1)
        learnt[END] = Chances(1, pauses["overall"], pauses["</s>_s"], pauses["</s>_n"])
        return cls(pauses["overall"], learnt)


def junctions_in(words: Sequence[str], phones: Sequence[str]) -> Iterator[Junction]:
    """Of one utterance. Its phones carry their place in the word, and only a pause has none."""
    previous, has_paused = START, False
    remaining, heard = iter(words), list[str]()
    for phone in phones:
        name, _, place = phone.rpartition("_")
        if not name:
            has_paused = True
            continue
        heard.append(name)
        if place in ("E", "S"):
            entry = (next(remaining), tuple(heard))
            yield previous, has_paused, entry
            previous, has_paused, heard = entry, False, []
    yield previous, has_paused, END


def estimate(lexicon: Lexicon, junctions: Iterable[Junction]) -> Probabilities:
    counts = Counter(junctions)
    followed, preceded = Counter[tuple[Entry, bool]](), Counter[tuple[Entry, bool]]()
    for (before, has_paused, after), count in counts.items():
        followed[before, has_paused] += count
        preceded[after, has_paused] += count
    pauses = sum(count for (_, has_paused), count in followed.items() if has_paused)
    pause = (pauses + 1) / (followed.total() + 2)

    def uses(entry: Entry) -> int:
        return followed[entry, True] + followed[entry, False]

    def pause_after(entry: Entry) -> float:
        return (followed[entry, True] + _PRIOR_COUNT * pause) / (uses(entry) + _PRIOR_COUNT)

    expected = defaultdict[tuple[Entry, bool], float](float)
    for (before, _, after), count in counts.items():
        expected[after, True] += count * pause_after(before)
        expected[after, False] += count * (1 - pause_after(before))

    def chances(entry: Entry, most_uses: int) -> Chances:
        corrections = (
            (preceded[entry, has_paused] + _PRIOR_COUNT) / (expected[entry, has_paused] + _PRIOR_COUNT)
            for has_paused in (True, False)
        )
        return Chances((uses(entry) + 1) / (most_uses + 1), pause_after(entry), *corrections)

    learnt = {edge: chances(edge, uses(edge)) for edge in (START, END)}
    for word, variants in lexicon.items():
        most_uses = max(uses((word, variant)) for variant in variants)
        learnt |= {(word, variant): chances((word, variant), most_uses) for variant in variants}
    return Probabilities(pause, learnt)


def aligned_junctions(work: JobDirectory) -> Iterator[Junction]:
    """In the alignments of the linked `model`, which were made with the linked `lang` and `data`."""
    words, phones = (
        {number: name for name, number in read_own(work.folder / f"lang/{table}.txt").items()}
        for table in ("words", "phones")
    )
    for job in range(1, work.shards + 1):
        text = read_own(work.folder / f"data/text.{job}")
        for key, aligned in read_own(work.folder / f"model/phones.{job}").items():
            yield from junctions_in([words[n] for n in text[key].split()], [phones[n] for n in aligned.split()])
