"""The headings that stand over a point in a document, and what each makes its section about."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import BOLD_LEVEL, Heading
from vtharness.reasoners.builtin import arms, routing
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.titles import (
    CLOSED,
    CRITERIA,
    DESIGN,
    LISTS,
    Topic,
    bare_title,
    is_category,
    is_code_appendix,
    is_of_variants,
    label_of,
    timing_in,
    topic_of_heading,
    topic_of_label,
)

_SYNOPSIS = Regex(r"(?i)synopsis|abstract|summary|at a glance")
_OTHER_ESTIMANDS = Regex(r"(?i)^(?!.*primary).*(?:secondary|other|exploratory) estimand")
_OF_A_DESIGN = Regex(r"(?i)\bcomparative (?:cohort|effectiveness|safety|study|design)")
_OVERVIEW = Regex(r"(?i)(?:(?:study|design) )?overview|overview of the (?:study|design)")


@dataclass(frozen=True)
class Spot:
    """Where a passage stands."""

    heading: str = ""
    page: int = 0
    region: int = 0
    """Counts the headings so far, with neighbouring ones about criteria as one."""
    topic: Topic = "other"
    is_in_synopsis: bool = False
    is_in_an_arm: bool = False
    """Under a heading that itself defines an arm."""
    label: str = ""
    timing: str = ""
    parent: Topic = "other"
    """What a section of definitions stands under."""


@dataclass(frozen=True)
class _Open:
    heading: Heading
    topic: Topic
    names_an_arm: bool


class Headings:
    def __init__(self, words: Callable[[str], Sequence[Word]]) -> None:
        self._words = words
        self._open: list[_Open] = []
        self._region = 0

    @property
    def topic(self) -> Topic:
        return self._open[-1].topic if self._open else "other"

    @property
    def parent(self) -> Topic:
        return self._open[-2].topic if len(self._open) > 1 else "other"

    @property
    def _titles(self) -> list[str]:
        """Of the open headings about this same part, nearest first."""
        return [one.heading.text for one in takewhile(lambda one: one.topic == self.topic, reversed(self._open))]

    @property
    def label(self) -> str:
        labels = [label for title in self._titles if (label := label_of(title, self.topic))]
        return next((one for one in labels if one in CLOSED), labels[0] if labels else "")

    @property
    def shares_subgroups(self) -> bool:
        """Under "Subgroup and sensitivity analyses", only what speaks of subgroups is read."""
        return self.topic == "sealed" and bool(re.search(r"(?i)sub-?group", self._titles[0]))

    @property
    def variant_titles(self) -> list[str]:
        """Under a heading about sensitivity analyses, those down to here, nearest first."""
        titles = self._titles if self.topic == "sealed" else []
        return titles if titles and is_of_variants(titles[-1]) else []

    @property
    def defined_name(self) -> str:
        """A subheading among definitions names the one under it."""
        return (
            re.sub(r"^(?:(?:Table )?[A-Z]?[\d.]+[.:]? )", "", self._titles[0]) if self.parent == "definitions" else ""
        )

    @property
    def code_appendix(self) -> str:
        return next(filter(is_code_appendix, self._titles), "")

    @property
    def names_an_arm(self) -> bool:
        return self._open[-1].names_an_arm

    def spot(self, page: int) -> Spot:
        arm = next((one for one in self._open if one.names_an_arm), None)
        return Spot(
            (arm or self._open[-1]).heading.text.strip(" :") if self._open else "",
            page,
            self._region,
            self.topic,
            any(_SYNOPSIS.search(one.heading.text) and one.topic == "background" for one in self._open)
            or bool(self._open and _OVERVIEW.fullmatch(bare_title(self._open[-1].heading.text))),
            bool(arm),
            self.label,
            next(filter(None, map(timing_in, self._titles)), ""),
            next((one.topic for one in reversed(self._open) if one.topic != "definitions"), "other"),
        )

    def open(self, heading: Heading, is_before_list: bool) -> Topic:
        before = self.spot(0)
        topic, is_known = topic_of_heading(heading.text), topic_of_label(heading.text)
        # A bold "Cardiovascular" may only sort the criteria, which must not be lost under it.
        may_sort = heading.level == BOLD_LEVEL and not is_known and topic not in (*CRITERIA, "sealed", "background")
        may_sort |= heading.level == BOLD_LEVEL and is_category(heading.text) and is_before_list
        while self._open and self._open[-1].heading.level >= heading.level:
            if may_sort and topic_of_heading(self._open[-1].heading.text) in CRITERIA:
                break
            self._open.pop()
        parent = self.topic
        is_explicit = re.search("(?i)clusion|eligib", heading.text)
        is_enclosed = topic != "sealed" and (self.label in CLOSED or (self.label in LISTS and topic in DESIGN))
        if is_enclosed or (parent == "definitions" and (self.code_appendix or not is_known)):
            topic = parent
        elif parent == "sealed" and label_of(heading.text, topic) == "Subgroups":
            topic = topic if self.shares_subgroups else parent
        elif label_of(heading.text, topic) in CLOSED and parent != "sealed":
            pass
        elif parent != "sealed" and _OTHER_ESTIMANDS.search(heading.text):
            topic = "background"
        elif parent == "analysis" and re.fullmatch(r"data ?(?:sources?|bases?)", bare_title(heading.text)):
            topic = "reporting"
        elif parent in CRITERIA and topic not in (*CRITERIA, "sealed") and (may_sort or not is_known):
            topic = parent if is_category(heading.text) or parent == "exclusion" else "unsided"
        elif parent in CRITERIA and topic == "sealed" and not is_known and not _names_another_study(heading.text):
            topic = "unsided"
        elif is_code_appendix(heading.text) and parent != "sealed":
            topic = "definitions"
        elif parent in ("outcome", "analysis") and topic in CRITERIA and not is_explicit:
            topic = parent
        elif parent == "sealed" or topic == "other" or (parent == "analysis" and _OF_A_DESIGN.search(heading.text)):
            topic = "arms" if parent == "other" and arms.ROLE.fullmatch(heading.text) else parent
        elif parent in ("inclusion", "exclusion") and topic in ("eligibility", "arms"):
            topic = parent
        # "Patients must meet none of these" opens the exclusions, whatever its keywords.
        bare = bare_title(heading.text)
        if topic in CRITERIA and routing.is_lead_in(bare, self._words(bare), topic):
            topic = routing.side_announced(bare, self._words(bare), topic)
        role, _, treatment = bare.partition(": ")
        names_an_arm = (
            parent == "arms" and arms.ROLE.fullmatch(role) and routing.names_a_treatment(self._words(treatment))
        )
        is_in_an_arm = self.spot(0).is_in_an_arm
        self._open.append(_Open(heading, "arms" if names_an_arm else topic, bool(names_an_arm)))
        goes_on = before.topic in CRITERIA and self.topic in CRITERIA
        self._region += not (is_in_an_arm or (goes_on and before.is_in_synopsis == self.spot(0).is_in_synopsis))
        return self.topic


def _names_another_study(title: str) -> bool:
    """Among criteria, "Drug sensitivity" does not."""
    return bool(re.search(r"(?i)analys|sub-?group|population|cohort|amendment|withdrawal|stopping", title))
