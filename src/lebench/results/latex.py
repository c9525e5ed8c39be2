"""A table as LaTeX, in the style of booktabs. Users' text stays text."""

import itertools
import re
import textwrap
import unicodedata

from lebench.results.formats import Cell, Row, Table, printable

PREAMBLE = "% These tables need \\usepackage{booktabs} and \\usepackage{graphicx}.\n"
_HEADING_WIDTH = 18  # in characters, beyond which a heading takes another line
_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be taken for arguments of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "≈": r"$^\approx$",
    "§": r"$^\S$",
    "¶": r"$^\P$",
    "≥": r"$\geq$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
}
# pdflatex stops at a Greek letter, and names of settings often have one.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_ESCAPES |= {letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)}
_TRANSLATION = str.maketrans(_ESCAPES)


def _text(text: str) -> str:
    escaped = unicodedata.normalize("NFC", printable(text)).translate(_TRANSLATION)
    return re.sub("-(?=-)", "-{}", escaped)


def _cell(cell: str | Cell) -> str:
    """Marks hang to the right, so that the digits of a column stay in line."""
    if isinstance(cell, str):
        return _text(cell[:-1]) + r"\rlap{*}" if re.fullmatch(r"[-\d. ±]+\*", cell) else _text(cell)
    number = cell.number.replace("-", "$-$")
    text = rf"\textbf{{{number}}}" if cell.is_best else number
    if cell.spread:
        text += rf" {{\scriptsize {_text(cell.spread).replace('-', '$-$')}}}"
    marks = _text(cell.marks).replace("?", "$^?$")
    return text + (rf"\rlap{{{marks}}}" if marks else "")


def _heading(text: str) -> str:
    words, marks = re.split(r" ?(?=[†‡]*$)", text, maxsplit=1)
    lines = [
        _text(line) for line in textwrap.wrap(words, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
    ]
    stacked = r"\shortstack[r]{" + r"\\".join(lines) + "}" if len(lines) > 1 else "".join(lines)
    return stacked + _text(marks)


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _spanning_lines(spans: list[str]) -> list[str]:
    """A line of headings that each cover several columns, and the rules under them."""
    cells = []
    rules = []
    first = 1
    for span, columns in itertools.groupby(spans):
        count = len(list(columns))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_text(span)}}}")
        if span:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [_line(cells), " ".join(rules)]


def _header(table: Table) -> list[str]:
    rows: list[Row] = list(table.rows[: table.header_lines])
    lines = []
    if table.spans:
        lines = _spanning_lines(list(table.spans))
        rows[0] = [str(cell).removeprefix(span).strip() for cell, span in zip(rows[0], table.spans, strict=True)]
    return lines + [_line([_heading(str(cell)) for cell in row]) for row in rows]


def _tabular(table: Table) -> list[str]:
    alignment = "l" * table.text_columns + "r" * (len(table.rows[0]) - table.text_columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_header(table)]
    for number, row in enumerate(table.rows[table.header_lines :], table.header_lines):
        if number in (table.header_lines, table.rule_before):
            lines.append(r"\midrule")
        lines.append(_line([_cell(cell) for cell in row]))
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def latex(table: Table) -> str:
    """The user's document numbers its tables. One that is wider or taller than the page is shrunk."""
    title = re.sub(r"^Table \d\. ", "", table.title)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_text(title)}.}}",
        rf"\label{{tab:{table.name.removeprefix('table_').replace('_', '-')}}}",
        r"\smallskip",
        r"\sbox0{%",
        *_tabular(table),
        "}",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\dimexpr\ht0+\dp0>0.8\textheight\sbox0{\resizebox*{!}{0.8\textheight}{\usebox0}}\fi",
        r"\usebox0",
    ]
    if notes := table.notes_with_bold:
        lines += [r"\par\smallskip", r"\parbox{\linewidth}{\footnotesize", *map(_text, notes), "}"]
    return "\n".join([*lines, r"\end{table*}", ""])
