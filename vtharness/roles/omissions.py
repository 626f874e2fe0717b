"""Stops a study that would only look like the definition that it was imported from."""

from collections.abc import Sequence

from vtharness.contracts.omissions import Omission
from vtharness.roles.loop import Subject

GO_ON = "go on without them"
_TEXT = (
    "These parts of the imported definition are not carried over, so the study could differ from it. Change the "
    "definition and run it again, or go on and add what is missing with `revise`."
)


def ask_of_omissions(subject: Subject, omissions: Sequence[Omission]) -> None:
    if decisive := [one.in_words for one in omissions if one.decisive]:
        subject.regarding(subject.about, "\n".join(decisive)).ask("not carried", _TEXT, (GO_ON,))
