"""Adds to the terminology's lists the other records of the same thing: history codes, and a treatment's drugs."""

from collections.abc import Sequence

from vtharness.contracts import rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import Terminology, codes_of
from vtharness.reasoners.builtin.truths import some


def widened(rule: rules.Rule, listed: Sequence[Concept], terms: Terminology) -> tuple[rules.Rule, tuple[Concept, ...]]:
    """`listed` are the concepts that have the terminology's codes. Returns the rule, and those concepts in it."""
    known = set(listed)

    def with_history(concept: Concept) -> tuple[Concept, ...]:
        if concept not in listed or not (name := terms.histories.get(concept.name)):
            return (concept,)
        wider = Concept(domain="diagnosis", name=name, codes=terms.suggested_codes(name))
        known.add(wider)
        return (wider,) if concept.domain == "diagnosis" else (concept, wider)

    def widen(exists: rules.Exists) -> rules.Truth:
        events = exists.events
        treatments = [terms.conditions[one.name] for one in events.concepts if one in listed]
        drugs = tuple(Concept(domain="drug", name=one.drugs) for one in treatments if one.drugs and not one.source)
        # A history code does not say when or how often it happened, so it serves neither a window nor a count.
        if events.window and events.window.is_history:
            concepts = tuple(each for one in events.concepts for each in with_history(one))
            events = events.model_copy(update={"concepts": concepts})
        parts = [events, *([rules.Events(concepts=drugs, window=events.window)] if drugs else [])]
        return some(1, [rules.Exists(events=one) for one in parts])

    rule = rewrite(rule, rules.Exists, widen)
    return rule, tuple(one for one in find(rule, Concept) if one in known)


def left_out(rule: rules.Rule, listed: Sequence[Concept], terms: Terminology) -> list[str]:
    """Says so where the whole record is searched, or may yet be, without the history codes."""
    return [
        f'The history codes of "{one.name}" ({words.codes(codes_of(terms.conditions[one.name].history))}) are left '
        'out. They count for "history of", with no window and no count.'
        for events in find(rule, rules.Events)
        if not events.window or events.window.is_history
        for one in events.concepts
        if one in listed and one.name in terms.histories
        if all(other.name != terms.histories[one.name] for other in events.concepts)
    ]
