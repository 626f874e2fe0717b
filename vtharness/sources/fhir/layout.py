"""The plain tables: their columns, and the type of resource that each is made from."""

from dataclasses import dataclass

from vtharness.sources.engine import Column


@dataclass(frozen=True)
class Flat:
    resource: str
    comment: str
    columns: tuple[Column, ...]


def _of(kind: str, **comments: str) -> tuple[Column, ...]:
    return tuple(Column(name, kind, comment) for name, comment in comments.items())


def _text(**comments: str) -> tuple[Column, ...]:
    return _of("VARCHAR", **comments)


_DAYS = _of("DATE", earliest="With no time of day: the first day it can be", latest="And the last")
_TIME = (*_text(time="As written; empty if less than a day is known"), *_DAYS)
_EVENT = (
    *_text(id="The resource's id", patient="patient.id", status="", encounter="encounter.id"),
    *_text(admission="The outermost encounter that its encounter is part of"),
    *_TIME,
    *_text(end="A date stands for the end of its last day"),
)
_CODED = _text(system="A known code system's short name, or local", system_uri="", code="", name="", category="")
_DRUG = (
    *_text(medication="The id of its Medication, or of this ingredient's"),
    *_of("BOOLEAN", is_ingredient="One part of a mix with no name, whose dose is that of the whole"),
    *_text(route="", dose_unit=""),
    *_of("DOUBLE", dose=""),
)


def _identifiers(resource: str, column: str) -> Flat:
    return Flat(resource, f"A row per identifier of a {resource}", _text(**{column: ""}, system_uri="", value=""))


TABLES = {
    "patient": Flat(
        "Patient",
        "A row per person; merged records are one",
        (
            *_text(id="Of the record that remains", gender="", race="US Core's category"),
            *_of("INTEGER", birth_year="", birth_month="", birth_day=""),
            *_of("BOOLEAN", deceased=""),
            *_text(death_time="As written; empty if less than a day is known"),
            *_of("DATE", death_earliest="With no time of day: the first day it can be", death_latest="And the last"),
        ),
    ),
    "patient_identifier": _identifiers("Patient", "patient"),
    "encounter": Flat(
        "Encounter",
        "A row per Encounter",
        (
            *(column for column in _EVENT if column.name != "encounter"),
            *_text(
                class_code="", class_name="Its display", priority="Its code", type="Its first code", name="Of its type"
            ),
            *_text(part_of="encounter.id", part_of_class="That encounter's class_code"),
        ),
    ),
    "encounter_identifier": _identifiers("Encounter", "encounter"),
    "condition": Flat(
        "Condition",
        "A row per coding",
        (*_EVENT, *_CODED, *_text(clinical_status="", time_from="onset, recorded or encounter")),
    ),
    "procedure": Flat("Procedure", "A row per coding", (*_EVENT, *_CODED)),
    "observation": Flat(
        "Observation",
        "A row per coding of the Observation and of each component",
        (
            *_EVENT,
            *_CODED,
            *_of("BOOLEAN", has_loinc="Whether this coding or one beside it is LOINC's"),
            *_of("INTEGER", component="From 1; empty for the Observation itself"),
            *_of("DOUBLE", value="", lower_limit="", upper_limit="Of the normal range"),
            *_text(comparator="", unit="UCUM's code, or else as written", result="A result in words", issued=""),
        ),
    ),
    "medication_identifier": _identifiers("Medication", "medication"),
    "medication_request": Flat(
        "MedicationRequest",
        "A row per coding of the drug, or of each ingredient",
        (*_EVENT, *_CODED, *_DRUG, *_of("DOUBLE", doses_per_day=""), *_text(valid_from="", valid_until="")),
    ),
    "medication_administration": Flat(
        "MedicationAdministration",
        "A row per coding of the drug, or of each ingredient",
        (*_EVENT, *_CODED, *_DRUG, *_text(method="dosage.method", request="medication_request.id")),
    ),
}
