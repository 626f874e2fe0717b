"""A score of organ failure at one site: what of it can be scored, and what an unmeasured organ adds."""

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.rules import Events, Points, Score, Summary
from vtharness.roles.loop import Subject
from vtharness.roles.supplies import Supplier

_GO_ON = "score the rest"
_NORMAL, _UNKNOWN = "counts as normal", "leaves the score unknown"
_UNMEASURED = "A patient may have no result for an organ. It then adds no points, or else the score is unknown."


def scorable(subject: Subject, supplier: Supplier, grounding: Grounding, score: Score) -> Score:
    """Without the grades that this source cannot show. One question names them all."""
    if not score.organs:
        return score
    lacks = {concept: _lack(concept, supplier) for concept in find(score, Concept)}
    groups: dict[str, tuple[Points, ...]] = {}
    gaps = []
    for organ, group in zip(score.organs, score.groups, strict=True):
        read = find(group, Concept)
        kept = tuple(one for one in group if not any(lacks[concept] for concept in find(one, Concept)))
        missed = [f"{one.name} ({lacks[one]})" for one in read if lacks[one]]
        missed += [f"some of {one.name} ({why})" for one in read if not lacks[one] and (why := _gap(one, grounding))]
        if kept:
            groups[organ] = kept
        if missed:
            gaps.append(f"{organ} {'is scored' if kept else 'cannot be scored,'} without {', '.join(missed)}")
    told = f"The {score.name} score is incomplete in this source: {'; '.join(gaps)}."
    if not groups:
        raise subject.block(f"organs of {score.name}", f"{told} Reword it.")
    if gaps:
        default = _GO_ON if 2 * len(groups) > len(score.organs) else None
        text = f"{told} It will be too low for some patients, and is not the published score."
        subject.ask(f"organs of {score.name}", text, (_GO_ON,), default, is_exact=True)
        subject.note(f"gaps in {score.name}", "; ".join(gaps), "skill")
    if not find(score, Summary):
        subject.note(f"totals in {score.name}", "none, such as of urine, is graded in this window", "default")
    is_normal = subject.choose("unmeasured organ", _UNMEASURED, (_NORMAL, _UNKNOWN), _NORMAL) == _NORMAL
    return Score(name=score.name, groups=tuple(groups.values()), organs=tuple(groups), unknown_is_normal=is_normal)


def _lack(concept: Concept, supplier: Supplier) -> str | None:
    chosen = supplier.chosen(Events(concepts=(concept,)))
    # A date cannot show what was going on at the moment of a result.
    usable = [(one, binding) for one, binding in chosen if concept.domain == "measurement" or "end" in binding.fields]
    if not usable:
        return "which the skills do not describe" if concept.domain == "measurement" else "which has no times here"
    if missing := [one.missing for one, _ in usable if one.missing]:
        return f"for lack of {missing[0]}"
    # That nobody had a treatment is a finding, but that nobody had a test is not.
    is_treatment = all("end" in binding.fields for _, binding in usable)
    return None if is_treatment or any(one.found for one, _ in usable) else "which has no rows"


def _gap(concept: Concept, grounding: Grounding) -> str | None:
    grounded = grounding.of(concept)
    candidates = grounded.candidates if grounded and concept.domain == "measurement" else ()
    return next((f"for lack of {one.missing}" for one in candidates if one.missing), None)
