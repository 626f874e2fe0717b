"""Turns a model's filled forms into bindings and searches."""

from collections.abc import Mapping, Sequence

from vtharness.contracts.bindings import Binding, DateStyle, Filter, Join, Latest, Lookup, Unnest
from vtharness.contracts.concepts import Code
from vtharness.contracts.grounding import Search
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.terminology import Terminology, has_words, words_of
from vtharness.reasoners.briefs import Bindings, BindTask, Noted, Searches, SearchTask
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.conversation import Fault

# A kind needs one of these fields.
_NEEDS = {
    "drug": ("name", "code"),
    "diagnosis": ("code",),
    "procedure": ("code",),
    "measurement": ("value", "result", "finding"),
    "encounter": ("end",),
    "observation_period": ("end",),
}


def bound(form: forms.BindingsForm, task: BindTask, declared: Mapping[str, Binding]) -> Noted:
    proposed: dict[str, Binding] = {}
    for one in form.bindings:
        if one.kind not in (task.kind, "vocabulary", "ancestry"):
            raise Fault(f"This brief is only about the kind {task.kind}, and {one.name} is of the kind {one.kind}.")
        if one.name in proposed:
            raise Fault(f"Two bindings are named {one.name}.")
        proposed[one.name] = _binding(one)
    return Noted(Bindings(bindings={**declared, **proposed}, proposed=tuple(proposed)))


def _binding(one: forms.Source) -> Binding:
    fields = {pair.name: pair.value for pair in one.fields}
    if len(fields) < len(one.fields):
        raise Fault(f"{one.name} has a field twice.")
    if (needs := _NEEDS.get(one.kind)) and not fields.keys() & needs:
        raise Fault(f"{one.name} needs the field {' or '.join(needs)}.")
    if one.kind in ("diagnosis", "procedure") and not one.systems:
        raise Fault(f"{one.name} needs `systems`, the code systems that it holds.")
    lookup = (
        Lookup(vocabulary=one.vocabulary, ancestry=one.ancestry or None, source_systems=one.source_systems)
        if one.vocabulary
        else None
    )
    return Binding(
        kind=one.kind,
        table=one.table,
        steps=tuple(map(_step, one.steps)),
        fields=fields,
        clock=one.clock,
        records=one.records,
        systems=one.systems,
        lookup=lookup,
        traits={pair.name: pair.value for pair in one.traits},
        caveats=one.caveats,
        dates=DateStyle(zone=one.zone or None),
    )


def _step(step: forms.Step) -> Join | Filter | Latest | Unnest:
    match step.step:
        case "where":
            return Filter(where=step.sql)
        case "latest":
            return Latest(latest=step.sql, per=step.per)
        case "unnest":
            return Unnest(unnest=step.sql, separator=step.separator, into=step.alias)
    return Join(join=step.table, alias=step.alias or None, match=step.sql, required=step.step == "inner_join")


def searched(
    form: forms.SearchesForm,
    seen: str,
    task: SearchTask,
    known: Sequence[Search],
    facts: GroundingFacts,
    terms: Terminology,
) -> Noted:
    """`known` are the searches that follow from the terminology and typed facts. A model adds to them."""
    concept = task.concept
    searches = {one.binding: one for one in known}
    unsourced: list[str] = []
    added: list[str] = []
    for place in form.searches:
        binding = task.bindings.get(place.binding)
        if not binding:
            raise Fault(f"There is no binding {place.binding}. Use: {', '.join(task.bindings)}.")
        names, codes = tuple(filter(words_of, place.names)), tuple(filter(str.strip, place.codes))
        base = searches.get(place.binding)
        if place.every_row and (names or codes or base or concept.domain == "drug"):
            raise Fault("every_row stands alone, and is never for a drug.")
        if place.every_row and concept.domain == "measurement" and {"code", "name"} & binding.fields.keys():
            raise Fault(f"{place.binding} holds several tests. Give the code or name of this one.")
        if not (place.every_row or names or codes or base):
            raise Fault(f"The search in {place.binding} needs names, codes or every_row.")
        if (names and "name" not in binding.fields and not binding.lookup) or (codes and "code" not in binding.fields):
            raise Fault(f"{place.binding} has no field {'code' if codes and 'code' not in binding.fields else 'name'}.")
        if base and not base.names and not base.codes:
            continue
        base = base or Search(
            binding=place.binding, suspect_words=facts.suspect_drug_words * (concept.domain == "drug")
        )
        _refuse_other_drugs(names, task, terms)
        local = tuple(Code(system="local", code=code) for code in codes)
        searches[place.binding] = base.model_copy(
            update={
                "names": tuple(dict.fromkeys((*base.names, *names))),
                "codes": tuple(dict.fromkeys((*base.codes, *local))),
                "unit": base.unit or place.unit or None,
            }
        )
        added += [name for name in names if name not in base.names and has_words(seen, name)]
        unsourced += [text for text in (*names, *codes, place.unit) if words_of(text) and not has_words(seen, text)]
    barred = tuple(filter(words_of, form.not_words))
    if lost := [word for word in barred if any(has_words(name, word) for one in known for name in one.names)]:
        raise Fault(f'not_words has "{lost[0]}", which would bar the concept itself.')
    found = (
        one.model_copy(update={"not_words": tuple(dict.fromkeys((*one.not_words, *barred)))})
        for one in searches.values()
    )
    notes = [f"took from its own knowledge: {', '.join(dict.fromkeys(unsourced))}"] * bool(unsourced)
    notes += [f"also searched for: {', '.join(dict.fromkeys(added))}"] * bool(added and concept.domain == "drug")
    if own := [word for word in barred if not has_words(seen, word)]:
        notes.append(f"chose to pass over names with: {', '.join(own)}")
    return Noted(Searches(searches=tuple(found)), tuple(notes))


def _refuse_other_drugs(names: Sequence[str], task: SearchTask, terms: Terminology) -> None:
    own = terms.ingredients(task.concept.name)
    for name in (one for one in names if own and not any(has_words(one, drug) for drug in own)):
        if other := next((drug for drug in terms.drugs if has_words(name, drug)), None):
            raise Fault(f"{other} is another drug than {task.concept.name}.")
