"""The typed facts that each section of a skill may hold."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Binding, DateStyle, Fragment, Join, Kind, Name
from vtharness.contracts.concepts import Code, System
from vtharness.contracts.grounding import Formula
from vtharness.contracts.preparation import DropDuplicates, Step
from vtharness.contracts.rules import LabelField
from vtharness.contracts.time import Duration


class Drug(Contract):
    names: tuple[str, ...] = ()
    brands: tuple[str, ...] = ()
    combination: bool = False
    fluid: bool = False
    """A solution given by itself into a vein, which no mixture counts as, and no ingredient of a vocabulary."""
    carrier: bool = False
    """It is no one fluid, but has forms that are, in which other drugs are given."""
    codes: tuple[Code, ...] = ()
    """What a study's definition says that it is called at the site, in place of its names."""


class DrugClass(Contract):
    names: tuple[str, ...] = ()
    members: tuple[str, ...]
    systemic: bool = False
    """Its members' forms for the eye, skin or airways do not count."""
    source: str = ""
    """Where a study's own list came from."""


class Unit(Contract):
    kind: str
    size: PositiveFloat
    zero: float = 0
    """What it reads where the others of its kind read 0."""
    spellings: tuple[str, ...] = ()


class Companion(Contract):
    """A formula's second measurement: its most recent result on or before time zero, at most `within` old."""

    measurement: str
    within: Duration


class Measurement(Contract):
    names: tuple[str, ...] = ()
    unit: str | None = None
    equals: dict[str, PositiveFloat] = {}
    loinc: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    """Narrower tests, whose LOINC codes are its own too."""
    coded: bool = False
    """Its results are words, such as positive, and not numbers."""
    worst: Literal["lowest", "highest"] | None = None
    """Which result is the worst, where only one direction is."""
    adds_up: bool = False
    """Its results are amounts, such as urine passed, whose total means something."""
    formula: Formula | None = None
    input: str | None = None
    companion: Companion | None = None
    otherwise: str | None = None
    """The measurement that stands in for a patient who has no usable result of this one."""
    codes: tuple[Code, ...] = ()
    """What a study's definition says that it is called at the site."""


class Condition(Contract):
    names: tuple[str, ...] = ()
    codes: dict[System, tuple[str, ...]]
    source: str = ""
    """Who published the list. With none, it is model-labelled."""
    look_back: Literal["ever"] | PositiveInt | None = None
    """The days before time zero, or ever, in which it counts where a protocol gives no time."""
    history: dict[System, tuple[str, ...]] = {}
    """Diagnosis codes that say it happened, but not when. A list with a `source` is used without them."""
    history_also: str = ""
    """What else those codes stand for."""
    drugs: str | None = None
    """The class whose use is this treatment too."""
    lasts: bool = False
    """A treatment that a patient is on for a time, such as ventilation, and not a single act."""


class Meaning(Contract):
    """A route, a coded result or a type of admission. Protocols use `names`, and sources `spellings` too."""

    names: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()


class ScoreItem(Contract):
    """Points for any of the diagnoses, or for an age or more, or for a sex."""

    points: PositiveInt
    conditions: tuple[str, ...] = ()
    codes: dict[System, tuple[str, ...]] = {}
    age: PositiveInt | None = None
    sex: Literal["female", "male"] | None = None
    displaces: str | None = None
    """The item that adds nothing when this one counts."""

    @model_validator(mode="after")
    def _is_for_one_thing(self) -> Self:
        if sum(map(bool, (self.conditions or self.codes, self.age, self.sex))) != 1:
            raise ValueError("an item has diagnoses, an age or a sex, and only one of these")
        return self


class Grade(Contract):
    """Points for any result beyond one limit, which is in the measurement's own unit."""

    points: PositiveInt
    of: str
    below: float | None = None
    above: float | None = None
    at_least: float | None = None
    during: str | None = None
    """The procedure that must be going on when the result is taken."""
    running: bool = False
    """A rate, which counts while it runs. A patient with none had none."""
    total: bool = False
    """The sum of a window that is as long as the score's `look_back`. It counts in no other window."""

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if sum(limit is not None for limit in (self.below, self.above, self.at_least)) != 1:
            raise ValueError("a grade has one of below, above and at_least")
        if bool(self.during) + self.running + self.total > 1:
            raise ValueError("a grade has at most one of during, running and total")
        return self


