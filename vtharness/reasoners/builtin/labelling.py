"""Keeps a heading's meaning on the passages about outcomes, follow-up and the analysis that stand under it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.documents.blocks import Text, read_item
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.titles import ENDPOINTS, LISTS, label_of, timing_in

_NAMES_ITS_RANK = re.compile(r"(?i)(?:the |our |key )*(?:primary|secondary|safety|negative.control)\b")
_DEATH = re.compile(r"(?i)(?:\d+.days? )?(?:all.cause |in.hospital )?(?:death|mortality)\b(?!.*(?:whichever|censor))")


def heads_its_list(sentence: str, topic: str) -> bool:
    """Whether the items under it are its parts. "The secondary outcomes are:" only announces them."""
    is_plural = re.search(r"(?i)\b(?:outcomes|end ?points|controls)\b", sentence)
    return topic != "outcome" or not is_plural or bool(re.search(r"(?i)composite|\d", sentence))


def labelled(found: Sequence[Found]) -> list[Found]:
    """The items of a list of covariates become one passage, and each outcome says of what rank it is."""
    has_outcome = any(one.route == "outcome" for one in found)
    passages: list[Found] = []
    for before, one in zip((None, *found), found, strict=False):
        if one.route == "follow_up" and not (has_outcome or one.label or one.is_item) and _DEATH.match(one.text):
            one = replace(one, route="outcome")
        timing = timing_in(one.section.title) or one.spot.timing * (one.spot.topic == one.route)
        aside = f" ({timing})" * bool(timing)
        if one.route not in ENDPOINTS or one.route != one.section.topic:
            passages.append(one)
        elif one.label in LISTS and one.is_item:
            goes_on = before and before.is_item and (before.route, before.section) == (one.route, one.section)
            head = read_item(passages.pop().text) if goes_on else Text(f"{one.label}{aside}:")
            head.children.append(read_item(one.text))
            passages.append(replace(one, text=head.whole()))
        elif one.route == "outcome":
            item = read_item(one.text)
            if timing and timing not in one.text:
                bare = item.text.rstrip(".:")
                item.text = f"{timing}, {bare}:" if item.children else f"{bare} {timing}"
            lead = f"{one.label}: " * bool(one.label and not _NAMES_ITS_RANK.match(one.text))
            passages.append(replace(one, text=lead + item.whole()))
        else:
            says_so = (
                label_of(one.text.partition(":")[0], one.section.topic) == one.label
                and ":" in one.text[:30]
                and not aside
            )
            passages.append(replace(one, text=f"{one.label}{aside}: {one.text}") if one.label and not says_so else one)
    return passages
