"""Adds to the terminology's lists the other records of the same thing: history codes, and a treatment's drugs."""

from collections.abc import Mapping, Sequence
from functools import partial

from vtharness.contracts import rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.questions import WITHOUT_HISTORY
from vtharness.knowledge.terminology import Terminology, codes_of
from vtharness.reasoners.briefs import CODES_FOR, USE_THE_LIST, Doubt
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.events import offer_of_lists
from vtharness.reasoners.builtin.truths import some
from vtharness.reasoners.builtin.uncoded import OF_A_CLASS


def completed(rule: rules.Rule, listed: Sequence[Concept], context: Context) -> tuple[rules.Rule, Doubt | None]:
    """`listed` are the concepts that have the terminology's codes. The doubt confirms the lists that the rule uses."""
    terms = context.terminology
    wider = {
        one: Concept(domain="diagnosis", name=name, codes=terms.suggested_codes(name))
        for one in listed
        if (name := terms.histories.get(one.name))
    }
    plain = rewrite(rule, rules.Exists, partial(_with_drugs, listed, terms))
    full = rewrite(plain, rules.Exists, partial(_with_history, wider))
    names = list(dict.fromkeys(one.name for one in find(full, Concept) if one in (*listed, *wider.values())))
    topic = f"{CODES_FOR} {', '.join(names)}"
    answer = context.answers.get(topic)
    if not names or answer in (USE_THE_LIST, WITHOUT_HISTORY):
        return plain if answer == WITHOUT_HISTORY else full, None
    offer = offer_of_lists(terms, names, topic)
    drugs = [one.name for one in find(plain, Concept) if one not in find(rule, Concept)]
    text = offer.text + "".join(f' The class "{name}" counts too.' for name in dict.fromkeys(drugs))
    lists = offer.lists | {OF_A_CLASS + name: ", ".join(terms.ingredients(name)) for name in drugs}
    options = offer.options + (WITHOUT_HISTORY,) * (full != plain)
    return full, offer.model_copy(update={"text": text, "options": options, "lists": lists})


def _with_drugs(listed: Sequence[Concept], terms: Terminology, exists: rules.Exists) -> rules.Truth:
    treatments = [
        terms.conditions[one.name] for one in exists.events.concepts if one in listed and terms.grows(one.name)
    ]
    drugs = tuple(Concept(domain="drug", name=one.drugs) for one in treatments if one.drugs)
    if not drugs:
        return exists
    return some(1, [exists, rules.Exists(events=rules.Events(concepts=drugs, window=exists.events.window))])


def _with_history(wider: Mapping[Concept, Concept], exists: rules.Exists) -> rules.Exists:
    """A history code does not say when or how often it happened, so it serves neither a window nor a count."""
    events = exists.events
    if not events.window or not events.window.is_history:
        return exists
    concepts: list[Concept] = []
    for one in events.concepts:
        # A procedure's history codes are diagnoses, and so stand beside it.
        concepts += [one] if one not in wider else [wider[one]] if one.domain == "diagnosis" else [one, wider[one]]
    return rules.Exists(events=events.model_copy(update={"concepts": tuple(concepts)}))


def left_out(rule: rules.Rule, listed: Sequence[Concept], terms: Terminology) -> list[str]:
    """Says so where the whole record is searched, or may yet be, without the history codes."""
    return [
        f'The history codes of "{one.name}" ({words.codes(codes_of(terms.conditions[one.name].history))}) are left '
        'out. They are offered for "history of", with no window and no count.'
        for events in find(rule, rules.Events)
        if not events.window or events.window.is_history
        for one in events.concepts
        if one in listed and one.name in terms.histories
        if all(other.name != terms.histories[one.name] for other in events.concepts)
    ]
