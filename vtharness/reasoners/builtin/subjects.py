"""Grammar actions for subjects and clauses."""

import re
from dataclasses import dataclass, replace

from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.time import MINUTES
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.drafts import (
    ALL,
    EACH_DRUG,
    OTHER_DRUG,
    RECORDS,
    TESTABLE,
    UNCLEAR_WINDOW,
    WEAK_PAST,
    Clause,
    Codes,
    Mark,
    Misfit,
    Modifier,
    Span,
    Tested,
    Thing,
    Things,
    Tie,
    Times,
    When,
    can_be_a_label,
    only,
    window_is_set_off,
)
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Either, Parts, values, word
from vtharness.reasoners.builtin.replacing import replacing
from vtharness.reasoners.builtin.ties import TIED, anchored_on_other, with_ties_checked
from vtharness.reasoners.builtin.times import Point

_WORD_MARKS = {
    **{"PRIOR": "prior", "HISTORY": "history", "FIRST": "first", "LAST": "most_recent", "DISTINCT_DAYS": "days"},
    **{"NOT": "not", "WITHOUT": "not", "MUST": "plain", "PEOPLE": "people", "WHO": "plain", "WITH": "with"},
    **{"ZERO": "at_zero", "ON": "on", "ANYTIME": "ever"},
}
_COUNTABLE = re.compile(
    r"(?i)(?:dose|order|prescription|administration|exposure|dispensing|fill|record|occurrence|event)s?"
)
_NOUNS_IN_NAMES = ("use", "drug", "therapy", "treatment", "procedure", "exposure", "medication", "test", "episode")


@dataclass(frozen=True)
class Link:
    """`pause` is 1 after a comma and 2 after a semicolon."""

    needed: int | None
    pause: int
    nor: bool = False


@dataclass(frozen=True)
class Name:
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        text = self.words[0].text
        for earlier, later in zip(self.words, self.words[1:], strict=False):
            text += " " * (later.start > earlier.end) + later.text
        return text


@dataclass(frozen=True)
class Quantifier:
    needed: int


def on_link(parts: Parts) -> Link:
    needed = 1 if word(parts, "OR", "NOR") else ALL if word(parts, "AND", "BUT") else None
    # In a series, the last comma or semicolon is itself read as "or".
    said = {one.text for one in only(parts, Word)}
    return Link(needed, 2 if ";" in said else "," in said, bool(word(parts, "NOR")))


def on_quantifier(parts: Parts) -> Quantifier:
    marks, numbers = values(parts, "MARK"), values(parts, "NUMBER")
    if counts := only(parts, Times):
        if ">" not in counts[0].operator:
            raise Misfit
        return Quantifier(counts[0].number + (counts[0].operator == ">"))
    if set(marks) - {"any", "all"}:
        raise Misfit
    if marks == ["all"] or word(parts, "BOTH"):
        return Quantifier(ALL)
    return Quantifier(whole(numbers[0]) if numbers else 0 if word(parts, "NOT") else 1)


def on_name(parts: Parts) -> Name:
    words = tuple(found for part in parts for found in (part.words if isinstance(part, Name) else only((part,), Word)))
    for earlier, one, following in zip((None, *words), words, (*words[1:], None), strict=False):
        # A qualifier may stand inside a name ("direct current cardioversion"), but may not begin one or a part of one.
        if one.type == "STOP" and not (
            earlier and earlier.type in ("WORD", "OF") and one.text.isalpha() and following and following.type == "WORD"
        ):
            raise Misfit(f'"{one.text}" is not understood.')
        if one.type == "TERM" and earlier and earlier.type == "OF":
            continue
        text = one.text.lower()
        if one.type == "WORD" and not one.value and text.endswith("ly") and not text.endswith(("aly", "fly")):
            raise Misfit(f'"{one.text}" is not understood.')
        is_noun = one.type == "MARK" and text in _NOUNS_IN_NAMES
        if one.type in ("MARK", "TERM", "CHANGE") and not (
            following and following.type == "WORD" and (is_noun or one.type != "MARK")
        ):
            raise Misfit
        if one.type in ("IN", "TO") and text not in ("in", "to"):
            raise Misfit
    return Name(words)


