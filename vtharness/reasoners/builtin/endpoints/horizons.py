"""Reads horizons that are given outcome by outcome, and the estimand, which restates the design."""

import re
from dataclasses import replace

from vtharness.contracts import words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import AnalysisReading, OwnHorizon
from vtharness.contracts.protocol import Arm, AtEvent, Landmark
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.endpoints import methods
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, folded, length_in
from vtharness.reasoners.builtin.endpoints.pieces import Reader, trimmed
from vtharness.reasoners.builtin.language import Unread

_SPAN = rf"(?:\d+[ -]?{UNIT}\b|(?:one|two|three|five|six) (?:week|month|year)s?|day \d+)"
_OWN = Regex(
    rf"(?i)(?P<span>{_SPAN})(?: (?:after|from) (?:time zero|(?:the )?index(?: date)?))? (?:\(for (?P<inside>[^()]+)\)"
    rf"|for (?P<names>[^\W\d].*?)(?=,? (?:and|or) (?:(?:at|to|for|until|up to) )?{_SPAN}|, (?:at )?{_SPAN}|[;.]"
    r"|, whichever|$))"
)
_STAYS = {"icu": "ICU admission|admission to the ICU", "hospital": "(?:hospital )?admission(?! to)"}
_THE_REST = Regex(r"(?i)(?:all |the |any )*(?:(?:other|remaining) (?:outcome|end ?point)s?|others|rest)")
_ALL = Regex(
    r"(?i)(?:all|each|every|both|the) (?:patient|participant|person|arm|group|outcome|analys|primary analys)\w*"
)
_ESTIMAND = Regex(
    r"(?i)(?:(?:the )?(?:primary )?(?:estimand|causal contrast)(?::| is) )*(?:(?:to|we(?: will)?) estimate )?"
    r"(?P<kind>(?:[\w()-]+ ){0,9}?effect)(?: of "
    r"(?:initiating |starting |initiation of |treatment with |receiving )?(?P<first>[^()]+?),? \(?"
    r"(?:vs\.?|versus|compared (?:with|to)|rather than) (?P<last>[^()]+?)\)?,?"
    r"(?P<when> (?:within|in|during) .+?)?)? on (?:the )?"
    rf"(?:(?P<span>{_SPAN}) )?(?:(?:risk|hazard|(?:cumulative )?incidence) of )?(?P<outcome>.+?)"
    rf"(?: (?:within|at|by|over) (?P<later>{_SPAN}))?"
)


def by_outcome(reader: Reader, text: str) -> tuple[str, tuple[OwnHorizon, ...]]:
    """Of "14 days for A and B, and 28 days for C". The text is left with the horizon of all other outcomes, if any."""
    found: list[OwnHorizon] = []

    def taken(one: re.Match[str]) -> str:
        listed = one["inside"] or one["names"]
        listed = listed.removesuffix(")") if listed.count(")") > listed.count("(") else listed
        if _THE_REST.fullmatch(listed) or _ALL.fullmatch(listed):
            return one["span"]
        names = [each for name in reader.listed(listed) for each in re.split(r" ?/ ?| or ", name)]
        found.extend(OwnHorizon(outcome=name, horizon=length_in(folded(one["span"]))) for name in names)
        return (
            "the end of follow-up" if re.search(r"(?i)\b(?:until|censor|earliest|ends?)", text[: one.start()]) else ""
        )

    return _OWN.sub(taken, text), tuple(found)


