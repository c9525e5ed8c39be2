"""Alignment by NIST's sclite, which knows optional words, alternatives and fragments."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lebench.errors import UserError
from lebench.jobs.programs import require
from lebench.scoring.alignment import Alignment
from lebench.text.transcript import Alternatives, Skippable, Transcript, as_hypothesis, as_reference

# sclite gives a meaning to much punctuation. Escaping character by character keeps a fragment a prefix.
_SPECIAL = re.compile(r"[^A-Za-z0-9'-]")
_ESCAPED = re.compile(r"%(\d+)%")
_PATH = re.compile(r'<PATH id="\(u_(\d+)\)"[^>]*>\n(.*?)\n?</PATH>', re.DOTALL)
_STEP = re.compile(r'([CSDI]),(?:"([^"]*)")?,(?:"([^"]*)")?')
_LEAST_WORDS_AT_EACH_END = 5000


def _escape(word: str) -> str:
    return _SPECIAL.sub(lambda match: f"%{ord(match[0])}%", word)


def _unescape(word: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1])), word.strip("()"))


def _escaped(transcript: Transcript, is_nist: bool) -> Transcript:
    def convert(item: str | Skippable | Alternatives) -> str | Skippable | Alternatives:
        if item == "@" and is_nist:
            return item
        if isinstance(item, Alternatives):
            return Alternatives([_escaped(choice, is_nist) for choice in item.choices])
        return Skippable(_escape(item.word)) if isinstance(item, Skippable) else _escape(item)

    return list(map(convert, transcript))


def _alignment(path: str) -> Alignment:
    reference, hypothesis, operations = [], [], ""
    for operation, expected, found in _STEP.findall(path):
        operations += "O" if operation == "C" and not found else operation
        if operation != "I":  # sclite counts a hypothesis's own optional word as a correct reference word
            reference.append(_unescape(expected or found))
        if found:
            hypothesis.append(_unescape(found))
    return Alignment(reference, hypothesis, operations)


def _without_its_middle(reference: Transcript, hypothesis: Transcript) -> tuple[Transcript, list[str]]:
    """sclite miscounts or crashes past 32,767 words. Both ends of a loop are aligned, and the rest is inserted."""
    each_end = max(_LEAST_WORDS_AT_EACH_END, len(reference))
    if len(hypothesis) <= 2 * each_end:
        return hypothesis, []
    words = as_hypothesis(hypothesis)
    return [*words[:each_end], *words[each_end:][-each_end:]], words[each_end:-each_end]


def _with_middle(alignment: Alignment, middle: list[str]) -> Alignment:
    if not middle:
        return alignment
    half = len(alignment.hypothesis) // 2
    place = [index for index, operation in enumerate(alignment.operations) if operation in "CSI"][half]
    hypothesis = [*alignment.hypothesis[:half], *middle, *alignment.hypothesis[half:]]
    operations = alignment.operations[:place] + "I" * len(middle) + alignment.operations[place:]
    return Alignment(alignment.reference, hypothesis, operations)


def align_all(pairs: Sequence[tuple[Transcript, Transcript]], is_nist: bool) -> list[Alignment]:
    """As `sclite -D -F`, which for NIST's own files also ignores case and takes `@` for nothing."""
    require("sclite")
    shortened = [_without_its_middle(*pair) for pair in pairs]
    pairs = [(reference, ends) for (reference, _), (ends, _) in zip(pairs, shortened, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        for name, side in (("ref", 0), ("hyp", 1)):
            lines = (f"{as_reference(_escaped(pair[side], is_nist))} (u_{n})\n" for n, pair in enumerate(pairs))
            Path(folder, name).write_text("".join(lines), encoding="ascii")
        command = ["sclite", "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "rm", "-D", "-F", "-f", "0"]
        command += [*([] if is_nist else ["-s"]), "-o", "sgml", "stdout"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    paths = {int(number): path for number, path in _PATH.findall(done.stdout)}
    if done.returncode or len(paths) != len(pairs):
        raise UserError(f"sclite failed (status {done.returncode}): {done.stderr.strip()[-300:]}")
    return [_with_middle(_alignment(paths[number]), middle) for number, (_, middle) in enumerate(shortened)]
