"""Read a file that has a text for each id, as people save one. A file that may be something else is refused."""

import re
from collections.abc import Container, Sequence
from pathlib import Path

from lebench.data.delimited import cells_of, rows_of
from lebench.data.textfile import parse_keyed
from lebench.errors import UserError

_ID_NAMES = re.compile(
    r"(?:utt|utterance|audio|file|segment|clip|wav|sample|sentence)_?id"
    r"|id|identifiant|key|utt|utterance|segment|name|nom|file|file_?name|fichier|path|audio|audio_filepath|wav"
)
_TEXT_NAMES = re.compile(
    r"(?:texte?|sentence|phrase|transcript(?:ion)?|word|wrd|translation|traduction|concept|label"
    r"|r[eé]f(?:[eé]rence)?|hyp(?:oth[eè]s[ei])?|pred(?:iction|_text)?|output|target|asr)s?"
)
_ID_THEN_SEPARATOR = re.compile(r'\s*("[^"]+"|[^\s,;|"]+)([,;|])')
_WORD = re.compile(r"[\"«(¿¡-]*[^\W\d_]*(?:['’-][^\W\d_]*)*[,.;:!?…»\")]*")
_PLAIN_ID = re.compile(r"[a-z]+(?:-[a-z]+)*|[A-Z]+")
_FIRST_WORDS = """le la les un une des du de ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre vos
    leur leurs je tu il elle on nous vous ils elles moi toi lui cela ceci qui que quoi quel quelle quand comment
    pourquoi combien et ou mais donc or ni car si en dans sur sous avec sans pour par chez vers au aux oui non merci
    bonjour bonsoir salut euh ben bah bon alors puis enfin voici tout tous toutes chaque ne pas plus bien demain hier
    ici est the it we you he she they this that yes hello thank and but"""
_JSON_OR_SUBTITLES = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*[\[{]\s*$|[\d:.,]+ --> ')
_WITH_TIMES = re.compile(r"\S+(?:\s+\d+[.,]\d+){2}(?:\s|$)")
_SPEAKER = re.compile("speaker|spk|locut")
_MOST_TITLE_LINES = 5


def _header(lines: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """Its place, its separator and its names."""
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in "\t;,| " if line.strip() else "":
            names = [re.sub(r"[ -]", "_", name.strip(' "').lower()) for name in line.strip(" ").split(separator)]
            names = [name for name in names if name] if separator == " " else names
            if not names[0] and not any(map(_ID_NAMES.fullmatch, names)):
                names[0] = "id"  # pandas gives its index no name
            is_id_and_other = len(names) == 2 and separator != " " and _ID_NAMES.fullmatch(names[0]) and not index
            has_text = any(map(_TEXT_NAMES.fullmatch, names)) or (is_id_and_other and names[1].isalpha())
            if any(map(_ID_NAMES.fullmatch, names)) and has_text and (separator != " " or len(names) == 2):
                return index, separator, names
    return None


def _add(table: dict[str, str], key: str, text: str, where: str) -> None:
    if not key or key in table:
        raise UserError(f"{where}: the id {key} is repeated" if key else f"{where}: the id is empty")
    table[key] = " ".join(text.split())


def _read_columns(path: Path, lines: list[str], index: int, separator: str, names: list[str]) -> dict[str, str]:
    if separator == " ":
        return parse_keyed([""] * (index + 1) + lines[index + 1 :], path)
    ids = [place for place, name in enumerate(names) if _ID_NAMES.fullmatch(name)]
    texts = [place for place, name in enumerate(names) if _TEXT_NAMES.fullmatch(name)] or [1 - ids[0]]
    key = names.index("id") if "id" in names else ids[0]
    rows = list(rows_of(path, lines, index + 1, separator, len(names), key + 1))
    # A column of sentences under another name may be a translation, or a system's output.
    others = (place for place, name in enumerate(names) if place not in (*ids, *texts) and not _SPEAKER.search(name))
    texts += [place for place in others if 2 * sum(cells[place].count(" ") > 1 for _, cells in rows) > len(rows)]
    if len(texts) > 1:
        raise UserError(f"{path}:{index + 1}: both {names[texts[0]]} and {names[texts[1]]} could be the text: keep one")
    table: dict[str, str] = {}
    for number, cells in rows:
        _add(table, cells[key], cells[texts[0]], f"{path}:{number}")
    return table


def _separator(filled: list[str]) -> str | None:
    """The one that ends the id on every line, if it is not a space."""
    starts = []
    for line in filled:
        if not (start := _ID_THEN_SEPARATOR.match(line)):
            return None
        starts.append(start.groups())
    separators = {separator for _, separator in starts}
    # Kaldi's ids may hold such a character, as in `anne|1`, but then they start alike.
    return separators.pop() if len(separators) == 1 and len(set(starts)) == len(starts) else None


def _read_without_header(path: Path, lines: list[str], separator: str) -> dict[str, str]:
    rows = [(number, cells_of(line, separator)) for number, line in enumerate(lines, 1) if line.strip(f" {separator}")]
    # In a sentence, a space follows a comma.
    if all(len(cells) > 2 and cells[2][:1].strip() for _, cells in rows):
        advice = "add a header that names `id` and `text`, or pass --ids if the id ends at the first space"
        raise UserError(f"{path}:{rows[0][0]}: more than two columns; {advice}")
    table: dict[str, str] = {}
    for number, (key, *text) in rows:
        _add(table, key.strip(), separator.join(text).rstrip(separator), f"{path}:{number}")
    return table


def _refuse_words_as_ids(path: Path, keys: list[str]) -> None:
    words = [key for key in keys if _WORD.fullmatch(key)]
    if 2 * len(words) <= len(keys):
        return
    common = set(_FIRST_WORDS.split())
    for word in words:
        if word.lower() in common or not _PLAIN_ID.fullmatch(word):
            raise UserError(
                f"{path}: its lines start with words, such as '{word}', and seem to have no ids. "
                "Pass --lines to go line by line, or --ids if these are ids"
            )


def read_texts(path: Path, lines: list[str], has_ids: bool, known_ids: Container[str] = ()) -> dict[str, str]:
    """Kaldi's `id words`, or a table. With `has_ids`, or in a data directory, it is taken for Kaldi's."""
    is_in_data_dir = path.name.startswith("text") and (path.parent / "utt2spk").is_file()
    if has_ids or is_in_data_dir:
        return parse_keyed(lines, path)
    filled = [line for line in lines if line.strip(" \t,;")]
    if any(map(_JSON_OR_SUBTITLES.match, filled[:3])):
        raise UserError(f"{path}: expected lines with an id and then words, and found JSON or subtitles")
    if header := _header(lines):
        return _read_columns(path, lines, *header)
    separator = "\t" if all("\t" in line for line in filled) else _separator(filled)
    if not separator or not filled:
        if filled and all(map(_WITH_TIMES.match, filled)):
            raise UserError(f"{path}: each id is followed by two times; remove them, or pass --ids if they are words")
        _refuse_words_as_ids(path, [key for line in filled if (key := line.split(None, 1)[0]) not in known_ids])
        return parse_keyed(lines, path)
    table = _read_without_header(path, lines, separator)
    if separator != "\t":
        _refuse_words_as_ids(path, list(table))
    return table
