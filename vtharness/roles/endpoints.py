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
    Contrast,
    Outcome,
    OutcomeReading,
    RiskWindow,
    deviations_in,
    is_late,
)
from vtharness.contracts.joining import Contradiction, joined, with_window
from vtharness.contracts.outline import Entry
from vtharness.contracts.time import Duration
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.endpoints.events import plainer
from vtharness.reasoners.builtin.endpoints.follow_up import WHICH_START, gives_a_length
from vtharness.reasoners.builtin.endpoints.outcomes import is_about_follow_up, role_named_in
from vtharness.reasoners.builtin.endpoints.secondary import beside_the_primary
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.roles import unsaid
from vtharness.roles.loop import Subject

SET_ASIDE, NO_ESTIMATE = "set it aside", "make no estimate"
_PREVAIL = "let it replace the earlier words"
_OWN, _SHARED = "the outcome's own horizon", "the horizon of follow-up"
_AT_HORIZONS = "give risks at the horizons instead"
_FROM_ZERO = "count it from time zero"
_AS_TREATED, _UNCENSORED = "estimate this outcome as treated", "ignore stopping and switching"
_ITT_FIRST = "intention to treat is the primary contrast"
_ITT: Contrast = "intention_to_treat"
_NAMES_STOPPING = re.compile(r"(?i)censor.*(?:discontinu|stop|cessation|end of)|(?:discontinu|stop).*censor|last dose")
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
        self._secondary: list[tuple[Entry, AnalysisReading]] = []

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
        for entry, one in self._secondary:
            self._add_secondary(entry, one)
        self._complete_the_deviations(entries)
        found, primary = self._found, _primary(read)
        found.outcomes = list(filter(None, (self._outcome(entry, one, entry is primary) for entry, one in named)))
        if primary and all(one.id != primary.id for one in found.outcomes):
            # No other passes for it.
            found.outcomes = [one.model_copy(update={"role": one.role or "secondary"}) for one in found.outcomes]
        self._check_lengths(read)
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
        if isinstance(found, OutcomeReading):
            return unsaid.with_its_start(subject, found)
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
            tuple(dict.fromkeys((*asked.options, *ways_out))),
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
        self._found.set_aside += one.set_aside
        if one.secondary and set(one.contrasts) == set(one.secondary):
            self._secondary.append((entry, one))
            return
        try:
            self._whole = _added(self._whole, one)
        except Contradiction as clash:
            instead = _prevailing(self._whole, one)
            text = f"It contradicts earlier words. {clash} Reword either, or choose."
            if self._refuse(entry, "contradiction", text, *[_PREVAIL] * bool(instead)) != _PREVAIL or not instead:
                return
            self._whole = instead
        self._keep(entry, one)

    def _keep(self, entry: Entry, one: AnalysisReading) -> None:
        if entry.part == "analysis" or one.covariates or one.subgroups or one.risks_at:
            self._passages[entry.id] = one

    def _outcome(self, entry: Entry, one: Outcome | OutcomeReading, is_primary: bool) -> Outcome | None:
        role = one.role or ("primary" if is_primary else "secondary")
        shared = _under(self._by_role.get(role), self._whole.follow_up)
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
            outcome = None
        is_one_day = start and is_late(start) and start.offset == horizon and not (one.start and one.horizon)
        if not outcome or (is_one_day and (one.start or one.horizon)):
            text = (
                f"Its horizon is no later than the start of risk: follow-up says {endpoint_words.risk_window(shared)}."
            )
            self._ask(entry, "start of risk", text, (SET_ASIDE,), SET_ASIDE)
            return None
        if any(end.at == "discharge" for end in censoring) and find(one.rule, Concept) == _READMISSION:
            text = "It is a later admission, and follow-up ends at discharge, so nobody can have it."
            self._ask(entry, "censoring", text, (SET_ASIDE,), SET_ASIDE)
            return None
        return outcome if isinstance(one, Outcome) else unsaid.with_its_meaning(self._subjects[entry.id], outcome)

    def _check_horizons(self, entries: Sequence[Entry]) -> None:
        horizons = [one.horizon for one in self._found.outcomes if one.horizon]
        for entry in entries if self._found.outcomes else ():
            asked = self._passages.get(entry.id, AnalysisReading()).risks_at
            if other := next((one for one in asked if not any(_are_alike(one, each) for each in horizons)), None):
                text = f"Risks are estimated at each outcome's horizon, and none has one of {words.duration(other)}."
                if self._ask(entry, "horizon", text, (NO_ESTIMATE, _AT_HORIZONS), NO_ESTIMATE) == NO_ESTIMATE:
                    return

    def _check_lengths(self, read: Sequence[tuple[Entry, Any]]) -> None:
        """One passage may give a late start, and another how long follow-up lasts."""
        if any(is_late(one.start) for one in (self._whole.follow_up, *self._by_role.values()) if one):
            for entry, one in read:
                window = one.follow_up if isinstance(one, AnalysisReading) else one
                is_bare = isinstance(window, RiskWindow) and window.horizon and not window.start
                if is_bare and not entry.given and gives_a_length(normalised(entry.words)):
                    self._ask(entry, "length", WHICH_START, (NO_ESTIMATE, _FROM_ZERO), NO_ESTIMATE)

    def _check_contrast(self, entries: Sequence[Entry]) -> None:
        if self._whole.contrasts != (_ITT,):
            return
        if deviations_in(self._whole.follow_up):
            text = (
                "Intention to treat ignores stopping and switching, and follow-up is censored at one of them. Ask for "
                "an as-treated or per-protocol analysis too, or remove one of the two."
            )
            entry = next((one for one in entries if self._passages.get(one.id, Analysis()).contrasts), entries[-1])
            if self._refuse(entry, "contrast", text) == SET_ASIDE:
                self._whole = self._whole.model_copy(update={"contrasts": ()})
            return
        text = "It is censored at stopping or switching, and the only contrast is intention to treat, which is not."
        by_id, outcomes = {one.id: one for one in entries}, self._found.outcomes
        for place, one in enumerate(outcomes):
            options = (_AS_TREATED, _UNCENSORED, NO_ESTIMATE)
            if deviations_in(one) and self._ask(by_id[one.id], "contrast", text, options, _AS_TREATED) == _UNCENSORED:
                kept = tuple(end for end in one.censoring if end.at not in DEVIATIONS)
                outcomes[place] = one.model_copy(update={"censoring": kept})

    def _add_secondary(self, entry: Entry, one: AnalysisReading) -> None:
        """After all the other passages. The primary contrast and its follow-up stay what they were without it."""
        whole = self._whole
        stated = whole.contrasts if "contrasts" not in whole.implied else ()
        named = [*stated, *(each for passage in self._passages.values() for each in passage.contrasts)]
        # "In the per-protocol analysis, patients are censored at ..." does not make that the primary one.
        named += [each for each in whole.contrasts if each not in one.secondary]
        is_censored = deviations_in(whole.follow_up) and not whole.contrasts
        primary = named[0] if named else "as_treated" if is_censored else _ITT
        try:
            both = _added(whole, one)
        except Contradiction:
            both = None
        if primary in one.secondary and primary != _ITT and not stated and not is_censored and not one.follow_up:
            text = f"It calls {primary.replace('_', ' ')} secondary, and other words name it alone."
            if self._refuse(entry, "contrast", text, _ITT_FIRST) != _ITT_FIRST:
                return
            primary = _ITT
        if not both or (primary != _ITT and one.follow_up and both.follow_up != whole.follow_up):
            text = "All contrasts share one definition of stopping and switching, so it would change another's."
            default = SET_ASIDE if beside_the_primary(one) else NO_ESTIMATE
            self._ask(entry, "secondary analysis", text, (SET_ASIDE, NO_ESTIMATE), default)
            return
        contrasts = tuple(dict.fromkeys((primary, *both.contrasts)))
        implied = tuple(name for name in both.implied if name != "contrasts")
        self._whole = both.model_copy(update={"contrasts": contrasts, "implied": implied})
        self._keep(entry, one)

    def _complete_the_deviations(self, entries: Sequence[Entry]) -> None:
        """A grace period alone does not say that switching is ignored."""
        window, leaves = self._whole.follow_up, set(self._whole.contrasts) - {_ITT}
        is_chosen = any(_NAMES_STOPPING.search(one.words) or one.given for one in entries)
        if window and leaves and deviations_in(window) == {"stopping"} and not is_chosen:
            both = window.model_copy(update={"censoring": (*window.censoring, Censoring(at="switching"))})
            self._whole = self._whole.model_copy(update={"follow_up": both})


def _primary(read: Sequence[tuple[Entry, Any]]) -> Entry | None:
    """The first outcome that is called so, else the first with no role, whether or not it could be read."""
    roles = [
        (entry, one.role if one else role_named_in(entry.words))
        for entry, one in read
        if entry.part == "outcome" and (one.rule if one else not is_about_follow_up(entry.words))
    ]
    return next((entry for wanted in ("primary", None) for entry, role in roles if role == wanted), None)


def _are_alike(one: Duration, other: Duration) -> bool:
    """As 365 days and a year are."""
    return isclose(one.rough_minutes, other.rough_minutes, rel_tol=0.02)


def _is_longer(one: Duration, other: Duration) -> bool:
    return one.rough_minutes > other.rough_minutes and not _are_alike(one, other)


def _window(one: RiskWindow) -> RiskWindow:
    return RiskWindow(start=one.start, horizon=one.horizon, censoring=one.censoring)


def _censoring(own: RiskWindow, shared: RiskWindow) -> tuple[Censoring, ...]:
    found = {one.at: one for one in shared.censoring}
    says_more = {one.at: one for one in own.censoring if one.grace or one.competes or one.at not in found}
    return tuple((found | says_more).values())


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
