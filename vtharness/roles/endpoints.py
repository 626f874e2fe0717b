"""The first role, for outcomes, follow-up and the analysis: joins their passages into one reading."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts import endpoint_words, joining, words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    DEVIATIONS,
    Analysis,
    AnalysisReading,
    Censoring,
    Contrast,
    Outcome,
    OutcomeReading,
    OutcomeRole,
    RiskWindow,
    deviations_in,
    is_late,
)
from vtharness.contracts.joining import Contradiction
from vtharness.contracts.outline import Entry
from vtharness.contracts.questions import NO_ESTIMATE, SET_ASIDE, Bearing
from vtharness.contracts.time import Duration, Window
from vtharness.reasoners.builtin.endpoints import mentions
from vtharness.reasoners.builtin.endpoints.follow_up import WHICH_START, gives_a_length
from vtharness.reasoners.builtin.endpoints.outcomes import is_about_follow_up, role_named_in
from vtharness.reasoners.builtin.endpoints.secondary import beside_the_primary
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.roles import unsaid
from vtharness.roles.assumed import assumed_by
from vtharness.roles.loop import Subject
from vtharness.roles.sharing import bearings_of, primary_of
from vtharness.roles.spaced import in_its_risk_window

_PREVAIL = "let it replace the earlier words"
_OWN, _SHARED = "the outcome's own horizon", "the horizon of follow-up"
_AT_HORIZONS = "give risks at the horizons instead"
_FROM_ZERO = "count it from time zero"
_AS_TREATED, _UNCENSORED = "estimate this outcome as treated", "ignore stopping and switching"
_ITT_FIRST = "intention to treat is the primary contrast"
_ITT: Contrast = "intention_to_treat"
_NO_HORIZON = "until observation ends"
_READMISSION = [Concept(domain="encounter", name="hospital")]

Decide = Callable[[Entry, type[Any], Callable[[], Any], str | None], Any]


@dataclass
class Endpoints:
    outcomes: list[Outcome] = field(default_factory=list)
    analysis: Analysis = field(default_factory=Analysis)
    passages: dict[str, Analysis] = field(default_factory=dict)
    """By entry: what it adds to the analysis."""
    set_aside: list[str] = field(default_factory=list)
    bearings: dict[str, Bearing] = field(default_factory=dict)
    """By outcome, in the order in which they ask."""


def read_endpoints(entries: Sequence[Entry], decide: Decide, subjects: Mapping[str, Subject]) -> Endpoints:
    """`decide` adds each entry's subject to `subjects`."""
    return _Joiner(decide, subjects).read(entries)