def _term(concept: Concept) -> Thing:
    return Thing("lab" if concept.domain == "measurement" else "drug", concept.name, (concept,))


def on_term(parts: Parts) -> Either:
    term = word(parts, "TERM")
    assert term
    return Either(
        tuple(replace(one, name=term.text, article=term.article) for one in map(_term, values(parts, "TERM")[0]))
    )


def on_term_with_alias(parts: Parts) -> Either:
    _, alias = values(parts, "TERM")
    return Either(tuple(thing for thing in only(on_term(parts).meanings, Thing) if thing.concepts[0] in alias))


def on_members(parts: Parts) -> Thing:
    """A class, or any name, spelled out as its drugs."""
    (members,) = only(parts, Things)
    if members.family != "drug" or bool(word(parts, "LPAR")) != bool(word(parts, "RPAR")):
        raise Misfit
    if members.needed not in (1, None) and not word(parts, "LPAR"):
        raise Misfit
    heads = [concept for concepts in values(parts, "TERM") for concept in concepts]
    concepts = tuple(concept for thing in members.things for concept in thing.concepts)
    if heads and (heads[0].domain != "drug" or concepts == (heads[0],)):
        raise Misfit
    head = word(parts, "TERM")
    name = head.text if head else only(parts, Name)[0].text
    if not can_be_a_label(name):
        raise Misfit
    label = Mark(f"class:{heads[0].name}") if heads else replacing(name, bool(word(parts, "LPAR")))
    return Thing("drug", name, concepts, implies=(label,) if heads or not word(parts, "DEFINED") else ())


def on_named(parts: Parts) -> Thing:
    (name,) = only(parts, Name)
    return Thing("coded", name.text, article=name.words[0].article)


def on_coded(parts: Parts) -> Thing | Either:
    (codes,) = values(parts, "CODES")
    marks = tuple(map(Mark, values(parts, "MARK")))
    if word(parts, "TERM"):
        return Either(
            tuple(replace(thing, codes=codes, implies=marks) for thing in only(on_term(parts).meanings, Thing))
        )
    names = only(parts, Name)
    if not names and word(parts[:1], "COMMA", "COLON", "DEFINED"):
        raise Misfit
    article = (names[0].words if names else only(parts, Word))[0].article
    return Thing("coded", names[0].text if names else "", codes=codes, implies=marks, article=article)


def on_study_drug(parts: Parts) -> Thing:
    (which,) = values(parts, "STUDY_DRUG")
    return Thing("drug", {"other": OTHER_DRUG, "each": EACH_DRUG}.get(which, "a study drug"))


def on_score(parts: Parts) -> Thing:
    """One of organ failure is made of results, and so shares its neighbours' window."""
    (name, family), *aliases = values(parts, "SCORE")
    if set(aliases) - {(name, family)}:
        raise Misfit
    return Thing(family, name)


def on_index_stay(parts: Parts) -> Thing:
    (kind,) = values(parts, "STAY")
    return Thing("encounter", kind, (Concept(domain="encounter", name=kind),), implies=(Mark("index"),))


def on_encounter(parts: Parts) -> Thing:
    (kind,), article = values(parts, "ENCOUNTER"), only(parts, Word)[0].article
    return Thing("encounter", kind, (Concept(domain="encounter", name=kind),), article=article)


def on_kinds_of_encounter(parts: Parts) -> Thing:
    """ "Hospitalization (inpatient or emergency visit)" is what its brackets say."""
    head, (kinds,) = on_encounter(parts), only(parts, Things)
    concepts = tuple(concept for thing in kinds.things for concept in thing.concepts)
    if kinds.needed != 1 or head.concepts[0] not in concepts or any(thing.implies for thing in kinds.things):
        raise Misfit
    return replace(head, concepts=concepts)


def on_place(parts: Parts) -> Thing:
    place = word(parts, "PLACE", "ENCOUNTER")
    assert place
    return Thing("place", str(place.value))


