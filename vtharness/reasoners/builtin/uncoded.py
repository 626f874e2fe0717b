"""The names that a question wants codes for, and where they stand in the passage."""

import re
from collections.abc import Iterable, Iterator, Mapping

from vtharness.contracts.concepts import Code
from vtharness.contracts.questions import CODES_FOR, Question, without_history
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.builtin.names import Key, key_of, names_of
from vtharness.reasoners.builtin.nearest import has_examples, with_codes

OF_A_CLASS = "the class "
_RUN, _WORD = Regex(r"\w[\w'’ -]*"), Regex(r"\w[\w'’]*")
_BRACKET = Regex(r" ?\(([^()]*)\)")
_LONGEST_NAME = 10


def with_uncoded(question: Question, terms: Terminology) -> Question:
    if not question.topic.startswith(CODES_FOR):
        return question
    offered = [name for name in question.lists if not name.startswith(OF_A_CLASS)]
    said = question.topic.removeprefix(CODES_FOR).strip()
    names = offered or ([said] if has_examples(said) else said.split(", "))
    # A procedure's list and that of its history are offered for one name.
    names = [name for name in names if all(name != without_history(one) for one in names if one != name)]
    keys = {name: same_for(without_history(name), terms) for name in names}
    spellings: dict[Key, set[str]] = {}
    for words in _names_in(question.words, keys.values(), terms):
        spellings.setdefault(same_for(words, terms), set()).add(words)
    found = {name: spellings.get(key, set()) for name, key in keys.items()}
    uncoded = {name: min(words) if len(words) == 1 else "" for name, words in found.items()}
    return question.model_copy(update={"uncoded": uncoded})


def same_for(name: str, terms: Terminology) -> Key:
    """The same for all of a condition's names and spellings."""
    return key_of(names_of(terms).listed(name) or name)


def _names_in(text: str, wanted: Iterable[Key], terms: Terminology) -> Iterator[str]:
    """The longest at each place, so that "type 2 diabetes" hides "diabetes"."""
    keys, listed = set(wanted), names_of(terms).listed
    for run in _RUN.findall(text):
        words, end = [one for one in _WORD.finditer(run) if key_of(one[0])], 0
        for place, first in enumerate(words):
            for last in reversed(words[place : place + _LONGEST_NAME]) if first.start() >= end else ():
                if listed(name := run[first.start() : last.end()]) or key_of(name) in keys:
                    end = last.end()
                    yield name
                    break


def coded(question: Question, codes: Mapping[str, str]) -> str | None:
    """Its words with the codes after each of these names. None if a place is not plain."""
    words: str | None = question.words
    for name, own in codes.items():
        if len(codes) > 1 and not question.uncoded.get(name):
            return None
        words = words and with_codes(words, question.uncoded.get(name) or name, own)
    return words


def with_answered_codes(question: Question, codes: str) -> str | None:
    """Codes alone are an answer only where one name lacks them."""
    return coded(question, {", ".join(question.uncoded) or question.topic.removeprefix(CODES_FOR): codes})


def codes_given(question: Question, words: str) -> dict[str, str]:
    """By name, if the new words are the question's with codes after each of its names, and nothing else."""
    slots = {name: f"\0{place}\0" for place, name in enumerate(question.uncoded)}
    pattern = re.sub(r"\0(\d+)\0", r"(?P<of\1>[^()]+)", re.escape(coded(question, slots) or ""))
    found = re.fullmatch(pattern, words) if slots and pattern else None
    given = {name: found[f"of{place}"] for place, name in enumerate(slots)} if found else {}
    return given if all(map(only_codes, given.values())) else {}


def only_codes(text: str) -> tuple[Code, ...]:
    """None, if it has anything else."""
    found = read_codes(text := normalised(text), 0)
    return found[0] if found and found[1] == len(text) else ()


def without_codes(text: str) -> list[str]:
    """Its words, but for the brackets that hold only codes."""
    return _BRACKET.sub(lambda one: "" if only_codes(one[1]) else one[0], text).rstrip(". ").split()