class _Joiner:
    def __init__(self, decide: Decide, subjects: Mapping[str, Subject]) -> None:
        self._decide, self._subjects = decide, subjects
        self._found = Endpoints()
        self._whole = AnalysisReading()
        self._passages: dict[str, AnalysisReading] = {}
        self._names: dict[str, list[str]] = {}
        self._priors: dict[str, Window] = {}
        self._by_role: dict[str, RiskWindow] = {}
        self._not_followed: list[str] = []
        self._secondary: list[tuple[Entry, AnalysisReading]] = []

    def read(self, entries: Sequence[Entry]) -> Endpoints:
        read = [(entry, self._reading(entry)) for entry in entries]
        listed = [entry for entry in entries if entry.part == "outcome"]
        named = [(entry, one) for entry, one in read if entry in listed and getattr(one, "rule", None)]
        # An outcome keeps its name in the rest of the document when it is reworded.
        self._names = {entry.id: [entry.words, entry.written] for entry in listed}
        for entry, one in named:
            self._names[entry.id] += [concept.name for concept in find(one.rule, Concept)]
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
        self._check_what_is_left_out(entries)
        found, primary = self._found, primary_of(_roles(read))
        found.bearings = self._bearings(read)
        asking = sorted(named, key=lambda pair: list(found.bearings).index(pair[0].id))
        made = {entry.id: self._outcome(entry, one, entry.id == primary) for entry, one in asking}
        found.outcomes = list(filter(None, (made[entry.id] for entry, _ in named)))
        if primary and all(one.id != primary for one in found.outcomes):
            # No other passes for it.
            found.outcomes = [one.model_copy(update={"role": one.role or "secondary"}) for one in found.outcomes]
        self._check_lengths(read)
        self._check_horizons(entries)
        self._check_contrast(entries)
        found.analysis = joining.stated(self._whole, self._whole).model_copy(
            update={"not_followed": (*self._whole.not_followed, *self._not_followed)}
        )
        found.passages = {name: joining.stated(one, self._whole) for name, one in self._passages.items()}
        return found

    def _bearings(self, read: Sequence[tuple[Entry, Any]]) -> dict[str, Bearing]:
        """A passage that also speaks of the analysis, or is unread and of no rank, may bear on the primary."""
        bearings = bearings_of(roles := _roles(read))
        for entry, one in read:
            if entry.id in roles:
                says_more = getattr(one, "analysis", None) not in (None, AnalysisReading())
                if says_more or not (one or roles[entry.id]):
                    bearings[entry.id] = "primary"
                self._subjects[entry.id].bear_on(bearings[entry.id])
        return bearings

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
        options = tuple(dict.fromkeys((*asked.options, *ways_out)))
        like = asked.model_dump(include={"open_to_agents", "cause", "lists"}) | {"bears_on": asked.bears_on}
        self._ask(entry, asked.topic, asked.text, options, asked.default or ways_out[0], **like)
        return None

    def _ask(
        self, entry: Entry, topic: str, text: str, options: Sequence[str], default: str, **more: Any
    ) -> str | None:
        # Words that were just typed, or handed in as a contract, are never given up by default.
        is_meant = (entry.reworded is not None or entry.given) and default in (SET_ASIDE, NO_ESTIMATE)
        subject = self._subjects[entry.id]
        answer = subject.ask(topic, text, options, None if is_meant else default, **more)
        self._found.set_aside += [entry.words] * (answer == SET_ASIDE)
        self._not_followed += [entry.words] * (answer == NO_ESTIMATE)
        return answer

    def _refuse(self, entry: Entry, topic: str, text: str, *others: str) -> str | None:
        return self._ask(entry, topic, text, (NO_ESTIMATE, *others, SET_ASIDE), NO_ESTIMATE)

    def _is_an_outcome(self, name: str) -> bool:
        return bool(mentions.role_called(name)) or any(self._is_called(one, name) for one in self._names)

    def _is_called(self, outcome: str, name: str) -> bool:
        return any(mentions.is_named_in(words, name) for words in self._names[outcome])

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
            self._add(
                entry, (one.analysis or AnalysisReading()).model_copy(update={"follow_up": joining.risk_window_of(one)})
            )
        elif one.role in self._by_role:
            self._refuse(entry, "wording", "Earlier words give the follow-up of these outcomes too. Join the two.")
        else:
            self._by_role[one.role] = joining.risk_window_of(one)
            self._add(entry, one.analysis or AnalysisReading())

    def _add(self, entry: Entry, one: AnalysisReading) -> None:
        names = (*one.outcomes, *(each.outcome for each in one.horizons))
        if stranger := next((name for name in names if not self._is_an_outcome(name)), None):
            self._refuse(entry, "wording", f'Not understood: "{stranger}". It is none of the outcomes. Reword it.')
            return
        self._found.set_aside += one.set_aside
        self._subjects[entry.id].notes += one.notes
        if one.prior and one.outcomes:
            self._priors |= dict.fromkeys(one.outcomes, one.prior)
            one = one.model_copy(update={"prior": None})
        if one.secondary and set(one.contrasts) == set(one.secondary):
            self._secondary.append((entry, one))
            return
        try:
            self._whole = joining.added(self._whole, one)
        except Contradiction as clash:
            instead = joining.prevailing(self._whole, one)
            text = f"It contradicts earlier words. {clash} Reword either, or choose."
            if self._refuse(entry, "contradiction", text, *[_PREVAIL] * bool(instead)) != _PREVAIL or not instead:
                return
            self._whole = instead
        self._keep(entry, one)

    def _keep(self, entry: Entry, one: AnalysisReading) -> None:
        if entry.part == "analysis" or one.generated or one.covariates or one.subgroups or one.risks_at:
            self._passages[entry.id] = one

    def _outcome(self, entry: Entry, one: Outcome | OutcomeReading, is_primary: bool) -> Outcome | None:
        role = one.role or ("primary" if is_primary else "secondary")
        shared = joining.under(self._by_role.get(role), self._whole.follow_up)
        shared = shared.model_copy(update={"horizon": self._horizon(entry, one, role, shared.horizon)})
        is_open_ended = isinstance(one, OutcomeReading) and one.is_open_ended
        horizon = one.horizon or (None if is_open_ended else shared.horizon)
        if one.horizon and shared.horizon and joining.is_longer(one.horizon, shared.horizon):
            own, general = map(words.duration, (one.horizon, shared.horizon))
            text = f"It is counted for {own}, but follow-up ends after {general}."
            horizon = shared.horizon if self._ask(entry, "horizon", text, (_OWN, _SHARED), _OWN) == _SHARED else horizon
        censoring, start = joining.censoring_under(one, shared), one.start or shared.start
        censoring = joining.with_stopping(censoring, self._whole.stopping)
        priors = (window for name, window in self._priors.items() if self._is_meant(entry, one, role, name))
        assert one.rule
        try:
            outcome = Outcome(
                id=entry.id,
                text=one.text if isinstance(one, Outcome) else entry.words,
                role=one.role,
                rule=one.rule,
                binary=one.binary,
                dated_by=one.dated_by,
                prior=joining.before_risk(one.prior or next(priors, self._whole.prior), start),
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
        if isinstance(one, Outcome):
            return outcome
        subject = self._subjects[entry.id]
        subject.notes += assumed_by(outcome, [each.words for each in self._subjects.values()])
        return in_its_risk_window(subject, unsaid.with_its_meaning(subject, outcome, list(self._subjects.values())))

    def _is_meant(self, entry: Entry, one: Outcome | OutcomeReading, role: str, name: str) -> bool:
        """A composite is not meant by the name of death, which is only one of its parts."""
        if mentions.is_death(name):
            return find(one.rule, Concept) == [DEATH]
        called = mentions.role_called(name)
        return called == role if called else self._is_called(entry.id, name)

    def _horizon(
        self, entry: Entry, one: Outcome | OutcomeReading, role: str, usual: Duration | None
    ) -> Duration | None:
        """Where follow-up gives outcomes their own."""
        stated = self._whole.horizons
        meant = [each.horizon for each in stated if self._is_meant(entry, one, role, each.outcome)]
        if len(set(meant)) == 1 or not stated or (not meant and (usual or one.horizon)):
            return meant[0] if meant else usual
        options: dict[str, Duration | None] = {
            words.duration(each): each for each in meant or [each.horizon for each in stated]
        }
        options |= {} if meant else {_NO_HORIZON: None}
        text = f"Follow-up gives horizons outcome by outcome, and {'several' if meant else 'none'} for this one."
        return options[self._ask(entry, "own horizon", text, list(options), next(iter(options))) or next(iter(options))]

    def _check_what_is_left_out(self, entries: Sequence[Entry]) -> None:
        generated = self._whole.generated
        if generated and "generated" in self._whole.implied and (generated.without or generated.rarest):
            entry = next(one for one in entries if self._passages.get(one.id, Analysis()).generated)
            # The list that it speaks of may be waiting for an answer.
            if not any(self._subjects[one.id].questions for one in entries if one.part == "analysis"):
                self._refuse(entry, "wording", "It narrows the large-scale covariates, and no passage asks for those.")

    def _check_horizons(self, entries: Sequence[Entry]) -> None:
        horizons = [one.horizon for one in self._found.outcomes if one.horizon]
        horizons += [one.horizon for one in self._whole.horizons]
        # An outcome that waits for new words may bring the horizon with it.
        unread = self._names.keys() - {one.id for one in self._found.outcomes}
        is_known = not any(self._subjects[name].questions for name in unread)
        for entry in entries if self._found.outcomes and is_known else ():
            asked = self._passages.get(entry.id, AnalysisReading()).risks_at
            if other := next(
                (one for one in asked if not any(joining.are_alike(one, each) for each in horizons)), None
            ):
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
            both = joining.added(whole, one)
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
        if leaves and self._whole.stopping and not deviations_in(window):
            window = joining.joined_windows(window, RiskWindow(censoring=(self._whole.stopping,)))
            self._whole = self._whole.model_copy(update={"follow_up": window})
        is_chosen = any(mentions.censors_at_stopping(one.words) or one.given for one in entries)
        if window and leaves and deviations_in(window) == {"stopping"} and not is_chosen:
            both = window.model_copy(update={"censoring": (*window.censoring, Censoring(at="switching"))})
            self._whole = self._whole.model_copy(update={"follow_up": both})


def _roles(read: Sequence[tuple[Entry, Any]]) -> dict[str, OutcomeRole | None]:
    """Of each outcome, whether or not it could be read."""
    return {
        entry.id: one.role if one else role_named_in(entry.words)
        for entry, one in read
        if entry.part == "outcome" and (one.rule if one else not is_about_follow_up(entry.words))
    }
