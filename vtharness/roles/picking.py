"""Asks which of the source's names stand for a concept. These questions quote the data, and are for a person."""

from collections import Counter
from collections.abc import Sequence

from vtharness.contracts.concepts import OF_THE_SITE, Concept
from vtharness.contracts.grounding import CARRIER, Candidate, Found, Selector
from vtharness.contracts.lists import how_to_name
from vtharness.roles.cells import COUNT, FEW, LEAVE_OUT
from vtharness.roles.loop import KEEP, Subject

_KINDS = {"drug": "drugs", "measurement": "tests", "procedure": "procedures"}
_LISTED = 8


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
    left_out, found = _codes_left_out(subject, concept, chosen), []
    for one in chosen:
        names = {*one.selector.values.get("name", ()), *(added & {each.label for each in one.brand_only})} - dropped
        values = {field: cells for field, cells in one.selector.values.items() if field != "name"}
        if left_out:
            values["code"] = tuple(code for code in values["code"] if code not in left_out)
        found.append(
            one.selector.model_copy(update={"values": values | ({"name": tuple(sorted(names))} if names else {})})
        )
    return found


def _codes_left_out(subject: Subject, concept: Concept, chosen: Sequence[Candidate]) -> set[str | None]:
    name, found = concept.name, [each for one in chosen for each in one.found]
    usual, twins, namesakes = ([one for one in found if one.likeness == kind] for kind in (None, "twin", "namesake"))
    left_out: list[Found] = []

    def default(unsure: Sequence[Found]) -> str | None:
        return LEAVE_OUT if sum(one.rows for one in unsure) <= FEW * sum(one.rows for one in (*usual, *twins)) else None

    if twins:
        why = (
            f'Some results for "{name}" are of whole blood, which can include bedside and blood-gas tests: '
            f"{_counted(twins)}. The usual codes have: {_counted(usual) or 'no row'}."
        )
        left_out += twins * (subject.choose("specimens", why, (COUNT, LEAVE_OUT), COUNT, name) == LEAVE_OUT)
    if namesakes:
        why = (
            f'These codes have the name of "{name}", but are not listed for it and may be other tests: '
            f"{_counted(namesakes)}. To pick some, list all that count in a skill's `holds`."
        )
        answer = subject.choose("namesakes", why, (LEAVE_OUT, COUNT), default(namesakes), name)
        left_out += namesakes * (answer == LEAVE_OUT)
    if unknown := list({each.label: each for one in chosen for each in one.passed_over if each.likeness}.values()):
        why = (
            f'Some encounters have a class of the site\'s own, or none, and may be "{name}": {_counted(unknown)}. '
            "To count some, list their codes in a skill's `holds`."
        )
        subject.choose("encounter classes", why, (LEAVE_OUT,), default(unknown), name)
    return {one.code for one in left_out}


def _counted(found: Sequence[Found]) -> str:
    rows: Counter[str] = Counter()
    for one in found:
        rows[one.label] += one.rows
    listed = "; ".join(f"{label} ({count:,} row{'s' * (count != 1)})" for label, count in rows.most_common(_LISTED))
    return listed + f" and {len(rows) - _LISTED} more" * (len(rows) > _LISTED)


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
