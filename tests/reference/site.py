"""A made-up site: its bindings, where each concept is found, and its rows as Parquet files."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

import pyarrow as pa
import pyarrow.parquet as pq

from reference.records import Row
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH, ICD, Code, Concept, System
from vtharness.contracts.grounding import Cells, Scale, Selector, Size, label_key
from vtharness.contracts.plans import CovariatePlan, CriterionPlan, Feed, Supply
from vtharness.contracts.protocol import Landmark
from vtharness.contracts.rules import Events, InEncounter, Label, LabelField, StayLength, Truth, Value
from vtharness.contracts.time import Bound, Duration, Stay, Window

_RESULT = ("time", "end", "name", "unit", "upper_limit")
_DRUG = ("time", "end", "name", "route", "dose", "dose_unit", "doses_per_day")
_CODED = ("time", "end", "system", "code", "source_code", "source_row", "position")
_SHAPES = {
    "given": ("drug", _DRUG),
    "ordered": ("drug", _DRUG),
    "dispensed": ("drug", _DRUG),
    "diagnoses": ("diagnosis", _CODED),
    "procedures": ("procedure", _CODED),
    "labs": ("measurement", (*_RESULT, "value", "comparator", "finding")),
    "written_labs": ("measurement", (*_RESULT, "result", "finding")),
    "visits": ("encounter", ("time", "end", "name", "encounter", "admission_type")),
    "icu_stays": ("encounter", ("time", "end", "admission_type")),
    "deaths": ("death", ("time",)),
    "periods": ("observation_period", ("time", "end")),
    "people": ("person", ("birth_date", "sex")),
    "registry": ("person", ("birth_year", "birth_month", "birth_day", "sex")),
}
TIMED = [name for name, (kind, _) in _SHAPES.items() if kind != "person"]
LINKABLE = ["given", "ordered", "dispensed", "diagnoses", "procedures", "labs", "written_labs", "icu_stays"]
_TYPES = {
    **dict.fromkeys(("time", "end"), pa.timestamp("us")),
    **dict.fromkeys(("value", "upper_limit", "dose", "doses_per_day"), pa.float64()),
    **dict.fromkeys(("birth_year", "birth_month", "birth_day"), pa.int32()),
    "birth_date": pa.date32(),
}

DRUGS = [Concept(domain="drug", name=name) for name in ("alpha", "beta", "gamma")]
CREATININE, EGFR, RATIO = (Concept(domain="measurement", name=name) for name in ("creatinine", "egfr", "ratio"))
STAYS = {kind: Concept(domain="encounter", name=kind) for kind in ("hospital", "icu", "emergency", "outpatient")}
_PREFIXES = (Code(system="ICD10CM", code="E11"), Code(system="ICD9CM", code="250.0"))
_RANGE = (Code(system="ICD10CM", code="I21.4", through="I23"),)
_OPERATION = (Code(system="ICD9Proc", code="25"), Code(system="ICD10PCS", code="02"))
_OPERATION += tuple(Code(system="ICD9Proc", code=code) for code in ("26", "36"))
# Outside ICD, a code is found by its exact value.
_LISTED = tuple(Code(system=system, code="250") for system in get_args(System) if system not in ICD)
CODED = [
    Concept(domain="diagnosis", name="diabetes", codes=_PREFIXES),
    Concept(domain="diagnosis", name="infarction", codes=_RANGE),
    Concept(domain="procedure", name="operation", codes=_OPERATION),
    Concept(domain="coded", name="either", codes=_PREFIXES + _OPERATION),
    Concept(domain="diagnosis", name="listed", codes=_LISTED),
]
CODES = [
    *(("ICD10CM", code) for code in ("E11", "e11.9", "E1", "I21", "I21.3", "I21.4", "I22", "I23.8", "I24", "2500")),
    *(("ICD9CM", code) for code in ("250.00", "2500", "250", "E11", None)),
    *(("ICD9Proc", code) for code in ("25.01", "25", "2500", "26")),
    ("ICD10PCS", "02100Z9"),
]
CREATININE_UNITS = {"mg/dL": 1.0, "umol/L": 0.0113122171945701, "mg/L": 0.1}
BMI, CLEARANCE, WEIGHT, HEIGHT, SWAB = (
    Concept(domain="measurement", name=name) for name in ("bmi", "clearance", "weight", "height", "swab")
)
# The usual results of each, in its first unit.
BODY = {
    "bmi": ({"kg/m2": 1.0}, [20, 25, 30]),
    "weight": ({"kg": 1.0, "g": 0.001}, [0, 64, 72, 100, 120]),
    "height": ({"cm": 1.0, "m": 100.0}, [0, 160, 200]),
}
DOSE_UNITS = {"mg": Size(kind="mass", size=1e-6), "g": Size(kind="mass", size=1e-3), "IU": Size(kind="other", size=1)}
LABELS = {field: Label(field=field, any_of=("this", "that")) for field in get_args(LabelField)}
SPELLINGS = ["THIS", "that", "other", None]
_YEAR = Window(start=Bound(offset=Duration(amount=-1, unit="years"), inclusive=True), end=Bound(inclusive=True))


def bindings(dated: Iterable[str] = (), linked: Iterable[str] = ()) -> dict[str, Binding]:
    """`dated` bindings have a date clock, and `linked` ones name an encounter."""
    return {
        name: Binding(
            kind=kind,
            table=name,
            fields={field: f"the_{field}" for field in ("patient", *fields, *["encounter"] * (name in linked))},
            clock="date" if name in dated else "timestamp",
            records=(name,) if kind == "drug" else (),
            systems=("ICD10CM", "ICD9CM", "ICD9Proc", "ICD10PCS") if "code" in fields else (),
        )
        for name, (kind, fields) in _SHAPES.items()
    }


def supply(concept: Concept, records: tuple[str, ...] = ()) -> Supply:
    selector, of_rows, of_limits = Selector(values={"name": (concept.name,)}), None, None
    match concept.domain:
        case "drug":
            sources = records
        case "measurement":
            sources = ("labs", "written_labs")
        case "encounter" if concept.name != "icu":
            sources = ("visits",)
        case "encounter" | "death":
            sources, selector = ("deaths" if concept == DEATH else "icu_stays",), Selector(everything=True)
        case "diagnosis" if concept.codes == _LISTED:
            sources, selector = ("diagnoses",), Selector(values={"code": ("250",), "source_code": ("250",)})
        case _:
            tables = {"diagnosis": ("diagnoses",), "procedure": ("procedures",), "coded": ("diagnoses", "procedures")}
            sources, selector = tables[concept.domain], Selector(prefixes=concept.codes)
    if concept == RATIO:
        of_rows = Scale()
    if concept == CREATININE:
        of_rows = Scale(unit="mg/dL", factors=CREATININE_UNITS | {"": 1.0})
        of_limits = Scale(unit="mg/dL", factors=CREATININE_UNITS)
    if concept == EGFR:
        selector = Selector(values={"name": (CREATININE.name,)})
        of_rows = Scale(unit="mg/dL", factors=CREATININE_UNITS, formula="ckd_epi_2021")
        of_limits = Scale(unit="mL/min", factors={"mL/min": 1.0})
    if concept.name in BODY:
        of_rows = of_limits = _scale(concept)
    if concept == CLEARANCE:
        selector = Selector(values={"name": (CREATININE.name,)})
        weight = Events(concepts=(WEIGHT,), window=_YEAR)
        of_rows = Scale(unit="mg/dL", factors=CREATININE_UNITS, formula="cockcroft_gault", companion=weight)
        of_limits = Scale(unit="mL/min", factors={"mL/min": 1.0})
    feeds = tuple(Feed(binding=one, selector=selector, scale=of_rows, cells=_cells(concept, one)) for one in sources)
    if concept == BMI:
        height = Events(concepts=(HEIGHT,), window=_YEAR)
        computed = _scale(WEIGHT).model_copy(update={"formula": "bmi", "companion": height, "stands_in": True})
        feeds += tuple(feed.model_copy(update={"scale": computed}) for feed in supply(WEIGHT).feeds)
    return Supply(concept=concept, records=records if concept.domain == "drug" else (), feeds=feeds, scale=of_limits)


def _scale(concept: Concept) -> Scale:
    factors = BODY[concept.name][0]
    return Scale(unit=next(iter(factors)), factors=factors)


def _cells(concept: Concept, source: str) -> Cells:
    """Sources differ in whether an empty cell counts."""
    is_lenient = source in ("ordered", "written_labs", "icu_stays", "procedures")
    labels = {label_key(label): ("THIS", "that", *[""] * is_lenient) for label in LABELS.values()}
    own_arm = concept.name if concept in DRUGS[:2] else None
    return Cells(labels=labels, units=DOSE_UNITS, endless_count=is_lenient, own_arm=own_arm)


def supplies(part: object) -> tuple[Supply, ...]:
    """For the concepts that the part names, and those that it implies."""
    kinds = [node.encounter for node in find(part, Stay) + find(part, InEncounter) + find(part, StayLength)]
    kinds += [bound.anchor for bound in find(part, Bound) if bound.anchor in STAYS]
    found = [supply(concept, events.records) for events in find(part, Events) for concept in events.concepts]
    found += [supply(STAYS[kind]) for kind in kinds] + [supply(DEATH) for _ in find(part, Landmark)]
    found += [supply(companion.concepts[0]) for companion in find(found, Events)]
    return tuple(find(found, Supply))


def criterion(rule: Truth | None, **fields: object) -> CriterionPlan:
    usual = {"id": "I1", "if_unknown": "fail", "persons": ("people", "registry"), "periods": ("periods",)}
    return CriterionPlan(rule=rule, supplies=supplies(rule), **usual | fields)


def covariate(label: str, value: Value) -> CovariatePlan:
    usual = criterion(None)
    return CovariatePlan(id=label, rule=value, supplies=supplies(value), persons=usual.persons, periods=usual.periods)


def write(folder: Path, site: Mapping[str, Binding], rows: Sequence[Row]) -> None:
    """Times keep their time of day on a date clock too: dropping it is the compiler's job."""
    for name, binding in site.items():
        own = [row for row in rows if row.binding == name]
        columns = {
            column: pa.array([_cell(row, field) for row in own], _TYPES.get(field, pa.string()))
            for field, column in binding.fields.items()
        }
        pq.write_table(pa.table(columns), folder / f"{binding.table}.parquet")


def _cell(row: Row, field: str) -> object:
    if field == "result":
        return "not done" if row.value is None else f"{row.comparator or ''}{row.value}"
    return getattr(row, field)
