"""The two protocols as ATLAS cohort definitions, for duckcdm."""

from pathlib import Path
from typing import Any

import duckdb

Json = dict[str, Any]
EXACTLY, AT_MOST, AT_LEAST = 0, 1, 2
MG_DL, UMOL_L, MMOL_L, G_DL, U_L = 8840, 8749, 8753, 8713, 8645
STEPS = {
    6: ["I1", "I2", "I3", "E1", "E2", "E3"],
    30: [f"I{n}" for n in range(1, 6)] + [f"E{n}" for n in range(1, 26)],
}
# ATLAS's user picks concepts by id. The generated vocabulary has real codes and invented ids.
EVENTS = {
    "I3": ("ConditionOccurrence", ["38341003"], None, 0),
    "I5": ("VisitOccurrence", ["OP"], 730, 1),
    "E1": ("ConditionOccurrence", ["84114007"], None, 1),
    "E2": ("DrugExposure", ["52175", "69749"], 365, 1),
    "E4": ("ConditionOccurrence", ["22298006"], 180, 1),
    "E5": ("ConditionOccurrence", ["230690007"], 365, 1),
    "E6": ("ConditionOccurrence", ["709044004"], None, 1),
    "E7": ("ConditionOccurrence", ["363346000"], 1825, 1),
    "E8": ("ConditionOccurrence", ["41291007"], None, 0),
    "E9": ("ConditionOccurrence", ["19943007", "90560007"], 730, 1),
    "E10": ("ConditionOccurrence", ["195967001"], 730, 1),
    "E11": ("DrugExposure", ["17767"], 180, 1),
    "E12": ("DrugExposure", ["4603", "9997"], 90, 0),
    "E13": ("DrugExposure", ["11289", "1364430"], 90, 1),
    "E14": ("DrugExposure", ["703"], None, 1),
    "E15": ("DrugExposure", ["8640"], 365, 1),
    "E16": ("DrugExposure", ["5640", "7258"], 30, 0),
    "E17": ("ProcedureOccurrence", ["265764009"], None, 1),
    "E18": ("ProcedureOccurrence", ["415070008", "232717009"], 365, 1),
    "E19": ("ProcedureOccurrence", ["70536003"], None, 1),
    "E20": ("VisitOccurrence", ["IP", "ERIP"], 30, 1),
    "E21": ("VisitOccurrence", ["ER", "ERIP"], 365, 1),
}
ON_TWO_DAYS = {"E10", "E15", "E21"}
RESULTS: dict[str, tuple[str, int, str, str, dict[int, float]]] = {
    "E3": ("2160-0", 365, "ValueAsNumber", "gt", {MG_DL: 1.5, UMOL_L: 132.6}),
    "E22": ("2823-3", 180, "ValueAsNumber", "gt", {MMOL_L: 5.5}),
    "E23": ("2951-2", 180, "ValueAsNumber", "lt", {MMOL_L: 130}),
    "E24": ("718-7", 365, "ValueAsNumber", "lt", {G_DL: 10}),
    "E25": ("1742-6", 365, "RangeHighRatio", "gt", {U_L: 3}),
}


def definition(source: Path, criteria: int) -> Json:
    """Both arms are one cohort, which spares duckcdm a second run. Each criterion is an inclusion rule."""
    with duckdb.connect(source, read_only=True) as database:
        codes = "SELECT concept_code, concept_id FROM concept WHERE standard_concept = 'S'"
        sets = ConceptSets(dict(database.execute(codes).fetchall()))
    arms = ["29046", "5487"]
    not_that_day = [_having(EXACTLY, 0, {"DrugExposure": sets.of([arm])}, 0, 0) for arm in arms]
    enrolled = {"OccurrenceStartDate": {"Op": "bt", "Value": "2010-01-01", "Extent": "2022-12-31"}}
    return {
        "PrimaryCriteria": {
            "CriteriaList": [{"DrugExposure": sets.of(arms) | enrolled | {"First": True}}],
            "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "First"},
        },
        "AdditionalCriteria": {"Type": "ANY", "CriteriaList": not_that_day},
        "QualifiedLimit": {"Type": "First"},
        "ExpressionLimit": {"Type": "First"},
        "InclusionRules": [{"name": step, "expression": _rule(step, sets)} for step in STEPS[criteria]],
        "ConceptSets": sets.listed,
        "CollapseSettings": {"CollapseType": "ERA", "EraPad": 0},
    }


class ConceptSets:
    def __init__(self, id_of_code: dict[str, int]) -> None:
        self.id_of_code = id_of_code
        self.listed: list[Json] = []

    def of(self, codes: list[str]) -> Json:
        items = [{"concept": {"CONCEPT_ID": self.id_of_code[code]}, "includeDescendants": True} for code in codes]
        self.listed.append({"id": len(self.listed), "name": ", ".join(codes), "expression": {"items": items}})
        return {"CodesetId": self.listed[-1]["id"]}


def _rule(step: str, sets: ConceptSets) -> Json:
    if step == "I1":
        return {"Type": "ALL", "DemographicCriteriaList": [{"Age": {"Op": "bt", "Value": 18, "Extent": 84}}]}
    if step == "I4":
        either = [{"Gender": [{"CONCEPT_ID": 8507}]}, {"Age": {"Op": "gte", "Value": 40}}]
        return {"Type": "ANY", "DemographicCriteriaList": either}
    if step == "I2":
        lasts_to_time_zero = {"Start": {"Days": 0, "Coeff": 1}, "End": {"Coeff": 1}, "UseEventEnd": True}
        tests = [_having(AT_LEAST, 1, {"ObservationPeriod": {}}, None, 365) | {"EndWindow": lasts_to_time_zero}]
    elif step in RESULTS:
        code, days, field, operator, limits = RESULTS[step]
        test = sets.of([code])
        beyond = [
            test | {field: {"Op": operator, "Value": limit}, "Unit": [{"CONCEPT_ID": unit}]}
            for unit, limit in limits.items()
        ]
        tests = [_having(EXACTLY, 0, {"Measurement": one}, days, 1) for one in beyond]
    else:
        table, codes, furthest, nearest = EVENTS[step]
        kind, count = (AT_MOST, 1) if step in ON_TWO_DAYS else (AT_LEAST, 1) if step.startswith("I") else (EXACTLY, 0)
        tests = [_having(kind, count, {table: sets.of(codes)}, furthest, nearest)]
        if step in ON_TWO_DAYS:
            tests[0]["Occurrence"] |= {"IsDistinct": True, "CountColumn": "START_DATE"}
    return {"Type": "ALL", "CriteriaList": tests}


def _having(kind: int, count: int, events: Json, furthest: int | None, nearest: int) -> Json:
    return {
        "Criteria": events,
        "StartWindow": {"Start": {"Days": furthest, "Coeff": -1}, "End": {"Days": nearest, "Coeff": -1}},
        "Occurrence": {"Type": kind, "Count": count},
        "IgnoreObservationPeriod": True,
    }
