"""The first role, for outcomes, follow-up and the analysis: joins their passages into one reading."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose
from typing import Any

from vtharness.contracts import endpoint_words, words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    DEVIATIONS,
    Analysis,
    AnalysisReading,
    Censoring,
    Outcome,
    OutcomeReading,
    RiskWindow,
)
from vtharness.contracts.joining import Contradiction, joined, with_window
from vtharness.contracts.outline import Entry
from vtharness.contracts.time import Duration
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.endpoints.events import plainer
from vtharness.reasoners.builtin.endpoints.outcomes import is_about_follow_up
from vtharness.roles.loop import Subject

SET_ASIDE, NO_ESTIMATE = "set it aside", "make no estimate"
_PREVAIL = "let it replace the earlier words"
_OWN, _SHARED = "the outcome's own horizon", "the horizon of follow-up"
_AT_HORIZONS = "give risks at the horizons instead"
_FOLLOW_UP = re.compile(r"(?i)\b(?:until|censor|followed|follow-up)")
_READMISSION = [Concept(domain="encounter", name="hospital")]

Decide = Callable[[Entry, type[Any], Callable[[], Any], str | None], Any]


@dataclass
class Endpoints:
    outcomes: list[Outcome] = field(default_factory=list)
    analysis: Analysis = field(default_factory=Analysis)
    passages: dict[str, Analysis] = field(default_factory=dict)
    """By entry: what it adds to the analysis."""
    set_aside: list[str] = field(default_factory=list)


def read_endpoints(entries: Sequence[Entry], decide: Decide, subjects: Mapping[str, Subject]) -> Endpoints:
    """`decide` adds each entry's subject to `subjects`."""
    return _Joiner(decide, subjects).read(entries)


