"""One question for the study, where several outcomes have the same cause to ask it."""

from collections.abc import Sequence

from vtharness.roles.loop import Subject


def first_to_ask(subject: Subject, others: Sequence[Subject], text: str) -> Subject:
    """`subject`, speaking of the first of the others that asked this, so that both have the same question."""
    asked = (one for other in others for one in (*other.questions, *(each.question for each in other.answers)))
    same = next((one for one in asked if one.text == text), None)
    return subject.regarding(same.about, same.words) if same else subject
