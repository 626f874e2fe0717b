"""What `prepare` proposes, in words."""

from collections.abc import Sequence

from vtharness.contracts import preparation_words
from vtharness.contracts.preparation import AnyStep
from vtharness.contracts.preparing import Proposal, Proposed
from vtharness.report.text import counted, wrapped

_MOST_LISTED = 20
_HEADS = {
    "advice": "Advice only. Nothing is changed.",
    "no action": "Nothing needs doing.",
    "question": "Nothing is changed, because there is a question.",
}


def proposal(found: Proposal) -> str:
    blocks = [f"Plan {found.id}" if found.id else _HEADS[found.status]]
    blocks += [f"Read by the reasoner {found.reasoner}. Check each line."] * (found.reasoner != "builtin")
    blocks += [wrapped(found.question)] if found.question else []
    blocks += [_proposed(place, one) for place, one in enumerate(found.steps, start=1)]
    blocks += [wrapped(preparation_words.step(one), 0, f"Remove {one.name}: ") for one in found.removed]
    return "\n\n".join(blocks + ["\n".join(wrapped(note, 0, "- ") for note in found.notes)] * bool(found.notes))


def steps(listed: Sequence[AnyStep]) -> str:
    lines = (f"{place}. {one.name}\n{wrapped(preparation_words.step(one), 3)}" for place, one in enumerate(listed, 1))
    return "\n".join(lines) or "The skills have no preparation step."


def _proposed(place: int, one: Proposed) -> str:
    effect = one.effect
    counts = [f"{effect.rows_before:,} before", f"{effect.rows_after:,} after", f"{effect.changed:,} changed"]
    counts += [f"{effect.abstained:,} abstained on"] * bool(effect.abstained)
    counts += [f"{effect.left_rows:,} left for a person"] * bool(effect.left_rows)
    # All of it, since this is what is confirmed.
    head, items = preparation_words.parts(one.step, one.meanings)
    said = (
        [wrapped(head, 3), *(wrapped(item, 5) for item in items)]
        if items[1:]
        else [wrapped(" ".join([head, *items]), 3)]
    )
    lines = [f"Rows: {', '.join(counts)}."]
    followed = [f"{counted(rows, 'row')} of {table}" for table, rows in effect.followed.items() if rows]
    lines += [f"Follow the merge: {', '.join(followed)}."] * bool(followed)
    lost = [f"{name} on {counted(days, 'day')}" for name, days in list(effect.outranked.items())[:_MOST_LISTED]]
    lines += [f"Studies will no longer see an encounter of its class: {', '.join(lost)}."] * bool(lost) + [*one.notes]
    lines += [f'Left: "{" ".join(name.split())}". {why}' for name, why in list(effect.left.items())[:_MOST_LISTED]]
    lines += [f"{len(effect.left) - _MOST_LISTED:,} more are left; --json has all."] * (len(effect.left) > _MOST_LISTED)
    return "\n".join([f"{place}. {one.step.name}", *said, *(wrapped(line, 3) for line in lines)])
