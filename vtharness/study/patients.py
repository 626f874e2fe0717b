"""The analysis as rows of patients: why each one's follow-up ended, and the table to analyse elsewhere."""

import re
from dataclasses import dataclass

from vtharness.compiler.follow_up import COLUMNS, PART
from vtharness.contracts import endpoint_words, method_words
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.plans import CovariatePlan
from vtharness.contracts.study import Analysed, Contracts
from vtharness.report import endpoints
from vtharness.study.analyse import is_binary, own_weights
from vtharness.study.generated import names_key
from vtharness.study.workspace import literal

# Each with the order in which it is exported.
VIEWS = {"follow_up": "variant, outcome_id, patient_id", "analysis": "patient_id"}


_SIGNS = {"<=": "le", ">=": "ge", "≤": "le", "≥": "ge", "<": "lt", ">": "gt"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    meaning: str
    sql: str


def views(contracts: Contracts, analysed: Analysed) -> dict[str, str]:
    columns = ", ".join(COLUMNS)
    composites = {one.outcome.id for one in contracts.analysis.outcomes if one.parts}
    parts = [
        f"SELECT {literal(variant)} AS variant, {literal(name)} AS outcome_id, {columns}, "
        f"{PART if name in composites else 'CAST(NULL AS TEXT)'} AS {PART} FROM results.r_{key}"
        for variant, keys in analysed.follow_up.items()
        for name, key in keys.items()
    ]
    return {"follow_up": " UNION ALL ".join(parts), "analysis": AnalysisTable(contracts, analysed).query}


class AnalysisTable:
    """One row per eligible patient. The primary outcome's columns have plain names, and the others a suffix."""

    def __init__(self, contracts: Contracts, analysed: Analysed) -> None:
        self._contracts, self._analysed = contracts, analysed
        self._joins: list[str] = []
        *others, reference = contracts.cohort.arm_names
        self.columns = [
            Column("patient_id", "text", "The patient's id in the source", "e.patient_id"),
            Column("arm", "text", f"The arm: {', '.join(others)}, or the reference {reference}", "e.arm"),
            Column("index_time", "timestamp", "Time zero", "e.index_time"),
        ]
        self._follow_up()
        for (outcome, named), key in self._designs().items():
            for place, arm in enumerate(others):
                suffix = f"_{place + 1}" * (len(others) > 1) + named
                self._weights(key, place, suffix, f"{arm} against {reference}" + f", for {outcome}" * bool(outcome))
        fixed = len(self.columns)
        for trait in (*contracts.analysis.covariates, *contracts.analysis.subgroups):
            self._trait(trait)
        for place, one in enumerate(contracts.analysis.generated.families if contracts.analysis.generated else ()):
            if one.name:
                self._category(place, one.family.of, one.name)
        self.columns = [*self.columns[:3], *self.columns[fixed:], *self.columns[3:fixed]]

    @property
    def query(self) -> str:
        cells = ", ".join(f'{one.sql} AS "{one.name}"' for one in self.columns)
        patients = "(FROM cohort_index JOIN eligibility USING (patient_id, arm) WHERE eligible)"
        return f"SELECT {cells} FROM {patients} AS e {' '.join(self._joins)}"

    def _join(self, key: str, condition: str = "TRUE") -> str:
        alias = f"t{len(self._joins)}"
        self._joins.append(
            f"LEFT JOIN (FROM results.r_{key} WHERE {condition}) AS {alias} ON {alias}.patient_id = e.patient_id"
        )
        return alias

    def _follow_up(self) -> None:
        plan = self._contracts.analysis
        for variant, keys in self._analysed.follow_up.items():
            for one in sorted(plan.outcomes, key=lambda one: one != plan.primary):
                name, rows = one.outcome.id, self._join(keys[one.outcome.id])
                suffix = f"_{name.lower()}" * (one != plan.primary) + f"_{variant}" * (variant != PRIMARY)
                of = name + f" ({variant.replace('_', ' ')})" * (variant != PRIMARY)
                time = f"Days at risk of {of}. Empty for a patient who was never at risk"
                event = f"1 if follow-up ended with {of}, else 0: {endpoint_words.outcome(one.outcome)}"
                self.columns += [
                    Column(f"time{suffix}", "number", time, f"{rows}.days"),
                    Column(f"event{suffix}", "0 or 1", event, f"CAST({rows}.event AS INTEGER)"),
                    Column(f"ended_by{suffix}", "text", f"Why follow-up for {of} ended", f"{rows}.ended_by"),
                ]
                if one.parts:
                    meaning = f"Which part of {of} was the event: {'; '.join(one.parts)}"
                    self.columns.append(Column(f"part{suffix}", "text", meaning, f"{rows}.{PART}"))

    def _designs(self) -> dict[tuple[str, str], str]:
        """The keys of weights, by outcome and suffix. An outcome that leaves patients out may have its own."""
        plan, analysed = self._contracts.analysis, self._analysed
        own = {
            (one.outcome.id, f"_{one.outcome.id.lower()}" * (one != plan.primary)): key
            for one in plan.outcomes
            if (key := own_weights(plan, one, analysed.follow_up[PRIMARY][one.outcome.id], analysed.weights))
        }
        return {("", "_shared" * any(not suffix for _, suffix in own)): analysed.weights} | own

    def _weights(self, key: str, contrast: int, suffix: str, of: str) -> None:
        rows = self._join(key, f"contrast = {contrast:d}")
        variants = self._contracts.analysis.variants
        adjustment = variants[PRIMARY].adjustment
        weight = (
            f"The weight in {of}, under {method_words.setting('adjustment', adjustment)}. 0 if left out, and "
            "empty in any other arm"
        )
        if any(one.contrast == "per_protocol" for one in variants.values()):
            weight += ". Censoring weights change with time, and are not in it"
        self.columns.append(Column(f"weight{suffix}", "number", weight, f"{rows}.weight"))
        if adjustment != "none":
            score = f"The propensity score in {of}"
            self.columns.append(Column(f"propensity{suffix}", "number", score, f"{rows}.propensity"))
        if adjustment in ("matching", "strata"):
            group = f"The {'matched set' if adjustment == 'matching' else 'stratum'} in {of}"
            self.columns.append(Column(f"stratum{suffix}", "whole number", group, f'nullif({rows}."group", -1)'))

    def _trait(self, trait: CovariatePlan) -> None:
        is_subgroup = trait in self._contracts.analysis.subgroups
        spelt = re.sub("|".join(_SIGNS), lambda sign: f" {_SIGNS[sign[0]]} ", trait.text.lower())
        name = "subgroup_" * is_subgroup + "_".join(re.findall(r"[a-z0-9]+", spelt))[:40].rstrip("_")
        if not name[:1].isalpha() or name in {one.name for one in self.columns}:
            name = f"{trait.id.lower()}_{name}".rstrip("_")
        value = f"{self._join(self._analysed.traits[trait.id])}.value" if trait.rule else "year(e.index_time)"
        unit = next((f", in {one.scale.unit}" for one in trait.supplies if one.scale and one.scale.unit), "")
        meaning = f"{trait.text}: {endpoints.trait(trait)}{unit * (not is_binary(trait))}. Empty if unknown"
        self.columns.append(
            Column(name, "0 or 1", meaning, f"CAST({value} AS INTEGER)")
            if is_binary(trait)
            else Column(name, "number", meaning, value)
        )

    def _category(self, family: int, fact: str, text: str) -> None:
        key = self._analysed.generated
        rows = self._join(f"{key} JOIN results.r_{names_key(key)} USING (covariate)", f"family = {family:d}")
        name = fact + "_category" * (fact in {one.name for one in self.columns})
        meaning = f"{text}, as recorded. Empty if unknown. The model takes these and the rare values together"
        self.columns.append(Column(name, "text", meaning, f"{rows}.name"))