def from_time_zero(reader: Reader, item: Text) -> tuple[Text, list[str]]:
    """Under a landmark, "28 days after ICU admission" as a time after time zero, with a note that says so."""
    zero, notes = reader.context.setting.time_zero, list[str]()
    stays = [_STAYS.get(one.name) for one in zero.anchor.concepts] if isinstance(zero, Landmark) else []
    if not isinstance(zero, Landmark) or len(stays) != 1 or not stays[0]:
        return item, notes

    def shifted(found: re.Match[str]) -> str:
        length = length_in(folded(found["span"]))
        hours, rest = divmod(length.rough_minutes - zero.after.rough_minutes, 60)
        if hours <= 0 or rest or length.unit in ("months", "years"):
            return found[0]
        is_in_days = not length.is_elapsed and not hours % 24
        later = f"{hours // 24} days after time zero" if is_in_days else f"{hours} hours after time zero"
        if not is_in_days and not length.is_elapsed:
            why = f'"{found[0]}" counts from before time zero, and follow-up counts from time zero. When does it end?'
            later = reader.chosen("landmark", why, later, f"{words.duration(length)} after time zero", default=later)
        notes.append(f'"{found[0]}" is read as {later}.')
        return later

    def changed(one: Text) -> Text:
        since = rf"(?:of|after|from|following) (?:the )?(?:index )?(?:{stays[0]})\b"
        text = re.sub(
            rf"(?i)(\d+)-(day|week) ([\w -]+?),? \(?(?:counted )?({since})\)?", r"\3 within \1 \2s \4", one.text
        )
        # In "from day 3 to day 28 after admission", both ends count from it.
        is_one_time = len(re.findall(rf"(?i){_SPAN}", text)) == len(
            re.findall(rf"(?i){_SPAN} (?:{since}|after time zero)", text)
        )
        is_one_time = is_one_time and not re.search(r"\d ?(?:-|to|and) ?\d+ ?[dhw]", text)
        text = re.sub(rf"(?i)(?P<span>{_SPAN}) {since}", shifted, text) if is_one_time else one.text
        return replace(one, text=text, children=list(map(changed, one.children)))

    return changed(item), notes


def estimand(reader: Reader, text: str) -> AnalysisReading | None:
    """It adds only its contrast and the outcome's horizon. Whoever joins the passages checks the outcome's name."""
    found, setting = _ESTIMAND.fullmatch(trimmed(text)), reader.context.setting
    if not found or (found["span"] and found["later"]) or not (found["first"] or found["span"] or found["later"]):
        return None
    phrases = methods.phrases_of(folded(found["kind"]))
    if any(one.kind not in ("idle", "primary", "ate", "att", *methods.CONTRASTS) for one in phrases):
        return None
    kind = methods.method_of(phrases, has_covariates=False)
    # Until the arms are read it cannot be checked. It is read again then.
    if setting.arms and found["first"]:
        arms = setting.arms[0], setting.arms[-1]
        if not (_is_of(reader, found["first"], arms[0]) and _is_of(reader, found["last"], arms[1])):
            raise Unread(f"The study compares {arms[0].name} with {arms[1].name}, in that order. Make the two agree.")
        if found["when"] and not _is_the_assignment(reader, found["when"].strip()):
            raise Unread(f'"{found["when"].strip()}" is not the window in which the arms are assigned.')
    span, name = found["span"] or found["later"], found["outcome"]
    if not span:
        return kind.model_copy(update={"outcomes": (name,)})
    return kind.model_copy(update={"horizons": (OwnHorizon(outcome=name, horizon=length_in(folded(span))),)})


def _is_of(reader: Reader, name: str, arm: Arm) -> bool:
    if folded(name) == folded(arm.name):
        return True
    try:
        named = find(reader.rule(name, "before"), Concept)
    except Undecided:
        return False
    return {one.name for one in named} == {one.name for one in arm.events.concepts}


def _is_the_assignment(reader: Reader, when: str) -> bool:
    zero, window = reader.context.setting.time_zero, reader.window(when)
    if isinstance(zero, AtEvent) or not window or not window.start or not window.end:
        return isinstance(zero, AtEvent) and bool(window) and window == zero.assigned
    if not isinstance(zero, Landmark):
        return False
    anchors = ("landmark_event", *(one.name for one in zero.anchor.concepts))
    ends_there = window.end.offset == (None if window.end.anchor == "time_zero" else zero.after)
    return window.start.anchor in anchors and not (window.start.offset and window.start.offset.amount) and ends_there
