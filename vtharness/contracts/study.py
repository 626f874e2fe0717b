"""What a study stores: each revision, whole, with all that is needed to explain, undo or replay it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.exchanges import Request
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.lists import CodeFiles, CodeList
from vtharness.contracts.outline import Script
from vtharness.contracts.plans import AnalysisPlan, CohortPlan, EligibilityPlan, Plan
from vtharness.contracts.preparation import AnyStep
from vtharness.contracts.protocol import Protocol
from vtharness.contracts.questions import Answer, AnswerFile, Question

FORMAT_VERSION = 1

Knowledge = Literal["staged", "retrieval", "retrieval-no-procedures", "schema-only"]


class Unread(Contract):
    """A document that was handed in and is not yet divided into passages, with the answers saved for it."""

    text: str
    is_contract: bool = False
    answers: AnswerFile | None = None


class Inputs(Contract):
    protocol: str = Field(description="The path of the protocol file")
    document: str = Field(description="The hash of its text")
    file: str = Field(default="", description="The hash of its bytes. While that holds, it is not read again")
    source: str
    packs: tuple[str, ...]
    codes: CodeFiles = CodeFiles()
    reasoner: str = "builtin"
    knowledge: Knowledge = "staged"
    accept_defaults: bool = False
    blind: bool = Field(default=False, description="A revision's estimates are hidden until it is approved")
    generation: int = Field(default=0, description="The revision of the last refresh")
    script: Script = Script()
    answers: dict[str, Answer] = {}
    unread: Unread | None = None

    @property
    def is_on_server(self) -> bool:
        return "://" in self.source


class Branch(Contract):
    """The plans of a named variant. None stands for the study's own."""

    cohort: CohortPlan | None = None
    eligibility: EligibilityPlan | None = None
    analysis: AnalysisPlan


class Contracts(Contract):
    protocol: Protocol
    grounding: Grounding
    cohort: CohortPlan
    eligibility: EligibilityPlan
    analysis: AnalysisPlan
    variants: dict[str, Branch] = Field(default={}, exclude_if=is_unsaid, description="Those that are computed")

    @property
    def plans(self) -> list[Plan]:
        return [self.cohort, *self.eligibility.criteria, *self.analysis.plans]

    @property
    def preparation(self) -> list[AnyStep]:
        """The steps that the plans read through."""
        used = (self.grounding.bindings[name] for plan in self.plans for name in plan.bindings)
        return list({step.name: step for binding in used for step in binding.prepared}.values())

    def of_variant(self, name: str) -> "Contracts":
        branch = self.variants[name]
        plans = {part: plan for part, plan in branch if plan}
        return self.model_copy(update=plans | {"variants": {}})


class PlansSoFar(Contract):
    """While questions are open, the plans with none of their own. They are only shown, and no result rests on them."""

    lists: tuple[CodeList, ...]
    grounding: Grounding
    cohort: CohortPlan
    is_cohort_open: bool = Field(description="Then the likeliest options stand in, and the other plans rest on those")
    eligibility: EligibilityPlan
    analysis: AnalysisPlan


class Node(Contract):
    """A decision or a result. `inputs` holds a hash of each thing outside the graph that it rests on."""

    inputs: dict[str, str] = {}
    needs: tuple[str, ...] = ()


class FlagNotes(Contract):
    absent: dict[str, int] = Field(default={}, description="By binding: patients with no row at all in it")
    date_only: int = Field(default=0, description="Patients with a date-only event on the day of time zero")


class Step(Contract):
    """One row of the attrition table, by arm."""

    criterion_id: str | None
    remaining: dict[str, int]
    met: dict[str, int] = {}
    unknown: dict[str, int] = {}
    passed: dict[str, int] = {}


class Analysed(Contract):
    """The keys of the fifth role's stored results."""

    traits: dict[str, str] = Field(description="By covariate and subgroup")
    onsets: dict[str, str] = Field(description="By outcome")
    endings: dict[str, tuple[str, ...]] = Field(description="By outcome, in the order of its plan")
    details: dict[str, tuple[str, ...]] = Field(default={}, description="By outcome, in the order of its plan")
    follow_up: dict[str, dict[str, str]] = Field(default={}, description="By variant and outcome")
    generated: str = Field(default="", description="The key of the generated covariates' rows")
    weights: str = ""
    findings: str = ""
    at_once: dict[str, int] = Field(default={}, description="By outcome: patients who have it by the end of day 0")
    hashes: dict[str, str] = Field(default={}, description="Of what the estimates were made from")


class Results(Contract):
    cohort: str = Field(description="The key of the stored base cohort")
    flags: dict[str, str] = Field(description="By criterion: the key of its stored flags")
    left_out: dict[str, int] = {}
    notes: dict[str, FlagNotes] = {}
    steps: tuple[Step, ...] = ()
    hashes: dict[str, str] = Field(default={}, description="By product")
    analysed: Analysed | None = None
    variants: dict[str, "Results"] = Field(default={}, exclude_if=is_unsaid)
    inferred: dict[str, int] = Field(
        default={}, exclude_if=is_unsaid, description="By binding: the matched rows that have an inferred cell"
    )


class Read(Contract):
    """What one command read from a server."""

    at: datetime
    parts: tuple[str, ...]


class Manifest(Contract):
    versions: dict[str, str]
    skills: dict[str, str]
    tables: dict[str, str] = Field(description="The fingerprint of each source table that was read")
    reads: tuple[Read, ...] = Field(default=(), exclude_if=is_unsaid, description="On a server; the earliest first")


class State(Contract):
    """While it waits for answers or for an outside agent, there are no contracts and no results."""

    inputs: Inputs
    manifest: Manifest
    graph: dict[str, Node]
    questions: tuple[Question, ...] = ()
    answered: tuple[Answer, ...] = Field(default=(), description="The answers that this state rests on")
    readings: dict[str, dict[str, str]] = Field(
        default={}, exclude_if=is_unsaid, description="By passage that is read so far, then by part: its meaning"
    )
    plans_so_far: PlansSoFar | None = Field(default=None, exclude_if=is_unsaid)
    contracts: Contracts | None = None
    results: Results | None = None
    awaited: Request | None = Field(default=None, description="The brief that an outside agent has yet to answer")


class Edit(Contract):
    """One part of the contracts, in words, before and after."""

    subject: str
    before: str | None
    after: str | None


class Changes(Contract):
    """Against the last revision that had products."""

    since: int | None = None
    edits: tuple[Edit, ...] = ()
    patients: dict[str, int] = Field(default={}, description="How many patients, by kind of change")


class Revision(Contract):
    number: int
    at: datetime
    by: str
    why: str
    hash: str
    undoes_to: int | None = Field(description="The revision that `undo` restores")
    redone: dict[str, str] = Field(default={}, description="The nodes that were stale, and why")
    changes: Changes = Changes()
    post_hoc: bool = Field(default=False, description="Estimates had been shown before it was made")
    state: State

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.state.questions


class Approval(Contract):
    revision: int
    hash: str
    by: str
    at: datetime


class Status(Contract):
    revision: int
    questions: tuple[Question, ...]
    waits_for_agent: bool = False
    stale: dict[str, str] = Field(description="The nodes that no longer match their inputs, and why")
    unchecked: tuple[str, ...] = Field(description="Inputs that could not be compared, and why")
    reads: tuple[Read, ...] = Field(default=(), description="When a server was read for these results")
    approval: Approval | None = Field(description="None unless this very revision is approved and not stale")