class _Joiner:
    def __init__(self, decide: Decide, subjects: Mapping[str, Subject]) -> None:
        self._decide, self._subjects = decide, subjects
        self._found = Endpoints()
        self._whole = AnalysisReading()
        self._passages: dict[str, AnalysisReading] = {}
        self._names: list[str] = []
        self._by_role: dict[str, RiskWindow] = {}
        self._not_followed: list[str] = []

    def read(self, entries: Sequence[Entry]) -> Endpoints:
        read = [(entry, self._reading(entry)) for entry in entries]
        listed = [entry for entry in entries if entry.part == "outcome"]
        named = [(entry, one) for entry, one in read if entry in listed and getattr(one, "rule", None)]
        # What an outcome's own words say of follow-up does not name it.
        self._names = [plainer(_FOLLOW_UP.split(entry.words)[0]) for entry in listed]
        self._names += [concept.name for concept in find([one.rule for _, one in named], Concept)]
        # The analysis comes first, since it says which contrast is the primary one.
        for entry, one in sorted(read, key=lambda pair: pair[0].part != "analysis"):
            if isinstance(one, Analysis):
                text = one.text if entry.given and entry.reworded is None else entry.words
                self._add(entry, AnalysisReading(**vars(one) | {"text": text}))
            elif isinstance(one, OutcomeReading):
                self._add_follow_up(entry, one)
        found = self._found
        outcomes = (self._outcome(entry, one, entry == listed[0]) for entry, one in named)
        found.outcomes = list(filter(None, outcomes))
        self._keep_the_primary_place(listed)
        self._check_horizons(entries)
        self._check_contrast(entries)
        found.analysis = _stated(self._whole, self._whole).model_copy(
            update={"not_followed": (*self._whole.not_followed, *self._not_followed)}
        )
        found.passages = {name: _stated(one, self._whole) for name, one in self._passages.items()}
        return found

    def _reading(self, entry: Entry) -> Any:
        expected = AnalysisReading if entry.part == "analysis" else OutcomeReading
        found = self._decide(entry, expected, lambda: entry.given, None)
        subject = self._subjects[entry.id]
        if found or not subject.questions:
            return found
        # The reasoner's question, with the ways out that suit the passage.
        asked = subject.questions.pop()
        is_outcome = entry.part == "outcome" and not is_about_follow_up(entry.words)
        ways_out = (SET_ASIDE,) if is_outcome else (NO_ESTIMATE, SET_ASIDE)
        self._ask(
            entry,
            asked.topic,
            asked.text,
            (*asked.options, *ways_out),
            asked.default or ways_out[0],
            asked.open_to_agents,
        )
        return None

    def _ask(
        self, entry: Entry, topic: str, text: str, options: Sequence[str], default: str, open_to_agents: bool = False
    ) -> str | None:
        # Words that were just typed, or handed in as a contract, are never given up by default.
        is_meant = (entry.reworded is not None or entry.given) and default in (SET_ASIDE, NO_ESTIMATE)
        subject = self._subjects[entry.id]
        answer = subject.ask(topic, text, options, None if is_meant else default, open_to_agents=open_to_agents)
        self._found.set_aside += [entry.words] * (answer == SET_ASIDE)
        self._not_followed += [entry.words] * (answer == NO_ESTIMATE)
        return answer

    def _refuse(self, entry: Entry, topic: str, text: str, *others: str) -> str | None:
        return self._ask(entry, topic, text, (NO_ESTIMATE, *others, SET_ASIDE), NO_ESTIMATE)

    def _is_an_outcome(self, name: str) -> bool:
        return any(has_words(one, name) for one in self._names)

    def _add_follow_up(self, entry: Entry, one: OutcomeReading) -> None:
        if one.rule and entry.part != "outcome":
            self._refuse(entry, "wording", "It names an outcome among the follow-up. Write it under the outcomes.")
        elif stranger := next((name for name in one.ends_at if not self._is_an_outcome(name)), None):
            text = (
                f'"{stranger}" ends follow-up, and is no outcome. Only discharge, ICU discharge, stopping and '
                "switching can censor."
            )
            self._refuse(entry, "censoring", text)
        elif one.rule:
            self._add(entry, one.analysis or AnalysisReading())
        elif not one.role:
            self._add(entry, (one.analysis or AnalysisReading()).model_copy(update={"follow_up": _window(one)}))
        elif one.role in self._by_role:
            self._refuse(entry, "wording", "Earlier words give the follow-up of these outcomes too. Join the two.")
        else:
            self._by_role[one.role] = _window(one)
            self._add(entry, one.analysis or AnalysisReading())

    def _add(self, entry: Entry, one: AnalysisReading) -> None:
        if stranger := next((name for name in one.outcomes if not self._is_an_outcome(name)), None):
            self._refuse(entry, "wording", f'Not understood: "{stranger}". It is none of the outcomes. Reword it.')
            return
        try:
            self._whole = _added(self._whole, one)
        except Contradiction as clash:
            instead = _prevailing(self._whole, one)
            text = f"It contradicts earlier words. {clash} Reword either, or choose."
            if self._refuse(entry, "contradiction", text, *[_PREVAIL] * bool(instead)) != _PREVAIL or not instead:
                return
            self._whole = instead
        if entry.part == "analysis":
            self._passages[entry.id] = one

    def _outcome(self, entry: Entry, one: Outcome | OutcomeReading, is_first: bool) -> Outcome | None:
        shared = _under(self._by_role.get(one.role or ("primary" if is_first else "secondary")), self._whole.follow_up)
        is_open_ended = isinstance(one, OutcomeReading) and one.is_open_ended
        horizon = one.horizon or (None if is_open_ended else shared.horizon)
        if one.horizon and shared.horizon and _is_longer(one.horizon, shared.horizon):
            own, general = map(words.duration, (one.horizon, shared.horizon))
            text = f"It is counted for {own}, but follow-up ends after {general}."
            horizon = shared.horizon if self._ask(entry, "horizon", text, (_OWN, _SHARED), _OWN) == _SHARED else horizon
        censoring, start = _censoring(one, shared), one.start or shared.start
        assert one.rule
        try:
            outcome = Outcome(
                id=entry.id,
                text=one.text if isinstance(one, Outcome) else entry.words,
                role=one.role,
                rule=one.rule,
                binary=one.binary,
                start=None if start == AFTER_TIME_ZERO and not isinstance(one, Outcome) else start,
                horizon=horizon,
                censoring=censoring,
            )
        except ValueError:
            text = f"Its horizon comes before the start of risk: follow-up says {endpoint_words.risk_window(shared)}."
            self._ask(entry, "start of risk", text, (SET_ASIDE,), SET_ASIDE)
            return None
        if Censoring(at="discharge") in censoring and find(one.rule, Concept) == _READMISSION:
            text = "It is a later admission, and follow-up ends at discharge, so nobody can have it."
            self._ask(entry, "censoring", text, (SET_ASIDE,), SET_ASIDE)
            return None
        return outcome

    def _keep_the_primary_place(self, entries: Sequence[Entry]) -> None:
        """When what may be the primary outcome is set aside, no other passes for it."""
        outcomes = self._found.outcomes
        lost = [one for one in entries if one.words in self._found.set_aside]
        lost = [
            one for one in lost if not re.match(r"(?i)(?:the )?(?:secondary|safety|negative|exploratory)", one.words)
        ]
        first = next((one.id for one in outcomes if not one.role), None)
        order = [one.id for one in entries]
        if first and any("primary" in one.words.lower() or order.index(one.id) < order.index(first) for one in lost):
            self._found.outcomes = [one.model_copy(update={"role": one.role or "secondary"}) for one in outcomes]

    def _check_horizons(self, entries: Sequence[Entry]) -> None:
        horizons = [one.horizon for one in self._found.outcomes if one.horizon]
        for entry in entries if self._found.outcomes else ():
            asked = self._passages.get(entry.id, AnalysisReading()).risks_at
            if other := next((one for one in asked if not any(_are_alike(one, each) for each in horizons)), None):
                text = f"Risks are estimated at each outcome's horizon, and none has one of {words.duration(other)}."
                if self._ask(entry, "horizon", text, (NO_ESTIMATE, _AT_HORIZONS), NO_ESTIMATE) == NO_ESTIMATE:
                    return

    def _check_contrast(self, entries: Sequence[Entry]) -> None:
        shared = self._whole.follow_up or RiskWindow()
        if self._whole.contrasts == ("intention_to_treat",) and any(one.at in DEVIATIONS for one in shared.censoring):
            text = (
                "Intention to treat ignores stopping and switching, and follow-up is censored at one of them. Ask for "
                "a per-protocol analysis too, or remove one of the two."
            )
            entry = next((one for one in entries if self._passages.get(one.id, Analysis()).contrasts), entries[-1])
            if self._refuse(entry, "contrast", text) == SET_ASIDE:
                self._whole = self._whole.model_copy(update={"contrasts": ()})