def on_place_at_zero(parts: Parts) -> Thing:
    if set(values(parts, "MARK")) - RECORDS - {"plain"}:
        raise Misfit
    words = [*values(parts, "ZERO"), *(point.word for point in only(parts, Point))]
    return replace(on_place(parts), implies=(Mark("at_zero"), *(Mark(f"zero_{one}") for one in words if one)))


def on_sex(parts: Parts) -> Thing:
    if set(values(parts, "MARK")) - {"plain"}:
        raise Misfit
    return Thing("sex", values(parts, "SEX")[0])


def on_age(_parts: Parts) -> Thing:
    return Thing("age")


def on_adult(_parts: Parts) -> Thing:
    return Thing("adult")


def on_alive(_parts: Parts) -> Thing:
    return Thing("alive")


def on_death(_parts: Parts) -> Thing:
    return Thing("death", "death", (DEATH,))


def on_thing(parts: Parts) -> Thing:
    return Thing("observation" if word(parts, "OBSERVATION") else "follow_up")


def on_following(parts: Parts) -> Thing:
    return Thing("following", needed=next((quantifier.needed for quantifier in only(parts, Quantifier)), None))


def on_age_by_test(parts: Parts) -> Thing:
    (test,) = only(parts, Tested)
    units = {edge.amount.unit for edges in test.ranges for edge in edges if edge}
    if not (test.of_age or word(parts, "AGE") or units & {"age", "years"}):
        raise Misfit
    return Thing("age", implies=(test,))


def on_age_of_people(parts: Parts) -> Thing:
    (test,) = only(parts, Tested)
    sexes = set(values(parts, "SEX"))
    return Thing(
        "age", "".join(sexes) * (len(sexes) == 1), implies=(test, *([Mark("people")] * bool(word(parts, "PEOPLE"))))
    )


def on_things(parts: Parts) -> Things:
    (thing,) = only(parts, Thing)
    if not only(parts, Things):
        return Things((thing,))
    (earlier,), (link,) = only(parts, Things), only(parts, Link)
    if thing.family != earlier.family or thing.family not in ("drug", "lab", "coded", "encounter", "sex", "place"):
        raise Misfit
    if thing.family == "sex" and link.pause:
        raise Misfit
    settled = earlier.needed if len(earlier.things) > 1 else None
    if settled and link.needed != settled:
        raise Misfit(*([] if link.needed is None else [MIXED]))
    parted = 2 if 2 in (link.pause, earlier.parted) else link.pause * (len(earlier.things) == 1)
    return Things((*earlier.things, thing), link.needed, parted=parted)


MIXED = 'It mixes "and" with "or", and nothing shows how they group. Add brackets.'


def on_second(parts: Parts) -> Things:
    (things,) = only(parts, Things)
    if len(things.things) < 2 or things.needed != (ALL if word(parts, "BOTH") else 1):
        raise Misfit
    return replace(things, enclosed=True)


def on_counted_things(parts: Parts) -> Things:
    (things,), (quantifier,) = only(parts, Things), only(parts, Quantifier)
    if len(things.things) < 2:
        raise Misfit
    return replace(things, needed=quantifier.needed, enclosed=True)


def modifiers(parts: Parts) -> tuple[Modifier, ...]:
    found: list[Modifier] = []
    for part in parts:
        if isinstance(part, When) and part.other:
            found.append(anchored_on_other(part))
        elif isinstance(part, Modifier):
            found.append(part)
        elif isinstance(part, Word) and part.type == "CODES":
            found.append(Codes(values((part,), "CODES")[0]))
        elif isinstance(part, Word) and (part.type in ("MARK", "CHANGE") or part.type in _WORD_MARKS):
            found.append(Mark(_WORD_MARKS.get(part.type) or str(part.value)))
            if part.text.lower() in ("never", "recent"):
                found.append(Mark(part.text.lower()))
            if part.text.lower() in ("never", "ever"):
                found.append(Mark("lifelong"))
            if _COUNTABLE.fullmatch(part.text):
                found.append(Mark("countable"))
            if part.type == "ZERO" and part.value:
                found.append(Mark(f"zero_{part.value}"))
    return tuple(found)


