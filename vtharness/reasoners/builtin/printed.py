"""ATLAS's print-friendly text of a cohort, in its older and its newer wording, as entry events and rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Block, Heading, Text

INDEX_RULE = Regex(r"(?i)index rules? defining the index date:?")
LATER_RULES = Regex(r"(?i)inclusion rules? based on the index date:?")
_OPENS = Regex(r"(?i)(?:initial event cohort|cohort entry events?):?")
_ENTERS = Regex(
    r"(?i)(?:initial event cohort:? )?people (?:having any of the following"
    r"|(?P<observed>with continuous observation .+? )?(?:may )?enter the cohort when observing any of the following):?"
)
_RULES = Regex(
    r"(?i)(?:inclusion (?:rules|criteria)(?: #\d+:.*?)?|additional inclusion criteria"
    r"|for people matching the primary events, include):?(?: (?=having )|$)"
)
_EXIT = Regex(r"(?i)(?:end date strategy|cohort exit|cohort collapse strategy|cohort eras|censoring events)\b")
_OF_THE_EXIT = Regex(
    r"(?i)custom drug era|this (?:strategy|cohort defin)|use the era|allowing|adding|collapse cohort|date offset"
    r"|no end date|by default, the cohort|the (?:cohort end date|person (?:also )?exits)|entry events will|exit cohort"
    r"|remaining events will"
)
_GROUP = Regex(r"(?i)(?:having|with) (all|any|at (?:least|most) \d+) of the following criteria:?")
_RESTRICTS = Regex(r"(?i)^(?:and |or |(?:restrict )?entry events (?:to )?)")
_GOES_ON = Regex(r"(?i)where event|and event|occurring within|starting|ending")
_OBSERVED = Regex(r"(?i)with continuous observation")
_LIMITS = Regex(r"(?i)limit (?:\w+ ){1,4}to\b")


@dataclass
class Printed:
    events: list[str] = field(default_factory=list)
    """Any of them lets a person enter."""
    observed: str = ""
    limits: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    exit: list[str] = field(default_factory=list)
    page: int = 0

    @property
    def entry(self) -> str:
        return ", ".join(filter(None, ("; or ".join(self.events), self.observed)))


def with_printed(blocks: Sequence[Block]) -> list[Block | Printed]:
    """Each such text becomes one block, since its own headings would pass for the protocol's."""
    found: list[Block | Printed] = []
    place = 0
    while place < len(blocks):
        start = place + bool(_OPENS.fullmatch(getattr(blocks[place], "text", "")))
        if start < len(blocks) and isinstance(first := blocks[start], Text) and _ENTERS.fullmatch(first.text):
            cohort, length = _read(first, blocks[start + 1 :])
            if any(re.search(r"(?i)\b(?:exposure|era|occurrence|procedure)s? of\b", one) for one in cohort.events):
                found.append(cohort)
                place = start + 1 + length
                continue
        found.append(blocks[place])
        place += 1
    return found


def in_rules(body: Sequence[object]) -> Printed | None:
    """Older protocols write a cohort out by hand, as an index rule and the inclusion rules based on it."""
    texts = [one for one in body if isinstance(one, Text)]
    if len(texts) < max(len(body), 2) or not INDEX_RULE.fullmatch(texts[0].text):
        return None
    cohort = Printed(page=texts[0].page)
    filling = cohort.events
    for one in texts[1:]:
        if LATER_RULES.fullmatch(one.text):
            filling = cohort.rules
        else:
            filling.append(one.whole() if filling is cohort.rules else _in_line(one))
    return cohort if len(cohort.events) == 1 else None


def _read(first: Text, blocks: Sequence[Block]) -> tuple[Printed, int]:
    """Also how many of the blocks it takes."""
    opening = _ENTERS.fullmatch(first.text)
    cohort = Printed(observed=((opening and opening["observed"]) or "").strip(), page=first.page)
    events: list[Text] = []
    rules: list[Text] = []
    stage, rules_level, length = "entry", 0, 0
    for block in blocks:
        if not isinstance(block, Heading | Text) or _OPENS.fullmatch(block.text) or _ENTERS.fullmatch(block.text):
            break
        text = re.sub(r" ?\{[^{}]*\}$", "", block.text)
        if _EXIT.match(text):
            stage, rules_level = "exit", 0
        elif stage == "exit":
            if not isinstance(block, Text) or not (block.marker or _OF_THE_EXIT.match(text)):
                break
            cohort.exit.append(_in_line(block))
        elif title := _RULES.match(text):
            stage, rules_level = "rules", getattr(block, "level", rules_level)
            rules.append(Text(text[title.end() :]))
        elif isinstance(block, Heading):
            if not rules_level or block.level <= rules_level:
                break
            rules.append(Text(""))
        elif _LIMITS.match(text):
            cohort.limits.append(text)
        elif _OBSERVED.match(text) and not block.marker:
            stage, cohort.observed = "rules", text
        elif stage == "entry" and block.marker:
            events.append(block)
        elif _GOES_ON.match(text) and (above := rules or events):
            above[-1].text += f" {text}"
        elif block.marker or _GROUP.search(text) or _RESTRICTS.match(text):
            stage = "rules"
            rules.append(block)
        else:
            break
        length += 1
    is_first_ever = len(events) == 1 and "first time in the person" in events[0].whole()
    for event in events:
        start = next((at for at, one in enumerate(event.children) if _GROUP.fullmatch(one.text)), None)
        # Of a person's one possible event, a condition on it and a rule after it come to the same.
        if is_first_ever and start is not None:
            rules = [*event.children[start:], Text(""), *rules]
            event = Text(event.text, children=event.children[:start])
        cohort.events.append(_in_line(event))
    cohort.rules = [one.whole() for one in _rules(rules)]
    return cohort, length


def _rules(blocks: Sequence[Text]) -> list[Text]:
    """Each member of "all of the following" is a rule by itself."""
    groups: list[Text] = []
    is_open = False
    for block in blocks:
        text = _RESTRICTS.sub("", block.text)
        if _GROUP.fullmatch(text):
            groups.append(Text(text, children=list(block.children)))
            is_open = not block.marker and not block.children
        elif is_open and block.marker:
            groups[-1].children.append(block)
        elif text:
            groups.append(Text(re.sub(r"(?i)^having ", "", _RESTRICTS.sub("", _in_line(block)))))
        else:
            is_open = False
    rules: list[Text] = []
    for one in groups:
        if not (group := _GROUP.fullmatch(one.text)):
            rules.append(one)
        elif group[1].lower() == "all" or (group[1].lower() == "any" and len(one.children) == 1):
            rules += _rules(one.children)
        elif one.children:
            members = [_all_of(_rules([child])) for child in one.children]
            rules.append(Text(f"Having {group[1]} of the following criteria:", children=members))
    return rules


def _all_of(rules: list[Text]) -> Text:
    return rules[0] if len(rules) == 1 else Text("Having all of the following criteria:", children=rules)


def _in_line(item: Text) -> str:
    text = item.text.rstrip(".;")
    for child in item.children:
        text += (" " if _GOES_ON.match(child.text) or text.endswith(":") else ", ") + _in_line(child)
    return text