def _are_alike(one: Duration, other: Duration) -> bool:
    """As 365 days and a year are."""
    return isclose(one.rough_minutes, other.rough_minutes, rel_tol=0.02)


def _is_longer(one: Duration, other: Duration) -> bool:
    return one.rough_minutes > other.rough_minutes and not _are_alike(one, other)


def _window(one: RiskWindow) -> RiskWindow:
    return RiskWindow(start=one.start, horizon=one.horizon, censoring=one.censoring)


def _censoring(own: RiskWindow, shared: RiskWindow) -> tuple[Censoring, ...]:
    found = {one.at: one for one in shared.censoring}
    return tuple((found | {one.at: one for one in own.censoring if one.grace or one.at not in found}).values())


def _under(own: RiskWindow | None, shared: RiskWindow | None) -> RiskWindow:
    """The shared window, but for what the other says. Whoever uses it checks that it starts before it ends."""
    own, shared = own or RiskWindow(), shared or RiskWindow()
    sides = {name: getattr(own, name) or getattr(shared, name) for name in ("start", "horizon")}
    return own.model_copy(update=sides | {"censoring": _censoring(own, shared)})


def _added(earlier: AnalysisReading, later: AnalysisReading) -> AnalysisReading:
    if earlier.adjustment == "none" and later.covariates and not later.adjustment:
        raise Contradiction("no adjustment", "covariates", "adjustment")
    if later.adjustment == "none" and earlier.covariates and "adjustment" not in later.implied:
        raise Contradiction("covariates", "no adjustment", "covariates", "adjustment")
    return joined(earlier, later)


def _prevailing(earlier: AnalysisReading, later: AnalysisReading) -> AnalysisReading | None:
    """The later passage, with as much of the earlier ones as goes with it."""
    try:
        return _added(earlier, later)
    except Contradiction as clash:
        rest = _without(earlier, clash.fields, later)
        return None if rest == earlier else _prevailing(rest, later)


def _without(earlier: AnalysisReading, fields: Sequence[str], later: AnalysisReading) -> AnalysisReading:
    """Without what stands in the way of the later passage."""
    blank = AnalysisReading()
    update: dict[str, Any] = {}
    for name in fields:
        value, theirs = getattr(earlier, name), getattr(later, name)
        if name in ("covariates", "subgroups") and theirs:
            names = {one.name.casefold() for one in theirs}
            update[name] = tuple(one for one in value if one.name.casefold() not in names)
        elif name == "follow_up":
            update[name] = _under(theirs, value)
        elif name == "contrasts":
            update["implied"] = (*earlier.implied, name) * (name not in earlier.implied)
        else:
            update[name] = getattr(blank, name)
    return earlier.model_copy(update=update)


def _stated(one: AnalysisReading, whole: AnalysisReading) -> Analysis:
    """With those of its covariates and subgroups that stand, each with its window."""
    fields = {name: getattr(one, name) for name in Analysis.model_fields}
    for name in ("covariates", "subgroups"):
        fields[name] = with_window(
            tuple(part for part in fields[name] if part in getattr(whole, name)), whole.look_back
        )
    return Analysis(**fields)
