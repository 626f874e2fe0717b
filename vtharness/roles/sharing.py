"""Which outcome the study rests on, and one question where several outcomes have the same cause to ask it."""

from collections.abc import Mapping, Sequence
from typing import get_args

from vtharness.contracts.endpoints import OutcomeRole
from vtharness.contracts.questions import Bearing
from vtharness.roles.loop import Subject


def primary_of(roles: Mapping[str, OutcomeRole | None]) -> str | None:
    """The first outcome that is called so, else the first with no role."""
    return next((name for wanted in ("primary", None) for name, role in roles.items() if role == wanted), None)


def bearings_of(roles: Mapping[str, OutcomeRole | None]) -> dict[str, Bearing]:
    """In the order in which outcomes must ask, so that a shared question is that of the one that matters most."""
    first = primary_of(roles) or next(iter(roles), None)
    by_role: dict[OutcomeRole | None, Bearing] = {"primary": "primary", "negative_control": "calibration"}
    found = {name: "primary" if name == first else by_role.get(role, "secondary") for name, role in roles.items()}
    return dict(sorted(found.items(), key=lambda pair: (pair[0] != first, get_args(Bearing).index(pair[1]))))


def first_to_ask(subject: Subject, others: Sequence[Subject], text: str) -> Subject:
    """`subject`, speaking of the first of the others that asked this, so that both have the same question."""
    asked = (one for other in others for one in (*other.questions, *(each.question for each in other.answers)))
    same = next((one for one in asked if one.text == text), None)
    return subject.regarding(same.about, same.words, same.bears_on) if same else subject
