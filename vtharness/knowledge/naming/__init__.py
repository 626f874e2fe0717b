"""A site's raw names as entries of the terminology, with no model. What is in doubt is left for a person."""

from functools import cached_property

from vtharness.knowledge.naming.drugs import DrugNames
from vtharness.knowledge.naming.encounters import EncounterNames
from vtharness.knowledge.naming.match import Match
from vtharness.knowledge.naming.measurements import MeasurementNames
from vtharness.knowledge.naming.ranges import plausible
from vtharness.knowledge.naming.units import UnitNames
from vtharness.knowledge.terminology import Terminology

__all__ = ["Match", "Namer", "plausible"]


class Namer:
    """Each kind of name is indexed when it is first asked for, so keep one for many names."""

    def __init__(self, terminology: Terminology) -> None:
        self.terminology = terminology

    def measurement(
        self, name: str, unit: str | None = None, specimen: str | None = None, loinc: str | None = None
    ) -> Match:
        """`specimen` may hold the dictionary's category too, as in "Blood, Blood Gas"."""
        return self._measurements.match(name, (unit or "").strip(), specimen or "", (loinc or "").strip())

    def unit(self, spelling: str) -> Match:
        return self._units.match(spelling)

    def drug(self, name: str) -> Match:
        """A combination has a target for each ingredient."""
        return self._drugs.match(name)

    def encounter_class(self, name: str) -> Match:
        return self._encounters.match(name)

    @cached_property
    def _units(self) -> UnitNames:
        return UnitNames(self.terminology)

    @cached_property
    def _measurements(self) -> MeasurementNames:
        return MeasurementNames(self.terminology, self._units)

    @cached_property
    def _drugs(self) -> DrugNames:
        return DrugNames(self.terminology)

    @cached_property
    def _encounters(self) -> EncounterNames:
        return EncounterNames()
