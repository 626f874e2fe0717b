"""The first role, for outcomes, follow-up and the analysis: joins their passages into one reading."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts import endpoint_words, words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    DEVIATIONS,
    Analysis,
    AnalysisReading,
    Outcome,
    OutcomeReading,
    RiskWindow,
)
from vtharness.contracts.joining import Contradiction, joined, with_window
from vtharness.contracts.outline import Entry
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.endpoints.events import plainer
from vtharness.reasoners.builtin.endpoints.outcomes import is_about_follow_up
from vtharness.roles.loop import Subject

SET_ASIDE, NO_ESTIMATE = "set it aside", "make no estimate"
_PREVAIL = "let it replace the earlier words"
_OWN, _SHARED = "the outcome's own horizon", "the horizon of follow-up"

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
        self._not_followed: list[str] = []

    def read(self, entries: Sequence[Entry]) -> Endpoints:
        read = [(entry, self._reading(entry)) for entry in entries]
        named = [(entry, one) for entry, one in read if entry.part == "outcome" and getattr(one, "rule", None)]
        # The analysis comes first, since it says which contrast is the primary one.
        for entry, one in sorted(read, key=lambda pair: pair[0].part != "analysis"):
            if isinstance(one, Analysis):
                text = one.text if entry.given and entry.reworded is None else entry.words
                self._add(entry, AnalysisReading(**vars(one) | {"text": text}), named)
            elif isinstance(one, OutcomeReading):
                self._add_follow_up(entry, one, named)
        found = self._found
        found.outcomes = [outcome for entry, one in named if (outcome := self._outcome(entry, one))]
        self._keep_the_primary_place([entry for entry in entries if entry.part == "outcome"])
        self._check_contrast(entries)
        look_back = self._whole.look_back
        found.analysis = _stated(self._whole, look_back).model_copy(
            update={"not_followed": (*self._whole.not_followed, *self._not_followed)}
        )
        found.passages = {name: _stated(one, look_back) for name, one in self._passages.items()}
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

    def _add_follow_up(self, entry: Entry, one: OutcomeReading, named: Sequence[tuple[Entry, Any]]) -> None:
        if one.rule and entry.part != "outcome":
            self._refuse(entry, "wording", "It names an outcome among the follow-up. Write it under the outcomes.")
        elif stranger := next((name for name in one.ends_at if not _is_an_outcome(name, named)), None):
            text = (
                f'"{stranger}" ends follow-up, and is no outcome. Only discharge, ICU discharge, stopping and '
                "switching can censor."
            )
            self._refuse(entry, "censoring", text)
        elif one.role and not one.rule:
            self._refuse(entry, "wording", "It is the follow-up of some outcomes only. Write it with each of them.")
        elif one.analysis or not one.rule:
            window = None if one.rule else RiskWindow(start=one.start, horizon=one.horizon, censoring=one.censoring)
            self._add(entry, (one.analysis or AnalysisReading()).model_copy(update={"follow_up": window}), named)

    def _add(self, entry: Entry, one: AnalysisReading, named: Sequence[tuple[Entry, Any]]) -> None:
        horizons = {outcome.horizon for _, outcome in named}
        if None not in horizons and (others := [length for length in one.risks_at if length not in horizons]):
            text = f"Risks are estimated at each outcome's horizon, and none has one of {words.duration(others[0])}."
            self._refuse(entry, "horizon", f"{text} Add an outcome with it.")
            return
        earlier = self._whole
        while True:
            try:
                if (earlier.adjustment == "none" and one.covariates) or (
                    one.adjustment == "none" and earlier.covariates
                ):
                    raise Contradiction(
                        "no adjustment", "covariates", "covariates" if one.adjustment == "none" else "adjustment"
                    )
                self._whole = joined(earlier, one)
                break
            except Contradiction as clash:
                text = f"It contradicts earlier words. {clash} Reword either, or choose."
                cleared = _without(earlier, clash.fields, one)
                if (
                    earlier is self._whole
                    and self._refuse(entry, "contradiction", text, *[_PREVAIL] * (cleared != earlier)) != _PREVAIL
                ):
                    return
                if cleared == earlier:
                    self._refuse(entry, "wording", str(clash))
                    return
                earlier = cleared
        for name, passage in self._passages.items():
            kept = {
                kind: tuple(part for part in getattr(passage, kind) if part in getattr(self._whole, kind))
                for kind in ("covariates", "subgroups")
            }
            self._passages[name] = passage.model_copy(update=kept)
        if entry.part == "analysis":
            kept = {
                kind: tuple(part for part in getattr(one, kind) if part in getattr(self._whole, kind))
                for kind in ("covariates", "subgroups")
            }
            self._passages[entry.id] = one.model_copy(update=kept)

    def _outcome(self, entry: Entry, one: Outcome | OutcomeReading) -> Outcome | None:
        shared = self._whole.follow_up or RiskWindow()
        if isinstance(one, Outcome) and shared == RiskWindow():
            return one
        is_open_ended = isinstance(one, OutcomeReading) and one.is_open_ended
        horizon = one.horizon or (None if is_open_ended else shared.horizon)
        if one.horizon and shared.horizon and one.horizon.rough_minutes > 1.02 * shared.horizon.rough_minutes:
            own, general = map(words.duration, (one.horizon, shared.horizon))
            text = f"It is counted for {own}, but follow-up ends after {general}."
            horizon = shared.horizon if self._ask(entry, "horizon", text, (_OWN, _SHARED), _OWN) == _SHARED else horizon
        censoring = {each.at: each for each in shared.censoring}
        censoring |= {each.at: each for each in one.censoring if each.grace or each.at not in censoring}
        start = one.start or shared.start
        assert one.rule
        try:
            outcome = Outcome(
                id=entry.id,
                text=one.text if isinstance(one, Outcome) else entry.words,
                role=one.role,
                rule=one.rule,
                binary=one.binary,
                start=None if start == AFTER_TIME_ZERO else start,
                horizon=horizon,
                censoring=tuple(censoring.values()),
            )
        except ValueError:
            text = f"Its horizon comes before the start of risk: follow-up says {endpoint_words.risk_window(shared)}."
            self._ask(entry, "start of risk", text, (SET_ASIDE,), SET_ASIDE)
            return None
        if "discharge" in censoring and find(one.rule, Concept) == [Concept(domain="encounter", name="hospital")]:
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


def _is_an_outcome(name: str, named: Sequence[tuple[Entry, Any]]) -> bool:
    return any(has_words(plainer(entry.words), name) for entry, _ in named)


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
            graced = {one.at for one in theirs.censoring}
            kept = {side: getattr(value, side) for side in ("start", "horizon") if not getattr(theirs, side)}
            update[name] = RiskWindow(**kept, censoring=tuple(one for one in value.censoring if one.at not in graced))
        else:
            update[name] = getattr(blank, name)
    return earlier.model_copy(update=update)


def _stated(one: AnalysisReading, look_back: Any) -> Analysis:
    fields = {name: getattr(one, name) for name in Analysis.model_fields}
    return Analysis(**fields | {name: with_window(fields[name], look_back) for name in ("covariates", "subgroups")})
