"""Reads an outcome whose parts must all happen, such as a diagnosis with a sign that it is severe."""

import re

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.drafts import ALL
from vtharness.reasoners.builtin.endpoints import events
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.language import Unread
from vtharness.reasoners.builtin.truths import some

EITHER, BOTH = "one outcome, when the first has happened", "one outcome, when all have happened"

_ONE_OF = r"(?:either|(?:at least |any )?(?:one|1)(?: or more)? of(?: the following)?:?|any of(?: the following)?:?) "
_PLUS = Regex(rf"(?i)(?:plus|together with|combined with|in combination with) |and (?=\(|{_ONE_OF})")
_WITH = Regex(r"(?i)(?:with|requiring|accompanied by|treated with|confirmed by) ")
_TIES = {
    "both happen during follow-up": "",
    "both happen on the same day": "on the same day as",
    "both happen in the same admission": "during the same admission as",
}


def _cut(reader: Reader, text: str, joiner: Regex) -> tuple[str, str] | None:
    """Around the first joiner outside brackets."""
    for place in (one.end() for one in re.finditer(" ", text)):
        found = joiner.match(text, place)
        if found and text.count("(", 0, place) == text.count(")", 0, place):
            first = trimmed(text[:place])
            # In "A or B plus C", it is unclear what C goes with.
            return None if reader.has(first, "OR", "COMMA") else (first, text[found.end() :])
    return None


def is_one_outcome(reader: Reader, text: str) -> bool:
    return bool(_cut(reader, text, _PLUS))


def ends_in_a_condition(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:with|accompanied|during|followed|position|as (?:the )?primary)\b", text))


def all_of(reader: Reader, text: str, is_dated: bool) -> rules.Truth | None:
    """`is_dated` where one part is said to date it, so that a plain "and" cannot mean several outcomes."""
    parts = _cut(reader, text, _PLUS) or (_cut(reader, text, Regex("(?i)(?:and|with) ")) if is_dated else None)
    if not parts:
        return None
    try:
        both = [events.rule_of(reader, Text(parts[0])), _second(reader, parts[1])]
    except Unread:
        if re.search(r"(?i)\bplus\b", text):
            raise
        return None
    # Trials also write a composite so: "stroke plus death".
    may_be_either = not is_dated and {one.domain for one in find(both, Concept)} <= {
        "diagnosis",
        "coded",
        "encounter",
        "death",
    }
    if may_be_either and reader.chosen("and", "It could be a composite, or need both parts.", EITHER, BOTH) == EITHER:
        return some(1, both)
    return some(ALL, both)


def _second(reader: Reader, text: str) -> rules.Truth:
    label, inside = bracketed(text)
    listed, is_a_choice = re.subn(f"(?i)^{_ONE_OF}", "", inside if inside and not label else text)
    if not is_a_choice:
        return all_of(reader, listed, is_dated=False) or events.rule_of(reader, Text(listed))
    members = reader.split(re.sub(r"(?i)\band/or\b", "or", listed), "COMMA", "SEMICOLON", "OR")
    return some(1, [events.rule_of(reader, Text(one)) for one in members])


def joined_by_with(reader: Reader, text: str) -> rules.Truth | None:
    """ "A with B" does not say how close together they are."""
    parts = _cut(reader, text, _WITH)
    try:
        both = [events.rule_of(reader, Text(parts[0])), _second(reader, parts[1])] if parts else []
    except Unread:
        return None
    if not parts or not all(isinstance(one, rules.Exists | rules.AnyOf | rules.Results | rules.Change) for one in both):
        return None
    options: dict[str, rules.Truth] = {}
    for option, tie in _TIES.items():
        other = re.sub(r"(?i)^an? ", "", parts[1])
        try:
            options[option] = events.rule_of(reader, Text(f"{parts[0]} {tie} any {other}")) if tie else some(ALL, both)
        except Unread:
            continue
    why = f'It does not say how close together "{parts[0]}" and "{parts[1]}" must be.'
    why += ' A length of time after them is the horizon. For one between them, write "A followed by B within 2 days".'
    return options[reader.chosen("together", why, *options)]
