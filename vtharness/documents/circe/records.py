"""One of Circe's criteria, such as a drug exposure of a concept set, as the rows that it stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from vtharness.contracts.base import first_problem
from vtharness.contracts.concepts import (
    DEATH,
    CellTest,
    Code,
    Concept,
    DateCell,
    DateTest,
    Domain,
    IdCell,
    IdTest,
    NumberCell,
    NumberTest,
    Operator,
    RecordKind,
)
from vtharness.contracts.errors import InputError
from vtharness.contracts.rules import Events, Near
from vtharness.contracts.time import ANY_TIME
from vtharness.documents.circe.nodes import Node, Uncarried
from vtharness.documents.circe.windows import SAME_DAY
from vtharness.documents.concept_sets import Expression

Sets = Mapping[int, tuple[str, tuple[Code, ...]]]

_OPERATORS: dict[str, Operator] = {"lt": "<", "lte": "<=", "eq": "=", "!eq": "<>", "gte": ">=", "gt": ">"}
_OPERATORS |= {"bt": "between", "!bt": "not between"}


@dataclass(frozen=True)
class _Table:
    domain: Domain
    kind: RecordKind
    prefix: str = ""
    """Of its keys for type and source concepts. Eras have none."""
    numbers: Mapping[str, NumberCell] = field(default_factory=dict)
    ids: Mapping[str, IdCell] = field(default_factory=dict)


_OF_ERAS: dict[str, NumberCell] = {"EraLength": "days", "OccurrenceCount": "occurrences"}
_OF_RESULTS: dict[str, IdCell] = {"Unit": "unit_id", "ValueAsConcept": "answer_id"}
_TABLES = {
    "ConditionOccurrence": _Table("diagnosis", "diagnosis", "Condition", ids={"ConditionStatus": "status_id"}),
    "DrugExposure": _Table("drug", "drug", "Drug", {"DaysSupply": "days_supply"}),
    "ProcedureOccurrence": _Table("procedure", "procedure", "Procedure"),
    # To Circe a measurement is a record like any other, with or without a number.
    "Measurement": _Table("coded", "measurement", "Measurement", {"ValueAsNumber": "value"}, _OF_RESULTS),
    "Observation": _Table("coded", "observation", "Observation", {"ValueAsNumber": "value"}, _OF_RESULTS),
    "DeviceExposure": _Table("coded", "device", "Device"),
    "VisitOccurrence": _Table("encounter", "encounter", "Visit", {"VisitLength": "days"}),
    "DrugEra": _Table("drug", "drug_era", numbers=_OF_ERAS),
    "ConditionEra": _Table("diagnosis", "diagnosis_era", numbers=_OF_ERAS),
}


@dataclass(frozen=True)
class Record:
    node: Node
    concept: Concept
    """Without the tests."""
    tests: tuple[CellTest, ...] = ()
    is_first: bool = False
    visits: tuple[Near, ...] = ()

    @property
    def events(self) -> Events:
        tested = Events(concepts=(self.concept.model_copy(update={"only": self.tests}),), near=self.visits)
        if not self.is_first:
            return tested
        # Circe finds the first of all the set's rows, and only then tests it.
        near = (Near(events=tested.model_copy(update={"window": SAME_DAY})),) if self.tests else self.visits
        return Events(concepts=(self.concept,), first_ever=True, near=near)

    @property
    def has_visits(self) -> bool:
        return self.concept.recorded_as not in (None, "drug_era", "diagnosis_era")


def concept_sets(root: Node) -> Sets:
    sets: dict[int, tuple[str, tuple[Code, ...]]] = {}
    for node in root.children("ConceptSets"):
        try:
            codes = Expression.model_validate(node.raw("expression")).codes
        except ValidationError as error:
            raise InputError(f"{node.place('expression')} is not valid: {first_problem(error)}.") from None
        if (number := node.whole("id", 0)) in sets:
            raise node.fault("id", "another number than that of an earlier set")
        sets[number] = node.text("name") or f"concept set {number}", codes
    return sets


def codes_of(node: Node, key: str, sets: Sets) -> tuple[str, tuple[Code, ...]]:
    if node.whole(key) not in sets:
        raise node.fault(key, "the id of one of the ConceptSets")
    name, codes = sets[node.whole(key)]
    if all(code.excluded for code in codes):
        raise Uncarried(node, f'the concept set "{name}" includes no concept')
    return name, codes


def record_of(wrapper: Node, sets: Sets) -> Record:
    kind, node = wrapper.only_child()
    if kind == "Death":
        if "CodesetId" in node or "DeathSourceConcept" in node:
            raise Uncarried(node, "a cause of death is not read")
        return Record(node, DEATH)
    if kind not in _TABLES:
        raise Uncarried(node, f"{kind} records are not read")
    table = _TABLES[kind]
    source = f"{table.prefix}SourceConcept"
    key = next((key for key in ("CodesetId", source) if key in node), None)
    name, codes = codes_of(node, key, sets) if key else (f"any {table.kind.replace('_', ' ')}", ())
    domain = table.domain if codes else "coded"
    concept = Concept(domain=domain, name=name, codes=codes, recorded_as=table.kind, by_source=key == source)
    visits = node.concept_ids("VisitType") if table.prefix not in ("", "Visit") else ()
    return Record(node, concept, _tests(node, table), node.flag("First"), (_in_visits(visits),) if visits else ())


def _tests(node: Node, table: _Table) -> tuple[CellTest, ...]:
    tests: list[CellTest] = []
    if table.prefix and (types := node.concept_ids(f"{table.prefix}Type")):
        tests.append(IdTest(cell="type_id", ids=types, excluded=node.flag(f"{table.prefix}TypeExclude")))
    tests += [IdTest(cell=cell, ids=ids) for key, cell in table.ids.items() if (ids := node.concept_ids(key))]
    for key, cell in table.numbers.items():
        if said := node.child(key):
            operator, limits = numbers_of(said, are_whole=cell != "value")
            tests.append(NumberTest(cell=cell, operator=operator, limits=limits))
    return (*tests, *date_tests(node, "Occurrence" if table.prefix else "Era"))


def date_tests(node: Node, prefix: str) -> tuple[DateTest, ...]:
    keys: dict[str, DateCell] = {f"{prefix}StartDate": "time", f"{prefix}EndDate": "end"}
    tests = []
    for key, cell in keys.items():
        if said := node.child(key):
            operator, parts = _comparison(said)
            tests.append(DateTest(cell=cell, operator=operator, limits=tuple(map(said.day, parts))))
    return tuple(tests)


def numbers_of(node: Node, are_whole: bool) -> tuple[Operator, tuple[float, ...]]:
    """Circe drops the fraction where it expects none."""
    operator, parts = _comparison(node)
    return operator, tuple(int(number) if are_whole else number for number in map(node.number, parts))


def _comparison(node: Node) -> tuple[Operator, tuple[str, ...]]:
    operator = _OPERATORS[node.choice("Op", list(_OPERATORS))]
    node.raw("Extent")
    return operator, ("Value", "Extent") if operator.endswith("between") else ("Value",)


def _in_visits(ids: tuple[int, ...]) -> Near:
    """These ids are compared as they are, without the vocabulary."""
    codes = tuple(Code(system="local", code=str(one)) for one in ids)
    visits = Concept(domain="encounter", name="listed kind of", codes=codes)
    return Near(events=Events(concepts=(visits,), window=ANY_TIME), same_encounter=True)
