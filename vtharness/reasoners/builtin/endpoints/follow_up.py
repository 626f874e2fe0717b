"""Reads when risk starts and what ends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    DEVIATIONS,
    FROM_DAY_0,
    AnalysisReading,
    Censoring,
    OutcomeReading,
    OutcomeRole,
    RiskWindow,
    is_late,
)
from vtharness.contracts.joining import are_alike, joined
from vtharness.contracts.protocol import AtEvent, Design, Landmark
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Bound, Duration
from vtharness.reasoners.briefs import Setting
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, Phrase, Phrases, duration, folded, length_in
from vtharness.reasoners.builtin.language import Unread

ADVICE = (
    'A wording that works: "Follow-up starts 1 day after time zero and ends at discharge, discontinuation, switching '
    'or day 90".'
)
WHICH_START = 'Its length could count from time zero or from the start of risk. Write "until day ...".'

_PHRASES = Phrases("follow_up.txt")
_CENSORING: dict[str, tuple[Any, ...]] = {
    "in_hospital": ("discharge",),
    "in_icu": ("icu_discharge",),
    "on_treatment": ("stopping", "switching"),
    "deviating": ("stopping", "switching"),
    **dict.fromkeys(("after_stopping", "supply_end", "grace", "gap", "persistence", "stockpiling"), ("stopping",)),
    "discharge_competes": ("discharge",),
    "icu_discharge_competes": ("icu_discharge",),
    **{one: (one,) for one in ("discharge", "icu_discharge", "stopping", "switching")},
}
_ENDINGS = (
    *DEVIATIONS,
    "discharge",
    "icu_discharge",
    "deviating",
    "after_stopping",
    "supply_end",
    "death",
    "record_end",
)
_OF_THE_SUPPLY = {"grace", "gap", "persistence", "stockpiling"}
_HORIZONS = ("range", "within", "at", "for", "after", "span", "length", "before_day")
_IN_A_STAY = {"in_hospital": "discharge", "in_icu": "icu_discharge"}
_LASTS = Regex(r"last(?:s|ed|ing)?|runs?|continu\w+|extends|accrue[sd]?|for|duration|length|maximum")
_A_DATE = r"((date|day) of|(index|landmark|entry|start) (date|day))"
_EVENTS_LEAD = Regex(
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
    zero = _PHRASES.pattern(
        f"({'|'.join(_names_of(setting.time_zero))})" + "(?! ({STAY}|hospital|icu|drug|treatment|of))"
    )
    text = folded(re.sub(r"(?i)\ban? (?=(?:hospital|ICU|admission|stay))", "any ", text))
    if setting.arms:
        text = text.replace(f"treatment ( {' or '.join(folded(one.name) for one in setting.arms)} )", "treatment")
    marked = zero.sub("zero", text)
    return _PHRASES.cover(marked.replace("zero ( zero )", "zero"))


def _names_of(zero: Design | None) -> list[str]:
    """The wordings of this design's time zero."""
    if isinstance(zero, Landmark):
        stays = {"icu": "{ICU} admission|admission to {ICU}", "hospital": "(hospital )?admission"}
        anchor = "|".join(stays.get(one.name, re.escape(folded(one.name))) for one in zero.anchor.concepts)
        lag = f"{zero.after.amount} ({zero.after.unit}?|{zero.after.unit[0]})"
        return [rf"({anchor}) (\+|plus) {lag}", f"{lag} after ({anchor})", f"({lag} )?{{LANDMARK}}", "{ZERO}"]
    if isinstance(zero, AtEvent) and zero.anchor:
        anchor = "|".join(re.escape(folded(one.name)) for one in zero.anchor.concepts)
        return [rf"index (\( )?({anchor}|procedure|event)( \))?( date)?", "{ZERO}"]
    return ["{ZERO}", "{FIRST_USE}", *["{LANDMARK}"] * (not zero)]


def starts_on_the_date(text: str) -> bool:
    """As in "from the index date", which leaves open whether that date's own events count."""
    dated = _PHRASES.pattern(f"({{BEGINS}}|between) ((cohort|study) )?{_A_DATE}|inclusive").search(folded(text))
    return bool(dated) and any(one.kind == "from_zero" for one in phrases_of(text, Setting()))


def gives_a_length(text: str) -> bool:
    """As in "follow-up lasted 30 days", which a later start of risk could move."""
    return any(one.kind == "length" for one in _in_place(phrases_of(text, Setting()), is_announced=True))


