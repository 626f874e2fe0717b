"""Which bindings give each family of generated covariates, and which of their rows are left out."""

from collections.abc import Iterable

from vtharness.contracts import method_words
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding, Filter, kinds_of
from vtharness.contracts.concepts import DEATH, ICD, Concept
from vtharness.contracts.endpoints import Category
from vtharness.contracts.generated import Family, FamilyPlan, Generated, GeneratedPlan, Rows, usual_families
from vtharness.contracts.grounding import Candidate, Grounding, Selector
from vtharness.contracts.hindsight import reads_the_future
from vtharness.contracts.plans import UNPLANNED, CohortPlan
from vtharness.contracts.questions import NO_ESTIMATE
from vtharness.contracts.rules import Events, Record
from vtharness.contracts.time import BEFORE
from vtharness.roles.filled import in_any_row
from vtharness.roles.ground import uses_hours
from vtharness.roles.loop import Subject
from vtharness.roles.supplies import Supplier

NOT_BEFORE = "It reads past time zero, where treatment may already have changed it. End its window at time zero."
# How the topic of each choice about them ends.
OF_THEM = "generated covariates"

_WITHOUT = "go on without them"
_FACTS = {"age_group": {"birth_date", "birth_year"}, "sex": {"sex"}, "race": {"race"}}


def families_of(asked: Generated) -> list[Family]:
    """Each with a window, if it is of the record."""
    return list(
        dict.fromkeys(
            one.model_copy(update={"window": None if one.is_of_the_person else one.window or BEFORE})
            for one in asked.families or usual_families()
        )
    )


def plan_category(subject: Subject, name: str, of: Category, grounding: Grounding, cohort: CohortPlan) -> FamilyPlan:
    plan = _Planner(grounding, cohort, []).family(Family(of=of.of))
    if not plan:
        raise subject.block(of.of, f"The skills do not say where this site records {of.of}, or the source lacks it.")
    return plan.model_copy(update={"name": name})


def _of_the_arms(cohort: CohortPlan) -> list[Concept]:
    """Their own events, and those around them that tell the arms apart."""
    around = [find(arm.events.near, Concept) for arm in cohort.arms]
    telling = [one for found in around for one in found if any(one not in others for others in around)]
    return [*(one for arm in cohort.arms for one in arm.events.concepts), *telling]


def plan_generated(subject: Subject, asked: Generated, grounding: Grounding, cohort: CohortPlan) -> GeneratedPlan:
    families = families_of(asked)
    for one in (one for one in families if one.window):
        if reads_the_future(Events(concepts=(DEATH,), window=one.window), cohort.time_zero, cohort.clock):
            raise subject.block("window", f"{method_words.family(one).capitalize()}: {NOT_BEFORE}")
    concepts = list(dict.fromkeys([*map(in_any_row, _of_the_arms(cohort)), *asked.without]))
    planner = _Planner(grounding, cohort, concepts)
    plans = tuple({one.family: one for one in map(planner.family, families) if one}.values())
    if not plans:
        raise subject.block("source", f"This site can supply none of them. {_listed(planner.lacking)}")
    if not asked.families:
        subject.note(f"families of {OF_THEM}", "the usual ones", "default")
    elif any(not one.window and not one.is_of_the_person for one in asked.families):
        subject.note(f"window of {OF_THEM}", "at any time before time zero", "default")
    if planner.lacking and asked.families:
        why = f"This site cannot supply some of the generated covariates. {_listed(planner.lacking)}"
        subject.ask(f"{UNPLANNED}: some {OF_THEM}", why, (_WITHOUT, NO_ESTIMATE), _WITHOUT, is_exact=True)
    for topic, reasons in (("gaps in", planner.lacking), ("limits of", planner.limits)):
        if reasons:
            subject.note(f"{topic} {OF_THEM}", _listed(reasons), "skill")
    read = [name for one in plans for name in one.fields]
    stays = Supplier(subject, grounding, cohort.traits).supplies([one.family for one in plans])
    return GeneratedPlan(
        families=plans,
        without=tuple(
            Rows(binding=one.binding, selector=_widest(one))
            for concept in concepts
            for one in planner.candidates(concept)
            if one.binding in read
        ),
        left_out=tuple(one.name for one in concepts),
        stays={
            one.concept.name: tuple(Rows(binding=feed.binding, selector=feed.selector) for feed in one.feeds)
            for one in stays
        },
        lookups=tuple(dict.fromkeys(name for one in plans for name in planner.lookups(one))),
        **({} if asked.rarest is None else {"rarest": asked.rarest}),
    )


def _listed(reasons: dict[str, list[str]]) -> str:
    return " ".join(f"{why[0].upper()}{why[1:]}: {'; '.join(names)}." for why, names in reasons.items())


def _widest(one: Candidate) -> Selector:
    """With the names that have only a brand of it."""
    names = sorted({*one.selector.values.get("name", ()), *(found.label for found in one.brand_only)})
    return (
        one.selector.model_copy(update={"values": one.selector.values | {"name": tuple(names)}})
        if names
        else one.selector
    )


