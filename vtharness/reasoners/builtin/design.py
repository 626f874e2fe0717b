"""Reads time zero: its event, and any enrolment period, washout and prior observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import FirstUse, Landmark, Period
from vtharness.contracts.time import BEFORE, Duration
from vtharness.reasoners.briefs import Doubt, TimeZeroReading
from vtharness.reasoners.builtin import frames, remarks
from vtharness.reasoners.builtin.drafts import RECORDS, WEAK_PAST, Clause, Mark, Misfit, Things, When, only
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Parts, values, word
from vtharness.reasoners.builtin.rules import Reader, Undecided, records
from vtharness.reasoners.builtin.subjects import modifiers

IGNORE = "ignore that sentence"
_EVENT_MARKS = RECORDS | {"first", "new", "drug", "plain", "any", "diagnosis", "procedure", "at_zero", "zero_start"}


@dataclass(frozen=True)
class _Start:
    subjects: Things | None = None
    marks: frozenset[str] = frozenset()
    after: Duration | None = None


@dataclass(frozen=True)
class _Washout:
    length: Duration
    of: Things | None = None
    marks: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Terms:
    terms: tuple[Any, ...]


def _first_event(parts: Parts) -> _Start:
    marks = {mark.kind for mark in only(modifiers(parts), Mark)}
    if marks - _EVENT_MARKS or (word(parts, "ZERO") and "zero_start" not in marks):
        raise Misfit
    marks |= {"ever"} if word(parts, "ANYTIME") else set()
    marks |= {"first"} if word(parts, "WHICHEVER") else set()
    return _Start(next(iter(only(parts, Things)), None), frozenset(marks))


def _landmark(parts: Parts) -> _Start:
    return replace(next(iter(only(parts, _Start)), _Start()), after=only(parts, Duration)[0])


def _days(parts: Parts) -> list[tuple[date, date]]:
    days = []
    for one in only(parts, Word):
        if one.type == "NUMBER":
            year = values((one,), "NUMBER")[0]
            if not 1800 < year < 2400 or year != int(year):
                raise Misfit
            days.append((date(int(year), 1, 1), date(int(year), 12, 31)))
        days += values((one,), "DATE")
    return days


def _dates(parts: Parts) -> Period:
    first, last = _days(parts)
    return Period(first=first[0], last=last[1])


def _one_date(parts: Parts) -> Period:
    ((first, last),), day = _days(parts), timedelta(days=1)
    if not 1 < first.year < 9999:
        raise Misfit
    if word(parts, "IN"):
        return Period(first=first, last=last)
    if word(parts, "BEFORE", "ON_OR_BEFORE"):
        return Period(last=first - day if word(parts, "BEFORE") else last)
    return Period(first=last + day if word(parts, "AFTER") else first)


def _washout(parts: Parts) -> _Washout:
    if set(values(parts, "CMP")) - {">="} or word(parts, "AFTER", "FOLLOWING", "ON_OR_AFTER", "ON_OR_BEFORE"):
        raise Misfit
    return _Washout(only(parts, Duration)[0], next(iter(only(parts, Things)), None), frozenset(values(parts, "MARK")))


def _design(parts: Parts) -> _Terms:
    if set(values(parts, "MARK")) - {"plain"}:
        raise Misfit
    return _Terms(tuple(part for part in parts if isinstance(part, _Start | _Washout | Period | Clause | Mark)))


_ACTIONS = {
    "first_event": _first_event,
    "landmark": _landmark,
    "dates": _dates,
    "one_date": _one_date,
    "period": lambda parts: next(iter(only(parts, Period)), Mark("in_period")),
    "washout": _washout,
    "design": _design,
}


def read_time_zero(text: str, language: Language, reader: Reader, answers: Mapping[str, str]) -> TimeZeroReading:
    facts: list[tuple[str, Any]] = []
    left: list[tuple[str, list[Word], Unread]] = []
    for sentence in filter(str.strip, text.split("\n")):
        words = with_study_drugs(language.words(sentence))
        try:
            if "exclusion" in frames.sides(words):
                raise Unread("It leaves patients out in a way that this design does not. Make it a criterion.")
            meanings = language.meanings(frames.unframed(words), "design", _ACTIONS)
            facts += sorted(meanings.the_one(lambda terms: _facts(terms, reader)), key=lambda fact: fact[0])
        except Unread as unread:
            left.append((sentence, words, unread))
    if not any(name in ("first_use", "after") for name, _ in facts):
        unknown = [unread for sentence, words, unread in left if not remarks.is_remark(sentence, words, None)]
        raise unknown[0] if unknown else Unread(NO_TIME_ZERO)
    reading = _reading(facts)
    for place, (sentence, words, unread) in enumerate(left):
        if remarks.is_remark(sentence, words, reading.time_zero):
            reading = _with_remark(reading, sentence, words)
        elif answers.get(f"sentence {place + 1}") != IGNORE:
            doubt = f'About "{sentence}": {unread.doubt.text}'
            raise Undecided(Doubt(topic=f"sentence {place + 1}", text=doubt, options=(IGNORE,)))
    return reading


NO_TIME_ZERO = (
    "Every window and all follow-up are counted from time zero, and none is stated. Write it, for example "
    '"The first dose of either drug" or "24 hours after the first ICU admission".'
)


def with_study_drugs(words: Sequence[Word]) -> list[Word]:
    """Near the arms, "either antibiotic" and "a study statin" mean their drugs."""
    joined: list[Word] = []
    for place, one in enumerate(words):
        earlier = joined[-1] if joined else None
        is_last = not any(later.type == "TERM" for later in words[place + 1 : place + 4])
        counted = earlier and earlier.type == "STUDY_DRUG" and earlier.text.lower().endswith(("two", "three", "four"))
        if (
            earlier
            and one.type in ("WORD", "TERM")
            and is_last
            and (counted or earlier.text.lower() in ("either", "study"))
        ):
            joined[-1] = Word("STUDY_DRUG", None, f"{earlier.text} {one.text}", earlier.start, one.end)
            if len(joined) > 1 and joined[-2].type == "EITHER":
                del joined[-2]
        else:
            joined.append(one)
    return joined


def _facts(parsed: _Terms, reader: Reader) -> frozenset[tuple[str, Any]]:
    facts: list[tuple[str, Any]] = []
    for term in parsed.terms:
        if isinstance(term, Period):
            facts.append(("period", term))
        elif isinstance(term, Mark):
            facts.append((term.kind, True))
        elif isinstance(term, _Washout):
            facts += [("washout", term.length), *_of_drugs(term.of, term.marks, reader, "washout")]
        elif isinstance(term, Clause):
            facts += _requirement(term, reader)
        else:
            facts += _start(term, reader)
    if sum(isinstance(term, _Start) and not term.after for term in parsed.terms) > 1:
        raise Misfit
    has_dates = any(name == "period" for name, _ in facts)
    return frozenset(fact for fact in facts if not (has_dates and fact[0] == "in_period"))


def _start(start: _Start, reader: Reader) -> list[tuple[str, Any]]:
    facts: list[tuple[str, Any]] = [("after", start.after)] if start.after else []
    subjects = start.subjects
    if subjects and (subjects.family in ("coded", "encounter") or start.after):
        if subjects.needed != 1 or subjects.family not in ("coded", "encounter", "drug"):
            raise Misfit
        clause = Clause(subjects, tuple(map(Mark, sorted(start.marks))))
        events = reader.events(clause, subjects.things, None)
        if "first" not in start.marks and not start.after:
            raise Misfit
        return [*facts, ("anchor", events)]
    if start.after:
        if start.marks - {"plain", "diagnosis", "procedure"}:
            raise Misfit
        return facts
    if not start.marks & {"first", "new", "zero_start"} or start.marks & {"diagnosis", "procedure"}:
        raise Misfit
    if not subjects and not start.marks & (RECORDS | {"drug", "zero_start"}):
        raise Misfit
    return [
        ("first_use", True),
        *[("ever", True)] * ("ever" in start.marks),
        *_of_drugs(subjects, start.marks, reader, ""),
    ]


def _of_drugs(subjects: Things | None, marks: frozenset[str], reader: Reader, where: str) -> list[tuple[str, Any]]:
    if (subjects and (subjects.family != "drug" or subjects.needed != 1)) or marks - _EVENT_MARKS - {
        "ever",
        "people",
        "pause",
    }:
        raise Misfit
    facts: list[tuple[str, Any]] = []
    if subjects and all(thing.concepts for thing in subjects.things):
        facts.append(("drugs", frozenset(reader.events(Clause(subjects), subjects.things, None).concepts)))
    if marks & RECORDS and (not where or marks & RECORDS != {"received"}):
        facts.append(("records" if marks & RECORDS != {"received"} else "loose_records", records(set(marks))))
    return facts


def _requirement(clause: Clause, reader: Reader) -> list[tuple[str, Any]]:
    if clause.subjects.family == "observation":
        if not clause.of(When) and not clause.marks & WEAK_PAST:
            clause = replace(clause, inherited=(Mark("prior"),))
        rule = reader.rule(clause)
        if not isinstance(rule, rules.Observed) or rule.side != "before":
            raise Misfit
        return [("prior_observation", rule.at_least)]
    window = reader.window(clause) if "not" in clause.marks else None
    if (
        not window
        or window.stay
        or window.end != BEFORE.end
        or clause.modifiers != tuple(m for m in clause.modifiers if isinstance(m, Mark | When))
    ):
        raise Misfit
    of_drugs = _of_drugs(clause.subjects, frozenset(clause.marks - WEAK_PAST - {"not"}), reader, "washout")
    if not window.start:
        raise Misfit
    if not window.start.offset or window.start.anchor != "time_zero" or not window.start.inclusive:
        raise Misfit
    return [("washout", -window.start.offset), *of_drugs]


def _reading(facts: list[tuple[str, Any]]) -> TimeZeroReading:
    stated: dict[str, Any] = {}
    for name, value in facts:
        if stated.setdefault(name, value) != value:
            raise Unread(f"It states the {name.replace('_', ' ').replace('after', 'landmark')} in two ways. Keep one.")
    if stated.pop("in_period", False) and "period" not in stated:
        raise Unread("It speaks of an enrolment period, but gives no dates for it.")
    design: FirstUse | Landmark
    if "after" in stated:
        if stated.keys() - {"after", "anchor", "period"} or "anchor" not in stated:
            raise Unread(
                'A landmark is a fixed time after one first event, as in "24 hours after the first ICU admission".'
            )
        design = Landmark(anchor=stated["anchor"], after=stated["after"], period=stated.get("period"))
    elif "anchor" in stated:
        raise Unread("It names both a first treatment and another event. Keep one.")
    elif "prior_observation" in stated and "washout" not in stated:
        raise Unread(
            "With prior observation but no washout, time zero could be the first use ever or the first that has it. "
            "Add a washout, or make the observation an inclusion criterion."
        )
    elif "ever" in stated and "washout" in stated:
        raise Unread("The first use ever needs no washout. Keep one of the two.")
    else:
        design = FirstUse(**{name: stated.get(name) for name in ("period", "washout", "prior_observation")})
    drugs: tuple[Concept, ...] = tuple(sorted(stated.get("drugs", ()), key=lambda concept: concept.name))
    said = stated.get("records") or stated.get("loose_records", ())
    return TimeZeroReading(time_zero=design, drugs=drugs, records=said, insists="records" in stated)


def _with_remark(reading: TimeZeroReading, sentence: str, words: Sequence[Word]) -> TimeZeroReading:
    if isinstance(reading.time_zero, FirstUse) and remarks.ties_by_day(sentence, words):
        reading = reading.model_copy(update={"time_zero": reading.time_zero.model_copy(update={"tie": "day"})})
    marks = {str(one.value) for one in words if one.type == "MARK"} & RECORDS
    if "ordered" in marks and "given" in marks:
        raise Unread(f'"{sentence}" speaks both of doses given and of orders. Keep one.')
    if "ordered" in marks:
        if reading.insists and reading.records != ("ordered",):
            raise Unread(f'"{sentence}" speaks of orders, but time zero is a dose given. Keep one.')
        return reading.model_copy(update={"records": ("ordered",), "insists": True})
    return reading.model_copy(update={"records": ("given",)}) if marks and not reading.records else reading
