"""The second role's contract: every place where each concept could be found. It chooses none."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import CellTest, Code, Concept
from vtharness.contracts.rules import Events, Label

Formula = Literal["ckd_epi_2021", "cockcroft_gault", "bmi"]
# These need age and sex.
OF_THE_KIDNEY: tuple[Formula, ...] = ("ckd_epi_2021", "cockcroft_gault")

# The same test in another specimen of blood; an unlisted code with the test's name; an encounter of no known kind.
Likeness = Literal["twin", "namesake", "unknown class"]

# Ends the name of a row in which a fluid only carries another drug.
CARRIER = " (carrier)"


class Fluids(Contract):
    """These of a search's names and brands mean the fluid by itself, so any other word beside them is asked about."""

    names: tuple[str, ...]
    plain_words: tuple[str, ...] = Field(default=(), description="But not these, which only describe the bag")
    not_words: tuple[str, ...] = Field(default=(), description="Nor these, which rule it out")


class Search(Contract):
    """What to look for in one binding. With neither names nor codes, every row belongs to the concept."""

    binding: str
    names: tuple[str, ...] = ()
    codes: tuple[Code, ...] = ()
    not_words: tuple[str, ...] = Field(default=(), description="A name with one of these words never matches")
    suspect_words: tuple[str, ...] = Field(default=(), description="A name with one of these words is asked about")
    brands: tuple[str, ...] = Field(default=(), description="Reported when found without the ingredient's name")
    unit: str | None = Field(default=None, description="The unit of rows that state none")
    by_source: bool = Field(default=False, exclude_if=is_unsaid)
    only: tuple[CellTest, ...] = Field(default=(), exclude_if=is_unsaid)
    fluids: Fluids | None = Field(default=None, exclude_if=is_unsaid)
    carriers: bool = Field(default=False, exclude_if=is_unsaid, description="Rows that carry a drug are asked about")

    @property
    def exact(self) -> tuple[str, ...]:
        """The whole names among its codes."""
        return tuple(code.code for code in self.codes if code.system == "name")

    @property
    def coded(self) -> tuple[Code, ...]:
        return tuple(code for code in self.codes if code.system != "name")


class Selector(Contract):
    """The rows that a search found: ICD prefixes, or exact values by field. Empty, with `everything` off, is none."""

    everything: bool = False
    prefixes: tuple[Code, ...] = ()
    values: dict[Literal["name", "code", "source_code"], tuple[str, ...]] = {}
    only: tuple[CellTest, ...] = Field(default=(), exclude_if=is_unsaid, description="Which all of them must pass")


class Found(Contract):
    """One name or code that matched, counted over the whole source."""

    label: str
    rows: int
    patients: int | None = Field(default=None, description="Not counted in a large source")
    likeness: Likeness | None = Field(default=None, exclude_if=is_unsaid, description="Why it is asked about")
    code: str | None = Field(default=None, exclude_if=is_unsaid, description="Of one that an answer can leave out")


class Scale(Contract):
    """How a measurement's numbers reach one unit."""

    unit: str | None = None
    factors: dict[str, float] = Field(default={}, description="By unit, as the protocol or the source spells it")
    zeros: dict[str, float] = Field(default={}, exclude_if=is_unsaid, description="Taken off first, as 32 from °F")
    formula: Formula | None = None
    companion: Events | None = Field(default=None, exclude_if=is_unsaid, description="The formula's second input")
    stands_in: bool = Field(default=False, exclude_if=is_unsaid, description="Only for patients with no other result")


class Size(Contract):
    """Units of one kind convert by their sizes."""

    kind: str
    size: float


class Spelling(Contract):
    """One way in which a concept's rows fill a cell. The text "" is an empty cell."""

    text: str
    rows: int
    meanings: tuple[str, ...] = Field(default=(), description="The labels that it can stand for")


class Cells(Contract):
    """How one binding's cells are read for a rule's qualifiers."""

    labels: dict[str, tuple[str, ...]] = Field(default={}, description="By `label_key`: the spellings that count")
    units: dict[str, Size] = Field(default={}, description="Of doses, as the protocol or the source spells them")
    endless_count: bool = Field(default=False, description="A row with no end is still running")
    own_arm: str | None = Field(default=None, description="The arm whose drug these rows are")


def label_key(label: Label) -> str:
    return f"{label.field} {' or '.join(label.any_of)}"


class Candidate(Contract):
    binding: str
    missing: str | None = Field(default=None, description="The table or column that the source lacks for it")
    selector: Selector = Selector()
    scale: Scale | None = Field(default=None, description='The key "" stands for rows with no unit')
    found: tuple[Found, ...] = ()
    passed_over: tuple[Found, ...] = Field(default=(), description="Names with an excluded word")
    suspect: tuple[str, ...] = Field(default=(), description="Names among `found` that may not be the concept")
    brand_only: tuple[Found, ...] = Field(default=(), description="Names that count only after an answer")
    carriers: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="Those of them that carry a drug")
    similar: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="Names like one that none has")
    untimed_rows: int = 0
    rows_with_hours: int = Field(default=0, description="Rows whose time is not midnight")
    unusable_rows: int = Field(default=0, description="Results whose unit cannot be converted")
    numberless_rows: int = Field(default=0, description="Results with no number that can be read")
    unlinked_rows: int = Field(default=0, description="Rows that name no encounter")
    without_descendants: bool = Field(default=False, description="The vocabulary's ancestry is absent or empty")
    vocabulary_domains: tuple[str, ...] = Field(default=(), description="Where the vocabulary files these codes")
    spellings: dict[str, tuple[Spelling, ...]] = Field(
        default={}, exclude_if=is_unsaid, description="By each field that a qualifier reads and the binding has"
    )


class GroundedConcept(Contract):
    concept: Concept
    scale: Scale | None = Field(default=None, description="For the units that the protocol uses")
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...] = Field(default=(), description="Names and codes that a model added")
    is_coded: bool = Field(default=False, exclude_if=is_unsaid, description="A test whose results are words")
    remarks: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="What to know of it at this site")
    may_be_absent: bool = Field(default=False, exclude_if=is_unsaid, description="Only negative controls read it")


class Grounding(Contract):
    packs: tuple[str, ...]
    bindings: dict[str, Binding]
    concepts: tuple[GroundedConcept, ...]
    proposed: tuple[str, ...] = Field(default=(), description="The bindings that a model wrote")
    dose_units: dict[str, Size] = Field(default={}, exclude_if=is_unsaid, description="The known ones, as spelled")
    labels: dict[str, tuple[str, ...]] = Field(
        default={}, exclude_if=is_unsaid, description="By `label_key`: the narrowest labels that it covers"
    )
    ingredients: dict[str, tuple[str, ...]] = Field(
        default={}, exclude_if=is_unsaid, description="By drug or class, in a study that reads current use"
    )
    filled: dict[str, tuple[str, ...]] = Field(
        default={}, exclude_if=is_unsaid, description="By binding that generated covariates read: its filled fields"
    )
    source_notes: tuple[str, ...] = Field(
        default=(), exclude_if=is_unsaid, description="What was left out or assumed in making the tables that are read"
    )

    def of(self, concept: Concept) -> GroundedConcept | None:
        return next((grounded for grounded in self.concepts if grounded.concept == concept), None)