def on_pre(parts: Parts) -> tuple[Modifier, ...]:
    glue = word(parts[1:], "OF", "FOR", "WITH", "TO", "IN", "ON", "COLON")
    found = modifiers(parts[:-1] if glue else parts)
    if (
        word(parts[1:], "COMMA")
        and isinstance(parts[0], Word)
        and parts[0].type != "COMMA"
        and found[:1] != (Mark("plain"),)
    ):
        raise Misfit
    # Only a change is "in" something: "a rise in creatinine", but not "given in hospital".
    if glue and glue.type == "IN" and found[0] not in (Mark("rise"), Mark("fall")):
        raise Misfit
    if any(when.needs == "pause" for when in only(found, When)) or only(found, Tie):
        raise Misfit
    return found


def on_of_results(parts: Parts) -> tuple[Modifier, ...]:
    """ "... on the latest sample"."""
    if "result" not in values(parts, "MARK"):
        raise Misfit
    return modifiers(parts[1:])


def on_post(parts: Parts) -> tuple[Modifier, ...]:
    paused = bool(word(parts[:1], "COMMA", "COLON", "LPAR"))
    found = modifiers(parts[1:] if word(parts[:1], "WITH", "WHO") else parts)
    if not paused and any(when.needs == "pause" for when in only(found, When)):
        raise Misfit
    if Mark("not") in found and paused:
        raise Misfit
    return (Mark("pause"), *found) if paused or word(parts, "ANYTIME") else found


def _is_a_dose_or_length(family: str, test: Tested) -> bool:
    units = {edge.amount.unit for edges in test.ranges for edge in edges if edge} - {None}
    if units and units <= {*MINUTES}:
        return family in ("encounter", "place") or (family == "drug" and test.glue in ("OF", "FOR"))
    return bool(units) and family == "drug"


def _parts_conditions(clause: Clause) -> bool:
    """ "History of epilepsy; stroke in the past 6 months" may be two criteria."""
    subjects = clause.subjects
    stands_alone = subjects.things[0].is_bare_name or bool(clause.marks & WEAK_PAST and subjects.family == "coded")
    return bool(subjects.parted) and stands_alone and not subjects.enclosed and not window_is_set_off(clause)


def on_clause(parts: Parts) -> Clause:
    place = next(place for place, part in enumerate(parts) if isinstance(part, Things))
    clause = Clause(only(parts, Things)[0], modifiers(parts[:place]), modifiers(parts[place + 1 :]))
    family, tests = clause.subjects.family, clause.of(Tested)
    # Cheap refusals here keep the number of drafts small.
    if tests and family not in TESTABLE and not _is_a_dose_or_length(family, tests[0]):
        raise Misfit
    if "index" in clause.marks and not tests and not any(mark.startswith("label:") for mark in clause.marks):
        raise Misfit
    if clause.of(Times) and family not in ("drug", "lab", "coded", "encounter", "following"):
        raise Misfit
    if (len(tests) > 1 and not all(test.sex for test in tests)) or len(clause.of(Times)) > 1:
        raise Misfit
    if (
        only(clause.before, Tested)
        and family in ("lab", "following", "encounter")
        and not clause.marks & {"rise", "fall"}
    ):
        raise Misfit
    if only(tuple(one for one in clause.after if one != Mark("pause"))[:1], Codes):
        raise Misfit
    if _parts_conditions(clause) and any(not when.window.is_history for when in only(clause.after, When)):
        raise Misfit(UNCLEAR_WINDOW)
    if clause.of(Span) and not clause.marks & {"rise", "fall"}:
        raise Misfit
    for earlier, later in zip(clause.after, clause.after[1:], strict=False):
        if isinstance(earlier, Span) and isinstance(later, When) and len(later.window.bounds) == 1:
            raise Misfit
    return with_ties_checked(clause)


def on_other(parts: Parts) -> Clause:
    """The event that another is tied to. Its article says whether any one of them will do."""
    clause = on_clause(tuple(part for part in parts if not word((part,), "OF", "FOR", "TO")))
    if clause.subjects.family not in TIED or clause.subjects.parted:
        raise Misfit
    opening = next((one.article for one in only(parts[:1], Word)), clause.subjects.things[0].article)
    return replace(clause, before=(*[Mark(f"article_{opening}")] * bool(opening), *clause.before))
