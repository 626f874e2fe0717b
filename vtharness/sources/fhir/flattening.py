"""Turns the staged resources of one type into its plain tables, and counts what it leaves out."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from vtharness.contracts.errors import InputError
from vtharness.sources.duck_tables import literal, quoted
from vtharness.sources.fhir.export import Export
from vtharness.sources.fhir.layout import TABLES
from vtharness.sources.fhir.shapes import FOREIGN, SHAPES, STATUSES
from vtharness.sources.fhir.staging import Run, stage

# For each type: the types that it refers to, and its scripts.
_STEPS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "Patient": ((), ("Patient",)),
    "Medication": ((), ("Medication",)),
    "Encounter": (("Patient",), ("Encounter",)),
    **{
        name: (("Patient", "Encounter"), ("events", name, "codings"))
        for name in ("Condition", "Procedure", "Observation")
    },
    **{
        name: (("Patient", "Encounter", "Medication"), ("events", "drugs", name, "codings"))
        for name in ("MedicationRequest", "MedicationAdministration")
    },
}
_NO_R4_TYPE = f"""SELECT file, id FROM staged
    WHERE type = 'MedicationOrder' OR NOT regexp_full_match(type, '[A-Z][A-Za-z]+')
    OR lower(type) IN {[name.lower() for name in _STEPS]} AND type NOT IN {list(_STEPS)} ORDER BY ALL LIMIT 1"""
_NOT_R4 = "is of another FHIR version than R4"


class Flattener:
    def __init__(self, export: Export, run: Run, scratch: Path) -> None:
        self._export, self._run = export, run
        self._unread = stage(export, run, scratch)
        self.types = {name for (name,) in run("SELECT DISTINCT type FROM staged")}
        self._done: set[str] = set()
        for file, name in run(_NO_R4_TYPE):
            raise InputError(f"{export.files[file].place_of(name)} has a resourceType that FHIR R4 does not have.")
        if others := sorted(self.types - {*_STEPS, "Bundle", "OperationOutcome", None}):
            self._unread.append(f"types that are not read: {', '.join(others)}")
        if "Patient" not in self.types:
            raise InputError(f"{export.path} holds no Patient resource. Export the patients too.")
        run(_script("macros").template)

    def flatten(self, resource: str) -> None:
        if resource in self._done:
            return
        referred, scripts = _STEPS[resource]
        for other in referred:
            self.flatten(other)
        counting, void = STATUSES.get(resource, ("", ""))
        tables = {name: flat for name, flat in TABLES.items() if flat.resource == resource}
        parts = {
            "type": resource,
            "table": next(iter(tables)),
            "shape": literal(json.dumps(SHAPES[resource])),
            "encounter": "context" if resource == "MedicationAdministration" else "encounter",
            "is_foreign": " OR ".join(f"r.{name} IS NOT NULL" for name in FOREIGN.get(resource, "").split()) or "false",
            "counting": counting.split(),
            "void": void.split(),
            "not_r4": literal(_NOT_R4),
        }
        for name in ("versions", *scripts, "tally"):
            self._run(_script(name).safe_substitute(parts))
        for file, name, fault in self._run("FROM faults ORDER BY ALL LIMIT 1"):
            raise InputError(f"The {resource} in {self._export.files[file].place_of(name)} {fault}.")
        for table, flat in tables.items():
            cells = ", ".join(f"CAST({quoted(one.name)} AS {one.type}) AS {quoted(one.name)}" for one in flat.columns)
            self._run(f"CREATE OR REPLACE TABLE {quoted(f'fhir:{table}')} AS SELECT {cells} FROM {table}_rows")
        self._run("DROP TABLE flat")
        self._done.add(resource)

    def notes(self, resource: str) -> list[str]:
        """With those of the types that it refers to, and of the files."""
        self.flatten(resource)
        types = [*_STEPS[resource][0], resource]
        counts = self._run(f"SELECT type, note, n FROM notes WHERE n > 0 AND type IN {types} ORDER BY ALL")
        # The report hides a small count where it is written as rows.
        return [*self._unread, *(f"{n:,} row{'s' * (n > 1)} of {name} {note}" for name, note, n in counts)]


@cache
def _script(name: str) -> Template:
    return Template((files(__package__) / "sql" / f"{name}.sql").read_text(encoding="utf-8"))
