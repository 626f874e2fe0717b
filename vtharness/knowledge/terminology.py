"""Drugs, classes, measurements and units, as the Interpretation sections list them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

from vtharness.contracts.concepts import Code, Concept, System
from vtharness.contracts.errors import InputError
from vtharness.contracts.questions import OR_ITS_HISTORY, STATUS_AFTER
from vtharness.knowledge.facts import Condition, InterpretationFacts, Unit
from vtharness.knowledge.packs import merged
from vtharness.knowledge.skills import Section

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_DIAGNOSES = {"ICD9CM", "ICD10CM"}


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
    return _spaced(wanted) in _spaced(name)


def is_same_name(name: str, other: str) -> bool:
    """But for letter case, spacing and the shape of apostrophes."""
    return name.casefold().replace("’", "'").split() == other.casefold().replace("’", "'").split()


@lru_cache(maxsize=10_000)
def _spaced(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def codes_of(lists: Mapping[System, Sequence[str]]) -> tuple[Code, ...]:
    return tuple(
        Code(system=system, code=code.partition("-")[0], through=code.partition("-")[2] or None)
        for system, codes in lists.items()
        for code in codes
    )


class Terminology:
    def __init__(self, sections: Sequence[Section]) -> None:
        facts = merged(sections, InterpretationFacts)
        self.drugs, self.classes, self.units = facts.drugs, facts.classes, facts.units
        self.measurements, self.conditions = facts.measurements, facts.conditions
        self.labels = {str(field): meanings for field, meanings in facts.labels.items()}
        self.scores, self.signs, self.local_routes = facts.scores, facts.signs, facts.local_routes
        self.own_names = facts.own_names
        self._check()

    def _check(self) -> None:
        for name, drug_class in self.classes.items():
            if unknown := [member for member in drug_class.members if member not in self.drugs]:
                raise InputError(f'The skills list "{unknown[0]}" in the class "{name}" but not under `drugs`.')
        for name, condition in self.conditions.items():
            if condition.drugs and condition.drugs not in self.classes:
                raise InputError(f'The skills give "{name}" the drugs "{condition.drugs}", which is no known class.')
            if not set(condition.history) <= _DIAGNOSES:
                raise InputError(f'The `history` of "{name}" in the skills may hold only ICD9CM and ICD10CM codes.')
        for name, measurement in self.measurements.items():
            for unit in [measurement.unit, *measurement.equals]:
                if unit and not self.unit(unit):
                    raise InputError(f'The skills give "{name}" the unit "{unit}", which is not under `units`.')
                if unit and self.zeros([unit]):
                    raise InputError(f'The skills give "{name}" the unit "{unit}". Give it one that has no `zero`.')
            if measurement.formula and measurement.input not in self.measurements:
                raise InputError(f'The skills give "{name}" a formula but no known measurement as its `input`.')
            companion = measurement.companion.measurement if measurement.companion else None
            for other in (measurement.otherwise, companion, *measurement.includes):
                if other and other not in self.measurements:
                    raise InputError(f'The skills define "{name}" by "{other}", which is no known measurement.')
            if measurement.otherwise and self.measurements[measurement.otherwise].otherwise:
                raise InputError(f'What stands in for "{name}" in the skills cannot have an `otherwise` of its own.')
            if measurement.formula in ("cockcroft_gault", "bmi") and not measurement.companion:
                raise InputError(f'The skills give "{name}" a formula that needs a `companion`.')
        for field, meanings in self.labels.items():
            for name, meaning in meanings.items():
                if wrong := [one for one in meaning.includes if one not in meanings or meanings[one].includes]:
                    raise InputError(
                        f'The {field} "{name}" includes "{wrong[0]}", which is unknown or includes others.'
                    )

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

    def zeros(self, spellings: Iterable[str]) -> dict[str, float]:
        return {spelling: unit.zero for spelling in spellings if (unit := self.unit(spelling)) and unit.zero}

    def loinc(self, measurement: str) -> tuple[str, ...]:
        names = (measurement, *self.measurements[measurement].includes)
        return tuple(code for name in names for code in self.measurements[name].loinc)

    def meanings(self, field: str, cell: str) -> tuple[str, ...]:
        """The narrowest labels that a name, or a source's whole cell, can stand for. Empty if it is unknown."""

        def folded(text: str) -> str:
            return " ".join(text.casefold().split()).rstrip(".*")

        for name, meaning in self.labels.get(field, {}).items():
            if folded(cell) in map(folded, (name, *meaning.names, *meaning.spellings)):
                return meaning.includes or (name,)
        return ()

    def ingredients(self, name: str) -> tuple[str, ...]:
        """A class's members, a drug itself, or nothing for an unknown name."""
        if name in self.classes:
            return self.classes[name].members
        return (name,) if name in self.drugs else ()

    @cached_property
    def histories(self) -> dict[str, str]:
        """By condition or procedure, the name of the list that has its history codes."""
        return {
            name: name + OR_ITS_HISTORY if set(one.codes) <= _DIAGNOSES else STATUS_AFTER + name
            for name, one in self.conditions.items()
            if one.history and not one.source
        }

    def _with_history(self, name: str) -> Condition:
        """A procedure's history codes are diagnoses, and so a list of their own."""
        one = self.conditions[name]
        own = one.codes if set(one.codes) <= _DIAGNOSES else {}
        codes = {system: (*own.get(system, ()), *one.history.get(system, ())) for system in own | one.history}
        return one.model_copy(update={"codes": codes})

    @cached_property
    def _conditions_by_words(self) -> dict[tuple[str, ...], Condition]:
        """The first with a name keeps it."""
        named = {words_of(name): one for key, one in reversed(self.conditions.items()) for name in (key, *one.names)}
        return {words_of(wider): self._with_history(name) for name, wider in self.histories.items()} | named

    def _condition(self, name: str) -> Condition | None:
        return self._conditions_by_words.get(words_of(name))

    def suggested_codes(self, name: str) -> tuple[Code, ...]:
        condition = self._condition(name)
        return codes_of(condition.codes) if condition else ()

    def by_name(self, concept: Concept) -> Concept:
        """Where the protocol gives no codes, a procedure that is listed here means its local records too."""
        known = self._condition(concept.name)
        if concept.domain != "procedure" or not known or known.source:
            return concept
        name = next((name for name, one in self.conditions.items() if one is known), concept.name)
        return concept.model_copy(update={"name": name, "by_name": True})

    def grows(self, name: str) -> bool:
        """Whether history codes or drugs may join its list."""
        condition = self.conditions.get(name)
        return bool(condition and (condition.history or condition.drugs) and not condition.source)

    def list_source(self, name: str) -> str:
        condition = self._condition(name)
        return condition.source if condition else ""

    def list_origin(self, name: str) -> str:
        condition = self._condition(name)
        if condition and name in self.histories.values():
            also = f", which also stand for {condition.history_also}" if condition.history_also else ""
            return f"model-labelled list with history codes{also}"
        return f"list from {source}" if (source := self.list_source(name)) else "model-labelled list"
