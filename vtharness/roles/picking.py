"""Asks which of the source's names stand for a concept. These questions quote the data, and are for a person."""

from collections.abc import Sequence

from vtharness.contracts.concepts import OF_THE_SITE, Concept
from vtharness.contracts.grounding import CARRIER, Candidate, Selector
from vtharness.contracts.lists import how_to_name
from vtharness.roles.cells import COUNT, LEAVE_OUT
from vtharness.roles.loop import KEEP, Subject

_KINDS = {"drug": "drugs", "measurement": "tests", "procedure": "procedures"}


def advice(concept: Concept) -> str:
    kind = _KINDS.get(concept.domain)
    return f" {how_to_name(concept.name, kind)}" if kind and not concept.is_a_set else ""


def ask_of_no_match(
    subject: Subject, concept: Concept, chosen: Sequence[Candidate], empty_arms: Sequence[str], unlisted: str
) -> None:
    why = f'"{concept.name}" matches no row in the source'
    why += f", so the arm {empty_arms[0]} would be empty." if empty_arms else "."
    why += unlisted or " Check its spelling or codes."
    if similar := dict.fromkeys(name for one in chosen for name in one.similar):
        why += f" Similar names there: {'; '.join(similar)}."
    subject.choose("no match", why + advice(concept), (KEEP,), KEEP, concept.name)


def selectors(subject: Subject, concept: Concept, chosen: Sequence[Candidate]) -> list[Selector]:
    name, added, dropped = concept.name, set[str](), set[str]()
    some = f' To pick some, list all that count: definition: {name}: drugs named "A" or "B"'
    if suspect := sorted({label for one in chosen for label in one.suspect}):
        why = f'These names match "{name}" but may not be treatment with it: {"; ".join(suspect)}.{some}'
        if subject.choose("suspicious names", why, (KEEP, LEAVE_OUT), KEEP, name) != KEEP:
            dropped = set(suspect)
    unsure = {found.label for one in chosen for found in one.brand_only}
    carriers = {label for one in chosen for label in one.carriers}
    if brands := sorted({label.removesuffix(CARRIER) for label in unsure - carriers}):
        why = f'These names have a brand or abbreviation of "{name}", or may be another product: {"; ".join(brands)}.'
        if subject.choose("brand names", why + some, (LEAVE_OUT, COUNT), LEAVE_OUT, name) == COUNT:
            carriers = {label for label in unsure if label.endswith(CARRIER)}
            added = unsure - carriers
    if carriers:
        why = (
            f'Some rows of "{name}" are only the fluid in which another drug was given, such as an antibiotic. A '
            "comparison of fluids usually counts those given by themselves."
        )
        if subject.choose("carriers", why, (LEAVE_OUT, COUNT), LEAVE_OUT, name) == COUNT:
            added |= carriers
    _ask_of_namesakes(subject, concept, chosen)
    found = []
    for one in chosen:
        names = {*one.selector.values.get("name", ()), *(added & {each.label for each in one.brand_only})} - dropped
        values = {field: cells for field, cells in one.selector.values.items() if field != "name"}
        found.append(
            one.selector.model_copy(update={"values": values | ({"name": tuple(sorted(names))} if names else {})})
        )
    return found


def _ask_of_namesakes(subject: Subject, concept: Concept, chosen: Sequence[Candidate]) -> None:
    """One name may be that of a blood test and of a urine test."""
    names = [code for code in concept.codes if code.system == "name"]
    items = sorted({found.label.partition(" [")[0] for one in chosen for found in one.found})
    if concept.domain == "measurement" and len(items) > len(names) > 0:
        why = (
            f'"{concept.name}" matches more items than it has names, and they may be different tests: '
            f"{'; '.join(items)}. To pick some, answer: definition: {concept.name}: tests with item codes 1 or 2"
        )
        subject.ask(f"items of {concept.name}", why, (KEEP,), is_exact=True)
    labels = {found.label for one in chosen if one.scale and not one.scale.unit for found in one.found}
    units = sorted({label.rpartition(" [")[2].rstrip("]") for label in labels if label.endswith("]")})
    if units[1:] and concept.codes and all(code.system in OF_THE_SITE for code in concept.codes):
        why = (
            f'The results of "{concept.name}" are in {" and ".join(units)}, and would be compared as they are. To '
            f'convert them, end its definition with ", in {units[0]}".'
        )
        subject.ask(f"units of {concept.name}", why, (KEEP,), is_exact=True)
