"""From the eligible cohort to its findings. Each step is stored by key, and taken only when its key is new."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from vtharness.compiler import VERSION
from vtharness.compiler.follow_up import COLUMNS, ELIGIBLE, PART, compile_follow_up
from vtharness.compiler.moments import Dated
from vtharness.contracts import rules
from vtharness.contracts.base import digest
from vtharness.contracts.endpoints import DEVIATIONS
from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import PRIMARY, Balanced, Compared, Contrasted, Ended, Findings
from vtharness.contracts.plans import AnalysisPlan, CohortPlan, CovariatePlan, CriterionPlan, OutcomePlan
from vtharness.contracts.study import Analysed, Results
from vtharness.estimation import inputs
from vtharness.study.compute import Computer
from vtharness.study.workspace import Workspace

_STAYS = {"discharge": "discharge", "icu_discharge": "ICU discharge"}
OF_THE_OUTCOME_MODEL = {"model", "ties", "contrast", "death"}


def read_source(
    computer: Computer, cohort: CohortPlan, key: str, plan: AnalysisPlan, recorded: Analysed | None = None
) -> Analysed:
    """Covariates, onsets and endings, for the whole base cohort, so that no change of criteria reads them again."""
    traits = [one for one in (*plan.covariates, *plan.subgroups) if one.rule]
    keys = recorded or Analysed(
        traits={one.id: computer.value_key(key, one) for one in traits},
        onsets={one.outcome.id: computer.value_key(key, one.found_by) for one in plan.outcomes},
        endings={one.outcome.id: tuple(computer.value_key(key, end) for end in one.endings) for one in plan.outcomes},
        details={one.outcome.id: tuple(computer.value_key(key, each) for each in one.details) for one in plan.outcomes},
    )
    wanted: dict[str, CovariatePlan | Dated] = {keys.traits[one.id]: one for one in traits}
    for one in plan.outcomes:
        wanted[keys.onsets[one.outcome.id]] = one.found_by
        wanted |= dict(zip(keys.endings[one.outcome.id], one.endings, strict=True))
        wanted |= dict(zip(keys.details.get(one.outcome.id, ()), one.details, strict=True))
    computer.values(key, cohort, wanted)
    return keys


def follow_up_query(plan: AnalysisPlan, variant: str, outcome: OutcomePlan, tables: Sequence[exp.Table]) -> exp.Select:
    """`tables` hold what the outcome is found by, then its endings, then its details."""
    endings, details = tables[1 : 1 + len(outcome.endings)], tables[1 + len(outcome.endings) :]
    applied = plan.endings_in(variant, outcome)
    kept = [(one.reason, table) for one, table in zip(outcome.endings, endings, strict=True) if one in applied]
    return compile_follow_up(outcome, tables[0], kept, details)


@dataclass
class Analyst:
    workspace: Workspace
    arms: Sequence[str]
    criteria: Sequence[CriterionPlan]
    results: Results
    plan: AnalysisPlan
    sources: Analysed

    def analyse(self) -> Analysed:
        plan, sources = self.plan, self.sources
        eligible = digest(
            VERSION,
            self.results.cohort,
            sorted((one.id[0], self.results.flags[one.id], one.if_unknown) for one in self.criteria),
        )
        traits = [(one.id, one.text, sources.traits.get(one.id)) for one in self._traits]
        weights = digest(eligible, self.arms, traits, plan.variants[PRIMARY].model_dump(exclude=OF_THE_OUTCOME_MODEL))
        designs = self._designs(weights)
        follow_up: dict[str, dict[str, str]] = {variant: {} for variant in plan.variants}
        found = []
        for variant, method in plan.variants.items():
            for outcome in plan.outcomes:
                name = outcome.outcome.id
                follow_up[variant][name] = key = self._follow_up(eligible, variant, outcome)
                fitting = method.model_copy(update={"model": "logistic"}) if outcome.outcome.binary else method
                found.append(self._effects(variant, outcome, fitting, key, weights, designs))
        findings = Findings(
            designs=designs,
            comparisons=tuple(one for part in found for one in part.comparisons),
            endings=tuple(one for part in found for one in part.endings),
        )
        key = digest(findings)
        if not self.workspace.recall(key):
            self.workspace.remember(key, findings.model_dump_json())
        hashes = {f"covariate {name}": self._hash(one, ("patient_id", "value")) for name, one in sources.traits.items()}
        hashes |= {
            f"follow-up of {name} ({variant})": self._hash(one, COLUMNS)
            for variant, keys in follow_up.items()
            for name, one in keys.items()
        }
        first_day = "SELECT count(*) FROM {} WHERE event AND days + lag < 1"
        at_once = {
            name: self.workspace.rows(first_day.format(self.workspace.table(one)))[0][0]
            for name, one in follow_up[PRIMARY].items()
        }
        return sources.model_copy(
            update={"follow_up": follow_up, "weights": weights, "findings": key, "hashes": hashes, "at_once": at_once}
        )

    def _hash(self, key: str, columns: Sequence[str]) -> str:
        memo = digest("hash", key)
        if not (known := self.workspace.recall(memo)):
            self.workspace.remember(memo, known := self.workspace.hash_of(self.workspace.table(key).sql(), columns))
        return known

    @property
    def _traits(self) -> list[CovariatePlan]:
        return [*self.plan.covariates, *self.plan.subgroups]

    @cached_property
    def _eligible(self) -> str:
        self.workspace.show_products(self.arms, self.criteria, self.results.cohort, self.results.flags)
        self.workspace.db.execute(
            f"""CREATE OR REPLACE TABLE {ELIGIBLE} AS
            SELECT patient_id, arm, index_time FROM cohort_index JOIN eligibility USING (patient_id, arm)
            WHERE eligible ORDER BY patient_id"""
        )
        return ELIGIBLE

    def _in_order(self, columns: str, *tables: str) -> pa.Table:
        """One row for each eligible patient, always in the same order."""
        joins = "".join(
            f" LEFT JOIN {name} AS t{place} ON t{place}.patient_id = e.patient_id" for place, name in enumerate(tables)
        )
        query = f"SELECT {columns} FROM {self._eligible} AS e{joins} ORDER BY e.rowid"
        return self.workspace.db.sql(query).to_arrow_table()

    @cached_property
    def _baseline(self) -> pa.Table:
        stored = [one.id for one in self._traits if one.rule]
        cells = [
            f"CAST({f't{stored.index(one.id)}.value' if one.rule else 'year(e.index_time)'} AS DOUBLE) AS {one.id}"
            for one in self._traits
        ]
        tables = (self.workspace.table(self.sources.traits[name]).sql() for name in stored)
        return self._in_order(", ".join(["e.patient_id", "e.arm", *cells]), *tables)

    def _contrasts(self) -> Iterator[tuple[Contrasted, inputs.Flags, inputs.Patients]]:
        """Each arm against the reference, in everyone and then in each subgroup."""
        baseline, (*others, reference) = self._baseline, self.arms
        columns = {one.id: _numbers(baseline[one.id]) for one in self._traits}
        in_arm = {arm: _flags(pc.equal(baseline["arm"], arm)) for arm in self.arms}
        for subgroup in (None, *self.plan.subgroups):
            for arm in others:
                rows = (in_arm[arm] | in_arm[reference]) & (columns[subgroup.id] == 1 if subgroup else True)
                covariates = tuple(
                    inputs.Covariate(one.text, columns[one.id][rows], is_binary(one)) for one in self.plan.covariates
                )
                contrasted = Contrasted(arm=arm, comparator=reference, subgroup=subgroup and subgroup.text)
                yield contrasted, rows, inputs.Patients(in_arm[arm][rows], covariates)

    def _designs(self, key: str) -> tuple[Balanced, ...]:
        if self.workspace.has(key) and (known := self.workspace.recall(key)):
            return Findings.model_validate_json(known).designs
        # Imported late, since SciPy is slow to load and most commands fit nothing.
        from vtharness.estimation.design import design

        designs, parts = [], []
        for place, (contrasted, rows, patients) in enumerate(self._contrasts()):
            found, weights = design(patients, self.plan.variants[PRIMARY])
            designs.append(Balanced(**dict(contrasted), design=found))
            ids = self._baseline["patient_id"].filter(rows)
            columns = {name: pa.array(cells, from_pandas=True) for name, cells in vars(weights).items()}
            parts.append(pa.table({"contrast": np.full(len(ids), place), "patient_id": ids, **columns}))
        self.workspace.put(key, pa.concat_tables(parts))
        self.workspace.remember(key, Findings(designs=tuple(designs)).model_dump_json())
        return tuple(designs)

    def _follow_up(self, eligible: str, variant: str, outcome: OutcomePlan) -> str:
        name, sources = outcome.outcome.id, self.sources
        keys = [sources.onsets[name], *sources.endings[name], *sources.details.get(name, ())]

        def query(tables: Sequence[exp.Table]) -> str:
            return follow_up_query(self.plan, variant, outcome, tables).sql("duckdb")

        key = digest(eligible, query([exp.table_(f"r_{one}") for one in keys]))
        if not self.workspace.has(key):
            assert self._eligible
            rows = self.workspace.db.sql(query([self.workspace.table(one) for one in keys]))
            self.workspace.put(key, rows.to_arrow_table())
        return key

    def _effects(
        self, variant: str, plan: OutcomePlan, method: Method, follow_up: str, weights: str, designs: Sequence[Balanced]
    ) -> Findings:
        outcome = plan.outcome.id
        competing = [_STAYS[one.at] for one in plan.outcome.censoring if one.competes]
        competing += ["death"] * (method.death == "competing" or not competing)
        method = method.model_copy(update={"death": "competing"}) if competing != ["death"] else method
        key = digest(variant, outcome, method, competing, follow_up, weights)
        if known := self.workspace.recall(key):
            return Findings.model_validate_json(known)
        from vtharness.estimation.effects import effects

        table = self.workspace.table(follow_up).sql()
        followed = self._in_order("t0.*", table)
        comparisons = []
        for place, (contrasted, rows, patients) in enumerate(self._contrasts()):
            design, risk = designs[place].design, _risk(followed.filter(rows), method, competing)
            found = effects(patients, risk, method, design, self._weights(weights, place, rows))
            comparisons.append(
                Compared(
                    **dict(contrasted),
                    variant=variant,
                    outcome_id=outcome,
                    power=found.power,
                    diagnostics=(*design.diagnostics, found.power.diagnostic),
                    effects=found,
                )
            )
        cells = f"arm, ended_by, at_risk, {PART if plan.parts else 'CAST(NULL AS TEXT)'}"
        counts = self.workspace.rows(f"SELECT {cells}, count(*) FROM {table} GROUP BY ALL ORDER BY ALL")
        endings = (
            Ended(variant=variant, outcome_id=outcome, arm=arm, reason=why, at_risk=at_risk, part=part, n_patients=n)
            for arm, why, at_risk, part, n in counts
        )
        findings = Findings(comparisons=tuple(comparisons), endings=tuple(endings))
        self.workspace.remember(key, findings.model_dump_json())
        return findings

    def _weights(self, key: str, contrast: int, rows: inputs.Flags) -> inputs.Weights:
        of_contrast = f"(FROM {self.workspace.table(key)} WHERE contrast = {contrast:d})"
        found = self._in_order("t0.*", of_contrast).filter(rows)
        return inputs.Weights(_numbers(found["propensity"]), _numbers(found["weight"]), found["group"].to_numpy())


def is_binary(trait: CovariatePlan) -> bool:
    return trait.rule is not None and not isinstance(trait.rule, rules.Number)


def _numbers(column: Any) -> inputs.Floats:
    return np.asarray(column.fill_null(float("nan")), dtype=np.float64)


def _flags(column: Any) -> inputs.Flags:
    return np.asarray(column.fill_null(False), dtype=np.bool_)


def _risk(rows: Mapping[str, Any], method: Method, competing: Sequence[str]) -> inputs.FollowUp:
    def ended_by(*reasons: str) -> inputs.Flags:
        return _flags(pc.is_in(rows["ended_by"], pa.array(reasons)))

    start, longest = pc.max(rows["lag"]).as_py() or 0, pc.max(rows["horizon_days"]).as_py()
    days = _numbers(rows["days"].fill_null(0.0)) + start
    return inputs.FollowUp(
        at_risk=_flags(rows["at_risk"]),
        time=days,
        event=_flags(rows["event"]),
        competing=ended_by(*competing),
        deviation=np.where(ended_by(*DEVIATIONS), days, np.nan) if method.contrast == "per_protocol" else None,
        horizon=None if longest is None else longest + start,
        start=start,
        completed=ended_by("horizon"),
    )
