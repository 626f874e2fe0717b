"""A model reads a request for preparation. It says which steps are asked for; what they map or infer is not its say."""

import re
from collections.abc import Callable

from vtharness.catalog.boundary import Boundary
from vtharness.contracts.preparing import Asked, Unclear, Wish
from vtharness.knowledge.selection import Shown
from vtharness.reasoners.briefs import Consultation, Doubt, Noted
from vtharness.reasoners.model.conversation import Decision, Fault, Line
from vtharness.reasoners.model.forms import PreparationForm, WishForm

_FIELDS = {
    "drop duplicates": ("key", "keep", "time"),
    "merge same day": ("rule", "classes"),
    "get ready": ("rule", "classes"),
    **dict.fromkeys(("drop impossible", "blank impossible"), ("column", "sentinels")),
}


def read_request(request: str, line: Line, boundary: Boundary, catalog: Callable[[int], str]) -> Asked:
    def accept(form: PreparationForm, _: str) -> Noted:
        wishes = tuple(_wish(one, request, boundary) for one in form.steps)
        return Noted(Asked(wishes=wishes, is_advice=form.intent == "advice"))

    decision = Decision("preparation", PreparationForm, {"request": request}, accept, catalog)
    found = line.decide(decision, Consultation("Preparation", "request", Shown(), boundary, lambda _: None))
    if isinstance(found, Doubt):
        raise Unclear(found.text + f" ({' / '.join(found.options)})" * bool(found.options))
    assert isinstance(found.proposal, Asked)
    return found.proposal


def _wish(form: WishForm, request: str, boundary: Boundary) -> Wish:
    """Each step, and each value in it, must come from the request, and so not from a comment or a cell."""
    said = " ".join(request.casefold().split())
    if not form.quote.strip() or " ".join(form.quote.casefold().split()) not in said:
        raise Fault("`quote` must be the words of the request that ask for this step.")
    if not boundary.is_table(form.table.casefold()):
        raise Fault(f"The catalog has no table {form.table}.")
    limits = {side: cell for side, cell in (("low", form.low), ("high", form.high)) if cell}
    for value in (*form.sentinels, *form.classes, *limits.values(), *filter(None, (form.measurement, form.unit))):
        if not re.search(rf"(?<![\w.-]){re.escape(value.casefold())}(?!\w|\.\d)", said):
            raise Fault(f"The request does not say {value}. Leave out what it does not state.")
    if not all(re.fullmatch(r"-?\d+(\.\d+)?", one) for one in limits.values()):
        raise Fault("`low` and `high` are plain numbers.")
    filled = form.model_dump(mode="json", include=set(_FIELDS.get(form.step, ("column",))))
    given = {key: cell for key, cell in filled.items() if cell and cell != "not stated"}
    if limits and form.step.endswith("impossible"):
        given["limits"] = [{side: float(cell) for side, cell in limits.items()}]
    return Wish(
        step=form.step, table=form.table.casefold(), given=given, of=form.measurement or None, to=form.unit or None
    )
