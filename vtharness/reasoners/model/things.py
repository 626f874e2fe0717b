"""Turns what a model names into a concept, and notes what of that is its own."""

from typing import get_args

from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Code, Concept
from vtharness.contracts.time import EncounterKind
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.passage import Passage, terms_in


def concept_of(thing: forms.Thing, passage: Passage) -> Concept:
    passage.quoted(thing.quote)
    codes = tuple(Code(system=one.system, code=one.code, through=one.through or None) for one in thing.codes)
    claim = f'it reads "{thing.quote}" as {thing.name}'
    if thing.domain == "death":
        passage.unless(passage.has("DEATH", "ALIVE"), claim)
        return DEATH
    if thing.domain == "encounter":
        if thing.name not in get_args(EncounterKind) or codes:
            raise Fault(f"An encounter has no codes, and is named one of: {', '.join(get_args(EncounterKind))}.")
        passage.unless(thing.name in passage.values("PLACE", "ENCOUNTER", "STAY"), claim)
        return Concept(domain="encounter", name=thing.name)
    name = _term(thing, passage) if thing.domain in ("drug", "measurement") else " ".join(thing.name.split())
    concept = Concept(domain=thing.domain, name=name, codes=codes)
    _check_codes(concept, thing.quote, passage)
    is_listed = codes and set(map(_span, codes)) == set(map(_span, passage.terms.suggested_codes(name)))
    if is_listed and not passage.has("CODES") and not any(has_words(passage.text, code.written) for code in codes):
        return passage.terms.by_name(concept)
    return _as_given(concept, passage)


def flags_of(code: Code) -> tuple[object, ...]:
    """All that is said of a code, such as that it is an exception."""
    return tuple(value for name, value in code if name not in ("system", "code", "through"))


def _span(code: Code) -> tuple[str, str, str]:
    return code.system, code.first, code.last


def _as_given(concept: Concept, passage: Passage) -> Concept:
    """A form has only bare codes, so those of a list with exceptions or flags stand for the whole of that list."""
    own = set(map(_span, concept.codes))
    lists: list[tuple[Code, ...]] = passage.values("CODES") or [one.codes for one in passage.task.setting.definitions]
    touched = [codes for codes in dict.fromkeys(lists) if own & set(map(_span, codes))]
    if not any(any(flags_of(code)) for codes in touched for code in codes):
        return concept
    meant = [
        codes
        for codes in touched
        if own in ({_span(one) for one in codes}, {_span(one) for one in codes if not one.excluded})
    ]
    if len(meant) != 1:
        raise Fault(f"The codes of {concept.name} have exceptions or flags. Give one list whole to a thing, or reword.")
    return concept.model_copy(update={"codes": meant[0]})


def _term(thing: forms.Thing, passage: Passage) -> str:
    """The terminology's own name for it, if it has one."""
    lexed = passage.lexed(thing.name)
    known = [one for one in terms_in(lexed) if one.domain == thing.domain and len(lexed) == 1]
    exact = [one for one in known if one.name.casefold() == thing.name.casefold()]
    concept = (exact or known or [Concept(domain=thing.domain, name=" ".join(thing.name.split()))])[0]
    meant = [one for one in terms_in(passage.lexed(thing.quote)) if one.domain == thing.domain]
    if concept in meant or (not meant and concept in find(passage.task.setting, Concept)):
        return concept.name
    # "Blood gas glucose" is a kind of the "glucose" in "glucose on a blood gas".
    if meant and not any(has_words(concept.name, one.name) for one in meant):
        raise Fault(f'"{thing.quote}" names {meant[0].name}, not {concept.name}.')
    if words_of(thing.quote) != words_of(concept.name):
        passage.notes.append(f'read "{thing.quote}" as {concept.name}')
    return concept.name


def _check_codes(concept: Concept, quote: str, passage: Passage) -> None:
    written = [code for codes in passage.values("CODES") for code in codes]
    given = [*written, *find(passage.task.setting, Code)]
    unwritten = [code for code in concept.codes if not any(code.is_same(one) for one in given)]
    for code in unwritten:
        if other := next((one for one in written if one.code == code.code), None):
            raise Fault(f"The passage has {other.system} {other.written}, not {code.system} {code.written}.")
    own = [code for code in unwritten if not has_words(passage.text, code.written)]
    if own and len(own) < len(concept.codes):
        raise Fault(f"{own[0].written} is not in the passage. Where the protocol gives codes, use only those.")
    if own:
        suggested = passage.terms.suggested_codes(concept.name)
        is_listed = all(any(code.is_same(one) for one in suggested) for code in own)
        source = f"the terminology's {passage.terms.list_origin(concept.name)}" if is_listed else "its own knowledge"
        listed = ", ".join(f"{code.system} {code.written}" for code in own)
        passage.notes.append(f'took the codes for "{quote}" from {source}: {listed}')
