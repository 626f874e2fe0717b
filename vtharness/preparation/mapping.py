"""Proposes maps of names and units, and limits of the possible, from a column's distinct values."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from vtharness.contracts.preparation import Conversion, Limits
from vtharness.knowledge.naming import Match, Namer, plausible
from vtharness.knowledge.naming.match import left
from vtharness.knowledge.terminology import Terminology, has_words

Kind = Literal["measurement", "drug", "class"]
Pair = tuple[str | None, str | None]
"""A label and a unit, as recorded."""
# A round number is a strength, as in "1000000 units".
_A_PATIENTS = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?([-/.])\d\d?\1(?:19|2[01])\d\d|(?<![\d.])\d{6,}(?!\d)(?<!000)")


class Local(NamedTuple):
    """A name with what stands beside it in a row."""

    name: str
    unit: str | None = None
    specimen: str | None = None
    loinc: str | None = None


@dataclass(frozen=True)
class Names:
    names: dict[str, str] = field(default_factory=dict)
    """The curated ones come first. A name that needs no change is left out."""
    suggested: dict[str, str] = field(default_factory=dict)
    """Those of the names that are not curated, with why they were suggested."""
    left: dict[str, str] = field(default_factory=dict)


@lru_cache(maxsize=1)
def namer_of(terminology: Terminology) -> Namer:
    """Its index takes far longer to build than a name takes to match."""
    return Namer(terminology)


def map_names(seen: Iterable[Local], kind: Kind, terminology: Terminology) -> Names:
    """A step goes by the name alone, so a name is mapped only if it means one thing in all its rows."""
    contexts = defaultdict(list)
    for one in seen:
        contexts[one.name.strip()].append(one)
    contexts.pop("", None)
    matches = {name: agreed(ones, kind, terminology) for name, ones in sorted(contexts.items())}
    found = Names()
    for name, match in sorted(matches.items(), key=lambda item: item[1].basis != "curated"):
        if not match.targets:
            found.left[name] = why_left(match)
        elif (term := term_of(name, match, kind, terminology)) != name:
            found.names[name] = term
            if match.basis == "suggested":
                found.suggested[name] = match.reason
    return found


def why_left(match: Match) -> str:
    return match.reason + f" Perhaps: {', '.join(match.candidates[:3])}." * bool(match.candidates)


def agreed(contexts: list[Local], kind: Kind, terminology: Terminology) -> Match:
    """Of one name, in all that stands beside it."""
    namer = namer_of(terminology)
    if _A_PATIENTS.search(contexts[0].name):
        return left("It has a date or a long number, which may be a patient's and is not written into a skill.")
    if kind != "measurement":
        return (namer.drug if kind == "drug" else namer.encounter_class)(contexts[0].name)
    # A row with nothing beside its name neither confirms nor contradicts the others.
    telling = [one for one in contexts if any(one[1:])] or contexts
    matches = [namer.measurement(*one) for one in sorted(set(telling), key=str)]
    targets = sorted({target for match in matches for target in match.targets})
    if targets and (doubt := next((match for match in matches if not match.targets), None)):
        return left(f"Its rows differ. Of some: {doubt.reason}", targets)
    if len(targets) > 1:
        return left("It is one test in some rows and another in others.", targets)
    return max(matches, key=lambda match: match.basis == "suggested")


def term_of(name: str, match: Match, kind: Kind, terminology: Terminology) -> str:
    """A drug's recorded words stay, because studies go by them to tell eye drops from tablets."""
    if kind != "drug":
        return match.targets[0]
    drugs = terminology.drugs
    absent = [key for key in match.targets if not any(has_words(name, one) for one in (key, *drugs[key].names))]
    if not absent:
        return name
    # A fluid counts only under a name with no other word.
    return absent[0] if drugs[absent[0]].fluid else f"{' / '.join(absent)} ({name})"


def conversion(label: str | None, unit: str, terminology: Terminology) -> tuple[Conversion | None, str | None]:
    """Or why there is none. A known measurement goes into its own unit, and any other unit is only respelt."""
    namer, unit = namer_of(terminology), unit.strip()
    match = namer.unit(unit)
    key = namer.measurement(label, unit).target if label else None
    if not (given := _unit_of(match, key, terminology)):
        return None, match.reason
    own = terminology.measurements[key].unit if key else None
    if label and key and own and (factor := terminology.factor(key, given)):
        offset = -terminology.units[given].zero * factor or 0.0
        return Conversion(of=(label,), unit=unit, to=own, factor=factor, offset=offset) if unit != own else None, None
    if label and not match.target:
        return Conversion(of=(label,), unit=unit, to=given), None
    # A pH is in "units" too, and those are not international ones.
    is_kept = unit == given or re.fullmatch(r"(?i)u(?:nits?)?", unit)
    return None if is_kept else Conversion(unit=unit, to=given), None


def limits_for(pairs: Iterable[Pair], terminology: Terminology) -> tuple[Limits, ...]:
    """Each in its rows' own unit. A value with no unit has no limits, unless its measurement has no unit either."""
    namer, limits = namer_of(terminology), []
    units: dict[str, list[str | None]] = defaultdict(list)
    for label, unit in _distinct(pairs):
        units[label or ""].append(unit)
    for label, its_units in units.items():
        keys = {unit: namer.measurement(label, unit).target for unit in its_units}
        for unit, key in keys.items():
            if not key:
                continue
            has_unit = bool(terminology.measurements[key].unit)
            given = _unit_of(namer.unit(unit), key, terminology) if unit and has_unit else None
            # Limits with no unit would hold for the label's rows in other units too.
            is_sure = bool(given) if has_unit else bool(unit) or set(keys.values()) == {key}
            if is_sure and (ends := plausible(terminology, key, given)):
                limits.append(Limits(of=(label,), units=(unit,) if unit else (), low=ends[0], high=ends[1]))
    return tuple(limits)


def _unit_of(match: Match, key: str | None, terminology: Terminology) -> str | None:
    """G/L is a count for platelets and a mass for albumin."""
    fitting = [one for one in match.candidates if key and terminology.factor(key, one)]
    return match.target or (fitting[0] if len(fitting) == 1 else None)


def _distinct(pairs: Iterable[Pair]) -> list[Pair]:
    trimmed = {((label or "").strip(), (unit or "").strip()) for label, unit in pairs}
    return [(label or None, unit or None) for label, unit in sorted(trimmed)]
