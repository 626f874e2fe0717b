"""A PDF's lines as paragraphs and list items, across page breaks."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from vtharness.documents.blocks import ends_open, marker_of
from vtharness.documents.markup import Paragraph, names_a_side
from vtharness.documents.pdf_lines import COLUMN_GAP, Line

_COMPOUND_STARTS = frozenset("non anti post follow all new high low long short first second on in end self".split())
_SIDE_BY_SIDE = "Inclusions and exclusions stand side by side without ruled lines. Check each criterion's side."


class Joiner:
    """Knows the whole document's line spacing and words."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._words = {word for line in lines for word in re.findall(r"[\w-]+", line.text.lower())}
        self._whole_words = {word for line in lines for word in re.findall(r"(?<= )\w+(?= )", line.text.lower())}
        steps = Counter(
            round((two.base - one.base) / two.size, 1) for one, two in pairwise(lines) if _is_full(one, two)
        )
        self._spacing = max(
            (step for step in steps if 0.9 < step < 2.6), key=lambda step: (steps[step], -step), default=1.3
        )
        self._numbers = {0}

    def paragraphs(self, lines: Iterable[Line]) -> list[Paragraph]:
        found: list[Paragraph] = []
        first: Line | None = None
        last: Line | None = None
        for line in lines:
            if first and last and self._continues(found[-1].text, first, last, line):
                found[-1].text = self._joined(found[-1].text, line.text)
                found[-1].is_bold &= line.is_bold
            else:
                is_two_sided = COLUMN_GAP in line.text and re.search(
                    r"(?i)inclu.*\|.*exclu|exclu.*\|.*inclu", line.text
                )
                doubt = _SIDE_BY_SIDE if is_two_sided else ""
                # Numbers are often set flush right, so that "10." starts left of "9." and only their text lines up.
                is_sibling = (
                    first and first.hang > first.left and abs(first.hang - line.hang) < 1 < line.hang - line.left
                )
                indent = found[-1].indent if is_sibling else line.left
                indent -= 6 * (not marker_of(line.text))
                found.append(Paragraph(line.text, "", indent, 0, line.is_bold, line.size, line.page, doubt))
                self._numbers |= {int(number) for number in re.findall(r"^\(?(\d+)[.)]", line.text)}
                first = line
            last = line
        return found

    def _continues(self, text: str, first: Line, last: Line, line: Line) -> bool:
        step = (line.base - last.base) / line.size
        is_next_page = line.page != last.page or step < -1
        if abs(line.size - last.size) > 0.6 or not (is_next_page or 0.5 < step < self._spacing + 0.22):
            return False
        if names_a_side(line.text):
            return False
        is_unfinished = ends_open(text) or text.count("(") > text.count(")")
        is_full = _is_full(last, line)
        if marker := marker_of(line.text):
            is_bracket_closed = marker.endswith(")") and marker[0] != "(" and text.count("(") > text.count(")")
            number = re.fullmatch(r"\(?(\d+)[.)]", marker)
            is_in_sequence = not number or int(number[1]) - 1 in self._numbers
            is_a_dash = (
                marker in "-–—+" and text[-1].isdigit() and line.text[2:3].isdigit() and line.left > first.left + 2
            )
            is_decimal = marker[0].isdigit() and marker[-1].isdigit() and is_unfinished
            is_enumerated = marker[0] == "(" and not marker_of(text) and re.search(r"\((?:1|a|i)\) ", text)
            is_text = is_bracket_closed or is_a_dash or is_decimal or is_enumerated
            return is_full and bool(is_text or (not is_in_sequence and text[-1] not in ".:;"))
        if any(COLUMN_GAP in one.text or re.fullmatch(r"[-=_*]{3,}", one.text) for one in (line, last)):
            return False
        if (
            (line.text[0].islower() or line.text[0] == "(")
            and text[-1] not in ".:;"
            and (is_full or len(last.text) > 50 or is_unfinished)
        ):
            return True
        if last.is_bold != line.is_bold and not is_unfinished:
            return False
        if first.hang > first.left and not is_next_page and line.left > first.left + 2:
            return is_full or is_unfinished or len(last.text) > 50 or not line.text[0].isupper()
        is_labelled = re.match(r"[A-Z][\w ,-]{0,30}:", line.text)
        is_outside = (
            first.hang > first.left and line.text[0].isupper() and line.left < first.hang - 2 and text[-1] == "."
        )
        is_cut = is_unfinished and text[-1] != "," and (len(last.text) > 50 or not line.text[0].isupper())
        return is_cut or (is_full and not is_labelled and not is_outside)

    def _joined(self, text: str, more: str) -> str:
        broken, rest = re.search(r"(\w+)[-‐\xad]$", text[-60:]), re.match(r"\w+", more)
        if not broken or not rest:
            return text + " " * (not re.search(r"\S[/–]$|\bday [-−]$", text)) + more
        start, end = broken[1].lower(), rest[0].lower()
        is_compound = (
            not (start + rest[0]).isalpha()
            or not rest[0].islower()
            or f"{start}-{end}" in self._words
            or (start + end not in self._words and (start in _COMPOUND_STARTS or end in self._whole_words))
        )
        return text[:-1] + "-" * (is_compound and text[-1] != "\xad") + more


def _is_full(line: Line, following: Line) -> bool:
    return line.right + following.first_word + line.size > line.edge
