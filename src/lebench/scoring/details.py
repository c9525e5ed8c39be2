"""The files in which Kaldi and ESPnet users look for a score's details."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from lebench.jobs.atomic import write_text
from lebench.scoring.alignment import Alignment
from lebench.scoring.groups import Groups
from lebench.scoring.wer import Counts, WordErrors, percent

_GAP = "***"
_NAMES = {"C": "correct", "O": "correct", "S": "substitution", "D": "deletion", "I": "insertion"}


def _marked_reference(alignment: Alignment) -> list[str]:
    return [f"({ref})" if op == "O" else ref for op, ref, _ in alignment.steps() if ref]


def _per_utterance(alignments: Mapping[str, Alignment]) -> Iterator[str]:
    for key, alignment in alignments.items():
        columns = [
            (f"({ref})" if op == "O" else ref or _GAP, hyp or _GAP, "C" if op == "O" else op)
            for op, ref, hyp in alignment.steps()
        ]
        for row, label in enumerate(("ref", "hyp", "op ")):
            cells = (column[row].ljust(max(map(len, column))) for column in columns)
            yield f"{key} {label}  {'  '.join(cells)}".rstrip()
        counts = [sum(map(alignment.operations.count, letters)) for letters in ("CO", "S", "I", "D")]
        yield f"{key} #csid {' '.join(map(str, counts))}"


def _per_speaker(alignments: Mapping[str, Alignment], utt2spk: Mapping[str, str]) -> Iterator[str]:
    groups = defaultdict(list)
    for key, alignment in alignments.items():
        groups[utt2spk.get(key, key)].append(alignment)
    width = max(7, *map(len, groups))

    def line(speaker: str, kind: str, cells: Iterable[object]) -> str:
        return f"{speaker:<{width}} {kind:<3} " + " ".join(f"{cell!s:>8}" for cell in cells)

    yield line("SPEAKER", "id", ("#SENT", "#WORD", "Corr", "Sub", "Ins", "Del", "Err", "S.Err"))
    for speaker, group in [*sorted(groups.items()), ("SUM", list(alignments.values()))]:
        c = Counts.of(group)
        raw = (c.words - c.substitutions - c.deletions, c.substitutions, c.insertions, c.deletions, c.errors)
        rates = [*(percent(count, c.words) for count in raw), percent(c.wrong_sentences, c.sentences)]
        yield line(speaker, "raw", (c.sentences, c.words, *raw, c.wrong_sentences))
        yield line(speaker, "sys", (c.sentences, c.words, *(f"{rate:.2f}" for rate in rates)))


def _operations(alignments: Mapping[str, Alignment]) -> Iterator[str]:
    steps = (step for alignment in alignments.values() for step in alignment.steps())
    counts = Counter((_NAMES[op], ref or _GAP, hyp or _GAP) for op, ref, hyp in steps)
    for (name, ref, hyp), count in sorted(counts.items(), key=lambda item: (item[0][0], -item[1], item[0])):
        yield f"{name:<12} {ref:<20} {hyp:<20} {count}"


def _write_all(files: Mapping[str, Iterable[str]], folder: Path) -> list[Path]:
    for name, lines in files.items():
        write_text(folder / name, "".join(f"{line}\n" for line in lines))
    return [folder / name for name in files]


def write_alignments(result: WordErrors, groups: Groups, folder: Path) -> list[Path]:
    """Totals by speaker and show, each utterance's alignment, and each confusion's count."""
    alignments = result.alignments
    files = {"per_spk": _per_speaker(alignments, groups.speakers), "per_utt": _per_utterance(alignments)}
    files |= {"per_show": _per_speaker(alignments, groups.shows)} if groups.shows else {}
    return _write_all(files | {"ops": _operations(alignments)}, folder)


def write_details(result: WordErrors, groups: Groups, folder: Path, weights: str) -> list[Path]:
    """Fill a decoding folder. `weights` is the language-model weight and the penalty, as in `10_0.5`."""
    score_file = f"wer_{weights}"
    alignments = result.alignments
    ends = ", ".join(f"{end:.2f}" for end in result.interval["ci95"] or (math.nan, math.nan))
    rate = percent(result.counts.errors, result.counts.words)
    files: dict[str, Iterable[str]] = {
        score_file: result.kaldi_lines(),
        "scoring_kaldi/best_wer": [f"{result.kaldi_lines()[0]} {folder / score_file}"],
        "scoring_kaldi/wer_details/wer_bootci": [f"Set1: %WER {rate:.2f} 95% Conf Interval [ {ends} ]"],
        "score_wer/ref.trn": (f"{' '.join(_marked_reference(a))} ({key})" for key, a in alignments.items()),
        "score_wer/hyp.trn": (f"{' '.join(a.hypothesis)} ({key})" for key, a in alignments.items()),
    }
    details = write_alignments(result, groups, folder / "scoring_kaldi/wer_details")
    files["score_wer/result.txt"] = [path.read_text(encoding="utf-8") for path in details[:2]]
    return details + _write_all(files, folder)
