"""Covers a text with known phrases. Methods and follow-up are set phrases in almost any order, so need no grammar."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from vtharness.contracts.time import Duration
from vtharness.reasoners.builtin.effort import spend
from vtharness.reasoners.builtin.language import Unread

UNIT = r"(?:minutes?|mins?|hours?|hrs?|h|days?|d|weeks?|wks?|months?|mo|years?|yrs?|y)"
LENGTH = rf"\d+ (?:calendar |consecutive )?{UNIT}"

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(f"{_ONES} eighteen nineteen".split(), start=1)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_UNITS: dict[str, Any] = {"mi": "minutes", "h": "hours", "d": "days", "w": "weeks", "mo": "months", "y": "years"}
_TOKEN = re.compile(r"\d+(?:,\d{3})+\b|\d*\.?\d+(?:\.\d+)*(?:st|nd|rd|th)?|[^\W\d_][^\W_]*|[<>]=|\S")
_SILENT = frozenset(("the", "a", "an", "their", "its", "his", "her", "our", '"', "“", "”", ".", "*", "|", "-"))


def folded(text: str) -> str:
    """Normalised text as the phrases are written: lower case, digits, no articles or hyphens, spaces between tokens."""
    text = re.sub(r"'s\b|(?<=s)'|\bi\.e\b", "", text.lower())
    text = re.sub(r"(?<=[\d%])\s?-\s?(?=\d|\.\d)|(?<=\d(?:st|nd|th))-(?=\d)", " to ", text)
    text = re.sub(r"(?<![\w)])-(?=\d)", " minus ", text)
    one = r"\b(an?|(?:in|within|during|over|for)(?: the)?(?: next| following| subsequent)?|first)"
    text = re.sub(rf"{one} (?=(?:hour|day|week|month|year)\b(?![ -]\d))", r"\1 1 ", text)
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if token in _NUMBERS and _NUMBERS[token] < 10 and tokens and re.fullmatch(r"[2-9]0", tokens[-1]):
            tokens[-1] = str(int(tokens[-1]) + _NUMBERS[token])
        elif token not in _SILENT:
            tokens.append(str(_NUMBERS.get(token, token if token == "," else token.replace(",", ""))))
    return " ".join(tokens)


def duration(amount: str, unit: str) -> Duration:
    return Duration(amount=int(amount), unit=_UNITS.get(unit[:2]) or _UNITS[unit[0]])


def length_in(text: str) -> Duration:
    """Of "30 days", "day 30" or "the day after"."""
    if found := re.search(rf"(\d+) (?:calendar |consecutive )?({UNIT})\b", text):
        return duration(found[1], found[2])
    found = re.search(rf"\b({UNIT}) (?:\+ )?(\d+)", text)
    return duration(found[2], found[1]) if found else Duration(amount=1, unit="days")


def not_understood(words: Iterable[str], advice: str) -> Unread:
    quoted = ", ".join(f'"{one}"' for one in list(dict.fromkeys(words))[:6])
    return Unread(f"Not understood: {quoted}. {advice}", quoted)


@dataclass(frozen=True)
class Phrase:
    kind: str
    """`idle` for a word that says nothing, and `unknown`."""
    text: str


class Phrases:
    """A file of regular expressions over folded text.

    `NAME = ...` is a part, used as {NAME}, and may run on over indented lines. Under `kind:` each indented line is one
    wording of that kind. Under `idle:` stand the single words that say nothing.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self.pattern = cache(self._pattern)

    @cached_property
    def _entries(self) -> list[tuple[str, str, list[str]]]:
        text = "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in ("shared.txt", self._name))
        found = re.findall(r"(?m)^(\w[^=:\n]*?)( = |:$)(.*(?:\n .*)*)", text)
        return [(name, sign, [line.strip() for line in body.strip().split("\n")]) for name, sign, body in found]

    @cached_property
    def _idle(self) -> frozenset[str]:
        return frozenset(" ".join(next(lines for name, _, lines in self._entries if name == "idle")).split())

    @cached_property
    def _compiled(self) -> list[tuple[str, re.Pattern[str]]]:
        kinds = [(name, lines) for name, sign, lines in self._entries if sign == ":" and name != "idle"]
        return [(kind, self.pattern(line)) for kind, lines in kinds for line in lines]

    def _pattern(self, wording: str) -> re.Pattern[str]:
        parts = {name: "".join(lines) for name, sign, lines in self._entries if sign != ":"}
        while (longer := re.sub(r"\{([A-Z_]+)\}", lambda one: f"({parts[one[1]]})", wording)) != wording:
            wording = longer
        return re.compile(rf"(?<!\S)(?:{wording})(?!\S)")

    def search(self, text: str) -> list[Phrase]:
        return [Phrase(kind, found[0]) for kind, pattern in self._compiled if (found := pattern.search(text))]

    def cover(self, text: str) -> list[Phrase]:
        """`text` is folded. The longest phrase wins, and of two alike the first."""
        spend(len(self._compiled) * (1 + text.count(" ")))
        found, place = [], 0
        while place < len(text):
            matches = [Phrase(kind, one[0]) for kind, pattern in self._compiled if (one := pattern.match(text, place))]
            word = text[place:].partition(" ")[0]
            alone = Phrase("idle" if word in self._idle else "unknown", word)
            found.append(max(matches, key=lambda one: len(one.text), default=alone))
            place += len(found[-1].text) + 1
        return found