@dataclass
class FollowUp:
    """What the phrases of one passage have said so far."""

    starts: set[Bound] = field(default_factory=set)
    horizons: dict[Duration, Phrase] = field(default_factory=dict)
    censoring: dict[Any, None] = field(default_factory=dict)
    graces: set[Duration] = field(default_factory=set)
    gaps: set[Duration] = field(default_factory=set)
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
        if "with_zero" in said.kinds:
            is_a_date = _PHRASES.pattern(f"(after|including) ((cohort|study) )?{_A_DATE}").search(folded(text))
            said.starts.add(FROM_DAY_0 if is_a_date else Bound(inclusive=True))
        if "death" in said.kinds and re.search(r"(?i)censor.*\b(?:death|die)", text):
            said.analysis = joined(said.analysis, AnalysisReading(death="censored", implied=("death",)))
        return said

    def _take(self, phrase: Phrase) -> None:
        kind, text = phrase.kind, phrase.text
        if kind == "on_treatment" and re.search("as treated|analysis|approach", text):
            kind = "as_treated"
        self.kinds |= {kind} - {"idle", "nothing"}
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
            case "within" | "at" | "for" | "after" | "span" | "length":
                self.horizons[length_in(text)] = phrase
            case "before_day":
                self.horizons[Duration(amount=length_in(text).amount - 1, unit="days")] = phrase
            case "discharge_competes" | "icu_discharge_competes" if "death" in text:
                self.analysis = joined(self.analysis, AnalysisReading(death="competing"))
            case "grace" | "after_stopping":
                self.graces.add(length_in(text))
            case "gap" | "persistence":
                self.gaps.add(length_in(text))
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
        self.gaps |= other.gaps
        self.roles |= other.roles
        self.kinds |= other.kinds
        self.analysis = joined(self.analysis, other.analysis)
        self.ends_at += other.ends_at
        self.unknown += other.unknown

    @property
    def is_whole(self) -> bool:
        return bool(self.kinds - {"outcome", "until", "to"}) and not self.unknown

    @property
    def only_defines_stopping(self) -> bool:
        is_of_an_era = "era" in self.kinds and self.kinds <= {"era", "no_stockpiling", *_OF_THE_SUPPLY}
        return is_of_an_era or self.kinds == {"stockpiling"}

    def competing(self, is_of_an_event: bool) -> set[str]:
        """The discharges after which the outcome cannot happen. To be followed to one says no such thing."""
        placed = {at for kind, at in _IN_A_STAY.items() if is_of_an_event and kind in self.kinds}
        return placed | {at for at in self.censoring if f"{at}_competes" in self.kinds}

    def window(self, is_of_an_event: bool = False) -> RiskWindow:
        # "From time zero, ignoring the first week" has one start.
        starts = self.starts - {AFTER_TIME_ZERO} or self.starts
        horizons = _most_exact(list(self.horizons))
        each = {"starts of risk": starts, "horizons": horizons, "grace periods": self.graces, "gaps": self.gaps}
        for what, said in each.items():
            if len(said) > 1:
                raise Unread(f"It has {len(said)} {what}. Give each outcome its own item, with one of them.")
        start, horizon = next(iter(starts), None), next(iter(horizons), None)
        if start and start.offset and horizon and is_late(start):
            phrase = self.horizons[horizon]
            leaves_no_time = horizon.rough_minutes <= start.offset.rough_minutes and not _is_anchored(phrase)
            if phrase.kind == "length" or (leaves_no_time and phrase.kind != "range"):
                raise Unread(WHICH_START)
        if (
            "regardless" in self.kinds
            and self.kinds.isdisjoint(("per_protocol", "as_treated"))
            and self.censoring.keys() & {"stopping", "switching"}
        ):
            raise Unread("It both censors at a change of treatment and ignores one. Keep one.")
        competing = self.competing(is_of_an_event)
        censoring = tuple(
            self._stopping() if at == "stopping" else Censoring(at=at, competes=at in competing)
            for at in self.censoring
        )
        return RiskWindow(start=start, horizon=horizon, censoring=censoring)

    def _stopping(self) -> Censoring:
        grace, gap = next(iter(self.graces), None), next(iter(self.gaps), None)
        # Where a gap defines stopping, the patient is at risk until it has passed.
        if not grace and self.kinds.isdisjoint(("supply_end", "persistence", "era")):
            grace, gap = gap, None
        return Censoring(at="stopping", grace=grace, gap=gap, stockpiling="stockpiling" in self.kinds)

    def reading(self, rule: rules.Truth | None = None) -> OutcomeReading:
        if len(self.roles - {None}) > 1:
            raise Unread("It gives one outcome two roles. Give each outcome its own item.")
        role, analysis = next(iter(self.roles - {None}), None), self.analysis
        # Said of one outcome, "as treated" is that outcome's censoring.
        if "as_treated" in self.kinds and (rule or role):
            self.censoring = dict.fromkeys(DEVIATIONS) | self.censoring
        elif "as_treated" in self.kinds:
            analysis = joined(analysis, AnalysisReading(contrasts=("as_treated",), implied=("contrasts",)))
        if role in ("secondary", "negative_control"):
            analysis = analysis.model_copy(update={"secondary": analysis.contrasts})
        if self.only_defines_stopping:
            return OutcomeReading(analysis=AnalysisReading(stopping=self._stopping()))
        return OutcomeReading(
            **vars(self.window(is_of_an_event=bool(rule))),
            rule=rule,
            role=role,
            binary="binary" in self.kinds,
            is_open_ended="record_end" in self.kinds and not self.horizons,
            ends_at=tuple(self.ends_at),
            analysis=analysis if analysis != AnalysisReading() else None,
        )


