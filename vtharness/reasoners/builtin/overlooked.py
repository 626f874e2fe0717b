"""Sentences that would pass for background, though the study would differ from what they say."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts.regex import Regex
from vtharness.reasoners.builtin import narrative
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.lines import Words
from vtharness.reasoners.builtin.titles import CRITERIA, DESIGN

_COMPARES = Regex(r"(?i)\b(?:compar|contrast|versus\b|vs\b|relative to\b|against\b)")
_PAIR = Regex(
    r"(?i)\b(?=([\w-]+) (?:(?:(?:is|are|will be) )?(?:compared|relative) )?(?:versus|vs\.?|against|to|with) ([\w-]+))"
)
_EVERY_PAIR = Regex(r"(?i)pair-?wise|\b(?:each|every|all) (?:possible )?pairs?\b|(?:with|to|against) each other")
_OF_EARLIER_WORK = Regex(r"(?i)background|introduction|rationale|references|amendment|history")
_OF_THE_DESIGN = Regex(r"(?i)design|method|population|cohort|setting|participants")
_WHO = (
    r"(?:patients|people|persons|subjects|participants|individuals|users|cohorts?|population|sample|study|analys[ie]s)"
)
_DIVIDES = (
    r"(?:separated?|split|stratif(?:y|ied)|(?:sub)?divided?|partition(?:ed)?|(?:restrict|limit|confine?)(?:e?d)?)"
)
_NARROWS = Regex(
    rf"(?i)\b{_WHO}\b[^.;]*\b(?:is|are|was|were|be) (?:\w+ )?{_DIVIDES} (?:\w+ )?(?:by|into|to|on|according)\b"
    rf"|\bwe (?:\w+ ){{0,2}}{_DIVIDES} (?:(?:[\w-]+ ){{0,2}}{_WHO}|by|to|on)\b"
)
_COMPARISONS = (
    "The study compares each arm with the last one, so it does not make every comparison named here. Set this aside "
    "to go on with those, and run the others as a study with the arms in another order."
)
_NARROWED = (
    "This restricts, splits or stratifies the cohort, and is not read. Give it as a criterion or as subgroups of the "
    "analysis, or set it aside to study the cohort whole."
)


def with_overlooked_asked(before: Sequence[Found], found: Sequence[Found], words_of: Words) -> list[Found]:
    """`before` holds the same passages as the walk routed them."""
    arms = [one.text for one in found if one.route == "arm"]
    asked = []
    for walked, one in zip(before, found, strict=True):
        is_ours = one.section.topic != "sealed" and not _OF_EARLIER_WORK.search(one.title)
        if is_ours and one.route in ("background", "note") and _names_other_comparisons(one.text, arms, words_of):
            one = replace(one, route="stray", doubt=_COMPARISONS)
        elif is_ours and one.route == "background" and _narrows(walked):
            one = replace(one, route="stray", doubt=_NARROWED)
        asked.append(one)
    return asked


def _narrows(one: Found) -> bool:
    topic = one.section.topic
    is_of_design = topic in (*CRITERIA, *DESIGN) or (topic == "other" and _OF_THE_DESIGN.search(one.title))
    only_names_arms = one.route == "summary" and not re.search(r"(?i)further|stratif|restrict|limit", one.text)
    return bool(is_of_design and not only_names_arms and _NARROWS.search(one.text))


def _names_other_comparisons(text: str, arms: Sequence[str], words_of: Words) -> bool:
    if not arms or not _COMPARES.search(text):
        return False
    # One sentence may name all the arms, with commas between them.
    if _EVERY_PAIR.search(text):
        return len(arms) > 2 or (len(arms) == 1 and "," in arms[0])
    named = [re.findall(r"[\w-]+", arm.casefold()) for arm in arms]

    def place(name: str) -> int | None:
        if len(name) > 1 and all(narrative.is_inert(word) for word in words_of(name)):
            return None
        if len(named) == 1:
            return named[0].index(name) if name in named[0] else None
        own = [at for at, words in enumerate(named) if name in words]
        return own[0] if len(own) == 1 else None

    places = [(place(first), place(second)) for first, second in _PAIR.findall(text.casefold())]
    pairs = [(first, second) for first, second in places if first is not None and second is not None]
    drugs = [place(word.text.casefold()) or 0 for word in words_of(arms[0]) if word.type == "TERM"]
    last = len(arms) - 1 or max([*drugs, *map(max, pairs)], default=0)
    return any(pair[0] != pair[1] and last not in pair for pair in pairs)