class Score(Contract):
    names: tuple[str, ...] = ()
    items: dict[str, ScoreItem] = {}
    organs: dict[str, Annotated[tuple[Grade, ...], Field(min_length=1)]] = {}
    """Each adds the points of its worst grade."""
    look_back: Duration | None = None
    """Up to time zero: where results count if a protocol gives no start."""
    source: str = ""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.items) == bool(self.organs) or bool(self.organs) != bool(self.look_back):
            raise ValueError("a score has items, or else organs and a look_back")
        return self


class Sign(Contract):
    """What a high or a low result of a test defines."""

    high: tuple[str, ...] = ()
    low: tuple[str, ...] = ()


class InterpretationFacts(Contract):
    drugs: dict[str, Drug] = {}
    classes: dict[str, DrugClass] = {}
    units: dict[str, Unit] = {}
    measurements: dict[str, Measurement] = {}
    conditions: dict[str, Condition] = {}
    labels: dict[LabelField, dict[str, Meaning]] = {}
    scores: dict[str, Score] = {}
    signs: dict[str, Sign] = {}
    local_routes: dict[str, tuple[str, ...]] = {}
    """By route that is not systemic: the classes whose lists hold the drugs given that way."""
    own_names: tuple[str, ...] = ()
    """Of the study's own code lists, each read as one name."""


class Holding(Contract):
    """The site's own codes or names for a concept. With neither, the whole binding is that concept."""

    codes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    unit: str | None = None


class Carriers(Contract):
    """The rows of a drug binding in which a fluid only carries another drug."""

    when: Fragment
    steps: tuple[Join, ...] = ()


class Caution(Contract):
    """A limit of the site's records, or an open question about them. With no scope, it is for every study."""

    says: str
    kinds: tuple[Kind, ...] = ()
    bindings: tuple[Name, ...] = ()
    concepts: tuple[str, ...] = ()
    """Narrows `bindings` to these tests or drugs."""
    ages_from: int | None = None
    """It is asked of a criterion that tells apart ages from this one up."""
    asks: bool = False
    """A study goes on only after an answer. Otherwise its read-back states it."""
    default: bool = False
    """Whether going on is the default."""


class GroundingFacts(Contract):
    recognised_by: tuple[str, ...] = ()
    bindings: dict[Name, Binding] = {}
    holds: dict[Name, dict[str, Holding]] = {}
    twins: dict[str, tuple[str, ...]] = {}
    """By test: the LOINC codes of the same analyte in whole blood, which count by default where systems vary."""
    not_test_words: tuple[str, ...] = ()
    """With one of these, a name that holds a test's name is another test."""
    not_drug_words: tuple[str, ...] = ()
    suspect_drug_words: tuple[str, ...] = ()
    local_form_words: tuple[str, ...] = ()
    plain_fluid_words: tuple[str, ...] = ()
    not_fluid_words: tuple[str, ...] = ()
    carriers: dict[Name, Carriers] = {}
    item_codes: dict[Name, Fragment] = {}
    """For a drug binding with no `code`: what a definition's item codes are looked for in."""
    dates: DateStyle | None = None
    cautions: dict[str, Caution] = {}


class Policy(Contract):
    """`use` settles a choice. Otherwise it is asked, with `default` if there is one."""

    use: str | None = None
    default: str | None = None


class ChoiceFacts(Contract):
    choices: dict[str, Policy] = {}


class EligibilityFacts(ChoiceFacts):
    look_back: dict[str, Duration] = {}


class PreparationFacts(Contract):
    """No reasoner is shown these, since they quote a site's cells."""

    steps: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if len({step.name for step in self.steps} - {""}) < len(self.steps):
            raise ValueError("each step needs a `name` of its own")
        if any(isinstance(step, DropDuplicates) and not step.key for step in self.steps):
            raise ValueError("drop duplicates needs a `key`")
        return self


Role = Literal["Interpretation", "Grounding", "Cohort", "Eligibility", "Endpoint", "Preparation"]

FACTS: dict[Role, type[Contract]] = {
    "Interpretation": InterpretationFacts,
    "Grounding": GroundingFacts,
    "Cohort": ChoiceFacts,
    "Eligibility": EligibilityFacts,
    "Endpoint": ChoiceFacts,
    "Preparation": PreparationFacts,
}
