"""From the eligible cohort to its findings. Each step is stored by key, and taken only when its key is new."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pyarrow as pa
from pydantic import TypeAdapter
from sqlglot import exp

from vtharness.compiler import VERSION
from vtharness.compiler.follow_up import COLUMNS, PART, compile_follow_up
from vtharness.compiler.moments import Dated
from vtharness.contracts.base import digest, rewrite
from vtharness.contracts.estimates import ArmResult, Design, Effects, Lasso, Method, Scores
from vtharness.contracts.findings import PRIMARY, Balanced, Compared, Ended, Findings, controls_of
from vtharness.contracts.plans import AnalysisPlan, CohortPlan, CovariatePlan, CriterionPlan, OutcomePlan
from vtharness.contracts.study import Analysed, Results
from vtharness.estimation import inputs
from vtharness.study import generated
from vtharness.study.compute import Computer
from vtharness.study.pairs import Pairs, ended_by, follow_up_of
from vtharness.study.pairs import is_binary as is_binary
from vtharness.study.workspace import Workspace

if TYPE_CHECKING:
    from vtharness.estimation.propensity import Propensity

_STAYS = {"discharge": "discharge", "icu_discharge": "ICU discharge"}
OF_THE_OUTCOME_MODEL = {"model", "ties", "contrast", "death", "conditional", "calibrate"}
_OF_THE_SCORE = {"missing", "splines", "folds"}
_SUBGROUP_ROWS = 20  # Of generated covariates, the least balanced that a subgroup's design keeps.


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
    if plan.generated:
        read = generated.read_generated(computer, key, cohort.clock, plan.generated, keys.generated)
        return keys.model_copy(update={"generated": read})
    return keys


def own_weights(plan: AnalysisPlan, outcome: OutcomePlan, follow_up: str, weights: str) -> str | None:
    """Their key, if sets or strata are made again without the patients who had this outcome before."""
    return digest("own", follow_up, weights) if outcome.had_before and plan.variants[PRIMARY].has_groups else None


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
        traits = [(one.id, one.text, sources.traits.get(one.id)) for one in (*plan.covariates, *plan.subgroups)]
        baseline = digest(eligible, self.arms, traits, sources.generated, plan.generated and plan.generated.rarest)
        weights = digest(baseline, plan.variants[PRIMARY].model_dump(exclude=OF_THE_OUTCOME_MODEL))
        designs = self._designs(baseline, weights)
        follow_up: dict[str, dict[str, str]] = {variant: {} for variant in plan.variants}
        found = []
        for variant, method in plan.variants.items():
            for outcome in plan.outcomes:
                name = outcome.outcome.id
                follow_up[variant][name] = key = self._follow_up(eligible, variant, outcome)
                fitting = method.model_copy(update={"model": "logistic"}) if outcome.outcome.binary else method
                found.append(self._effects(variant, outcome, fitting, key, weights, designs))
        comparisons = [one for part in found for one in part.comparisons]
        findings = Findings(
            primary_id=plan.primary_id,
            designs=designs,
            comparisons=tuple(_calibrated(comparisons) if plan.variants[PRIMARY].calibrate else comparisons),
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
        if sources.generated:
            hashes["generated covariates"] = self._hash(sources.generated, generated.VALUES)
            hashes["their names"] = self._hash(generated.names_key(sources.generated), generated.NAMES)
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

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.workspace, self.arms, self.criteria, self.results, self.plan, self.sources)

    def _designs(self, baseline: str, key: str) -> tuple[Balanced, ...]:
        if self.workspace.has(key) and (known := self.workspace.recall(key)):
            return Findings.model_validate_json(known).designs
        # Imported late, since SciPy is slow to load and most commands fit nothing.
        from vtharness.estimation.design import design

        designs, weights, method = [], [], self.plan.variants[PRIMARY]
        for pair in self._pairs.all:
            of_score = digest(baseline, pair.about, method.model_dump(include=_OF_THE_SCORE))
            found, given = design(pair.patients, method, partial(self._lasso, of_score))
            designs.append(Balanced(**dict(pair.about), design=_abridged(found) if pair.about.subgroup else found))
            weights.append(given)
        self._pairs.put_weights(key, weights)
        self.workspace.remember(key, Findings(designs=tuple(designs)).model_dump_json())
        return tuple(designs)

    def _lasso(self, key: str, patients: inputs.Patients, method: Method) -> "Propensity":
        """The slowest step, which designs that only use the scores otherwise have in common."""
        from vtharness.estimation.lasso import fit_lasso
        from vtharness.estimation.propensity import Propensity

        summary = TypeAdapter(tuple[Scores, Lasso | None])
        if self.workspace.has(key) and (known := self.workspace.recall(key)):
            scores, lasso = summary.validate_json(known)
            logit = self.workspace.db.sql(f"SELECT logit FROM {self.workspace.table(key)} ORDER BY place")
            return Propensity(logit.to_arrow_table()["logit"].to_numpy(), scores, lasso=lasso)
        fitted = fit_lasso(patients, method)
        self.workspace.put(key, pa.table({"place": range(len(fitted.logit)), "logit": fitted.logit}))
        self.workspace.remember(key, summary.dump_json((fitted.scores, fitted.lasso)).decode())
        return fitted

    def _follow_up(self, eligible: str, variant: str, outcome: OutcomePlan) -> str:
        name, sources = outcome.outcome.id, self.sources
        keys = [sources.onsets[name], *sources.endings[name], *sources.details.get(name, ())]

        # The keys stand for the plans that they hold the results of.
        window = outcome.outcome.model_dump(exclude={"id", "text", "role"})
        applied = [one.at for one in self.plan.endings_in(variant, outcome)]
        key = digest(eligible, keys, window, applied, outcome.if_dead, outcome.parts, bool(outcome.provided))
        if not self.workspace.has(key):
            assert self._pairs.eligible
            query = follow_up_query(self.plan, variant, outcome, [self.workspace.table(one) for one in keys])
            rows = self.workspace.db.sql(query.sql("duckdb", copy=False))
            self.workspace.put(key, rows.to_arrow_table())
        return key

    def _effects(
        self, variant: str, plan: OutcomePlan, method: Method, follow_up: str, weights: str, designs: Sequence[Balanced]
    ) -> Findings:
        outcome = plan.outcome.id
        competing = [_STAYS[one.at] for one in plan.outcome.censoring if one.competes]
        competing += ["death"] * (method.death == "competing" or not competing)
        method = method.model_copy(update={"death": "competing"}) if competing != ["death"] else method
        is_control = plan.outcome.role == "negative_control"
        key = digest(
            variant, outcome, is_control, method.model_dump(exclude={"calibrate"}), competing, follow_up, weights
        )
        if known := self.workspace.recall(key):
            return Findings.model_validate_json(known)
        from vtharness.estimation.effects import effects

        table = self.workspace.table(follow_up).sql()
        followed, pairs = self._pairs.in_order("t0.*", table), self._pairs.all
        allotted = [(one.design, given) for one, given in zip(designs, self._pairs.weights(weights), strict=True)]
        if plan.had_before:
            allotted = self._narrowed(allotted, ~ended_by(followed, "prior outcome"))
        if own := own_weights(self.plan, plan, follow_up, weights):
            self._pairs.put_weights(own, [given for _, given in allotted])
        comparisons = []
        for pair, (design, given), whole in zip(pairs, allotted, designs, strict=True):
            risk = follow_up_of(followed.filter(pair.rows), method, competing)
            found = effects(pair.patients, risk, method, design, given)
            comparisons.append(
                Compared(
                    **dict(pair.about),
                    variant=variant,
                    outcome_id=outcome,
                    is_control=is_control,
                    has_own_design=bool(own) and design is not whole.design,
                    power=found.power,
                    diagnostics=(*design.diagnostics, found.power.diagnostic),
                    effects=_without_curves(found) if is_control else found,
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

    def _narrowed(
        self, allotted: Sequence[tuple[Design, inputs.Weights]], among: inputs.Flags
    ) -> list[tuple[Design, inputs.Weights]]:
        from vtharness.estimation.design import narrowed

        return [
            (design, given)
            if design.not_estimable or among[pair.rows].all()
            else narrowed(pair.patients, self.plan.variants[PRIMARY], design, given, among[pair.rows])
            for pair, (design, given) in zip(self._pairs.all, allotted, strict=True)
        ]


def _abridged(design: Design) -> Design:
    if not design.generated:
        return design
    rows = design.generated.rows[:_SUBGROUP_ROWS]
    return design.model_copy(update={"generated": design.generated.model_copy(update={"rows": rows})})


def _without_curves(found: Effects) -> Effects:
    """Nothing draws a negative control's, and a study can have a hundred."""
    return rewrite(found, ArmResult, lambda arm: arm.model_copy(update={"curve": None, "at_risk": ()}))


def _calibrated(comparisons: Sequence[Compared]) -> Iterator[Compared]:
    """Each by the controls of its own variant, arm and subgroup."""
    from vtharness.estimation.calibration import calibrate

    for one in comparisons:
        if one.effects and not one.is_control:
            controls = [each.effects.main for each in controls_of(one, comparisons) if each.effects]
            effects = one.effects.model_copy(update={"calibration": calibrate(one.effects.main, controls)})
            one = one.model_copy(update={"effects": effects})
        yield one
