"""The typed facts that each section of a skill may hold."""

from typing import Literal

from pydantic import PositiveFloat

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Binding, DateStyle, Name
from vtharness.contracts.concepts import System
from vtharness.contracts.time import Duration


class Drug(Contract):
    names: tuple[str, ...] = ()
    brands: tuple[str, ...] = ()
    combination: bool = False


class DrugClass(Contract):
    names: tuple[str, ...] = ()
    members: tuple[str, ...]


class Unit(Contract):
    kind: str
    size: PositiveFloat
    spellings: tuple[str, ...] = ()


class Measurement(Contract):
    names: tuple[str, ...] = ()
    unit: str | None = None
    equals: dict[str, PositiveFloat] = {}
    loinc: tuple[str, ...] = ()
    formula: Literal["ckd_epi_2021"] | None = None
    input: str | None = None


class Condition(Contract):
    names: tuple[str, ...] = ()
    codes: dict[System, tuple[str, ...]]
    source: str = ""
    """Who published the list. With none, it is model-labelled."""


class InterpretationFacts(Contract):
    drugs: dict[str, Drug] = {}
    classes: dict[str, DrugClass] = {}
    units: dict[str, Unit] = {}
    measurements: dict[str, Measurement] = {}
    conditions: dict[str, Condition] = {}
    own_names: tuple[str, ...] = ()
    """Of the study's own code lists, each read as one name."""


class Holding(Contract):
    """The site's own codes or names for a concept. With neither, the whole binding is that concept."""

    codes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    unit: str | None = None


class GroundingFacts(Contract):
    recognised_by: tuple[str, ...] = ()
    bindings: dict[Name, Binding] = {}
    holds: dict[Name, dict[str, Holding]] = {}
    not_drug_words: tuple[str, ...] = ()
    suspect_drug_words: tuple[str, ...] = ()
    dates: DateStyle | None = None


class Policy(Contract):
    """`use` settles a choice. Otherwise it is asked, with `default` if there is one."""

    use: str | None = None
    default: str | None = None


class ChoiceFacts(Contract):
    choices: dict[str, Policy] = {}


class EligibilityFacts(ChoiceFacts):
    look_back: dict[str, Duration] = {}


Role = Literal["Interpretation", "Grounding", "Cohort", "Eligibility", "Endpoint"]

FACTS: dict[Role, type[Contract]] = {
    "Interpretation": InterpretationFacts,
    "Grounding": GroundingFacts,
    "Cohort": ChoiceFacts,
    "Eligibility": EligibilityFacts,
    "Endpoint": ChoiceFacts,
}
