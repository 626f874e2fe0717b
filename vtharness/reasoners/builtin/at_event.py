"""Reads a time zero that is an event itself: which event, which of a patient's, and how the arm is assigned.

Each sentence is cut into pieces of known forms. What remains of it must be an event, a condition or an assignment.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import AtEvent
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.reasoners.briefs import Doubt
from vtharness.reasoners.builtin import anchors, atlas_words, narrative
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.criteria import read_criterion
from vtharness.reasoners.builtin.drafts import ALL, RECORDS, Clause, Mark, Misfit, When
from vtharness.reasoners.builtin.events import records
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word, normalised
from vtharness.reasoners.builtin.periods import without_period
from vtharness.reasoners.builtin.shorthand import with_shorthand
from vtharness.reasoners.builtin.truths import some
from vtharness.reasoners.builtin.windows import window_of

EXAMPLE = '"Time zero is the first PCI. The arm is the drug dispensed from 7 days before to the day of it."'
WHICH = {
    "the first ever": "first_ever",
    "the first that qualifies": "first_qualifying",
    "the first at which all criteria are met": "first_eligible",
}

_ZERO = r"(?:time zero|t0|index(?: date| time| event| day)?|cohort entry(?: date| event)?|baseline|start of follow-up)"
NAMES_ZERO = Regex(
    rf"(?i)^(?:note: )?(?:(?:the|each patient's) )?{_ZERO}(?: \((?:the )?{_ZERO}\))?"
    r"(?: (?:is|was|will be)(?: defined as| set (?:at|to)| taken as)?:?| =|:) "
    r"|^(?:patients|people|persons) enter (?:the (?:cohort|study) )?(?:at|on) "
    rf"|,? \((?:the )?{_ZERO}\)|,? (?:is|defines|marks) (?:the )?{_ZERO}$"
)
_ITS_DAY = Regex(
    r"(?i)^(?:(?:on |at )?(?:the )?(?:(?:start )?(?:day|date|time)|(?:start|initiation)) of "
    r"|(?:patients |people )?(?:who )?"
    r"(?:underwent|undergoing) )?(?:the |an? )?(?:(?:patient's|person's|their) )?"
)
_FIRST = Regex(r"(?i)^(?:first|earliest)\b(?![- ](?:degree|line))[- ]?|,? for the first time$")
_CRITERIA = r"(?:all|every)(?: of)?(?: the)?(?: other)?(?: eligibility| inclusion and exclusion)? criteri(?:a|on)"
_WHICH_SAID = {
    "first_ever": r"(?<=first)[- ](?:ever|time)\b|(?<=first) recorded|(?<=[a-z)]) ever\b"
    r"|,? for the first time (?:ever|in (?:the person's |the patient's |their )?history)"
    r"|,? (?:in the (?:patient's |person's )?(?:record|history|database)|on record)",
    "first_qualifying": r"(?<=first) qualifying|,? (?:that|which) qualifies",
    "first_eligible": rf"(?<=first) eligible|,? (?:(?:at|on|for) which|when) {_CRITERIA} (?:(?:are|is) met|holds?)"
    rf"|,? (?:(?:that|which|at which the patient) (?:meets|satisfies)|meeting) {_CRITERIA}",
}
_OBSERVED = Regex(
    r"(?i),? ?with continuous observation of (?:at least )?(\d+) days (?:prior|before)(?: and (\d+) days after)? "
    r"event(?: index date)?"
)
_OPENS = Regex(r"(?i)^people(?P<observed> .*?)? (?:may )?enter the cohort when observing(?: any of the following)?:? ")
_LIMIT = Regex(
    r"(?i)(?:^|,? and |, )limit (?P<stage>initial events|cohort of initial events|qualifying cohort|cohort entry events"
    r"|qualifying entry events) to:? (?:the )?(?P<kept>earliest|all) events? per person"
)
_CONDITION = Regex(r"(?i),? (?:and )?(?:with|provided that|at which|(?=who (?:are|is) ))(?: |\b)(?![^()]*\))")
_AFTER_ANOTHER = Regex(
    r"(?i)\b(?:(?:on the day of or )?(?:within|in the) \w+ \w+ |\d+ to \d+ \w+ )?(?:on or )?(?:after|following) "
    r"(?:an?y? |(?:the |their )?first[- ]ever )"
)
_OF_THE_ARM = Regex(r"(?i)\b(?:arms?|groups?|strateg(?:y|ies)|assign\w+|exposure (?:assessment )?window)\b")
_SAME_VISIT = Regex(
    r"(?i),? (?:and )?(?:occurring )?(?:in|within|during|at) (?:the )?(?:same|that) (?:hospital )?"
    r"(?:visit|admission|encounter|stay|hospitali[sz]ation)(?: as (?:it|time zero|the index event))?"
)
_ZERO_DAY = Bound(offset=Duration(amount=0, unit="days"), inclusive=True)
_THAT_DAY = Window(start=_ZERO_DAY, end=_ZERO_DAY)
_ASSIGNED: dict[str, dict[str, Any]] = {
    "on the same day": {"assigned": _THAT_DAY},
    "in the same visit": {"same_encounter": True},
}
_OPENS_A_WINDOW = ("IN", "FROM", "BETWEEN", "ON", "AT", "NUMBER", "TIME_UNIT", "ON_THE_DAY_OR", "CMP")


class Unfit(Unread):
    """The event is understood, and what is asked of it is not."""


@dataclass
class EventReading:
    """What the sentences have said so far."""

    language: Language
    context: Context
    stated: dict[str, Any] = field(default_factory=dict)
    provided: list[rules.Truth] = field(default_factory=list)
    drug_lists: list[tuple[Concept, ...]] = field(default_factory=list)
    limits: dict[bool, str] = field(default_factory=dict)
    """ATLAS's limit on entry events, and (True) on those that pass the inclusion rules."""
    says_first: bool = False
    is_narrowed: bool = False
    """Its "first" may or may not reach the words that follow the event."""

    def _state(self, **facts: Any) -> None:
        for name, value in facts.items():
            if self.stated.setdefault(name, value) != value:
                raise Unread(f"It states time zero in two ways. Keep one, as in {EXAMPLE}")

    def add(self, sentence: str, defines: bool) -> None:
        """Raises `Unread`, and then has changed nothing."""
        own = replace(
            self,
            stated={**self.stated},
            provided=[*self.provided],
            drug_lists=[*self.drug_lists],
            limits={**self.limits},
        )
        own._read(normalised(sentence).strip(" .;"), defines)
        vars(self).update(vars(own))

    def _read(self, text: str, defines: bool) -> None:
        text = self._without_printed_terms(text)
        if not text or ("anchor" in self.stated and self._assigns(text)):
            return
        if self.stated.get("anchor") and _OF_THE_ARM.search(text) and not NAMES_ZERO.search(text):
            raise Unread("An arm is any use of its drug in one window or visit. Whoever has two arms' is left out.")
        if not defines:
            raise Unread("It is not understood as a part of time zero.")
        text, period = without_period(NAMES_ZERO.sub("", text), self.language)
        self._state(**({"period": period} if period else {}))
        for which, said in _WHICH_SAID.items():
            # "The first-ever admission" that the event follows says nothing of the event.
            text, count = re.subn(f"(?i)(?<!after the first){said}", "", text)
            self._state(**({"which": which} if count else {}))
        text, firsts = _FIRST.subn("", _ITS_DAY.sub("", text))
        self.says_first |= bool(firsts)
        event, *conditions = _CONDITION.split(text)
        # After a comma, "with ..." need not be part of what is first.
        if conditions and "study drug" not in text and not text[len(event) :].startswith(","):
            with suppress(Unread):
                return self._event(text)
        self._event(event)
        self.is_narrowed |= bool(conditions)
        for condition in conditions:
            if not self._assigns(condition):
                self.provided.append(self._condition(condition))

    def _condition(self, text: str) -> rules.Truth:
        rule = self._rule(text)
        if not all(events.window for events in rules.outer_events(rule)):
            raise Unfit(f'It does not say when "{text}" counts. Add a window, or make it a criterion.')
        return rule

    def _after_another(self, text: str) -> None:
        """What the arms' own event must follow."""
        rule = self._rule(f"death {text}")
        ties = rule.events.near if isinstance(rule, rules.Exists) and not rule.events.window else ()
        if len(ties) != 1 or ties[0].same_encounter or ties[0].absent or ties[0].at_least > 1:
            raise Unfit("Only a window around another event can narrow the first treatment. Make that a criterion.")
        events = rewrite(ties[0].events, Bound, lambda bound: bound.model_copy(update={"anchor": "time_zero"}))
        self.provided.append(rules.Exists(events=events))

    def _without_printed_terms(self, text: str) -> str:
        text = atlas_words.unquoted(text)
        if opening := _OPENS.match(text):
            text = text[opening.end() :] + (opening["observed"] or "")
        for found in _LIMIT.finditer(text):
            if not found["stage"].lower().startswith("cohort of"):
                self.limits[found["stage"].lower().startswith("qualifying")] = found["kept"].lower()
        for found in _OBSERVED.finditer(text):
            before, after = (Duration(amount=int(days or 0), unit="days") for days in found.groups())
            self.provided += [rules.Observed(at_least=before)]
            self.provided += [rules.Observed(side="after", at_least=after)] * bool(after.amount)
        return atlas_words.in_plain_words(_OBSERVED.sub("", _LIMIT.sub("", text)).strip(" ,.")).strip()

    def _rule(self, text: str) -> rules.Truth:
        reading = read_criterion(text, "inclusion", self.language, self._so_far())
        if reading.if_unknown or isinstance(reading.rule, rules.Unrecordable):
            raise Unread("Make that a criterion.")
        return reading.rule

    def _so_far(self) -> Context:
        """With a design that has the event, so that its name means time zero."""
        anchor = self.stated.get("anchor")
        design = AtEvent(anchor=anchor, same_encounter=bool(anchor))
        return replace(self.context, setting=self.context.setting.model_copy(update={"time_zero": design}))

    def _event(self, text: str) -> None:
        if self.stated.get("which") == "first_ever":
            # The first era starts with the first exposure.
            text = text.replace("drug era of", "use of")
        text = anchors.with_plain_tie(text, self.context)
        words = narrative.with_study_drugs(self.language.words(text))
        stay = anchors.IN_THE_FIRST_STAY.search(text)
        tie = stay or _AFTER_ANOTHER.search(text)
        head = [word for word in words if not tie or word.end <= tie.start()]
        if (any(word.type == "STUDY_DRUG" for word in head) or drugs_in(head)[1:]) and is_of_drugs_alone(head):
            self._take_drugs(head)
            if stay:
                self.provided.append(anchors.in_the_first(stay["kind"]))
            elif tie:
                self._after_another(text[tie.start() :])
            return self._state(anchor=None)
        rule = self._rule(text)
        if not isinstance(rule, rules.Exists) or rule.events.window or rule.events.other_arm:
            raise Unread(f"Time zero is one event, with no window and no test of a number. For example: {EXAMPLE}")
        # The first ever, and not the first of those that have the other event.
        is_first = rule.events.first_ever or bool(rule.events.near and self.stated.get("which") == "first_ever")
        events, earlier = rule.events.model_copy(update={"first_ever": is_first}), self.stated.get("anchor")
        # "The day of PCI" after "a procedure of PCI".
        if not earlier or identity(earlier) != identity(events):
            self._state(anchor=events)

    def _take_drugs(self, words: list[Word]) -> None:
        self.drug_lists += filter(None, [drugs_in(words)])
        marks = {str(word.value) for word in words if word.type == "MARK"}
        try:
            self._state(**({"records": records(marks)} if marks & RECORDS else {}))
        except Misfit as misfit:
            raise Unread(*misfit.args) from None

    def _assigns(self, text: str) -> bool:
        """Whether it says when an arm's drug must be recorded, which is then kept."""
        if not self.stated["anchor"]:
            return False
        is_announced = _OF_THE_ARM.search(text)
        text, visits = _SAME_VISIT.subn(
            "", re.sub(r"(?i)\b(?:at least 1|concomitant|given by) |(?:(?<=ment)|(?<=exposure)) window", "", text)
        )
        words = with_shorthand(self.language.criterion_words(text), self._so_far())
        for start in [place for place, word in enumerate(words) if word.type in _OPENS_A_WINDOW] + [len(words)]:
            head = narrative.with_study_drugs(words[:start])
            is_about_arms = is_announced or drugs_in(head)[1:] or any(w.type == "STUDY_DRUG" for w in head)
            if not is_about_arms or not is_of_drugs_alone(head):
                continue
            window = self._window(words[start:]) if words[start:] else None
            if window or (visits and not words[start:]):
                self._state(assigned=window, same_encounter=bool(visits))
                self._take_drugs(head)
                return True
        return False

    def _window(self, words: list[Word]) -> Window | None:
        if [word.type for word in words] == ["ON", "THE_SAME_DAY"]:
            return _THAT_DAY

        def from_zero(bound: Bound) -> Bound:
            is_own = [bound.anchor] == [one.name for one in self.stated["anchor"].concepts]
            return bound.model_copy(update={"anchor": "time_zero"}) if is_own else bound

        def finish(clause: Clause) -> Window:
            if clause.marks - {"pause", "on_the_day", "zero_pronoun"}:
                raise Misfit
            if not all(isinstance(one, Mark | When) for one in clause.modifiers):
                raise Misfit
            window = rewrite(window_of(self._so_far(), clause), Bound, from_zero)
            if (
                not window
                or len(window.bounds) < 2
                or window.stay
                or any(b.anchor != "time_zero" for b in window.bounds)
            ):
                raise Misfit
            return window

        subject = [Word("STUDY_DRUG", None, "drug", 0, 0), Word("COMMA", None, ",", 0, 0)]
        try:
            return self.language.meanings([*subject, *words], "clause").the_one(finish)
        except Unread:
            return None

    @property
    def is_at_an_event(self) -> bool:
        """The plain first dose of a study drug is first use. So may be that of one drug, where no arm is assigned."""
        anchor = self.stated.get("anchor")
        if anchor:
            return "assigned" in self.stated or any(one.domain != "drug" for one in anchor.concepts)
        is_more = self.provided or self.limits or self.stated.get("which", "first_ever") != "first_ever"
        return "anchor" in self.stated and bool(is_more)

    def design(self) -> AtEvent:
        """Raises `Undecided` with what the words leave open."""
        facts = {name: value for name, value in self.stated.items() if name != "records"}
        if facts["anchor"] and "assigned" not in facts:
            text = f"It does not say when a patient must have an arm's treatment. Choose, or write it as in {EXAMPLE}"
            facts |= _ASSIGNED[self.context.chosen(Doubt(topic="assignment", text=text, options=tuple(_ASSIGNED)))]
        facts["which"] = facts.get("which") or self._which()
        return AtEvent(**facts, provided=some(ALL, self.provided) if self.provided else None)

    def _which(self) -> str:
        if self.limits.get(False) == "all" and self.limits.get(True) == "earliest":
            return "first_eligible"
        if self.limits.get(False) == "earliest" and not self.stated["anchor"]:
            return "first_qualifying"
        if self.says_first and not (self.is_narrowed or self.provided):
            return "first_ever"
        return which_event(self.context)


