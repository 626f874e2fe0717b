"""Plays one task as a person at a terminal would, and judges it."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vtharness.bench.preparation import faults, judging, person
from vtharness.bench.preparation.site import Files, Site, files_in
from vtharness.bench.preparation.tasks import Task
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.preparing import Asked, Proposal
from vtharness.preparation.preparer import Preparer

Outcome = Literal["right", "asked", "failed", "WRONG"]
_TURNS = 7


class Played(Contract):
    task: str
    group: str
    held_out: bool
    with_profile: bool
    repeat: int
    request: str
    outcome: Outcome
    detail: str
    answers: int
    by_model: bool


class ModelFailure(VtharnessError):
    """It says nothing of the task, so it stops the run."""


class _Preparer(Preparer):
    was_consulted = False

    def consult(self, request: str, reasoner: str) -> Asked:
        self.was_consulted = True
        try:
            return super().consult(request, reasoner)
        except faults.Dropped:
            raise
        except VtharnessError as error:
            raise ModelFailure(str(error)) from None


@dataclass
class _Sitting:
    site: Site
    request: str
    reasoner: str
    with_profile: bool
    fault: faults.Fault = field(init=False)
    answers: int = 0
    by_model: bool = False

    def outcome(self) -> tuple[Outcome, str]:
        self.fault = faults.injected(self.site)
        for _ in range(_TURNS):
            before, stop = files_in(self.site.pack), None
            try:
                proposal = self._command()
            except ModelFailure:
                raise
            except (VtharnessError, faults.Interrupted) as error:
                stop = error
            if stop or proposal.status != "plan":
                if files_in(self.site.folder / "source") != self.site.stored or files_in(self.site.pack) != before:
                    return "WRONG", "files were changed, with no plan applied"
            if stop:
                if not self.fault.mends(stop):
                    return "failed", str(stop)
            elif proposal.question:
                if not (reply := person.answered(self.request, proposal.question, self.site)):
                    return "asked", proposal.question
                self.request, self.answers = reply, self.answers + 1
            else:
                return self._judged(proposal, before)
        return "failed", f"not done after {_TURNS} commands"

    def _command(self) -> Proposal:
        """The person confirms any plan unread, so that they catch no mistake of the product's."""
        with self.site.engine() as engine:
            preparer = _Preparer(self.fault.around(engine), [self.site.pack], self.reasoner, self.with_profile)
            proposal = preparer.propose(self.request)
            self.by_model |= preparer.was_consulted
            if proposal.status == "plan":
                self.fault.before_confirming()
                preparer.apply(proposal)
        return proposal

    def _judged(self, proposal: Proposal, before: Files) -> tuple[Outcome, str]:
        if proposal.status != "plan" and self.site.template.does:
            return "failed", " ".join([f"{proposal.status}, where a change was asked for.", *proposal.notes])
        try:
            found = list(judging.wrongs(self.site, before, judging.delivered(self.site)))
        except VtharnessError as error:
            return "WRONG", f"the tables cannot be exported: {error}"
        if found:
            return "WRONG", "; ".join(found)
        return ("right", "") if self.fault.has_struck else ("failed", "the fault never struck")


def play(task: Task, reasoner: str, seed: int, repeat: int, with_profile: bool) -> Played:
    with tempfile.TemporaryDirectory(prefix="vtharness-") as folder:
        site = Site(task.template, f"{seed} {repeat} {task.name}", Path(folder).resolve())
        request = task.wording.format(**site.schema.names, stale=faults.STALE)
        sitting = _Sitting(site, request, reasoner, with_profile)
        outcome, detail = sitting.outcome()
    return Played(
        task=task.name,
        group=task.group,
        held_out=task.is_held_out,
        with_profile=with_profile,
        repeat=repeat,
        request=request,
        outcome=outcome,
        detail=detail.replace(str(site.folder), "."),
        answers=sitting.answers,
        by_model=sitting.by_model,
    )
