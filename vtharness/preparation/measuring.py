"""The tests and units that a table holds, under the skills' names for its own codes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vtharness.catalog.columns import OLD_AGES
from vtharness.contracts.preparation import Conversion, Limits
from vtharness.contracts.preparing import Unclear
from vtharness.contracts.profile import ColumnProfile
from vtharness.knowledge.terminology import Terminology
from vtharness.preparation import mapping
from vtharness.preparation.layout import Held
from vtharness.preparation.mapping import Pair


def sentinels(column: ColumnProfile) -> list[str]:
    """Not the profile's word for several values, such as very old ages."""
    return [one.text for one in column.sentinels if one.text != OLD_AGES]


@dataclass(frozen=True)
class Measured:
    rows: Mapping[Pair, int]
    held: Held
    terminology: Terminology
    is_of_one: bool = False

    @property
    def meanings(self) -> dict[str, str]:
        return {label: term for label, (term, _) in self.held.items() if label.casefold() != term.casefold()}

    def _meant(self, label: str | None) -> str | None:
        return self.held[label][0] if label and label in self.held else label

    def _key(self, pair: Pair) -> str | None:
        name = self._meant(pair[0])
        if not name or name in self.terminology.measurements:
            return name
        return mapping.namer_of(self.terminology).measurement(name, pair[1]).target

    def of(self, name: str | None) -> "Measured":
        """Only that measurement, or that label."""
        if not name:
            return self
        key = mapping.namer_of(self.terminology).measurement(name).target
        rows = {
            pair: count
            for pair, count in self.rows.items()
            if (pair[0] or "").casefold() == name.casefold() or (key and self._key(pair) == key)
        }
        if not rows:
            raise Unclear(f'No row is known to be "{name}". Under which name is it recorded?')
        return replace(self, rows=rows, is_of_one=True)

    def conversions(self, to: str | None) -> tuple[list[Conversion], dict[Pair, str]]:
        """To that unit, or else to each measurement's own."""
        labelled: dict[Conversion, list[str]] = {}
        respelt: dict[str, Conversion] = {}
        left: dict[Pair, str] = {}
        for pair in (pair for pair in self.rows if pair[1]):
            test, unit = self._meant(pair[0]), str(pair[1])
            found, unknown = self._into(pair, to) if to else mapping.conversion(test, unit, self.terminology)
            left |= {pair: unknown} if unknown else {}
            if found and pair[0] and (found.of or self.is_of_one):
                labelled.setdefault(found.model_copy(update={"of": ()}), []).append(pair[0])
            elif found:
                respelt[found.unit] = found
        listed = [one.model_copy(update={"of": tuple(labels)}) for one, labels in labelled.items()]
        return [*listed, *respelt.values()], left

    def _into(self, pair: Pair, to: str) -> tuple[Conversion | None, str | None]:
        label, unit = str(pair[0]), str(pair[1])
        if not (scale := self._scale(pair, to)):
            return None, f"It cannot be converted to {to}."
        return Conversion(of=(label,), unit=unit, to=to, factor=scale[0], offset=scale[1]) if unit != to else None, None

    def _scale(self, pair: Pair, to: str) -> tuple[float, float] | None:
        """The factor and offset from a row's unit to another."""
        terms, key, namer = self.terminology, self._key(pair), mapping.namer_of(self.terminology)
        ours, theirs = (namer.unit(one).target or one for one in (pair[1] or "", to))
        if ours == theirs:
            return 1, 0
        if not key or not (up := terms.factor(key, ours)) or not (down := terms.factor(key, theirs)):
            return None
        zeros = [found.zero if (found := terms.unit(one)) else 0 for one in (ours, theirs)]
        return up / down, zeros[1] - zeros[0] * up / down

    def limits(self) -> list[Limits]:
        """Of the possible, by the terminology."""
        found = []
        for label in dict.fromkeys(label for label, _ in self.rows if label):
            units = [unit for other, unit in self.rows if other == label]
            assumed = self.held[label][1] if label in self.held and units == [None] else None
            for one in mapping.limits_for([(self._meant(label), assumed or unit) for unit in units], self.terminology):
                found.append(one.model_copy(update={"of": (label,), "units": () if assumed else one.units}))
        return found

    def within(self, limits: Mapping[str, float], unit: str | None) -> list[Limits]:
        """A request's own limits, in the unit of each row."""
        units = sorted({mapping.namer_of(self.terminology).unit(one).target or one for _, one in self.rows if one})
        if not unit and len(units) > 1:
            raise Unclear(f"Which unit are the limits in? The rows have {', '.join(units)}.")
        if not unit:
            return [Limits(of=tuple(dict.fromkeys(str(label) for label, _ in self.rows)), **limits)]
        found = []
        for pair in (pair for pair in self.rows if pair[0] and pair[1]):
            if scale := self._scale(pair, unit):
                ends = {side: round((limit - scale[1]) / scale[0], 9) for side, limit in limits.items()}
                found.append(Limits(of=(str(pair[0]),), units=(str(pair[1]),), **ends))
        if not found:
            raise Unclear(f"No row is in {unit}, or in a unit that can be converted to it.")
        return found
