"""The eligible patients as arrays, for each pair of arms that is compared. Each is built once, when first needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from vtharness.compiler.follow_up import ELIGIBLE
from vtharness.contracts import rules
from vtharness.contracts.endpoints import DEVIATIONS
from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import Contrasted
from vtharness.contracts.plans import AnalysisPlan, CovariatePlan, CriterionPlan
from vtharness.contracts.study import Analysed, Results
from vtharness.estimation import inputs
from vtharness.study import generated
from vtharness.study.tally import with_verdicts
from vtharness.study.workspace import Workspace

_WEIGHTS = pa.schema(
    {"contrast": "int64", "patient_id": "string", "propensity": "double", "weight": "double", "group": "int64"}
)


@dataclass(frozen=True)
class Pair:
    about: Contrasted
    rows: inputs.Flags
    """Which of the eligible patients."""
    patients: inputs.Patients


@dataclass
class Pairs:
    workspace: Workspace
    arms: Sequence[str]
    criteria: Sequence[CriterionPlan]
    results: Results
    plan: AnalysisPlan
    sources: Analysed

    def __post_init__(self) -> None:
        self._weights: dict[str, list[inputs.Weights]] = {}

    @cached_property
    def eligible(self) -> str:
        """The name of their table."""
        everyone = with_verdicts(self.workspace, self.results.cohort, self.criteria, self.results.flags)
        self.workspace.db.execute(
            f"""CREATE OR REPLACE TABLE {ELIGIBLE} AS
            SELECT patient_id, arm, index_time FROM ({everyone}) WHERE eligible ORDER BY patient_id"""
        )
        return ELIGIBLE

    def in_order(self, columns: str, *tables: str) -> pa.Table:
        """One row for each eligible patient, always in the same order."""
        joins = "".join(
            f" LEFT JOIN {name} AS t{place} ON t{place}.patient_id = e.patient_id" for place, name in enumerate(tables)
        )
        query = f"SELECT {columns} FROM {self.eligible} AS e{joins} ORDER BY e.rowid"
        return self.workspace.db.sql(query).to_arrow_table()

    @cached_property
    def _baseline(self) -> pa.Table:
        traits = [*self.plan.covariates, *self.plan.subgroups]
        stored = [one.id for one in traits if one.rule]
        cells = [
            f"CAST({f't{stored.index(one.id)}.value' if one.rule else 'year(e.index_time)'} AS DOUBLE) AS {one.id}"
            for one in traits
        ]
        tables = (self.workspace.table(self.sources.traits[name]).sql() for name in stored)
        return self.in_order(", ".join(["e.patient_id", "e.arm", *cells]), *tables)

    @cached_property
    def all(self) -> list[Pair]:
        """Each arm against the reference, in everyone and then in each subgroup."""
        plan, baseline, (*others, reference) = self.plan, self._baseline, self.arms
        named = [inputs.Covariate(one.text, _numbers(baseline[one.id]), is_binary(one)) for one in plan.covariates]
        many = None
        if plan.generated:
            key = self.sources.generated
            categories, many = generated.laid_out(self.workspace, plan.generated, key, self.eligible, len(baseline))
            named += categories
        in_arm = {arm: _is_among(baseline["arm"], arm) for arm in self.arms}
        pairs = []
        for subgroup in (None, *plan.subgroups):
            for arm in others:
                rows = (in_arm[arm] | in_arm[reference]) & (_numbers(baseline[subgroup.id]) == 1 if subgroup else True)
                about = Contrasted(arm=arm, comparator=reference, subgroup=subgroup and subgroup.text)
                pairs.append(Pair(about, rows, inputs.Patients(in_arm[arm], tuple(named), many).take(rows)))
        return pairs

    def put_weights(self, key: str, weights: Sequence[inputs.Weights]) -> None:
        """One for each pair. A study of one arm has none."""
        parts = [_WEIGHTS.empty_table()]
        for place, (pair, found) in enumerate(zip(self.all, weights, strict=True)):
            ids = self._baseline["patient_id"].filter(pair.rows)
            columns = {name: pa.array(cells, from_pandas=True) for name, cells in vars(found).items()}
            parts.append(pa.table({"contrast": np.full(len(ids), place), "patient_id": ids, **columns}, _WEIGHTS))
        self.workspace.put(key, pa.concat_tables(parts))

    def weights(self, key: str) -> list[inputs.Weights]:
        if key not in self._weights:
            table = self.workspace.table(key)
            stored = (
                self.in_order("t0.*", f"(FROM {table} WHERE contrast = {place:d})").filter(pair.rows)
                for place, pair in enumerate(self.all)
            )
            self._weights[key] = [
                inputs.Weights(_numbers(one["propensity"]), _numbers(one["weight"]), one["group"].to_numpy())
                for one in stored
            ]
        return self._weights[key]


def is_binary(trait: CovariatePlan) -> bool:
    return trait.rule is not None and not isinstance(trait.rule, rules.Number)


def _numbers(column: Any) -> inputs.Floats:
    return np.asarray(column.fill_null(float("nan")), dtype=np.float64)


def _flags(column: Any) -> inputs.Flags:
    return np.asarray(column.fill_null(False), dtype=np.bool_)


def _is_among(column: Any, *texts: str) -> inputs.Flags:
    # Imported late, since it is slow to load and a cohort alone does not need it.
    import pyarrow.compute as pc

    return _flags(pc.is_in(column, pa.array(texts)))


def ended_by(rows: Mapping[str, Any], *reasons: str) -> inputs.Flags:
    return _is_among(rows["ended_by"], *reasons)


def follow_up_of(rows: Mapping[str, Any], method: Method, competing: Sequence[str]) -> inputs.FollowUp:
    import pyarrow.compute as pc

    start, longest = pc.max(rows["lag"]).as_py() or 0, pc.max(rows["horizon_days"]).as_py()
    days = _numbers(rows["days"].fill_null(0.0)) + start
    return inputs.FollowUp(
        at_risk=_flags(rows["at_risk"]),
        time=days,
        event=_flags(rows["event"]),
        competing=ended_by(rows, *competing),
        deviation=np.where(ended_by(rows, *DEVIATIONS), days, np.nan) if method.contrast == "per_protocol" else None,
        horizon=None if longest is None else longest + start,
        start=start,
        completed=ended_by(rows, "horizon"),
    )
