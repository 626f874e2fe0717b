"""All that the report's templates may show. Counts reach them only through the guard."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from vtharness.contracts.dossier import Dossier
from vtharness.contracts.endpoints import DEVIATIONS
from vtharness.contracts.estimates import Estimate, Method
from vtharness.contracts.findings import PRIMARY, Headline
from vtharness.report.estimates import excludes_one
from vtharness.report.page import implementation, results, wording
from vtharness.report.page.baseline import Baseline, baselines
from vtharness.report.page.counts import NOBODY, Count, Guard
from vtharness.report.page.flow import flow
from vtharness.report.page.plots import Tree
from vtharness.report.page.results import WITHHELD, Contrast, Endings, Outcomes
from vtharness.report.page.scenarios import Varied, event_rates, varied
from vtharness.report.page.spans import Span
from vtharness.report.page.variants import Named, named
from vtharness.report.warnings import warnings

LEFT_OUT = {
    "incomplete": "A covariate is missing",
    "no_counterpart": "No counterpart in the other arm",
    "trimmed": "Trimmed for an extreme score",
    "unmatched": "Not matched",
}
_FEW_CONTROLS = 5


class Document:
    def __init__(self, dossier: Dossier, guard: Guard) -> None:
        state, findings = dossier.revision.state, dossier.findings and dossier.findings.without_named()
        assert state.contracts and state.results
        self.dossier, self.guard, self.contracts, self._results = dossier, guard, state.contracts, state.results
        self.protocol, self.plan = state.contracts.protocol, state.contracts.analysis
        self.arms = state.contracts.cohort.arm_names
        self.method = self.plan.variants.get(PRIMARY)
        self.is_blind = bool(findings and findings.hidden)
        self.outcomes = {one.outcome.id: one.outcome for one in self.plan.outcomes}
        self._planned = {one.outcome.id: one for one in self.plan.outcomes}
        self.flow = flow(state.results, state.contracts.eligibility, guard)
        self.baselines: dict[str, Baseline] = {}
        self.contrasts: list[Contrast] = []
        self.endings: list[Endings] = []
        if findings:
            self.baselines = baselines(findings.designs, self.plan, self.flow.eligible, guard)
            outcomes = Outcomes(findings, self.plan, self.baselines, guard)
            self.contrasts = outcomes.contrasts
            self.endings = [one for one in outcomes.endings if self.is_detailed(one.outcome_id)]

    @cached_property
    def parts(self) -> dict[str, list[implementation.Part]]:
        return implementation.parts(self.contracts, self.guard)

    def is_detailed(self, outcome_id: str) -> bool:
        """Many negative controls have one row each, and no more."""
        controls = [name for name, one in self.outcomes.items() if one.role == "negative_control"]
        return len(controls) <= _FEW_CONTROLS or outcome_id not in controls

    @property
    def covariates(self) -> list[str]:
        """In a few words each."""
        many = self.plan.generated
        names = [*(one.text for one in self.plan.covariates), *(one.name for one in (many.families if many else ()))]
        return [*filter(None, names), *["those generated from the records"] * bool(many and many.is_large_scale)]

    @property
    def primary(self) -> list[Contrast]:
        """One for each arm but the reference, or none if no primary outcome is computed."""
        return [one for one in self.whole if (one.variant, one.outcome_id) == (PRIMARY, self.plan.primary_id)]

    @property
    def whole(self) -> list[Contrast]:
        return [one for one in self.contrasts if not one.subgroup]

    @property
    def effects(self) -> list[Contrast]:
        return [one for one in self.whole if one.results and not self.is_control(one)]

    @property
    def controls(self) -> list[Contrast]:
        return [one for one in self.whole if one.results and self.is_control(one)]

    @property
    def suspect_controls(self) -> list[Contrast]:
        return [one for one in self.controls if excludes_one(one.main.ratio)]

    def plotted_controls(self, one: Contrast) -> list[Estimate]:
        """Those of its estimates that the page shows."""
        alike = [each for each in self.controls if (each.variant, each.arm) == (one.variant, one.arm)]
        found = (each.main.measures.get(one.main.measure) for each in alike)
        return [each for each in found if each and each.estimate and not isinstance(each, Span)]

    @property
    def names_a_primary(self) -> bool:
        return any(one.role in ("primary", None) for one in self.protocol.outcomes)

    def role(self, outcome_id: str) -> str:
        if outcome_id == self.plan.primary_id:
            return "primary"
        return "negative-control" if self.outcomes[outcome_id].role == "negative_control" else "secondary"

    def contrast(self, variant: str, outcome_id: str) -> str:
        return self.plan.contrast_of(variant, self._planned[outcome_id]).replace("_", " ")

    def followed(self, contrast: str) -> list[str]:
        """The outcomes that some variant compares in this way."""
        return [
            name for name in self.outcomes if any(self.contrast(one, name) == contrast for one in self.plan.variants)
        ]

    def competing(self, variant: str, outcome_id: str) -> list[str]:
        return results.competing(self.plan, variant, outcome_id)

    def discharges(self, competes: bool) -> list[str]:
        """The outcomes for which a discharge is a competing event, or else censors."""
        return [
            name
            for name, outcome in self.outcomes.items()
            if any(one.at not in DEVIATIONS and one.competes == competes for one in outcome.censoring)
        ]

    @property
    def summary_method(self) -> Method | None:
        """With the contrast of the primary outcome, which may not be that of the others."""
        if not (self.method and self.plan.primary):
            return self.method
        return self.method.model_copy(update={"contrast": self.plan.contrast_of(PRIMARY, self.plan.primary)})

    def is_control(self, one: Contrast) -> bool:
        return self.outcomes[one.outcome_id].role == "negative_control"

    def subgroups(self, whole: Contrast) -> list[Contrast]:
        key = (whole.variant, whole.outcome_id, whole.arm)
        return [one for one in self.contrasts if one.subgroup and (one.variant, one.outcome_id, one.arm) == key]

    def threshold(self, name: str) -> str | None:
        listed = self.dossier.findings.comparisons if self.dossier.findings else ()
        found = next((one for compared in listed for one in compared.diagnostics if one.name == name), None)
        if not found:
            return None
        limit = f"{found.threshold:.0%}" if name == "equipoise" else f"{found.threshold:g}"
        return f"{found.passes_if.replace('_', ' ')} {limit}"

    @property
    def afterwards(self) -> dict[str, list[tuple[str, Count]]]:
        """For the flow chart. The reference arm has a line for each arm that it is compared with."""
        found: dict[str, list[tuple[str, Count]]] = {}
        for one in self.primary or {each.arm: each for each in reversed(self.whole)}.values():
            baseline = self.baselines[one.arm]
            for arm in (one.arm, one.comparator):
                against = f", with {one.arm}" * (arm == one.comparator and len(self.arms) > 2)
                lines = [(LEFT_OUT[why], counts[arm]) for why, counts in baseline.left_out.items()]
                lines = [line for line in lines if line[1] != NOBODY]
                lines += [(f"Analysed for {one.outcome_id}", one.main.sides[arm].patients)] if one.results else []
                found.setdefault(arm, []).extend((words + against, count) for words, count in lines)
        return found

    @cached_property
    def scenarios(self) -> list[Varied]:
        if not (found := self.dossier.sensitivity):
            return []
        withheld = self._withheld({one.outcome_id for one in found.scenarios[0].headlines})
        return varied(
            found.model_copy(update={"hidden": found.hidden or self.is_blind}), self.guard, self.flow, withheld
        )

    def event_rates(self, first: Headline) -> list[tuple[str, dict[str, results.Side]]]:
        key = (PRIMARY, first.outcome_id, first.arm)
        shown = [one for one in self.whole if one.results and (one.variant, one.outcome_id, one.arm) == key]
        return event_rates(self.scenarios, self.guard, first.arm, shown[0].main.sides) if shown else []

    @cached_property
    def variants(self) -> list[Named]:
        found = self.dossier.findings
        return named(found, self.guard, self.flow, self._withheld({found.primary_id})) if found else []

    def _withheld(self, outcomes: Collection[str | None]) -> list[str]:
        """The treated arms whose estimate of these is withheld, or is a range."""
        listed = [one for one in self.whole if one.results and one.variant == PRIMARY and one.outcome_id in outcomes]
        return [one.arm for one in listed if one.main.ratio == WITHHELD or isinstance(one.main.ratio, Span)]

    @cached_property
    def warnings(self) -> list[str]:
        """Passages that were set aside stand under the assumptions."""
        protocol = self.protocol.model_copy(update={"set_aside": ()})
        listed = warnings(self.contracts.model_copy(update={"protocol": protocol}), self._results)
        return [self.guard.in_text(one) for one in listed]

    @property
    def packs(self) -> list[str]:
        return [PurePath(pack).name for pack in self.contracts.grounding.packs]

    @property
    def hashes(self) -> dict[str, str]:
        """The hash of a table of counts would let a reader try every value in its ranges."""
        if self.guard.hides:
            return {}
        return self._results.hashes | (self._results.analysed.hashes if self._results.analysed else {})


def subgroup_trees(whole: Contrast, subgroups: Sequence[Contrast]) -> list[Tree]:
    return [
        Tree(
            one.subgroup or "All eligible patients",
            one.main.ratio,
            wording.failures(one.failed),
            is_planned=not one.subgroup,
        )
        for one in (whole, *subgroups)
    ]


@dataclass(frozen=True)
class Forest:
    planned: Headline
    trees: list[Tree]


def forests(scenarios: Sequence[Varied]) -> list[Forest]:
    """One for each treated arm, or several if it would not fit on a page."""
    found = []
    for arm, planned in scenarios[0].headlines.items():
        trees = []
        for one in scenarios:
            if headline := one.headlines.get(arm):
                is_alike = (headline.analysis, headline.measure) == (planned.analysis, planned.measure)
                remark = "" if is_alike else f"{headline.analysis} {wording.MEASURES[headline.measure]}"
                caveat = wording.failures(each.name for each in headline.failed)
                trees.append(Tree(one.label, headline.estimate, caveat, remark, one is scenarios[0]))
        if not any(one.estimate.estimate for one in trees):
            continue
        first, *others = trees
        found += [Forest(planned, [first, *others[at : at + 16]]) for at in range(0, len(others) or 1, 16)]
    return found
