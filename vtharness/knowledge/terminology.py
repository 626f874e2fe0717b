"""Drugs, classes, measurements and units, as the Interpretation sections list them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from vtharness.contracts.concepts import Code
from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import Condition, InterpretationFacts, Unit
from vtharness.knowledge.packs import merged
from vtharness.knowledge.skills import Section

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")


def plain(text: str) -> str:
    """Typeset signs as typed ones. Superscripts keep a caret, so that 10⁹ never becomes 109."""
    text = _SUPERSCRIPTS.sub(lambda power: "^" + power[0], text)
    return unicodedata.normalize("NFKC", text).replace("μ", "u").replace("×", "x")


def fold_unit(spelling: str) -> str:
    text = re.sub(r"(^|\s)per\s", "/", plain(spelling).casefold())
    return re.sub(r"(?<=m)\^", "", re.sub(r"^[x*](?=10)", "", "".join(text.split())))


def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def has_words(name: str, wanted: str) -> bool:
    """Whole words, in order, in any letter case."""
    return f" {' '.join(words_of(wanted))} " in f" {' '.join(words_of(name))} "


class Terminology:
    def __init__(self, sections: Sequence[Section]) -> None:
        facts = merged(sections, InterpretationFacts)
        self.drugs, self.classes, self.units = facts.drugs, facts.classes, facts.units
        self.measurements, self.conditions = facts.measurements, facts.conditions
        self.own_names = facts.own_names
        self._check()

    def _check(self) -> None:
        for name, drug_class in self.classes.items():
            if unknown := [member for member in drug_class.members if member not in self.drugs]:
                raise InputError(f'The skills list "{unknown[0]}" in the class "{name}" but not under `drugs`.')
        for name, measurement in self.measurements.items():
            for unit in [measurement.unit, *measurement.equals]:
                if unit and not self.unit(unit):
                    raise InputError(f'The skills give "{name}" the unit "{unit}", which is not under `units`.')
            if measurement.formula and measurement.input not in self.measurements:
                raise InputError(f'The skills give "{name}" a formula but no known measurement as its `input`.')

    @cached_property
    def unit_spellings(self) -> dict[str, str]:
        return {fold_unit(spelling): name for name, unit in self.units.items() for spelling in (name, *unit.spellings)}

    def unit(self, spelling: str) -> Unit | None:
        return self.units.get(self.unit_spellings.get(fold_unit(spelling), ""))

    def factor(self, measurement: str, spelling: str) -> float | None:
        """What turns a number in this unit into the measurement's own unit, or None if nothing can."""
        entry = self.measurements[measurement]
        given = self.unit(spelling)
        if not given or not entry.unit:
            return None
        for name, amount in {entry.unit: 1.0, **entry.equals}.items():
            known = self.unit(name)
            if known and known.kind == given.kind:
                return float(f"{given.size / known.size / amount:.15g}")
        return None

    def ingredients(self, name: str) -> tuple[str, ...]:
        """A class's members, a drug itself, or nothing for an unknown name."""
        if name in self.classes:
            return self.classes[name].members
        return (name,) if name in self.drugs else ()

    def _condition(self, name: str) -> Condition | None:
        wanted = words_of(name)
        return next((one for key, one in self.conditions.items() if wanted in map(words_of, (key, *one.names))), None)

    def suggested_codes(self, name: str) -> tuple[Code, ...]:
        condition = self._condition(name)
        return tuple(
            Code(system=system, code=code.partition("-")[0], through=code.partition("-")[2] or None)
            for system, codes in (condition.codes.items() if condition else ())
            for code in codes
        )

    def list_origin(self, name: str) -> str:
        condition = self._condition(name)
        return f"list from {condition.source}" if condition and condition.source else "model-labelled list"