class _Planner:
    def __init__(self, grounding: Grounding, cohort: CohortPlan, left_out: list[Concept]) -> None:
        self._grounding, self._cohort, self._left_out = grounding, cohort, left_out
        self.lacking: dict[str, list[str]] = {}
        """By reason: the families that cannot be had."""
        self.limits: dict[str, list[str]] = {}
        """And the bindings that give less than was asked."""

    def candidates(self, concept: Concept) -> list[Candidate]:
        grounded = self._grounding.of(concept)
        return [one for one in grounded.candidates if not one.missing] if grounded else []

    def lookups(self, plan: FamilyPlan) -> Iterable[str]:
        for name in plan.fields:
            if (lookup := self._grounding.bindings[name].lookup) and plan.family.of != "visit_count":
                yield from filter(None, (lookup.vocabulary, name in plan.grouped and lookup.ancestry))

    def family(self, family: Family) -> FamilyPlan | None:
        bindings, said = self._grounding.bindings, method_words.family(family)
        if family.of in ("year", "month"):
            if any("shifted_dates" in bindings[name].caveats for name in self._cohort.bindings):
                _add(self.lacking, "this site shifts each patient's dates", said)
                return None
            return FamilyPlan(family=family)
        faults = {name: self._fault(family, name) for name, one in bindings.items() if self._suits(family, one)}
        usable = [name for name, fault in faults.items() if not fault]
        if not usable:
            _add(self.lacking, next(filter(None, faults.values()), "the skills know no such records"), said)
            return None
        for name in (name for name in faults if not family.is_of_the_person):
            if limit := faults[name] or self._limit(family, name):
                _add(self.limits, limit, name)
        grouped = tuple(name for name in usable if family.grouped and self._has_groups(name))
        return FamilyPlan(
            family=family.model_copy(update={"grouped": bool(grouped)}),
            fields={name: self._grounding.filled[name] for name in usable},
            grouped=grouped,
        )

    def _suits(self, family: Family, binding: Binding) -> bool:
        fits = all(self._cohort.traits.get(topic, option) == option for topic, option in binding.traits.items())
        return binding.kind == family.kind and fits and (binding.kind != "drug" or self._record in binding.records)

    @property
    def _record(self) -> Record:
        """Drugs are read as the arms' are, or else as doses given."""
        offered = [record for one in self._grounding.bindings.values() for record in one.records]
        return next(
            iter(
                [
                    *(one for arm in self._cohort.arms for one in arm.events.records),
                    *sorted(offered, key="given".__ne__),
                ]
            )
        )

    @property
    def _tables_of_drugs(self) -> set[str]:
        """Those that hold nothing else."""
        drugs = (one for one in self._grounding.bindings.values() if one.kind == "drug")
        return {one.table.casefold() for one in drugs if not any(isinstance(step, Filter) for step in one.steps)}

    def _fault(self, family: Family, name: str) -> str | None:
        binding, fields = self._grounding.bindings[name], set(self._grounding.filled.get(name, ()))
        if family.is_of_the_person:
            return None if "patient" in fields and fields & _FACTS[family.of] else "it is not recorded"
        needed = [{"patient"}, {"time"}, *[{"code", "name"}] * (family.of != "visit_count")]
        if not all(fields & one for one in needed):
            return "the source lacks the table or its columns"
        if binding.lookup and not {"concept", "name"} <= set(self._grounding.filled[binding.lookup.vocabulary]):
            return "the source lacks the vocabulary"
        wanted = {"position": family.primary, "value": family.of == "measurement_value"}
        wanted["end"] = bool(family.window and family.window.holds in ("end", "throughout"))
        if absent := [field for field, is_wanted in wanted.items() if is_wanted and field not in fields]:
            return f"no {absent[0]} is recorded"
        if uses_hours(family) and "date" in (binding.clock, self._cohort.clock):
            return "the window is in hours, and there are only dates"
        if binding.kind != "drug" and binding.table.casefold() in self._tables_of_drugs:
            return "its rows are drugs, the study's among them"
        for concept in (one for one in self._left_out if one.domain == "drug" and binding.kind in kinds_of(one)):
            if all(one.binding != name for one in self.candidates(concept)):
                return f"{concept.name} cannot be found there, to be left out"
        return None

    def _limit(self, family: Family, name: str) -> str | None:
        binding = self._grounding.bindings[name]
        if family.grouped and not self._has_groups(name):
            return "no hierarchy is known, so nothing is grouped"
        if "coded_at_discharge" in binding.caveats:
            return "coded at discharge, so only admissions that ended by time zero count"
        if (self._cohort.clock, binding.clock) == ("timestamp", "date"):
            return "dated without a time, so the day of time zero does not count"
        return None

    def _has_groups(self, name: str) -> bool:
        binding = self._grounding.bindings[name]
        if not binding.lookup:
            return bool(binding.searchable & set(ICD))
        is_empty = any(one.without_descendants for concept in self._left_out for one in self.candidates(concept))
        return not is_empty and {"ancestor", "descendant"} <= set(
            self._grounding.filled.get(binding.lookup.ancestry or "", ())
        )


def _add(reasons: dict[str, list[str]], why: str, name: str) -> None:
    reasons[why] = list(dict.fromkeys([*reasons.get(why, ()), name]))
