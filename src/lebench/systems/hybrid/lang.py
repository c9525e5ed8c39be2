"""A Kaldi `lang` directory: phones marked with their place in the word, HMM shapes, and the lexicon as an FST.

It follows utils/prepare_lang.sh and utils/format_lm.sh.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from lebench.systems.hybrid.kaldi import JobDirectory
from lebench.systems.hybrid.pronunciations import END, START, Chances, Probabilities
from lebench.systems.hybrid.unknown import UNKNOWN, phone_bigram_arcs
from lebench.text.lexicon import Lexicon
from lebench.text.phones import Pronunciation

_SILENCES = ("SIL", "SPN")  # a pause; any unknown word
_PLACES = {"_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
_UNIFORM = Probabilities()
_LEAST_FRAMES_A_PHONE = 3


# What <unk> is: nothing, a noise (for training), or any run of phones that sounds like a word (for decoding).
type Unknown = Literal["absent", "noise", "phones"]


def _placed(phones: Pronunciation) -> tuple[str, ...]:
    if len(phones) == 1:
        return (phones[0] + "_S",)
    return (phones[0] + "_B", *(phone + "_I" for phone in phones[1:-1]), phones[-1] + "_E")


class _Word(NamedTuple):
    spelling: str
    phones: tuple[str, ...]  # marked with their places
    homophone: int  # tells apart the words that have these phones, or is 0 if there is no other
    chances: Chances


def _entries(lexicon: Lexicon, probabilities: Probabilities) -> list[_Word]:
    """With word ends marked, no pronunciation is the start of another."""
    pairs = [(word, variant) for word in sorted(lexicon) for variant in dict.fromkeys(lexicon[word])]
    uses, seen = Counter(phones for _, phones in pairs), Counter[Pronunciation]()
    entries = []
    for word, phones in pairs:
        seen[phones] += 1
        homophone = seen[phones] if uses[phones] > 1 else 0
        entries.append(_Word(word, _placed(phones), homophone, probabilities.of((word, phones))))
    return entries


def _lexicon_arcs(
    entries: Sequence[_Word], probabilities: Probabilities, no_pause: str | None, unknown: Unknown = "absent"
) -> Iterator[str]:
    """State 0 starts, 1 follows a word, and 2 follows a pause.

    Given a disambiguation symbol for `no_pause`, the FST can be determinised.
    """

    def arc(source: int, target: int, phone: str, word: str, chance: float) -> str:
        return f"{source} {target} {phone} {word} {-math.log(chance):.5f}"

    def pause_or_not(state: int, pause: float) -> list[str]:
        return [arc(state, 1, no_pause or "<eps>", "<eps>", 1 - pause), arc(state, 2, "SIL", "<eps>", pause)]

    yield from pause_or_not(0, probabilities.of(START).pause_after)
    if no_pause:
        yield from (arc(state, state, "#0", "#0", 1) for state in (1, 2))
    state = 2
    for word, phones, homophone, chances in entries:
        first, *others = (*phones, f"#{homophone}") if no_pause and homophone else phones
        state += 1
        yield arc(1, state, first, word, chances.pronunciation * chances.after_a_word)
        yield arc(2, state, first, word, chances.pronunciation * chances.after_a_pause)
        for phone in others:
            yield f"{state} {state + 1} {phone} <eps>"
            state += 1
        yield from pause_or_not(state, chances.pause_after)
    if no_pause and unknown == "phones":  # a disambiguation symbol on each side sets it apart from the known words
        after, first_phone, last_phone = state + 1, state + 2, state + 3
        yield from (arc(source, first_phone, "#1", UNKNOWN, 1) for source in (1, 2))
        yield from phone_bigram_arcs((entry.phones for entry in entries), first_phone, last_phone)
        yield arc(last_phone, after, "#1", "<eps>", 1)
        yield from pause_or_not(after, probabilities.pause)
    end = probabilities.of(END)
    yield f"1 {-math.log(end.after_a_word):.5f}"
    yield f"2 {-math.log(end.after_a_pause):.5f}"


def _hmm(phones: Iterable[int], successors: Sequence[dict[int, float]], classes: str = "<PdfClass> {}") -> str:
    states = [
        f"<State> {state} {classes.format(state)} " + "".join(f"<Transition> {to} {p} " for to, p in arcs.items())
        for state, arcs in enumerate(successors)
    ]
    body = "".join(f"{state}</State>\n" for state in [*states, f"<State> {len(states)} "])
    return f"<TopologyEntry>\n<ForPhones> {' '.join(map(str, phones))} </ForPhones>\n{body}</TopologyEntry>\n"


def _topologies(silent: list[int], spoken: list[int]) -> dict[str, str]:
    left_to_right = [{state: 0.75, state + 1: 0.25} for state in range(3)]
    wandering = [dict.fromkeys(range(4), 0.25), *[dict.fromkeys(range(1, 5), 0.25)] * 3, {4: 0.75, 5: 0.25}]
    # For LF-MMI a phone can last one frame: its first frame has one output, and all the others another.
    chain = _hmm(silent + spoken, [{0: 0.5, 1: 0.5}], "<ForwardPdfClass> 0 <SelfLoopPdfClass> 1")
    entries = {"topo": _hmm(spoken, left_to_right) + _hmm(silent, wandering), "topo_chain": chain}
    return {name: f"<Topology>\n{text}</Topology>\n" for name, text in entries.items()}


def _lines(rows: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def lexicon_in(lang: Path) -> Lexicon:
    lexicon: Lexicon = {}
    for word, *phones in map(str.split, (lang / "lexicon.txt").read_text(encoding="utf-8").splitlines()):
        lexicon.setdefault(word, []).append(tuple(phones))
    return lexicon


def least_frames(text: str, lexicon: Lexicon) -> int:
    """A GMM cannot align these words with fewer. An unknown word is one phone."""
    phones = sum(min(map(len, lexicon[word])) if word in lexicon else 1 for word in text.split())
    return _LEAST_FRAMES_A_PHONE * phones


def make_lang(
    work: JobDirectory,
    phones: Sequence[str],
    lexicon: Lexicon,
    unknown: Unknown,
    probabilities: Probabilities = _UNIFORM,
) -> None:
    """Directories made with the same `phones` number them alike, whatever their words."""
    entries = _entries(lexicon | ({UNKNOWN: [(_SILENCES[1],)]} if unknown == "noise" else {}), probabilities)
    groups = [[base, *(base + place for place in _PLACES)] for base in _SILENCES]
    groups += [[base + place for place in _PLACES] for base in phones if base not in _SILENCES]
    most_homophones = max(1, *(entry.homophone for entry in entries))
    disambiguation = [f"#{number}" for number in range(most_homophones + 2)]
    symbols = ["<eps>", *(name for group in groups for name in group), *disambiguation]
    number = {name: n for n, name in enumerate(symbols)}
    sets = [[number[name] for name in group] for group in groups]
    silent, spoken = ([phone for group in part for phone in group] for part in (sets[:2], sets[2:]))
    spellings = {entry.spelling for entry in entries} | ({UNKNOWN} if unknown == "phones" else set())
    words = ["<eps>", *sorted(spellings), "#0", "<s>", "</s>"]

    (work.folder / "phones").mkdir(parents=True)
    files = _topologies(silent, spoken) | {
        "phones.txt": _lines(number.items()),
        "words.txt": _lines((word, n) for n, word in enumerate(words)),
        "lexicon.txt": _lines((word, *variant) for word in sorted(lexicon) for variant in lexicon[word]),
        "phones/sets.int": _lines(sets),
        "phones/roots.int": _lines(["shared split", *group] for group in sets),
        "phones/extra_questions.int": _lines([silent, *zip(*sets[2:], strict=True), *zip(*sets[:2], strict=True)]),
        "phones/disambig.int": _lines([number[symbol]] for symbol in disambiguation),
        "phones/silence.csl": ":".join(map(str, silent)) + "\n",
        "phones/optional_silence.csl": f"{number['SIL']}\n",
        "phones/word_boundary.int": _lines(
            (number[name], _PLACES.get(name[-2:], "nonword")) for group in groups for name in group
        ),
        "L.txt": "\n".join(_lexicon_arcs(entries, probabilities, None)) + "\n",
        "L_disambig.txt": "\n".join(_lexicon_arcs(entries, probabilities, disambiguation[-1], unknown)) + "\n",
    }
    if unknown == "noise":
        files |= {"oov.txt": f"{UNKNOWN}\n", "oov.int": f"{words.index(UNKNOWN)}\n"}
    for name, text in files.items():
        work.write(name, text)
    work.run(
        "compile",
        """
        for name in L L_disambig; do
          fstcompile --isymbols=phones.txt --osymbols=words.txt $name.txt | fstarcsort --sort_type=olabel > $name.fst
          rm $name.txt
        done
        """,
    )


def make_grammar(work: JobDirectory, gzipped: bool) -> None:
    """G.fst, from the folder's `arpa`."""
    read = "gunzip -c" if gzipped else "cat"
    work.jobs("grammar", f"{read} < arpa | arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt - G.fst")


def compose_with_grammar(work: JobDirectory, grammar: str) -> None:
    """LG.fst, which every graph starts from."""
    work.jobs(
        "compose",
        f"""
        fsttablecompose L_disambig.fst {grammar} | fstdeterminizestar --use-log=true | fstminimizeencoded |
          fstpushspecial > LG.fst
        """,
    )
