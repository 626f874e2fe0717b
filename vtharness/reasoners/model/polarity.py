"""Whether the words bear out and, or and not. What they contradict is raised, and what they do not show is yielded."""

from collections.abc import Iterator, Sequence
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.time import Duration
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model.conversation import Fault

NEGATIONS = ("NOT", "WITHOUT", "EXCEPT", "NOR")

_SUBJECTS = ("TERM", "CODES", "SEX", "PLACE", "ENCOUNTER", "STUDY_DRUG", "DEATH")
_REACH = 6

Leaves = list[tuple[rules.Truth, bool]]


def doubts(rule: rules.Truth, words: Sequence[Word], counts_zero: bool) -> Iterator[str]:
    leaves = list(_leaves(rule, False))
    if not counts_zero:
        yield from _of_negation(leaves, words)
        yield from _of_denied_lists(rule, leaves, words)
    yield from _of_joins(rule, leaves, words)
    yield from _of_order(rule, leaves, words)


def _of_negation(leaves: Leaves, words: Sequence[Word]) -> Iterator[str]:
    places = [place for place, word in enumerate(words) if word.type in NEGATIONS]
    negates = any(is_negated for _, is_negated in leaves)
    # A "not" with no subject or record after it may be about taking part: "... is of no use to us".
    plain = [one for one in places if any(map(_is_deniable, words[one + 1 : one + _REACH]))]
    if plain and not negates:
        raise Fault(f'The passage says "{words[plain[0]].text}", but the logic negates nothing.')
    if places and not plain and (not negates or "WORD" in [word.type for word in words[places[-1] :]]):
        yield f'it takes "{words[places[0]].text}" to {"negate a test" if negates else "negate no test"}'
    if negates and not places:
        yield "it negates a test"

    def ways(word: Word) -> set[bool]:
        return {is_negated for leaf, is_negated in leaves if _is_about(leaf, word)}

    for place in places:
        following = [one for one in words[place + 1 : place + 1 + _REACH] if one.type in _SUBJECTS]
        if following and ways(following[0]) == {False}:
            yield f'it does not apply "{words[place].text}" to "{following[0].text}"'
    for word in words[: places[0]] if places and len(leaves) > 1 else ():
        if word.type in _SUBJECTS and ways(word) == {True}:
            yield f'it negates "{word.text}"'


def _is_deniable(word: Word) -> bool:
    return word.type in _SUBJECTS or (word.type == "MARK" and word.value != "drug")


def _of_denied_lists(rule: rules.Truth, leaves: Leaves, words: Sequence[Word]) -> Iterator[str]:
    """ "No A or B" denies both."""
    types = [word.type for word in words]
    denial = next((place for place, kind in enumerate(types) if kind in ("NOT", "WITHOUT")), len(types))
    link = next((place for place in range(denial, len(types)) if types[place] in ("OR", "NOR")), None)
    if (
        link is None
        or {"COMMA", "SEMICOLON", "AND", "BUT"} & set(types[denial:link])
        or "NOT" in types[link : link + 3]
    ):
        return
    following = [one for one in words[link : link + _REACH] if one.type in _SUBJECTS][:1]
    is_affirmed = any(not is_negated for leaf, is_negated in leaves for one in following if _is_about(leaf, one))
    either = any(sum(isinstance(part, rules.Not) for part in one.rules) > 1 for one in find(rule, rules.AnyOf))
    not_both = any(isinstance(one.rule, rules.AllOf) for one in find(rule, rules.Not))
    if is_affirmed or either or not_both:
        yield f'it does not read "{words[denial].text} ... {words[link].text}" as denying each'


def _of_order(rule: rules.Truth, leaves: Leaves, words: Sequence[Word]) -> Iterator[str]:
    """Numbers stand in the order of what they are about."""
    sexed = [one for one in find(rule, rules.AllOf) if sum(isinstance(part, rules.Sex) for part in one.rules) == 1]
    parts: list[tuple[rules.Truth, object]] = [(find(one, rules.Sex)[0], one) for one in sexed]
    parts = parts if len(parts) > 1 else [(leaf, leaf) for leaf, _ in leaves]
    numbers = [word.value if word.type == "NUMBER" else None for word in words]
    for kind, name in ((rules.Limit, "value"), (Duration, "amount")):
        placed = []
        for subject, owner in parts:
            named = [place for place, word in enumerate(words) if word.type in _SUBJECTS and _is_about(subject, word)]
            own = [abs(getattr(one, name)) for one in find(owner, kind)]
            if len(named) == 1 and own and numbers.count(own[0]) == 1:
                placed.append((named[0], numbers.index(own[0])))
        if any(one[0] < other[0] and one[1] > other[1] for one in placed for other in placed):
            yield "it gives each number to another subject than their order suggests"


