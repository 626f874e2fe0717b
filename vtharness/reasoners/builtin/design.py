"""Reads time zero: its event, and any enrolment period, washout and prior observation."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vtharness.contracts.concepts import Concept
from vtharness.contracts.outline import NOTE
from vtharness.contracts.protocol import FirstUse, Landmark, Period
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Duration
from vtharness.documents.blocks import sentences
from vtharness.reasoners.briefs import Doubt, TimeZeroReading
from vtharness.reasoners.builtin import anchors, at_event, narrative, periods
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import RECORDS, Clause, Misfit, only
from vtharness.reasoners.builtin.events import events_of
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.names import key_of, names_of
from vtharness.reasoners.builtin.naming import DEFINED, LISTED, with_names
from vtharness.reasoners.builtin.parser import Parts, values, word
from vtharness.reasoners.builtin.shorthand import anchor_spans
from vtharness.reasoners.builtin.times import on_duration

IGNORE, _IGNORE_ALL = "set that sentence aside", "set those sentences aside"
_OF_LENGTH = ("CMP", "NUMBER", "TIME_UNIT", "POST_CMP", "PERIOD")
_REFERRED = {"ENROLMENT": "period", "WASHOUT": "washout", "OBSERVATION": "prior_observation"}
_WORDINGS = (
    f'Write it, for example, "The first dose of either drug", "24 hours after the first ICU admission", '
    f'"The first dose of either drug within 7 days after a stroke" or {at_event.EXAMPLE}'
)
_NO_TIME_ZERO = f"Every window and all follow-up are counted from time zero, and none is stated. {_WORDINGS}"
_NOT_THIS_DESIGN = "It leaves patients out, or keeps them, in a way that this design does not. Make it a criterion."


@dataclass(frozen=True)
class _Fact:
    name: str
    value: Any = True


@dataclass(frozen=True)
class _Facts:
    facts: frozenset[_Fact]


@dataclass(frozen=True)
class _Length:
    duration: Duration
    at_least: bool


def _length(parts: Parts) -> _Length:
    signs = {*values(parts, "CMP"), *values(parts, "POST_CMP")}
    if signs - {">="}:
        raise Misfit
    return _Length(on_duration(parts), bool(signs))


def _landmark(parts: Parts) -> tuple[_Fact, ...]:
    (length,) = only(parts, _Length)
    if length.at_least:
        raise Misfit
    return _Fact("landmark", length.duration), *only(parts, _Fact)


def _anchor(parts: Parts) -> _Fact:
    (one,) = only(parts, Word)
    is_coded = isinstance(one.value, Events)
    return _Fact(
        "anchor", one.value if is_coded else Events(concepts=(Concept(domain="encounter", name=str(one.value)),))
    )


_ACTIONS = {
    **periods.ACTIONS,
    "period": lambda parts: _Fact("period", only(parts, Period)[0]),
    "length": _length,
    "washout": lambda parts: _Fact("washout", only(parts, _Length)[0].duration),
    "observed": lambda parts: _Fact("prior_observation", only(parts, _Length)[0].duration),
    "landmark": _landmark,
    "anchor_event": _anchor,
    "design": lambda parts: _Facts(frozenset(only(parts, _Fact))),
}


@dataclass
class _Clause:
    sentence: str
    words: list[Word]
    defines: bool
    facts: frozenset[_Fact] = frozenset()
    unread: Unread | None = None

    def says(self, *names: str) -> bool:
        return any(fact.name in names for fact in self.facts)

    @property
    def marks(self) -> set[object]:
        return {one.value for one in self.words if one.type == "MARK"}

    @property
    def is_first_use(self) -> bool:
        """A first dose, not the first 24 hours or a first admission."""
        pairs = zip(self.words, [*self.words[1:], self.words[-1]], strict=True)
        first = any(
            one.type in ("FIRST", "WHICHEVER") and later.type not in ("NUMBER", "TIME_UNIT") for one, later in pairs
        )
        starts = "new" in self.marks or any(one.type == "ZERO" and one.value == "start" for one in self.words)
        of_drugs = starts or self.marks & (RECORDS | {"drug"}) or word(tuple(self.words), "STUDY_DRUG", "TERM")
        return bool(
            (first or (starts and self.defines))
            and of_drugs
            and not self.says("anchor", "landmark")
            and not self.unread
        )


@dataclass
class _Design:
    language: Language
    context: Context
    clauses: list[_Clause] = field(default_factory=list)

    def add(self, sentence: str, defines: bool) -> None:
        said = anchors.with_tied_anchor(sentence, self.language, self.context)
        for words in narrative.clauses(narrative.with_study_drugs(said)):
            clause = _Clause(sentence, words, defines)
            try:
                if narrative.says_who_is_left_out(words):
                    raise Unread(_NOT_THIS_DESIGN)
                rest = [one for one in self._with_events(words) if not narrative.is_inert(one) and one.type != "TERM"]
                rest = [
                    one
                    for earlier, one in zip((None, *rest), rest, strict=False)
                    if one.type != "TO" or (earlier and earlier.type in ("DATE", "NUMBER"))
                ]
                rest = _without_bare_observation(rest)
                if rest:
                    clause.facts = self.language.meanings(rest, "design", _ACTIONS).the_one(lambda found: found.facts)
            except Unread as unread:
                clause.unread = unread
            self.clauses.append(clause)

    def _with_events(self, words: list[Word]) -> list[Word]:
        """A first diagnosis or procedure, with its name and codes, as one word."""
        coded = [place for place, one in enumerate(words) if one.type == "CODES"]
        if not coded and word(tuple(words), "TIME_UNIT") and not word(tuple(words), "TERM", "STUDY_DRUG", "ENCOUNTER"):
            defined = {key_of(one.name) for one in self.context.setting.definitions}
            named = with_names(words, names_of(self.language.terminology), defined)
            coded = [place for place, one in enumerate(named) if one.value in (LISTED, DEFINED)]
            words = named if coded else words
        if not coded:
            return words
        end = coded[-1] + 1 + any(one.type == "RPAR" for one in words[coded[-1] + 1 : coded[-1] + 2])
        leads = ("FIRST", "AFTER", "FOLLOWING", "FROM", "ANCHOR", "ZERO")
        start = max((place + 1 for place, one in enumerate(words[: coded[0]]) if one.type in leads), default=0)

        def finish(clause: Clause) -> Events:
            if clause.subjects.family != "coded" or clause.subjects.needed != 1 or clause.after:
                raise Misfit
            if clause.marks - {"plain", "with", "countable", "diagnosis", "procedure", "any", "new"}:
                raise Misfit
            return events_of(self.context, clause, clause.subjects.things, None)

        events = self.language.meanings([one for one in words[start:end] if one.type != "ANYTIME"], "clause").the_one(
            finish
        )
        return [*words[:start], Word("EVENT", events, "event", words[start].start, words[end - 1].end), *words[end:]]

    def design(self) -> FirstUse | Landmark:
        has_anchor = [one for one in self.clauses if one.says("landmark") and one.says("anchor")]
        is_landmark = has_anchor or any(one.says("landmark") and one.defines for one in self.clauses)
        if not is_landmark and not any(one.is_first_use and one.defines for one in self.clauses):
            failed = [
                one.unread
                for one in self.clauses
                if one.unread and one.defines and one.unread.doubt.text != _NOT_THIS_DESIGN
            ]
            is_written = any(one.defines for one in self.clauses)
            raise (
                failed[0]
                if failed
                else Unread(
                    _NO_TIME_ZERO.replace("none is stated", "these words give none") if is_written else _NO_TIME_ZERO
                )
            )
        # A later sentence about the landmark's window says nothing new, and is checked as a remark.
        stating = sorted(has_anchor, key=lambda one: not one.defines)[:1] or [
            one for one in self.clauses if one.defines
        ]
        stated: dict[str, Any] = {}
        for clause in self.clauses:
            if is_landmark and clause not in stating and not clause.says("period", "washout", "prior_observation"):
                clause.unread = clause.unread or Unread("It does not fit the landmark design.")
                continue
            for fact in clause.facts:
                if stated.setdefault(fact.name, fact.value) != fact.value:
                    raise Unread(f"It states the {fact.name.replace('_', ' ')} in two ways. Keep one.")
        for mention, name in _REFERRED.items():
            said = [one for clause in self.clauses if not clause.unread for one in clause.words if one.type == mention]
            if name not in stated and any("database" not in one.text.lower() for one in said):
                raise Unread(f"It speaks of a {name.replace('_', ' ')}, but does not say how long or when that is.")
        return _landmark_of(stated, stating) if is_landmark else _first_use_of(stated, self.clauses)


def _without_bare_observation(words: list[Word]) -> list[Word]:
    """ "... that has the prior observation" refers to a length that is stated elsewhere."""
    types = "".join(
        {"PRIOR": "p", "OBSERVATION": "o"}.get(one.type, "n" if one.type in _OF_LENGTH else "-") for one in words
    )
    bare = [place for found in re.finditer(r"(?<![np])p?o(?!n)", types) for place in range(*found.span())]
    return [one for place, one in enumerate(words) if place not in bare]


def _landmark_of(stated: dict[str, Any], clauses: Sequence[_Clause]) -> Landmark:
    names_a_dose = any(
        one.marks & RECORDS or word(tuple(one.words), "TERM", "STUDY_DRUG") for one in clauses if one.says("landmark")
    )
    pairs = [pair for one in clauses if one.says("landmark") for pair in itertools.pairwise(one.words)]
    is_vague = any(
        (one.type == "IN" and later.type in ("NUMBER", "FIRST") and one.text.lower() == "within")
        or (one.value in ("all", "any") and later.type in ("ENCOUNTER", "MARK"))
        for one, later in pairs
    )
    if names_a_dose and "anchor" in stated:
        raise Unread(anchors.DOSE_OR_LANDMARK)
    if is_vague or stated.keys() - {"landmark", "anchor", "period"} or "anchor" not in stated or names_a_dose:
        raise Unread(
            "A landmark is a fixed time after a first admission, diagnosis, procedure or dose of a named drug, as in "
            '"24 hours after the first ICU admission".'
        )
    return Landmark(anchor=stated["anchor"], after=stated["landmark"], period=stated.get("period"))


def _first_use_of(stated: dict[str, Any], clauses: Sequence[_Clause]) -> FirstUse:
    if stated.keys() & {"anchor", "landmark"} or any(
        one.marks & {"diagnosis", "procedure"} for one in clauses if one.facts or one.is_first_use
    ):
        raise Unread(
            'It ties the first treatment to another event. Make that a criterion, or write, for example, "The first '
            'qualifying dose of either drug after a diagnosis of atrial fibrillation".'
        )
    if "prior_observation" in stated and "washout" not in stated:
        raise Unread(
            "With prior observation but no washout, time zero could be the first use ever or the first that has it. "
            "Add a washout, or make the observation an inclusion criterion."
        )
    if "washout" in stated and any(
        one.is_first_use and "ever" in {said.text.lower() for said in one.words} for one in clauses
    ):
        raise Unread("The first use ever needs no washout. Keep one of the two.")
    return FirstUse(**stated)


def read_time_zero(text: str, language: Language, context: Context) -> TimeZeroReading:
    """Each line is a sentence. One that begins with `NOTE` stands elsewhere in the document, and cannot define it."""
    lines = filter(str.strip, anchors.with_plain_dose(text, context).split("\n"))
    said = [(one, not line.startswith(NOTE)) for line in lines for one in sentences(line.removeprefix(NOTE))]
    found = _Design(language, context)
    for sentence, defines in said:
        found.add(sentence, defines)
    is_read = not any(clause.unread for clause in found.clauses if clause.defines)
    try:
        design = found.design()
    except Unread as unread:
        if reading := _at_an_event(said, language, context):
            return reading
        if not unread.doubt.text.endswith(("plainer terms.", 'ICU admission".')):
            raise
        raise Unread(f"{unread.doubt.text} {_WORDINGS}") from None
    # "Eligible" and "qualifying" are idle words in most designs.
    if (not is_read or at_event.says_which(text)) and not getattr(design, "washout", None):
        if isinstance(design, FirstUse) and (reading := _at_an_event(said, language, context)):
            return reading
    kept = []
    for clause in found.clauses:
        if clause.unread and not _is_remark(_with_anchor(clause, design, context), design):
            continue
        kept.append(clause)
        if clause.unread and isinstance(design, FirstUse) and narrative.ties_by_day(clause.words):
            design = design.model_copy(update={"tie": "day"})
    set_aside = _set_aside([clause for clause in found.clauses if clause not in kept], context)
    return TimeZeroReading(time_zero=design, set_aside=set_aside, **_drugs(kept), **_records(kept))


def _set_aside(unread: Sequence[_Clause], context: Context, advice: str = "") -> tuple[str, ...]:
    """One question covers the sentences that were not read. It has a default if none could change the cohort."""
    why = {one.sentence: one.unread.doubt.text for one in reversed(unread) if one.unread}
    said = tuple(dict.fromkeys(one.sentence for one in unread))
    if said:
        topic, option = (f'the sentence "{said[0]}"', IGNORE) if len(said) == 1 else (" ".join(said), _IGNORE_ALL)
        text = "\n".join(f'About the sentence "{sentence}": {why[sentence]}' for sentence in said)
        default = None if any(narrative.could_define(one.words) for one in unread) else option
        context.chosen(Doubt(topic=topic, text=text + advice, options=(option,), default=default))
    return said


def _at_an_event(said: Sequence[tuple[str, bool]], language: Language, context: Context) -> TimeZeroReading | None:
    """None unless a sentence makes an event time zero, in words that first use has no room for."""
    said = [(part, defines) for sentence, defines in said for part in at_event.statements(sentence)]
    found, unread = at_event.EventReading(language, context), dict.fromkeys(said, Unread(""))
    # A sentence about the arms may come before the one that names the event.
    for sentence, defines in (*said, *said):
        if (sentence, defines) in unread:
            try:
                found.add(sentence, defines)
                del unread[sentence, defines]
            except Unread as failure:
                unread[sentence, defines] = failure
    if not found.is_at_an_event:
        if unfit := [one for one in unread.values() if isinstance(one, at_event.Unfit)]:
            raise unfit[0]
        return None
    left = [
        _Clause(sentence, words, defines, unread=why)
        for (sentence, defines), why in unread.items()
        if not at_event.is_remark(words := language.words(sentence))
    ]
    set_aside = _set_aside(left, context, f"\nFor example: {at_event.EXAMPLE}")
    records = found.stated.get("records", ())
    return TimeZeroReading(
        time_zero=found.design(),
        drug_lists=tuple(one for one in found.drug_lists if one[1:]),
        mentions=tuple(one[0] for one in found.drug_lists),
        set_aside=set_aside,
        records=records,
        insists=bool(records) and records != ("given",),
    )


def _with_anchor(clause: _Clause, design: FirstUse | Landmark, context: Context) -> _Clause:
    words = list(clause.words)
    known = replace(context, setting=context.setting.model_copy(update={"time_zero": design}))
    for start, end in reversed(anchor_spans(words, known)):
        if words[start].type != "ENCOUNTER" and words[start].article != "a":
            words[start:end] = [replace(words[start], type="ANCHOR")]
    return replace(clause, words=words)


def _is_remark(clause: _Clause, design: FirstUse | Landmark) -> bool:
    if isinstance(design, FirstUse) and design.washout and narrative.restates_the_washout(clause.words):
        return True
    if narrative.says_who_is_left_out(clause.words):
        return narrative.restates_who_is_left_out(clause.words, design)
    if not isinstance(design, Landmark):
        return False
    words = [one for one in clause.words if one.type != "TERM"]
    pairs = list(itertools.pairwise(words))
    first_dose = any(
        one.type in ("FIRST", "WHICHEVER") and (later.value in RECORDS | {"drug"} or later.type == "STUDY_DRUG")
        for one, later in pairs
    )
    first_dose |= any(later.type == "FIRST" and one.value in RECORDS | {"new"} for one, later in pairs) or bool(
        word(tuple(words), "WHICHEVER")
    )
    both = any(one.type == "BOTH" and later.type != "TIME_UNIT" for one, later in pairs)
    return not first_dose and not both and narrative.restates_the_window(words, design)


def _drugs(clauses: Sequence[_Clause]) -> dict[str, Any]:
    """Drugs that define time zero or the washout must be all of the arms'; others must be among them."""
    complete, mentioned = [], []
    for clause in clauses:
        split = next(
            (place for place, one in enumerate(clause.words) if one.type in ("NOT", "WITHOUT", "WASHOUT")),
            len(clause.words),
        )
        for part, must_be_all in (
            (clause.words[:split], clause.is_first_use and clause.defines),
            (clause.words[split:], clause.says("washout")),
        ):
            terms = [min(concepts, key=lambda one: one.domain) for concepts in values(tuple(part), "TERM")]
            mentioned += terms
            complete += [tuple(terms)] * bool(terms and must_be_all)
    return {"drug_lists": tuple(complete), "mentions": tuple(mentioned)}


def _records(clauses: Sequence[_Clause]) -> dict[str, Any]:
    """ "Received" and "dose" are often said loosely, so the arms may overrule them."""
    exact = {
        mark
        for clause in clauses
        for mark in clause.marks & (RECORDS - {"received"})
        if not clause.unread or mark != "given"
    }
    if len(exact) > 1:
        raise Unread("It speaks both of doses given and of orders. Keep one.")
    loose = any(clause.marks & RECORDS for clause in clauses)
    return {"records": tuple(exact) or ("given",) * loose, "insists": bool(exact)}
