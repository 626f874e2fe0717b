"""Reads when risk starts and what ends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    AnalysisReading,
    Censoring,
    OutcomeReading,
    OutcomeRole,
    RiskWindow,
)
from vtharness.contracts.joining import joined
from vtharness.contracts.protocol import FirstUse, Landmark
from vtharness.contracts.time import Bound, Duration
from vtharness.reasoners.briefs import Setting
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, Phrase, Phrases, duration, folded, length_in
from vtharness.reasoners.builtin.language import Unread

ADVICE = (
    "Follow-up can start at time zero or a fixed time after it, and end at a horizon, discharge, ICU discharge, "
    "stopping or switching. The outcome, death and the end of observation always end it."
)

_PHRASES = Phrases("follow_up.txt")
_CENSORING: dict[str, tuple[Any, ...]] = {
    "in_hospital": ("discharge",),
    "in_icu": ("icu_discharge",),
    "on_treatment": ("stopping", "switching"),
    "deviating": ("stopping", "switching"),
    "after_stopping": ("stopping",),
    **{one: (one,) for one in ("discharge", "icu_discharge", "stopping", "switching")},
}
_ENDINGS = ("discharge", "icu_discharge", "stopping", "switching", "deviating", "after_stopping", "death", "record_end")
_HORIZONS = ("range", "within", "at", "for", "after", "span")
_EVENTS_LEAD = re.compile(
    r"\b(?:ends?|censors?) follow up$|\b(?:is|are|as) censoring events?$|\b(?:is|are|be|were) censored\b"
)
_VERBS = ("is", "are", "was", "were", "will", "continue", "continues")
_EDGE = Phrase("", "")
_CONTRASTS = {"regardless": "intention_to_treat", "censoring_weights": "per_protocol"}


def role_of(words: str) -> OutcomeRole | None:
    if re.search(r"(?i)negative[- ]control|falsification", words):
        return "negative_control"
    if re.search(r"(?i)\b(?:primary|main|principal)\b(?! safety)", words) and "secondary" not in words.lower():
        return "primary"
    return "secondary" if re.search(r"(?i)secondary|safety|exploratory|tertiary|other|additional", words) else None


def phrases_of(text: str, setting: Setting) -> list[Phrase]:
    names = ["{ZERO}", *["{FIRST_USE}"] * (not isinstance(setting.time_zero, Landmark))]
    names += ["{LANDMARK}"] * (not isinstance(setting.time_zero, FirstUse))
    zero = _PHRASES.pattern(f"({'|'.join(names)})" + "(?! ({STAY}|hospital|icu|drug|treatment|of))")
    marked = zero.sub("zero", folded(re.sub(r"(?i)\ban? (?=(?:hospital|ICU|admission|stay))", "any ", text)))
    return _PHRASES.cover(marked.replace("zero ( zero )", "zero"))


@dataclass
class FollowUp:
    """What the phrases of one passage have said so far."""

    starts: set[Bound] = field(default_factory=set)
    horizons: dict[Duration, Phrase] = field(default_factory=dict)
    censoring: dict[Any, None] = field(default_factory=dict)
    graces: set[Duration] = field(default_factory=set)
    roles: set[OutcomeRole | None] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)
    analysis: AnalysisReading = field(default_factory=AnalysisReading)
    ends_at: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, text: str, setting: Setting, is_announced: bool = False) -> "FollowUp":
        """`is_announced` where the text is known to be about follow-up, so that a bare length is its horizon."""
        said = cls()
        for phrase in _in_place(phrases_of(text, setting), is_announced):
            if phrase.kind == "unknown":
                said.unknown.append(phrase.text.replace("zero", "time zero"))
            else:
                said._take(phrase)
        if "death" in said.kinds and re.search(r"(?i)censor.*\b(?:death|die)", text):
            said.analysis = joined(said.analysis, AnalysisReading(death="censored", implied=("death",)))
        return said

    def _take(self, phrase: Phrase) -> None:
        kind, text = phrase.kind, phrase.text
        self.kinds |= {kind} - {"idle"}
        self.censoring |= dict.fromkeys(_CENSORING.get(kind, ()))
        match kind:
            case "range":
                first, last = re.findall(r"\d+", text)
                units = re.findall(rf"\b{UNIT}\b", text)
                self.starts.add(Bound(offset=duration(first, units[0]), inclusive=True))
                self.horizons[duration(last, units[-1])] = phrase
            case "from" | "past":
                self.starts.add(Bound(offset=length_in(text), inclusive=kind == "from"))
            case "from_zero":
                self.starts.add(AFTER_TIME_ZERO)
            case "within" | "at" | "for" | "after" | "span":
                self.horizons[length_in(text)] = phrase
            case "grace" | "after_stopping":
                self.graces.add(length_in(text))
                self.censoring["stopping"] = None
            case "role":
                self.roles.add(role_of(text))
            case "competing":
                self.analysis = joined(self.analysis, AnalysisReading(death="competing"))
            case "regardless" | "censoring_weights" | "intention_to_treat" | "per_protocol":
                contrast = {"contrasts": (_CONTRASTS.get(kind, kind),), "implied": ("contrasts",)}
                self.analysis = joined(self.analysis, AnalysisReading.model_validate(contrast))

    def add(self, other: "FollowUp") -> None:
        self.starts |= other.starts
        self.horizons |= other.horizons
        self.censoring |= other.censoring
        self.graces |= other.graces
        self.roles |= other.roles
        self.kinds |= other.kinds
        self.analysis = joined(self.analysis, other.analysis)
        self.ends_at += other.ends_at
        self.unknown += other.unknown

    @property
    def is_whole(self) -> bool:
        return bool(self.kinds - {"outcome", "until", "to"}) and not self.unknown

    def window(self) -> RiskWindow:
        # "From time zero, ignoring the first week" has one start.
        starts = self.starts - {AFTER_TIME_ZERO} or self.starts
        for what, said in (("starts of risk", starts), ("horizons", self.horizons), ("grace periods", self.graces)):
            if len(said) > 1:
                raise Unread(f"It has {len(said)} {what}. Give each outcome its own item, with one of them.")
        start, horizon = next(iter(starts), None), next(iter(self.horizons), None)
        grace = next(iter(self.graces), None)
        if start and start.offset and horizon and _is_a_length(self.horizons[horizon]):
            raise Unread('Its length could count from time zero or from the start of risk. Write "until day ...".')
        if (
            "regardless" in self.kinds
            and "per_protocol" not in self.kinds
            and self.censoring.keys() & {"stopping", "switching"}
        ):
            raise Unread("It both censors at a change of treatment and ignores one. Keep one.")
        censoring = tuple(Censoring(at=at, grace=grace if at == "stopping" else None) for at in self.censoring)
        return RiskWindow(start=start, horizon=horizon, censoring=censoring)

    def reading(self, rule: rules.Truth | None = None) -> OutcomeReading:
        if len(self.roles - {None}) > 1:
            raise Unread("It gives one outcome two roles. Give each outcome its own item.")
        return OutcomeReading(
            **vars(self.window()),
            rule=rule,
            role=next(iter(self.roles - {None}), None),
            binary="binary" in self.kinds,
            is_open_ended="record_end" in self.kinds and not self.horizons,
            ends_at=tuple(self.ends_at),
            analysis=self.analysis if self.analysis != AnalysisReading() else None,
        )


def _in_place(phrases: list[Phrase], is_announced: bool) -> Iterator[Phrase]:
    """Each phrase as what it is where it stands. Discharge, say, means nothing until a word says that follow-up "
    "ends."""
    kinds = {one.kind for one in phrases}
    # In "patients who stop within a week are censored", the week is no horizon.
    events_lead = bool(_EVENTS_LEAD.search(" ".join(one.text for one in phrases))) and kinds.isdisjoint(_HORIZONS)
    is_ending = events_lead
    for earlier, phrase, later in zip([_EDGE, *phrases], phrases, [*phrases[1:], _EDGE], strict=False):
        kind = phrase.kind
        is_announced = is_announced or kind in ("followed", "from", "from_zero") or earlier.text == "("
        is_ending = is_ending or kind == "until" or (kind == "to" and is_announced)
        if kind == "role" and is_ending and earlier.text not in ("for", "as", "is", "("):
            kind = "outcome"
        elif kind == "span" and not (is_ending or is_announced) and re.search(r"(?:after|post) zero", phrase.text):
            kind = "at"
        elif kind == "after" and not is_ending and phrase.text.startswith("after day"):
            kind = "past"
        is_in_a_list = is_ending and earlier.text != "for" and (events_lead or later.text not in _VERBS)
        fits = {
            **dict.fromkeys(_ENDINGS, is_in_a_list),
            **dict.fromkeys(("span", "to"), is_ending or is_announced),
            "stopping": is_in_a_list or "grace" in kinds,
            "for": is_announced and not is_ending,
            "after": is_ending,
            "who": events_lead,
        }
        # "In hospital or within 30 days" is the longer of the two.
        widens = phrase.text == "or" and later.kind in (*_HORIZONS, *_CENSORING) and "whichever" not in kinds
        yield Phrase(kind if fits.get(kind, is_ending or not widens) else "unknown", phrase.text)


def _is_a_length(horizon: Phrase) -> bool:
    is_anchored = re.search(r"zero|\bday \d", horizon.text)
    return not is_anchored and (horizon.kind == "for" or bool(re.search("follow|next|subsequent|later", horizon.text)))