def statements(sentence: str) -> list[str]:
    return re.split(
        r"(?i)(?:;|,? and) (?=the arm\b|arms are|(?:patients|they) are assigned|treatment is assigned)", sentence
    )


def says_which(text: str) -> bool:
    return any(re.search(f"(?i){_WHICH_SAID[which]}", text) for which in ("first_qualifying", "first_eligible"))


def is_remark(words: list[Word]) -> bool:
    """It leaves out those with both treatments or neither, as the design does."""
    said = " ".join(word.text.lower() for word in words)
    return bool(
        re.fullmatch(
            r"(?:patients|those|people) (?:with|given|who (?:receive|received|have|had)) "
            r"(?:both|neither)(?: drugs?| treatments?)?(?: or (?:both|neither)(?: drugs?| treatments?)?)? "
            r"(?:are|were|will be) (?:excluded|left out)",
            said,
        )
    )


def which_event(context: Context) -> str:
    text = (
        "A patient may have several such events, and enters once. With the first ever, a patient whose first does not "
        "qualify is left out. An event qualifies if it has one arm and whatever else time zero asks of it."
    )
    return WHICH[context.chosen(Doubt(topic="which event", text=text, options=tuple(WHICH)))]


def identity(events: rules.Events) -> object:
    return {code for one in events.concepts for code in one.codes or (one.name,)}, events.labels, events.near


def drugs_in(words: list[Word]) -> tuple[Concept, ...]:
    meanings = [word.value for word in words if word.type == "TERM" and isinstance(word.value, tuple)]
    return tuple(min(concepts, key=lambda one: one.domain) for concepts in meanings)


def is_of_drugs_alone(words: list[Word]) -> bool:
    """No word of it narrows the arms' own events."""
    narrowing = ("FIRST", "WHICHEVER", "BOTH", "BOTH_DRUGS", "ZERO", "HISTORY", "ANYTIME", "PRECEDED", "FOLLOWED")
    return all(
        (narrative.is_inert(word) or word.type in ("TERM", "TO"))
        and word.type not in narrowing
        and word.value not in ("diagnosis", "procedure", "all", "other")
        and not word.text.lower().startswith("new")
        for word in words
    )
