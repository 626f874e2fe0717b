"""States the limits that a site's skills name, and asks about those that could make a cohort wrong."""

from collections.abc import Callable, Collection, Sequence

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Kind, kinds_of
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Candidate, Grounding
from vtharness.knowledge.facts import Caution, GroundingFacts
from vtharness.roles.loop import Subject

GO_ON = "go on"


def of_the_study(subject: Subject, grounding: Grounding) -> None:
    _heed(subject, lambda one: not (one.kinds or one.bindings) and one.ages_from is None)
    of_kinds(subject, {kind for one in grounding.concepts for kind in kinds_of(one.concept)})


def of_kinds(subject: Subject, kinds: Collection[Kind]) -> None:
    _heed(subject, lambda one: any(kind in kinds for kind in one.kinds))


def of_rows(subject: Subject, concept: Concept, chosen: Sequence[Candidate]) -> None:
    read = {one.binding for one in chosen}
    _heed(subject, lambda one: not read.isdisjoint(one.bindings) and concept.name in (one.concepts or [concept.name]))


def of_ages(subject: Subject, rule: object) -> None:
    ranges = [one for test in find(rule, rules.Compare) if isinstance(test.value, rules.Age) for one in test.test]
    # Each limit parts the ages below some age from the rest.
    cuts = [one.lower.value + (not one.lower.inclusive) for one in ranges if one.lower]
    cuts += [one.upper.value + one.upper.inclusive for one in ranges if one.upper]
    _heed(subject, lambda one: one.ages_from is not None and max(cuts, default=-1) > one.ages_from)


def _heed(subject: Subject, applies: Callable[[Caution], bool]) -> None:
    blocks = (block for section in subject.loop.library.sections("Grounding") for block in section.facts)
    listed = {
        topic: one for block in blocks if isinstance(block, GroundingFacts) for topic, one in block.cautions.items()
    }
    for topic, caution in listed.items():
        if applies(caution) and (caution.asks or caution.ages_from is not None):
            # One question for the whole study, however many of its parts it bears on.
            of_source = subject.regarding("source", "")
            of_source.ask(topic, caution.says, (GO_ON,), GO_ON if caution.default else None, is_exact=True)
        elif applies(caution):
            subject.note(topic, caution.says, "skill")