def _of_joins(rule: rules.Truth, leaves: Leaves, words: Sequence[Word]) -> Iterator[str]:
    said = {word.type for word in words}
    is_negated = bool(said & set(NEGATIONS))
    says_or = said & {"OR", "EITHER", "NOR", "SLASH", "FOLLOWING", "STUDY_DRUG", "OUTSIDE", "COLON"}
    offers: list[rules.AnyOf | rules.AtLeast] = [*find(rule, rules.AnyOf), *find(rule, rules.AtLeast)]
    lists = [one for one in find(rule, rules.Events) if len(one.concepts) > 1]
    demands = find(rule, rules.AllOf)
    if offers and not says_or:
        yield 'the words have no plain "or", and it uses one'
    has_ranges = any(len(getattr(leaf, "test", ())) > 1 for leaf, _ in leaves)
    if "OR" in said and demands and not (offers or lists or has_ranges or is_negated or "AND" in said):
        raise Fault('The passage says "or", and the logic says "and".')
    if lists and "AND" in said and not (says_or or is_negated) and sum(one.type == "TERM" for one in words) > 1:
        yield 'it reads "and" as "or"'
    is_mixed = any(find(one.rules, rules.AnyOf) for one in demands) or any(
        find(one.rules, rules.AllOf) for one in offers
    )
    if is_mixed and {"AND", "OR"} <= said and not said & {"COLON", "LPAR", "COMMA"}:
        is_inside = "EITHER" in said and all(not find(one.rules, rules.AllOf) for one in offers)
        yield from ['it chooses how "and" and "or" group'] * (not is_inside)
    if "EXCEPT" in said and not any(isinstance(part, rules.Not) for one in demands for part in one.rules):
        yield 'it does not read the exception as "and not"'
    if find(rule, rules.IfThen) and "IF" not in said:
        yield "it makes one test depend on another"
    is_nested = sum(word.type == "COLON" for word in words) > 1
    for place, word in enumerate(words):
        before = [one for one in words[max(place - 3, 0) : place] if one.type not in ("OF", "POST_CMP")][-1:]
        if (
            before
            and len(leaves) > 1
            and (word.type == "FOLLOWING" or (word.type, words[place - 1].type) == ("COLON", "OF"))
        ):
            wants_all = before[0].type == "BOTH" or before[0].value == "all"
            wants_one = before[0].type in ("EITHER", "NUMBER", "NOT") or before[0].value == "any"
            if (wants_all and not demands) or (wants_one and not offers and not (is_negated and _all_negated(demands))):
                raise Fault(f'The logic does not join its tests as "{before[0].text} of the following" says.')
            if wants_one and demands and not (is_negated or said & {"AND", "BOTH", "WITH"} or is_nested):
                yield 'it joins tests with "and"'


def _all_negated(demands: Sequence[rules.AllOf]) -> bool:
    return any(all(isinstance(part, rules.Not) for part in one.rules) for one in demands)


def _is_about(leaf: rules.Truth, word: Word) -> bool:
    concepts = find(leaf, Concept)
    value: Any = word.value
    if word.type == "TERM":
        return bool({one.name for one in value} & {one.name for one in concepts})
    if word.type == "CODES":
        return any(code.is_same(value[0]) for one in concepts for code in one.codes)
    return value in (getattr(leaf, "sex", ""), getattr(leaf, "encounter", ""), *(one.name for one in concepts))


def _leaves(rule: rules.Truth, is_negated: bool) -> Iterator[tuple[rules.Truth, bool]]:
    match rule:
        case rules.Not():
            yield from _leaves(rule.rule, not is_negated)
        case rules.AllOf() | rules.AnyOf() | rules.AtLeast():
            for part in rule.rules:
                yield from _leaves(part, is_negated)
        case rules.IfThen():
            yield from _leaves(rule.condition, is_negated)
            yield from _leaves(rule.then, is_negated)
        case _:
            yield rule, is_negated
