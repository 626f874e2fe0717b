"""What a site's preparation steps mean for grounding."""

from collections.abc import Collection, Mapping, Sequence

from vtharness.compiler.bindings import Columns
from vtharness.compiler.prepare_tables import step_fault
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import OF_THE_SITE, Code, Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Search
from vtharness.contracts.preparation import AnyStep, MapNames, MergeSameDay, Pointer
from vtharness.knowledge.clashes import Holds, clash
from vtharness.knowledge.preparing import as_spelled, column_of, with_steps
from vtharness.knowledge.terminology import Terminology
from vtharness.roles.matching import group_of


def through_steps(
    bindings: Mapping[str, Binding], used: Collection[str], steps: Sequence[AnyStep], holds: Holds, columns: Columns
) -> dict[str, Binding]:
    """A step that no longer fits a table in use stops the study, which must not go on as if that table were absent."""
    found = with_steps(bindings, steps)
    read = {step.name: step for name in sorted(used) for step in found[name].prepared}
    bound = {step.name for one in found.values() for step in one.prepared}
    # One on a mistyped table would never run.
    checked = [step for step in steps if step.name not in bound and columns(step.table) is None]
    for step in checked + [step for step in read.values() if columns(step.table) is not None]:
        alone = step.model_copy(update={"pointers": ()}) if isinstance(step, MergeSameDay) else step
        readers = {name: one for name, one in found.items() if any(each.name == step.name for each in one.prepared)}
        if fault := step_fault(alone, columns) or clash(step, readers, holds, columns):
            raise InputError(
                f'The preparation step "{step.name}" cannot run: {fault}. Correct it in the skills, or take it out '
                "with `vtharness prepare --remove`."
            )
    return found


def under_mapped_names(
    concept: Concept,
    found: Sequence[Search],
    offered: Mapping[str, Binding],
    steps: Sequence[AnyStep],
    terms: Terminology,
    is_defined: bool = False,
) -> list[Search]:
    """The searches, which now also find what the steps have renamed, and a test that they have given its own name."""
    searches = list(found)
    is_listed = is_defined or any(code.system in OF_THE_SITE for code in concept.codes)
    is_a_test = concept.domain == "measurement" and not (is_defined or concept.codes)
    known = terms.measurements.get(concept.name) if is_a_test else None
    subject = known.input or concept.name if known else None
    own = {subject, *terms.measurements[subject].includes} if subject else set()
    for step in (step for step in as_spelled(steps, offered.values()) if isinstance(step, MapNames)):
        for name, binding in offered.items():
            for field in ("name", "code"):
                if column_of(binding, field) != Pointer(table=step.table, column=step.column):
                    continue
                if all(one.binding != name for one in searches) and (given := own & {term for _, term in step.pairs}):
                    searches.append(Search(binding=name, codes=_spelled(field, given)))
                if is_listed and any(_outgrows(one, field, step) for one in searches if one.binding == name):
                    raise InputError(
                        f'The study lists some names or codes for "{concept.name}", and the preparation step '
                        f'"{step.name}" makes them one with others. List those too, or list the step\'s own term.'
                    )
                searches = [_widened(one, field, step, own) if one.binding == name else one for one in searches]
    return searches


def _finds(search: Search, field: str, cell: str) -> bool:
    if field == "name":
        return group_of(cell, search) == "matched"
    return any(code.code.casefold() == cell.casefold() for code in search.coded)


def _outgrows(search: Search, field: str, step: MapNames) -> bool:
    """Whether rows that it finds can no longer be told from rows that it does not."""
    wanted = {term for local, term in step.pairs if _finds(search, field, local)}
    others = (term for local, term in step.pairs if term in wanted and not _finds(search, field, local))
    return any(not _finds(search, field, term) for term in others)


def _widened(search: Search, field: str, step: MapNames, own: set[str]) -> Search:
    if not (search.names or search.codes):
        return search
    terms = {term for _, term in step.pairs}
    held = {(local, term) for local, term in step.pairs if _finds(search, field, local)}
    # A dictionary's "Glucose" of urine was found by its name, but the step has said that it is not the test.
    held -= {(one.name, one.term) for one in step.entries if own and one.term not in own}
    wanted = {term for _, term in held} | (own & terms)
    by_id = {(one.name, one.term) for one in step.entries if _finds(search, "code", one.id)}
    joined = {pair for pair in step.pairs if pair[1] in wanted} - held - by_id
    # "UCREA" was no match for "creatinine", and must not become one as "urine creatinine".
    others = {term for term in terms if own and term not in wanted and group_of(term, search)}
    others -= {one.term for one in step.entries if one.is_set_apart}
    unmatched = [term for term in wanted if field == "code" or group_of(term, search) != "matched"]
    return search.model_copy(
        update={
            "codes": tuple(dict.fromkeys((*search.codes, *_spelled(field, unmatched)))),
            "not_words": (*search.not_words, *sorted(others)),
            # The unit that was assumed for some names says nothing of those that join them.
            "unit": None if joined else search.unit,
        }
    )


def _spelled(field: str, terms: Collection[str]) -> tuple[Code, ...]:
    """A binding may put its codes in either letter case."""
    if field == "name":
        return tuple(Code(system="name", code=term) for term in sorted(terms))
    spellings = {spelling for term in terms for spelling in (term, term.upper(), term.lower())}
    return tuple(Code(system="local", code=one) for one in sorted(spellings))
