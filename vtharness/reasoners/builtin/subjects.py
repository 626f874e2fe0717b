"""Grammar actions for subjects."""

from dataclasses import dataclass, replace

from vtharness.contracts.concepts import DEATH, Concept
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.drafts import (
    ALL,
    EACH_DRUG,
    OTHER_DRUG,
    RECORDS,
    Mark,
    Misfit,
    Tested,
    Thing,
    Things,
    Times,
    can_be_a_label,
    only,
)
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Either, Parts, values, word
from vtharness.reasoners.builtin.replacing import replacing
from vtharness.reasoners.builtin.times import Point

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
