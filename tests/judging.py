"""Holds a model's form against its passage, with no server."""

from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import ReadTask
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.readings import Reader, checked, passage_of

GRAMMAR = BuiltinReasoner(Terminology(load_library([]).sections("Interpretation")))


def verdict(task: ReadTask, written: dict):
    """The reading if it passes in silence, and otherwise what is said against it."""
    try:
        form = forms.CriterionForm.model_validate(written)
        passage = passage_of(task, form, GRAMMAR.language)
        reading = checked(form, passage, {}, "", Reader)
    except (Fault, ValueError) as fault:
        return f"fault: {fault}"
    return f"asks: {passage.unverified}" if passage.unverified else reading
