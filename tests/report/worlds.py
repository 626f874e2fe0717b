"""Simulated patients and the dossier of a study on them, made with the real estimators and no database."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH, Code, Concept
from vtharness.contracts.dossier import Dossier
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.estimates import Method, Trim
from vtharness.contracts.findings import PRIMARY, Balanced, Compared, Ended, Findings, Scenario, Sensitivity
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import (
    AnalysisPlan,
    CohortPlan,
    CovariatePlan,
    CriterionPlan,
    EligibilityPlan,
    EndingPlan,
    OnsetPlan,
    OutcomePlan,
)
from vtharness.contracts.protocol import Arm, Criterion, FirstUse, Protocol
from vtharness.contracts.study import Contracts, FlagNotes, Inputs, Manifest, Results, Revision, State, Step
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.estimation import inputs
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects

HORIZON = 90
WEIGHTED = Method(adjustment="weighting")
WHEN = datetime(2026, 1, 2, 3, 4, tzinfo=UTC)
_BLEEDING = Concept(domain="diagnosis", name="bleeding", codes=(Code(system="ICD10CM", code="K92"),))
_FRACTURE = Concept(domain="diagnosis", name="fracture", codes=(Code(system="ICD10CM", code="S72"),))
_OUTCOMES = {
    "O1": ("Bleeding within 90 days", "primary", (_BLEEDING,)),
    "O2": ("Bleeding or death within 90 days", "secondary", (_BLEEDING, DEATH)),
    "O3": ("Hip fracture within 90 days", "negative_control", (_FRACTURE,)),
}


def _exists(concepts, days=None):
    start = Bound(offset=Duration(amount=-days, unit="days"), inclusive=True) if days else None
    window = Window(start=start, end=Bound(inclusive=False)) if days else None
    return rules.Exists(events=rules.Events(concepts=concepts, window=window))


def _drug(name):
    return (Concept(domain="drug", name=name),)


def _aged(years):
    return rules.Compare(value=rules.Age(), test=(rules.Range(lower=rules.Limit(value=years, inclusive=True)),))


@dataclass
class World:
    """Every array has one element per patient of the base cohort. `rare` is how likely a group is to be small."""

    seed: int = 0
    size: int = 3_000
    arms: tuple = ("Alphamab", "Betanol")
    criteria: int = 4
    outcomes: tuple = ("O1",)
    has_covariates: bool = True
    has_subgroups: bool = False
    has_sensitivity: bool = False
    method: Method = WEIGHTED
    second: str | None = None
    """The contrast of a second variant, in which patients are censored when they stop treatment."""
    is_blind: bool = False
    rare: float = 0
    empty: tuple = ()
    control_effect: float = 1
    suffix: str = ""
    scenarios: dict = field(default_factory=dict)

    def __post_init__(self):
        self.chance = chance = np.random.default_rng(self.seed)
        n, age = self.size, chance.integers(40, 90, self.size)
        treated = chance.random(n) < 1 / (1 + np.exp((65 - age) / 25)) * (len(self.arms) - 1) / len(self.arms) * 2
        self.arm = np.where(treated, chance.integers(0, len(self.arms) - 1, n), len(self.arms) - 1)
        self.arm[np.isin(self.arm, self.empty)] = -1
        self.ids = [f"I{k + 1}" if k < 2 else f"E{k - 1}" for k in range(self.criteria)]
        self.unknown, self.met, self.passed, self.policy = {}, {}, {}, {}
        for name in self.ids:
            is_inclusion, share = name[0] == "I", 0.5 / max(self.criteria, 4)
            self.policy[name] = str(chance.choice(["pass", "fail"]))
            self.unknown[name] = unknown = self._some(share / 2) & (name == "I2" or chance.random() < self.rare)
            fails = self._some(share)
            self.met[name] = (fails != is_inclusion) & ~unknown
            self.passed[name] = np.where(unknown, self.policy[name] == "pass", ~fails)
        self.eligible = self._eligible(self.ids)
        old = age >= 70
        self.missing = {"Creatinine": self._some(0.15)}
        self.missing["Anaemia"] = self.missing["Creatinine"] | self._some(0.1)
        self.binary = {"Aged 70 or older": old, "Aged 60 or older": old | self._some(0.3)}
        self.binary |= {"Diabetes": self._some(0.3), "Anaemia": self._some(0.4) & ~self.missing["Anaemia"]}
        self.values = {"Age": age.astype(float), "Creatinine": chance.lognormal(0, 0.3, n)}
        self.values |= {name: flags.astype(float) for name, flags in self.binary.items()}
        for name, flags in self.missing.items():
            self.values[name][flags] = np.nan
        smokes = self._some(0.4)
        self.subgroups = {"Smokers": smokes, "Non-smokers": ~smokes} if self.has_subgroups else {}
        self._follow(age)

    def _some(self, share):
        if self.chance.random() < self.rare:
            share = self.chance.integers(1, 30) / max(self.size, 30)
        return self.chance.random(self.size) < share

    def _eligible(self, ids):
        return np.all([self.arm >= 0, *(self.passed[name] for name in ids)], axis=0)

    def _follow(self, age):
        def days(flags):
            return np.where(flags, self.chance.integers(1, HORIZON, self.size), np.inf)

        is_treated = self.arm == 0
        bleeding = days(
            self._some(0.5) & (self.chance.random(self.size) < (age - 20) / 90 * np.where(is_treated, 0.8, 1))
        )
        fracture = days(self._some(0.1 * np.where(is_treated, self.control_effect, 1)))
        death, leaving = days(self._some(0.08)), days(self._some(0.15))
        self.at_risk = ~self._some(0)
        self.ended, self.days = {}, {}
        for name, event in {"O1": bleeding, "O2": np.minimum(bleeding, death), "O3": fracture}.items():
            moments = np.array([event, death, leaving, np.full(self.size, HORIZON)])
            self.ended[name] = np.array(["outcome", "death", "end of observation", "horizon"])[moments.argmin(0)]
            self.days[name] = moments.min(0)
        self.variants = {PRIMARY: self.method if self.has_covariates else Method()}
        if self.second:
            self.variants[self.second] = self.variants[PRIMARY].model_copy(update={"contrast": self.second})
            stopping = days(self._some(0.3))
            for name in _OUTCOMES:
                self.ended[name, self.second] = np.where(stopping < self.days[name], "stopping", self.ended[name])
                self.days[name, self.second] = np.minimum(stopping, self.days[name])

    def followed(self, outcomes):
        """Each outcome and variant, with its key in `ended` and `days`."""
        return [(name, one, name if one == PRIMARY else (name, one)) for one in self.variants for name in outcomes]

    def by_arm(self, flags):
        return {name: int((flags & (self.arm == place)).sum()) for place, name in enumerate(self.arms)}

    def findings(self, eligible, outcomes, subgroups):
        designs, comparisons, kept = [], [], {}
        for subgroup, members in {None: True, **subgroups}.items():
            for place, arm in enumerate(self.arms[:-1]):
                rows = eligible & members & np.isin(self.arm, (place, len(self.arms) - 1))
                covariates = [
                    inputs.Covariate(name + self.suffix, values[rows], name in self.binary)
                    for name, values in self.values.items()
                ]
                patients = inputs.Patients(self.arm[rows] == place, tuple(covariates) * self.has_covariates)
                pair = {"arm": arm, "comparator": self.arms[-1], "subgroup": subgroup and subgroup + self.suffix}
                designed, weights = design(patients, self.method)
                designs.append(Balanced(**pair, design=designed))
                kept[arm, subgroup] = np.zeros(self.size, bool)
                kept[arm, subgroup][rows] = weights.weight > 0 if weights.weight.any() else True
                for name, variant, key in self.followed(outcomes):
                    ended, days = self.ended[key][rows], self.days[key][rows]
                    deviation = np.where(ended == "stopping", days, np.nan) if variant == "per_protocol" else None
                    follow_up = inputs.FollowUp(
                        self.at_risk[rows], days, ended == "outcome", ended == "death", deviation, horizon=HORIZON
                    )
                    method = self.method.model_copy(update={"contrast": self.variants[variant].contrast})
                    found = effects(patients, follow_up, method, designed, weights)
                    checks = (*designed.diagnostics, found.power.diagnostic)
                    comparisons.append(
                        Compared(
                            **pair,
                            variant=variant,
                            outcome_id=name,
                            power=found.power,
                            diagnostics=checks,
                            effects=found,
                        )
                    )
        endings = [
            Ended(variant=variant, outcome_id=name, arm=arm, reason=str(reason), at_risk=at_risk, n_patients=count)
            for name, variant, key in self.followed(outcomes)
            for reason in np.unique(self.ended[key])
            for at_risk in (True, False)
            for arm, count in self.by_arm(eligible & (self.ended[key] == reason) & (self.at_risk == at_risk)).items()
            if count
        ]
        return Findings(designs=designs, comparisons=comparisons, endings=endings), kept

    def contracts(self):
        arms = [
            Arm(name=name, text=f"A dose of {name}", events=rules.Events(concepts=_drug(name))) for name in self.arms
        ]
        criteria = [
            Criterion(
                id=name,
                order=place + 1,
                text=f"Drug number {place} in the {30 * (place % 12 + 1)} days before time zero{self.suffix}",
                rule=_exists(_drug(f"drug {place}{self.suffix}"), 30 * (place % 12 + 1)),
            )
            for place, name in enumerate(self.ids)
        ]
        outcomes = [
            Outcome(
                id=name,
                text=text + self.suffix,
                role=role,
                rule=_exists(concepts),
                horizon=Duration(amount=HORIZON, unit="days"),
            )
            for name, (text, role, concepts) in _OUTCOMES.items()
            if name in self.outcomes
        ]
        known = {"Age": rules.Age(), "Aged 70 or older": _aged(70), "Aged 60 or older": _aged(60)}

        def traits(names):
            return [
                CovariatePlan(
                    id=f"C{place}", text=name + self.suffix, rule=known.get(name) or _exists(_drug(name), 365)
                )
                for place, name in enumerate(names)
            ]

        analysis = AnalysisPlan(
            outcomes=[
                OutcomePlan(
                    outcome=one,
                    found_by=OnsetPlan(id=one.id, rule=one.rule, start=Bound(inclusive=False)),
                    endings=[EndingPlan(at="stopping")] * bool(self.second),
                )
                for one in outcomes
            ],
            primary_id="O1" if "O1" in self.outcomes else None,
            covariates=traits(self.values) * self.has_covariates,
            subgroups=traits(self.subgroups),
            variants=self.variants,
        )
        return Contracts(
            protocol=Protocol(
                title=f"A simulated study{self.suffix}",
                arms=arms,
                time_zero=FirstUse(),
                criteria=criteria,
                outcomes=outcomes,
            ),
            grounding=Grounding(packs=("clinical", "/home/someone/packs/our-site"), bindings={}, concepts=()),
            cohort=CohortPlan(arms=arms, time_zero=FirstUse(), clock="date"),
            eligibility=EligibilityPlan(
                criteria=[
                    CriterionPlan(id=one.id, text=one.text, rule=one.rule, if_unknown=self.policy[one.id])
                    for one in criteria
                ]
            ),
            analysis=analysis if outcomes else AnalysisPlan(),
        )

    def sensitivity(self, planned):
        headlines = planned.headlines("O1") if planned else ()
        rows = [
            Scenario(kind="as planned", change="as planned", eligible=self.by_arm(self.eligible), headlines=headlines)
        ]
        for name in self.ids:
            self.scenarios[name] = eligible = self._eligible([other for other in self.ids if other != name])
            headlines = self.findings(eligible, ["O1"], {})[0].headlines("O1") if planned else ()
            rows.append(
                Scenario(
                    kind="criterion dropped",
                    about=name,
                    change=f"without it{self.suffix}",
                    eligible=self.by_arm(eligible),
                    headlines=headlines,
                )
            )
        return Sensitivity(scenarios=rows)

    def dossier(self):
        steps = [Step(criterion_id=None, remaining=self.by_arm(self._eligible([])))]
        for place, name in enumerate(self.ids, start=1):
            counts = {kind: self.by_arm(getattr(self, kind)[name]) for kind in ("met", "unknown", "passed")}
            steps.append(Step(criterion_id=name, remaining=self.by_arm(self._eligible(self.ids[:place])), **counts))
        self.left_out = {"qualifies for two arms": int(self._some(0.05).sum())}
        results = Results(
            cohort="key", flags={}, left_out=self.left_out, notes=dict.fromkeys(self.ids, FlagNotes()), steps=steps
        )
        state = State(
            inputs=Inputs(protocol="/home/someone/protocol.md", document="d0c", source="/srv/records", packs=()),
            manifest=Manifest(versions={"vtharness": "0.1.0"}, skills={}, tables={}),
            graph={},
            contracts=self.contracts(),
            results=results,
        )
        revision = Revision(
            number=1, at=WHEN, by="ana", why="Ran protocol.md", hash="a" * 24, undoes_to=None, state=state
        )
        findings, self.kept = (
            self.findings(self.eligible, self.outcomes, self.subgroups) if self.outcomes else (None, {})
        )
        return Dossier(
            revision=revision,
            history=(revision,),
            approval=None,
            approvals=(),
            stale=(),
            findings=findings.blinded() if self.is_blind else findings,
            sensitivity=self.sensitivity(findings) if self.has_sensitivity else None,
            sql={"cohort.sql": f"SELECT 'one{self.suffix}'"},
        )


def awkward(seed):
    """A study of any size and method, in which many groups are small."""
    chance = np.random.default_rng(seed)
    methods = (
        WEIGHTED,
        Method(adjustment="matching"),
        Method(adjustment="weighting", trim=Trim(lower=0.25, upper=0.75)),
        Method(adjustment="overlap", missing="complete_case"),
    )
    return World(
        seed=seed,
        size=int(chance.choice([30, 80, 200, 600, 2_000])),
        arms=("Alphamab", "Gammastat", "Betanol")[int(chance.random() < 0.8) :],
        criteria=int(chance.choice([2, 4, 8])),
        outcomes=("O1", "O2")[: chance.integers(1, 3)],
        has_subgroups=chance.random() < 0.4,
        has_sensitivity=chance.random() < 0.4,
        method=methods[seed % len(methods)],
        second="per_protocol" if seed % 3 == 1 else None,
        is_blind=seed % 7 == 5,
        rare=chance.choice([0.2, 0.5, 0.8]),
    )
