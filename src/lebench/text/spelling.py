"""A user's spelling map or GLM, applied to whole words after the profile."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.text.transcript import Alternatives, Transcript, has_markup

_MOST_PASSES = 10
_SEPARATORS = ("\t", ";", r"(?<!\d),|,(?!\d)", r"\s+")  # the first that divides a line is taken
_COMMENT = re.compile(r'(?:^|[\s;,])"?#.*')
_HEADERS = {"from", "to", "old", "new", "source", "target", "spelling", "replacement", "avant", "après", "remplacement"}
_HEADERS |= {"variant", "variante", "graphie", "forme", "mot", "word", "correction", "original", "norme"}
_GLM_RULE = re.compile(r"(.*?)=>(\s*\[[^\]]*\]|(?:\{[^{}]*\}|[^{}])*?)\s*(?:/([^/]*)__(.*))?")


class Rule(NamedTuple):
    words: Transcript
    replacement: Transcript
    before: Transcript
    after: Transcript
    where: str


def _fields(line: str, where: str) -> list[str]:
    if "=>" in line:
        if not (rule := _GLM_RULE.fullmatch(line)):
            raise UserError(f"{where}: expected `A => B` or `A => B / left __ right`, without nested alternatives")
        return [re.sub(r"^\s*\[(.*)\]\s*$", r"\1", field or "") for field in rule.groups()]
    line = _COMMENT.sub("", line)
    for separator in _SEPARATORS:
        if len(columns := [cell.strip() for cell in re.split(separator, line) if cell.strip(" \t;,")]) > 1:
            break
    if len(columns) != 2:
        raise UserError(f"{where}: expected a spelling and its replacement, separated by a tab, a semicolon or a comma")
    return [*(re.sub(r'^"(.*)"$', r"\1", cell) for cell in columns), "", ""]


class SpellingMap:
    def __init__(self, path: Path, parse: Callable[[str], Transcript]) -> None:
        self._rules: dict[str, list[Rule]] = {}
        for number, line in enumerate(read_lines(path), 1):
            line, where = line.partition(";;")[0].strip(), f"{path}:{number}"
            if not _COMMENT.sub("", line).strip("\t;, ") or line.startswith("* "):
                continue
            words, replacement, before, after = _fields(line, where)
            if not self._rules and {words.lower(), replacement.lower()} <= _HEADERS:
                continue
            if re.search(r"\{[^}]*\{", replacement):
                raise UserError(f"{where}: alternatives cannot be nested")
            if "{" in replacement:
                replacement = re.sub(r"[{/}]", r" \g<0> ", replacement)
            rule = Rule(parse(words), parse(replacement), parse(before), parse(after), where)
            if rule.words and not has_markup(rule.words) and rule.words != rule.replacement:
                self._rules.setdefault(str(rule.words[0]), []).append(rule)

    def _rule_at(self, items: Transcript, index: int, plain_only: bool) -> Rule | None:
        item = items[index]
        candidates: Sequence[Rule] = self._rules.get(item, ()) if isinstance(item, str) else ()
        for rule in candidates:
            start, expected = index - len(rule.before), [*rule.before, *rule.words, *rule.after]
            fits = start >= 0 and items[start : start + len(expected)] == expected
            if fits and not (plain_only and has_markup(rule.replacement)):
                return rule
        return None

    def apply(self, items: Transcript, within_alternatives: bool = False) -> Transcript:
        """The first rule that fits wins. Rules apply until none fits, so a second pass changes nothing."""
        for _ in range(_MOST_PASSES):
            rewritten: Transcript = []
            index, last_rule = 0, None
            while index < len(items):
                rule = self._rule_at(items, index, plain_only=within_alternatives)
                rewritten += rule.replacement if rule else [items[index]]
                index += len(rule.words) if rule else 1
                last_rule = rule or last_rule
            if last_rule is None:
                return [
                    Alternatives([self.apply(choice, True) for choice in item.choices])
                    if isinstance(item, Alternatives)
                    else item
                    for item in items
                ]
            items = rewritten
        assert last_rule is not None
        raise UserError(f"{last_rule.where}: this rule's result is rewritten again without end")
