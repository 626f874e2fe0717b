"""Codes and their flags in plain language. What is written for codes can be read again as the same codes."""

from collections.abc import Sequence

from vtharness.contracts.concepts import CellTest, Code, Concept, IdTest

_SYSTEMS = {"ICD9CM": "ICD-9", "ICD10CM": "ICD-10", "ICD9Proc": "ICD-9 procedure", "ICD10PCS": "ICD-10-PCS"}
_SYSTEMS |= {"name": "named"}
_CELLS = {
    **{"type_id": "type", "status_id": "status", "unit_id": "unit", "answer_id": "coded answer"},
    **{"value": "stored number", "days_supply": "days of supply", "occurrences": "number of records"},
    **{"days": "days from start to end", "time": "start date", "end": "end date"},
}


def codes(listed: Sequence[Code]) -> str:
    """One run for each system and set of flags, with what is left out last."""
    runs: dict[tuple[str, str], list[str]] = {}
    for code in sorted(listed, key=lambda code: code.excluded):
        opening = "except " * code.excluded + _SYSTEMS.get(code.system, code.system)
        flags = " without descendants" * code.without_descendants + " with mapped concepts" * code.mapped
        runs.setdefault((opening, flags), []).append(f'"{code.code}"' if code.system == "name" else code.written)
    return "; ".join(f"{opening} {', '.join(run)}{flags}" for (opening, flags), run in runs.items())


def named(one: Concept) -> str:
    """Its name, and in brackets all that narrows it."""
    details = [codes(one.codes)] if one.codes else ["any code"] * bool(one.recorded_as)
    details += ["as source concepts"] * one.by_source
    details += [f"in {one.recorded_as.replace('_', ' ')} records"] if one.recorded_as else []
    details += map(_test, one.only)
    return f"{one.name} ({'; '.join(details)})" if details else one.name


def _test(test: CellTest) -> str:
    if isinstance(test, IdTest):
        return f"{_CELLS[test.cell]} {'none' if test.excluded else 'one'} of OMOP {', '.join(map(str, test.ids))}"
    limits = (f"{limit:.15g}" if isinstance(limit, float) else str(limit) for limit in test.limits)
    return f"{_CELLS[test.cell]} {test.operator} {' and '.join(limits)}"
