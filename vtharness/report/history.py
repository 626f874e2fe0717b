"""Revisions, their changes and a study's status, in words."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from difflib import unified_diff

from vtharness.contracts import yaml_text
from vtharness.contracts.exchanges import Exchange
from vtharness.contracts.study import Approval, Changes, Contracts, Edit, Revision, Status
from vtharness.report import reads
from vtharness.report.readback import parts
from vtharness.report.text import counted, table, wrapped


def edits(before: Contracts, after: Contracts) -> tuple[Edit, ...]:
    earlier, later = (parts(contracts, with_matches=False) for contracts in (before, after))
    for found, contracts in ((earlier, before), (later, after)):
        found["title"] = contracts.protocol.title
        found["order of criteria"] = ", ".join(
            plan.id for plan in contracts.eligibility.criteria if plan.id in earlier and plan.id in later
        )
    shared = [name for name in after.grounding.bindings if name in before.grounding.bindings]
    for name in shared:
        for found, contracts in ((earlier, before), (later, after)):
            found[f"binding {name}"] = yaml_text.dump(contracts.grounding.bindings[name])
    return tuple(
        Edit(subject=name, before=earlier.get(name), after=later.get(name))
        for name in earlier | later
        if earlier.get(name) != later.get(name)
    )


def changes(found: Changes) -> str:
    if found.since is None:
        return "There are no earlier products to compare with."
    lines = [f"Changes since revision {found.since}"]
    for edit in found.edits:
        old, new = (re.sub(r"\n {11}(?=\S)", " ", text or "").splitlines() for text in (edit.before, edit.after))
        lines.append(f"  {edit.subject}: {'added' if not old else 'removed' if not new else 'changed'}")
        lines += [
            f"    {line}" for line in list(unified_diff(old, new, n=0, lineterm=""))[2:] if not line.startswith("@@")
        ]
    lines += ["  The contracts are the same."] * (not found.edits)
    return "\n".join([*lines, wrapped(patients(found.patients), 2, "Patients: ")])


def patients(counts: Mapping[str, int]) -> str:
    return (
        "; ".join(f"{count:,} {kind}" for kind, count in counts.items())
        or "none entered, left, or changed arm or index time"
    )


def stale(nodes: Mapping[str, str], title: str) -> str:
    return "\n".join([title, *(wrapped(f"{name}: {why}", 2) for name, why in nodes.items())])


def status(found: Status) -> str:
    state = f"waiting for {counted(len(found.questions), 'answer')}" if found.questions else "complete"
    state = "waiting for an outside agent" if found.waits_for_agent else state
    approved = f"approved by {found.approval.by} on {found.approval.at:%Y-%m-%d}" if found.approval else "not approved"
    lines = [f"Revision {found.revision}: {state}, {approved}."]
    if found.stale:
        lines += [stale(found.stale, "Stale, until the next `vtharness run`:")]
    else:
        lines.append("Nothing that could be checked is stale." if found.unchecked else "Nothing is stale.")
    return "\n".join(filter(None, [*lines, caveats(found)]))


def caveats(found: Status) -> str:
    mixed = [reads.block(found.reads)] * (len(found.reads) > 1)
    return "\n".join([*(wrapped(one, 0, "Not checked: ") for one in found.unchecked), *mixed])


def exchanges(listed: Sequence[Exchange]) -> str:
    requests = {one.key: one.request for one in listed if one.request}
    replies = [(requests[one.key], one.reasoner, one.reply) for one in listed if one.reply and one.key in requests]
    if not replies:
        return "No model has replied in this study."
    rows: list[list[object]] = [
        [request.about, request.form, name, reply.stop, reply.input_tokens, reply.output_tokens, f"{reply.seconds:.1f}"]
        for request, name, reply in replies
    ]
    totals = [
        sum(getattr(reply, name) for *_, reply in replies) for name in ("input_tokens", "output_tokens", "seconds")
    ]
    rows.append([counted(len(replies), "request"), "", "", "", *totals[:2], f"{totals[2]:.1f}"])
    head: list[object] = ["About", "Form", "Reasoner", "End", "Tokens in", "Tokens out", "Seconds"]
    estimated = "\nSome token counts are estimates." * any(reply.is_estimate for *_, reply in replies)
    return table([head, *rows], left=4) + estimated


def log(revisions: Sequence[Revision], approvals: Sequence[Approval]) -> str:
    blocks = []
    known: dict[str, str] = {}
    previous_at = datetime.min.replace(tzinfo=UTC)
    for one in revisions:
        lines = [
            f"Revision {one.number} ({one.hash[:12]}), {one.at:%Y-%m-%d %H:%M} UTC, by {one.by}"
            + ", post hoc" * one.post_hoc,
            wrapped(one.why, 2),
        ]
        answers = {answer.question.id: answer for answer in one.state.answered}
        for identity, answer in answers.items():
            if known.get(identity) != answer.text:
                how = {"default": "Default accepted", "learned": "Learned"}.get(answer.origin, "Answered")
                lines.append(
                    wrapped(
                        f"{identity}, {answer.question.about}, {answer.question.topic}: {answer.text}", 2, f"{how}: "
                    )
                )
        known = {identity: answer.text for identity, answer in answers.items()}
        lines += [wrapped(f"{asked.id}, {asked.about}: {asked.text}", 2, "Asked: ") for asked in one.questions]
        if one.changes.since is not None:
            lines.append(
                wrapped(", ".join(edit.subject for edit in one.changes.edits) or "nothing", 2, "Contracts changed in: ")
            )
            lines.append(wrapped(patients(one.changes.patients), 2, "Patients: "))
        if reused := reads.reused([read for read in one.state.manifest.reads if read.at <= previous_at], one.at):
            lines.append(wrapped(reused, 2))
        previous_at = one.at
        lines += [
            f"  Approved by {signed.by}, {signed.at:%Y-%m-%d %H:%M} UTC"
            for signed in approvals
            if signed.revision == one.number
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
