"""Cuts a passage where its own punctuation does, and hands the pieces to the reader of criteria."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from vtharness.contracts import rules
from vtharness.contracts.base import find, first_problem
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.joining import Contradiction
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Window
from vtharness.documents.blocks import Text
from vtharness.reasoners.briefs import CODES_FOR, USE_THE_LIST, Doubt
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.criteria import read_criterion
from vtharness.reasoners.builtin.events import HOW_TO_ADD_CODES
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word, normalised

_OR_YOUR_OWN = f" Or give your own. {HOW_TO_ADD_CODES}"
# What follows a comma and still belongs to the item before it.
_CONTINUES = Regex(
    r"(?i)(?:defined|identified|ascertained|measured|recorded|assessed|modell?ed|coded|as|i\.e|that is|namely|which"
    r"|ever|in|within|during|at(?! least| most)|before|after|ICD|SNOMED|given|ordered|inclusive)\b(?!-hospital)"
)


@contextmanager
def as_questions() -> Iterator[None]:
    """The five products do not rest on these passages, so no fault in one ends the run."""
    try:
        yield
    except ValidationError as error:
        raise Unread(f"{first_problem(error).rpartition(': ')[2].capitalize()}.") from None
    except Contradiction as clash:
        raise Unread(f"{clash} Keep the primary one.") from None
    except InputError as error:
        raise Unread(str(error)) from None


def listing(offers: list[Doubt]) -> str:
    return "\n".join(one.text.replace(_OR_YOUR_OWN, "") for one in offers)


def tidy(item: Text) -> Text:
    return Text(normalised(item.text), children=[tidy(child) for child in item.children])


def trimmed(text: str) -> str:
    """Without the punctuation and conjunctions that tie it to its neighbours."""
    return re.sub(r"(?i)^(?:[\s,;:]|(?:and|or)\b)+|(?:[\s,;:.]|(?<=[\s,;])(?:and|or))+$", "", text)


def bracketed(text: str) -> tuple[str, str]:
    """What stands before a closing pair of brackets, and what inside. The second is empty if there is none."""
    depth = 0
    for place in range(len(text) - 1, -1, -1) if text.endswith(")") else ():
        depth += (text[place] == ")") - (text[place] == "(")
        if not depth:
            return text[:place].strip(), text[place + 1 : -1].strip()
    return text, ""


@dataclass(frozen=True)
class Reader:
    """Every text that it takes is normalised."""

    language: Language
    context: Context
    look_back: Window | None = None
    """What a heading gives the covariates under it."""
    instead: list[str] = field(default_factory=list)
    """Lists that answers put in the place of unread covariates, and that are yet to be used."""
    offers: dict[str, Doubt] | None = None
    """By topic: the terminology's lists that have stood in, for `confirm`. With None, each is asked about at once."""

    def outermost(self, text: str) -> Iterator[Word]:
        """The words outside brackets, with the opening brackets. The "and" of "between" is left out."""
        depth, is_range, indent = 0, False, len(text) - len(text.lstrip())
        for word in self.language.words(text):
            if not depth and not (is_range and word.type == "AND"):
                yield replace(word, start=word.start + indent, end=word.end + indent)
            is_range = word.type == "BETWEEN" or (is_range and word.type != "AND")
            depth += (word.type == "LPAR") - (word.type == "RPAR")

    def has(self, text: str, *types: str) -> bool:
        return any(word.type in types for word in self.outermost(text))

    def split(self, text: str, *types: str) -> list[str]:
        pieces, start = [], 0
        for word in self.outermost(text):
            if word.type in types and not (word.type == "COMMA" and _CONTINUES.match(text[word.end :].lstrip())):
                pieces.append(text[start : word.start])
                start = word.end
        return [one for piece in (*pieces, text[start:]) if (one := trimmed(piece))]

    def listed(self, text: str) -> list[str]:
        """The items of "A, B and C". Where semicolons divide a list, they divide lists."""
        return self.split(text, "SEMICOLON", "COMMA", "AND")

    def partition(self, text: str, *types: str) -> tuple[str, str]:
        """Around the first such word. The second part is empty if there is none."""
        word = next((one for one in self.outermost(text) if one.type in types), None)
        return (trimmed(text[: word.start]), text[word.end :].strip(" ,:")) if word else (text, "")

    def rule(self, text: str, direction: str) -> rules.Truth:
        """`direction` is that of a window that names none."""
        given = {
            topic: one
            for topic, one in self.context.answers.items()
            if self.offers is None or not topic.startswith(CODES_FOR)
        }
        answers = {**given, **dict.fromkeys(self.offers or (), USE_THE_LIST), "direction": direction}
        try:
            reading = read_criterion(text, "inclusion", self.language, replace(self.context, answers=answers))
        except Undecided as undecided:
            doubt = undecided.doubt
            if self.offers is None or USE_THE_LIST not in doubt.options or doubt.topic in self.offers:
                raise
            self.offers[doubt.topic] = doubt
            return self.rule(text, direction)
        if reading.if_unknown or isinstance(reading.rule, rules.Unrecordable):
            raise Unread("It reads as an eligibility criterion. Name only what is to be found in the records.")
        return reading.rule

    def window(self, text: str) -> Window | None:
        """None unless the text is a window and nothing else."""
        try:
            rule = self.rule(f"ICD-10 A00 {text}", "before")
        except Undecided:
            return None
        is_plain = isinstance(rule, rules.Exists) and rule.events == rules.Events(
            concepts=rule.events.concepts[:1], window=rule.events.window
        )
        return find(rule, rules.Events)[0].window if is_plain else None

    def offered_in(self, reading: object) -> list[Doubt]:
        names = {one.name for one in find(reading, Concept) if one.codes}
        return [doubt for topic, doubt in (self.offers or {}).items() if any(name in topic for name in names)]

    def confirm(self, reading: object, *ways_out: str) -> str:
        """Asks once about all the lists that the reading rests on."""
        if not (offers := self.offered_in(reading)):
            return USE_THE_LIST
        names = dict.fromkeys(one.topic.removeprefix(CODES_FOR).strip() for one in offers)
        lists = {name: codes for one in offers for name, codes in one.lists.items()}
        topic, text = f"{CODES_FOR} {', '.join(names)}", listing(offers) + _OR_YOUR_OWN
        return self.chosen(topic, text, USE_THE_LIST, *ways_out, lists=lists)

    def chosen(
        self, topic: str, text: str, *options: str, default: str | None = None, lists: dict[str, str] | None = None
    ) -> str:
        if (answer := self.context.answers.get(topic, "")) not in options:
            raise Undecided(Doubt(topic=topic, text=text, options=options, default=default, lists=lists or {}))
        return answer
