"""The one interface of every reasoner: a brief in, a proposal or a doubt out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Search
from vtharness.contracts.outline import Outline, Part
from vtharness.contracts.protocol import Analysis, Arm, FirstUse, Landmark, TimeZero
from vtharness.contracts.rules import Events, Record, Rule
from vtharness.contracts.time import Duration
from vtharness.knowledge.skills import Section


class Setting(Contract):
    """What the rest of the protocol has settled, which a passage may refer to."""

    arms: tuple[Arm, ...] = ()
    time_zero: FirstUse | Landmark | None = None
    definitions: tuple[Concept, ...] = ()


class ArmsReading(Contract):
    arms: tuple[Arm, ...]
    is_reference: bool = Field(default=False, description="It is called the comparator, so it comes last")


class TimeZeroReading(Contract):
    time_zero: TimeZero
    drug_lists: tuple[tuple[Concept, ...], ...] = Field(default=(), description="Each must be all the arms' drugs")
    mentions: tuple[Concept, ...] = Field(default=(), description="Each must be some arm's drug")
    set_aside: tuple[str, ...] = ()
    records: tuple[Record, ...] = Field(default=(), description="What it says the arms' events are")
    insists: bool = Field(default=False, description="It says so in a word that the arms cannot overrule")


class CriterionReading(Contract):
    rule: Rule
    if_unknown: Literal["pass", "fail"] | None = None


class OutcomeReading(Contract):
    events: Events | None = None
    horizon: Duration | None = None


class Bindings(Contract):
    bindings: dict[str, Binding]


class Searches(Contract):
    searches: tuple[Search, ...]


class Pick(Contract):
    option: str


class OutlineTask(Contract):
    document: str


class ReadTask(Contract):
    part: Part
    words: str
    setting: Setting = Setting()


class BindTask(Contract):
    """Describe the site's tables as bindings."""


class SearchTask(Contract):
    """Say what to look for, in every binding that could hold the concept."""

    concept: Concept
    bindings: dict[str, Binding]


class ChooseTask(Contract):
    topic: str
    options: tuple[str, ...]


class LookBackTask(Contract):
    """Give the site's usual window for a measurement that the protocol tests without one."""

    measurement: str


Task = OutlineTask | ReadTask | BindTask | SearchTask | ChooseTask | LookBackTask
Proposal = (
    Outline
    | ArmsReading
    | TimeZeroReading
    | CriterionReading
    | OutcomeReading
    | Analysis
    | Bindings
    | Searches
    | Pick
    | Duration
)


class Doubt(Contract):
    """Why no proposal can be made. With options, an answer comes back in the next brief under the topic."""

    text: str
    topic: str = "wording"
    options: tuple[str, ...] = ()
    default: str | None = None


@dataclass(frozen=True)
class Brief:
    task: Task
    sections: tuple[Section, ...]
    answers: Mapping[str, str] = field(default_factory=dict)
    faults: tuple[str, ...] = ()


class Reasoner(Protocol):
    name: str
    repairs: int
    """How often a proposal that fails a check is sent back with the fault."""

    def propose(self, brief: Brief) -> Proposal | Doubt: ...
