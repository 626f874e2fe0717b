"""Keeps a heading's meaning on the passages that stand under it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item
from vtharness.reasoners.builtin import arms
from vtharness.reasoners.builtin.endpoints.outcomes import LABEL, is_about_follow_up
from vtharness.reasoners.builtin.endpoints.several import JOINS_INTO_ONE
from vtharness.reasoners.builtin.found import Found, Section
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.routing import Route, is_of_subgroups
from vtharness.reasoners.builtin.titles import ENDPOINTS, LISTS, Topic, label_of, timing_in, topic_of_label

# "Secondary infection" names none.
_NAMES_ITS_RANK = Regex(
    r"(?i)(?:the |our |an? |key |co-?)*(?:negative.control|(?:primary|main|secondary|safety|exploratory|tertiary|other"
    r"|additional)(?: ?:| (?:is|are)\b|(?: [\w-]+){0,2} (?:outcome|end[- ]?point)))"
)
_OF_EFFICACY = Regex(r"(?i)(?:the |our )?(?:efficacy|effectiveness)(?: ?:| outcome| end[- ]?point)")
_PLURAL = Regex(r"(?i)\b(?:outcomes|end ?points|controls)\b")
_DEATH = Regex(r"(?i)(?:\d+.days? )?(?:all.cause |in.hospital )?(?:death|mortality)\b(?!.*(?:whichever|censor))")
_OF_FOLLOW_UP = Regex(r"(?i)\b(?:censor|grace period|followed (?:up|until|for|from))")
_OF_THE_METHOD = Regex(
    r"(?i)\b(?:models?|adjust\w*|covariates?|confound\w+|propensity|regression|weight(?:ed|ing)|match(?:ed|ing)"
    r"|analys[ie]s|analy[sz]ed|estimated?|estimates|inten\w+.to.treat|per.protocol|as.treated)\b"
)
_OF_ALL = Regex(r"(?i)\b(?:all|every|each) (?:\w+ )?(?:outcome|end ?point|analys|model|estimate)")
_FOR_WHICH = (
    "This follows an outcome that is not the primary one, and does not say whether it holds for that one or for all. "
    'Give it as "follow-up: ..." or "analysis: ..." if it holds for all.'
)


def heads_its_list(sentence: str, topic: str) -> bool:
    """Whether the items under it are its parts. "The secondary outcomes are:" only announces them."""
    says_more = JOINS_INTO_ONE.search(sentence) or re.search(r"\d", sentence)
    return topic != "outcome" or not _PLURAL.search(sentence) or bool(says_more)


def leads_on(block: Text, label: str, is_before_list: bool) -> bool:
    """Whether the list after a labelled line is still the label's."""
    is_open = block.text.endswith(":") or (not block.marker and label.lower().rstrip(": ").endswith("s"))
    return is_before_list and not block.children and is_open


def is_under_a_plural(one: Found, found: Sequence[Found]) -> bool:
    """Whether its title announces several outcomes, and it is the one sentence there, with no label of its own."""
    title = one.section.title
    is_bare_rank = re.fullmatch(r"(?i)secondary|safety", title) and _PLURAL.search(one.spot.heading)
    own_words = one.text.removeprefix(f"{one.label}: ")
    if one.is_item or one.is_in_an_item or LABEL.match(own_words) or not (_PLURAL.search(title) or is_bare_rank):
        return False
    return not any(
        other is not one and other.route == one.route and (other.spot, other.section) == (one.spot, one.section)
        for other in found
    )


def with_its_title(
    route: Route, sentence: str, words: Sequence[Word], section: Section, parent: Topic
) -> tuple[Route, str]:
    """A title may name the arm that a sentence describes, or the period that it gives."""
    title = section.title
    names_one_arm = arms.ROLE.fullmatch(title) or (not topic_of_label(title) and parent == "arms")
    if route == "summary" and section.topic == "arms" and names_one_arm:
        return (route, sentence) if arms.COMPARES.fullmatch(sentence.rstrip(".")) else ("arm", f"{title}: {sentence}")
    is_of_a_period = route == "note" and section.topic == "design" and not re.search(r"(?i)assign|alloc", title)
    says_which = any(word.type in ("WASHOUT", "ENROLMENT", "OBSERVATION") for word in words)
    return route, f"{title}: {sentence}" if is_of_a_period and not says_which else sentence


def _beyond_its_label(one: Found, before: Found) -> Found | None:
    """A later sentence under an outcome's label, or that of subgroups, that by its own words is about more."""
    is_later = before.section is one.section and not one.is_item and one.route == one.section.topic
    if not is_later or not one.label or one.is_of_another_analysis:
        return None
    is_of_follow_up = is_about_follow_up(one.text) or _OF_FOLLOW_UP.search(one.text)
    says_more = is_of_follow_up or _OF_THE_METHOD.search(one.text)
    if one.label == "Subgroups":
        return one if (says_more or one.section.is_inline) and not is_of_subgroups(one.text) else None
    if one.route != "outcome" or not says_more or LABEL.match(one.text) or _NAMES_ITS_RANK.match(one.text):
        return None
    if _OF_ALL.search(one.text) or one.label.startswith("Primary"):
        return replace(one, route="follow_up" if is_of_follow_up else "analysis")
    return replace(one, route="stray", doubt=_FOR_WHICH)


def labelled(found: Sequence[Found]) -> list[Found]:
    """The items of a list of covariates become one passage, and each outcome says of what rank it is."""
    has_outcome = any(one.route == "outcome" for one in found)
    passages: list[Found] = []
    for before, one in zip((None, *found), found, strict=False):
        if one.route == "follow_up" and not (has_outcome or one.label or one.is_item) and _DEATH.match(one.text):
            one = replace(one, route="outcome")
        timing = timing_in(one.section.title) or one.spot.timing * (one.spot.topic == one.route)
        aside = f" ({timing})" * bool(timing)
        if before and (apart := _beyond_its_label(one, before)):
            passages.append(apart)
        elif one.route not in ENDPOINTS or one.route != one.section.topic or one.is_of_another_analysis:
            passages.append(one)
        elif one.label in LISTS and one.is_item:
            goes_on = before and before.is_item and not before.is_of_another_analysis
            goes_on = before and goes_on and (before.route, before.section) == (one.route, one.section)
            head = read_item(passages.pop().text) if goes_on else Text(f"{one.label}{aside}:")
            head.children.append(read_item(one.text))
            passages.append(replace(one, text=head.whole()))
        elif one.route == "outcome":
            item = read_item(one.text)
            if timing and timing not in one.text:
                bare = item.text.rstrip(".:")
                item.text = f"{timing}, {bare}:" if item.children else f"{bare} {timing}"
            is_opposed = _OF_EFFICACY.match(one.text) and one.label.startswith(("Negative", "Safety"))
            lead = f"{one.label}: " * bool(one.label and not is_opposed and not _NAMES_ITS_RANK.match(one.text))
            passages.append(replace(one, text=lead + item.whole()))
        else:
            says_so = (
                label_of(one.text.partition(":")[0], one.section.topic) == one.label
                and ":" in one.text[:30]
                and not aside
            )
            passages.append(replace(one, text=f"{one.label}{aside}: {one.text}") if one.label and not says_so else one)
    return passages