def _most_exact(horizons: list[Duration]) -> list[Duration]:
    """Of "a one-year window, to day 365", the days."""
    in_days = [one for one in horizons if one.unit == "days"]
    is_restated = len(in_days) == 1 and all(not one.is_elapsed and are_alike(one, in_days[0]) for one in horizons)
    return in_days if is_restated else horizons


def _in_place(phrases: list[Phrase], is_announced: bool) -> Iterator[Phrase]:
    """Each phrase as what it is where it stands. Discharge, say, means nothing until a word ends follow-up."""
    kinds = {one.kind for one in phrases}
    # In "patients who stop within a week are censored", the week is no horizon.
    events_lead = bool(_EVENTS_LEAD.search(" ".join(one.text for one in phrases))) and kinds.isdisjoint(_HORIZONS)
    is_ending, lasts = events_lead, False
    for earlier, phrase, later in zip([_EDGE, *phrases], phrases, [*phrases[1:], _EDGE], strict=False):
        kind = phrase.kind
        is_announced = is_announced or kind in ("followed", "from", "from_zero", "with_zero") or earlier.text == "("
        is_ending = is_ending or kind == "until" or (kind == "to" and is_announced)
        if kind == "role" and is_ending and earlier.text not in ("for", "as", "is", "("):
            kind = "outcome"
        elif kind == "span" and earlier.kind in ("to", "from_zero") and earlier.text.startswith(("to", "between")):
            is_ending = is_announced
        elif kind == "span" and not is_ending and later.kind == "to":
            # "Day 1 to cohort end" starts then.
            kind = "from" if _is_anchored(phrase) else "unknown"
        elif kind == "span" and not is_ending and _is_anchored(phrase) and _leads_to_an_end(phrases, phrase):
            kind = "unknown"
        elif kind == "span" and not (is_ending or is_announced) and re.search(r"(?:after|post) zero", phrase.text):
            kind = "at"
        elif kind == "after" and not is_ending and phrase.text.startswith("after day"):
            kind = "past"
        elif kind == "in_hospital" and phrase.text.startswith("to ") and kinds & {"followed", "from_zero"}:
            kind, is_ending = "discharge", True
        is_in_a_list = is_ending and earlier.text != "for" and (events_lead or later.text not in _VERBS)
        fits = {
            **dict.fromkeys(_ENDINGS, is_in_a_list),
            **dict.fromkeys(("span", "to"), is_ending or is_announced),
            **dict.fromkeys(("stopping", "supply_end"), is_in_a_list or bool(kinds & _OF_THE_SUPPLY)),
            "for": is_announced and not is_ending,
            "after": is_ending,
            "who": events_lead,
        }
        # "In hospital or within 30 days" is the longer of the two.
        widens = phrase.text == "or" and later.kind in (*_HORIZONS, *_CENSORING) and "whichever" not in kinds
        placed = Phrase(kind if fits.get(kind, is_ending or not widens) else "unknown", phrase.text)
        yield Phrase("length", phrase.text) if _is_a_length(placed, is_ending, lasts) else placed
        lasts = kind not in ("until", "to") and (lasts or bool(_LASTS.fullmatch(phrase.text)))


def _leads_to_an_end(phrases: list[Phrase], point: Phrase) -> bool:
    """In "day 30 until death", that day could be the start or the horizon."""
    rest = [one.text for one in phrases[phrases.index(point) + 1 :] if one.text not in (",", "and")]
    return bool(rest) and rest[0] in ("until", "till", "up until", "up to", "ending", "ends")


def _is_anchored(horizon: Phrase) -> bool:
    return bool(re.search(r"zero|\b(?:day|week|month|hour) \d", horizon.text))


def _is_a_length(phrase: Phrase, is_ending: bool, lasts: bool) -> bool:
    """How long follow-up lasts, and not the time at which it ends."""
    if phrase.kind not in ("within", "for", "after", "span") or _is_anchored(phrase):
        return False
    if lasts or re.search("follow|next|subsequent|later|thereafter|afterwards|maximum|total|period|risk", phrase.text):
        return True
    return not is_ending if phrase.kind == "span" else bool(re.match("(?:for|after|over|during|at most) ", phrase.text))
