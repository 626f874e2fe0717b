"""The one interface of every reasoner: a brief in, a proposal or a doubt out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import Field

from vtharness.catalog.boundary import Boundary
from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.bindings import Binding, Kind
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.endpoints import Analysis, OutcomeReading
from vtharness.contracts.exchanges import Request
from vtharness.contracts.grounding import Search
from vtharness.contracts.outline import Outline, Part
from vtharness.contracts.preparing import Asked
from vtharness.contracts.protocol import Arm, Design, TimeZero, Variant
from vtharness.contracts.questions import CODES_FOR as CODES_FOR
from vtharness.contracts.questions import USE_THE_LIST as USE_THE_LIST
from vtharness.contracts.rules import Record, Rule
from vtharness.contracts.time import Duration
from vtharness.knowledge.facts import Role
from vtharness.knowledge.selection import Shown
from vtharness.knowledge.skills import Section

USUAL_WINDOW, USE_THE_WINDOW = "usual window", "use that window"
# In a sketch, it stands for the codes that a name lacks.
NO_CODES = Code(system="local", code="codes to be supplied")


class Setting(Contract):
    """What the rest of the protocol has settled, which a passage may refer to."""

    arms: tuple[Arm, ...] = ()
    time_zero: Design | None = None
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


class VariantsReading(Contract):
    """One passage may name several, as in "repeat with the landmark at 12 and 6 hours"."""

    variants: tuple[Variant, ...] = Field(min_length=1)


class Bindings(Contract):
    bindings: dict[str, Binding]
    proposed: tuple[str, ...] = Field(default=(), description="Those that no skill declares")


class Searches(Contract):
    searches: tuple[Search, ...]


class Pick(Contract):
    option: str
    origin: Literal["skill", "model"] = "skill"


class OutlineTask(Contract):
    document: str


class ReadTask(Contract):
    part: Part
    words: str
    setting: Setting = Setting()


class BindTask(Contract):
    """Describe, as bindings, the site's tables that hold one kind of record."""

    kind: Kind
    person: tuple[str, str] | None = Field(default=None, description="The patient's table and column, once accepted")


class SearchTask(Contract):
    """Say what to look for, in every binding that could hold the concept."""

    concept: Concept
    bindings: dict[str, Binding]
    proposed: tuple[str, ...] = ()


class ChooseTask(Contract):
    topic: str
    options: tuple[str, ...]
    why: str = Field(default="", description="Empty where the choice arises from the data, which no model may see")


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
    | VariantsReading
    | Bindings
    | Searches
    | Pick
    | Asked
    | Duration
)


class Doubt(Contract):
    """Why no proposal can be made. With options, an answer comes back in the next brief under the topic."""

    text: str
    topic: str = "wording"
    options: tuple[str, ...] = ()
    default: str | None = None
    cause: Literal["the words", "a model asks", "unverified", "a model failed"] = "the words"
    sketch: Rule | None = Field(default=None, description="A criterion, as far as it is understood")
    unknown: str = Field(default="", exclude_if=is_unsaid, description="The words that are not understood")
    lists: dict[str, str] = Field(default={}, exclude_if=is_unsaid, description="By name: the lists that it offers")
    is_of_a_subgroup: bool = Field(default=False, exclude_if=is_unsaid)


@dataclass(frozen=True)
class Noted:
    """A proposal, with what a model added to its sources or left out of them."""

    proposal: Proposal
    notes: tuple[str, ...] = ()


class Awaited(Exception):
    """A model's reply is needed and cannot be had now. With a request, an outside agent is to give it."""

    def __init__(self, request: Request | None = None) -> None:
        self.request = request


@dataclass(frozen=True)
class Consultation:
    """What only a model needs."""

    role: Role
    about: str
    shown: Shown
    boundary: Boundary
    check: Callable[[Any], str | None]
    clarified: tuple[tuple[str, str], ...] = ()
    """Its earlier questions, each with the analyst's answer."""
    round: tuple[int, int] = (0, 0)
    """Changes when the same brief is to be asked afresh."""
    may_ask: bool = True


@dataclass(frozen=True)
class Brief:
    task: Task
    sections: tuple[Section, ...]
    """Those whose typed facts apply."""
    answers: Mapping[str, str] = field(default_factory=dict)
    consultation: Consultation | None = None


class Reasoner(Protocol):
    name: str
    is_model: bool

    def query(self, task: Task) -> str:
        """The words by which skills are chosen for it."""

    def propose(self, brief: Brief) -> Proposal | Noted | Doubt: ...
