"""How the three choosing roles pick, from grounding's candidates, the rows that stand for each concept."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from vtharness.contracts.base import find, rewrite
from vtharness.contracts.bindings import Binding, Kind, kinds_of
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Candidate, Grounding, Scale
from vtharness.contracts.plans import Feed, Supply
from vtharness.contracts.protocol import Arm
from vtharness.contracts.rules import DaysExposed, Dose, Events, Limit, Record, Score
from vtharness.contracts.time import ON_OR_BEFORE, Window
from vtharness.roles import cautions, picking
from vtharness.roles.anchoring import Anchoring
from vtharness.roles.cells import LEAVE_OUT, CellReader
from vtharness.roles.charting import Charting
from vtharness.roles.ground import events_of
from vtharness.roles.loop import KEEP, Subject

T = TypeVar("T")

# Fewer rows than this could all be blank, or at midnight, by chance.
_NO_COINCIDENCE = 20
_EACH, _DAILY = "one dose", "a day"
_ITSELF, _WITHOUT = "use the concept alone", "go on without it"
_RUNNING, _RECENT = "a dose that is running at time zero", "a recent dose"
_AT_TIME_ZERO = Window(start=ON_OR_BEFORE.end, end=ON_OR_BEFORE.end, holds="any_part")
_RECEIVING = (
    "It asks for doses given at time zero. Only an infusion lasts: a tablet or an injection is one moment, and needs "
    'a look-back, which is asked next. For an order that covers time zero, write "on" in place of "receiving".'
)
_RECORD = (
    "It does not say whether {drugs} must have been given or only ordered, and this site records both. "
    "An order is not always followed by a dose."
)


class Supplier:
    def __init__(
        self, subject: Subject, grounding: Grounding, traits: Mapping[str, str], arms: Sequence[Arm] = ()
    ) -> None:
        self._subject, self._grounding, self._traits, self._arms = subject, grounding, traits, arms
        self._timed_only: set[Concept] = set()
        self.charting = Charting(subject, grounding.bindings)
        self._anchoring = Anchoring(subject, self.chosen)

    def with_records(self, part: T, default: Record | None = "given") -> T:
        """`part` with each drug event saying whether it means doses or orders, and what its dose is per."""

        def settled(events: Events) -> Events:
            drugs = [concept for concept in events.concepts if concept.domain == "drug"]
            candidates = [one for drug in drugs for one in self._candidates(drug)]
            candidates = [one for one in candidates if not self._is_excused(one)] or candidates
            offered = [(self._binding(one).records, one.missing) for one in candidates]
            kinds = list(dict.fromkeys(records[0] for records, _ in offered))
            if events.ongoing and not events.era and not events.records:
                each = [events.model_copy(update={"records": (kind,)}) for kind in kinds]
                if lasting := [one.records[0] for one in each if self.has_periods_of_use(one)]:
                    why = "Current use can be read from more than one kind of record at this site."
                    record = self._subject.choose("record", why, lasting) if len(lasting) > 1 else lasting[0]
                    return events.model_copy(update={"records": (record,)})
            if events.ongoing and not events.era and events.records == ("given",) and self._has_infusions(events):
                if self._subject.choose("doses at time zero", _RECEIVING, (_RUNNING, _RECENT)) == _RUNNING:
                    return events.model_copy(update={"ongoing": False, "window": _AT_TIME_ZERO})
            if not offered or any(set(events.records) & set(records) for records, _ in offered):
                if any(len(records) > 1 for records, _ in offered):
                    self._subject.note("record", "this site does not tell orders from doses", "skill")
                return events
            if events.records:
                why = f"It asks for drugs {events.records[0]}, for which the skills name no table."
                record = self._subject.choose("other record", why, kinds)
            elif len(kinds) == 1:
                record = kinds[0]
                is_blurred = len(offered[0][0]) > 1
                self._subject.note(
                    "record", "this site does not tell orders from doses" if is_blurred else record, "skill"
                )
            else:
                neutral = [one for one in find(part, Events) if not one.records]
                names = ", ".join(dict.fromkeys(one.name for one in find(neutral, Concept) if one.domain == "drug"))
                record = self._subject.choose("record", _RECORD.format(drugs=names), kinds, default)
            return events.model_copy(update={"records": (record,)})

        return rewrite(rewrite(part, Events, settled), Dose, self._with_basis)

    def _has_infusions(self, events: Events) -> bool:
        return any("end" in binding.fields and binding.records == ("given",) for _, binding in self.chosen(events))

    def _with_basis(self, dose: Dose) -> Dose:
        if dose.per:
            return dose
        why = "It does not say whether the amount is that of one dose or of a day."
        answer = self._subject.ask("dose per", why, (_EACH, _DAILY), open_to_agents=True)
        return dose.model_copy(update={"per": "day" if answer == _DAILY else "dose"})

    def supplies(self, part: object) -> tuple[Supply, ...]:
        self.charting.read(part)
        read = events_of(part)
        self._anchoring.refuse_circles(part)
        scales = (one.scale for events in read for one, _ in self.chosen(events))
        read += [scale.companion for scale in list(scales) if scale and scale.companion]
        uses: dict[tuple[Concept, tuple[Record, ...]], list[Events]] = {}
        for events in read:
            for concept in events.concepts:
                uses.setdefault((concept, events.records if concept.domain == "drug" else ()), []).append(events)
        found = tuple(self._supply(concept, records, part, group) for (concept, records), group in uses.items())
        for score in find(part, Score):
            self._ask_of_unmatched(score)
        self._anchoring.check(part)
        return found

    def check_encounters(self, events: Events) -> None:
        """For events whose encounter is compared with another's."""
        self._anchoring.check_encounters(events)

    def _ask_of_unmatched(self, score: Score) -> None:
        counted = find(score, Concept)
        absent = [one.name for one in counted if not any(each.found for each in self._chosen(one, ()))]
        if absent and not score.organs:
            why = (
                f"{len(absent)} of the {len(counted)} code lists of the {score.name} score match no row in the source, "
                f"and would add no points: {'; '.join(absent)}."
            )
            self._subject.choose(
                "no match", why, (KEEP,), KEEP if 2 * len(absent) <= len(counted) else None, score.name
            )

    def chosen(self, events: Events) -> list[tuple[Candidate, Binding]]:
        return [
            (one, self._binding(one)) for concept in events.concepts for one in self._chosen(concept, events.records)
        ]

    def has_periods_of_use(self, events: Events) -> bool:
        """The end of a dose given is that of its infusion, which says nothing about use."""
        return all("end" in one.spellings and binding.records != ("given",) for one, binding in self.chosen(events))

    def leave_out_dates(self, events: Events) -> None:
        """For a window in hours, where a measurement has rows with a time of day and rows without."""
        for concept in (one for one in events.concepts if one.domain == "measurement"):
            clocks = {one.binding: self._binding(one).clock for one in self._chosen(concept, ())}
            if len(set(clocks.values())) > 1:
                dated = " and ".join(name for name, clock in clocks.items() if clock == "date")
                why = f"It counts in hours, and {concept.name} has only dates in {dated}. Use days, or choose."
                self._subject.ask(f"dated rows of {concept.name}", why, (LEAVE_OUT,), LEAVE_OUT)
                self._timed_only.add(concept)

    def of_kind(self, kind: Kind, what: str) -> tuple[str, ...]:
        cautions.of_kinds(self._subject, [kind])
        names = tuple(
            name for name, binding in self._grounding.bindings.items() if binding.kind == kind and self._fits(binding)
        )
        if not names:
            raise self._subject.block(
                kind,
                (
                    f"It needs {what}, and the skills do not say that this site records any. Reword it, or add them "
                    "to a skill."
                ),
            )
        return names

    def _binding(self, candidate: Candidate) -> Binding:
        return self._grounding.bindings[candidate.binding]

    def _is_excused(self, candidate: Candidate) -> bool:
        return bool(candidate.missing) and "often_absent" in self._binding(candidate).caveats

    def _fits(self, binding: Binding) -> bool:
        return all(self._traits.get(topic, option) == option for topic, option in binding.traits.items())

    def _candidates(self, concept: Concept) -> list[Candidate]:
        grounded = self._grounding.of(concept)
        fitting = [one for one in grounded.candidates if self._fits(self._binding(one))] if grounded else []
        return self.charting.narrowed(concept, fitting)

    def _chosen(self, concept: Concept, records: Sequence[Record]) -> list[Candidate]:
        candidates = self._candidates(concept)
        if concept in self._timed_only:
            candidates = [one for one in candidates if self._binding(one).clock == "timestamp"]
        if any(not one.missing for one in candidates):
            candidates = [one for one in candidates if not self._is_excused(one)]
        if concept.domain == "drug":
            return [one for one in candidates if set(records) & set(self._binding(one).records)]
        if concept.domain == "coded" and any(self._binding(one).lookup for one in candidates):
            domains = {domain for one in candidates for domain in one.vocabulary_domains}
            present = {self._binding(one).kind for one in candidates if not one.missing}
            return (
                [one for one in candidates if self._binding(one).kind in (domains or present or ("diagnosis",))]
                if domains <= present | {"diagnosis", "procedure"}
                else []
            )
        return candidates

    def _supply(self, concept: Concept, records: tuple[Record, ...], part: object, uses: list[Events]) -> Supply:
        subject, name = self._subject, concept.name
        chosen = self._chosen(concept, records)
        cautions.of_rows(subject, concept, chosen)
        if chosen and all(map(self._is_excused, chosen)):
            text = f'The source lacks {chosen[0].missing}, where this site records "{name}". Add it, or reword this.'
            raise subject.block(f"source of {name}", text)
        for candidate in chosen:
            if candidate.missing:
                raise InputError(
                    f'The source lacks {candidate.missing}, which is needed to find "{name}" ({subject.about}).'
                )
        # A score of organs has one question for all that it lacks.
        is_graded = concept in find([one for one in find(part, Score) if one.organs], Concept)
        for absent in filter(self._is_excused, () if is_graded else self._candidates(concept)):
            if concept.domain == "drug" and not set(records) & set(self._binding(absent).records):
                continue
            why = f"The source lacks {absent.missing}, so what is recorded only there will be missed."
            subject.ask(f"absent {absent.binding}", why, (_WITHOUT,), _WITHOUT)
        is_scored = concept in find(find(part, Score), Concept)
        elsewhere = {domain for one in self._candidates(concept) for domain in one.vocabulary_domains}
        elsewhere -= {self._binding(one).kind for one in chosen}
        if elsewhere and concept.domain != "measurement":
            raise subject.block(
                f"source of {name}",
                (
                    f'The vocabulary files "{name}" under {" and ".join(sorted(elsewhere))}, where this rule does '
                    "not look. Check its codes and wording."
                ),
            )
        if not chosen:
            systems = " or ".join(dict.fromkeys(code.system for code in concept.codes))
            how = f" by {systems} codes" if systems else ""
            why, kinds = f'The skills do not say how to find "{name}"{how} at this site.', kinds_of(concept)
            if any(one.kind in kinds for one in self._grounding.bindings.values()):
                why += " Reword it, or add it to a skill." + picking.advice(concept)
            else:
                why += f" They describe no {' or '.join(kinds)} table. Add one to a skill, or do without this."
            raise subject.block(f"source of {name}", why)
        searchable = {system for one in chosen for system in self._binding(one).searchable}
        if concept.domain not in ("drug", "measurement") and (
            unsearched := {code.system for code in concept.codes} - searchable - {"name"}
        ):
            of = "the score" if is_scored else name
            subject.note(
                f"{' and '.join(sorted(unsearched))} codes of {of}", "in no table that the skills describe", "skill"
            )
        is_unlisted = all(self._binding(one).lookup and not one.selector.values for one in chosen)
        unlisted = " It is not in the source's vocabulary, which may be incomplete." * is_unlisted
        grounded = self._grounding.of(concept)
        selectors = picking.selectors(subject, concept, chosen)
        is_matched = any(one.found for one in chosen) or any("name" in one.values for one in selectors)
        if grounded and grounded.may_be_absent and not any(one.found for one in chosen):
            subject.note(f"rows of {name}", "none in the source", "default")
        elif any(one.without_descendants for one in chosen):
            why = f'The source has no table of descendants, so "{name}" would miss what is filed under it.{unlisted}'
            subject.choose("descendants", why, (_ITSELF,), about=name)
        elif not is_matched and concept.domain != "death" and not is_scored:
            arms = [arm for arm in find(part, Arm) if concept in arm.events.concepts]
            empty = [arm.name for arm in arms if not any(one.found for one, _ in self.chosen(arm.events))]
            picking.ask_of_no_match(subject, concept, chosen, empty, unlisted)
        if any(one.scale and one.scale.unit and one.unusable_rows and not one.scale.factors for one in chosen):
            subject.choose(
                "units",
                f'No result for "{name}" has a unit that can be converted, so all would be unknown.',
                (KEEP,),
                about=name,
            )
        if (
            2 * sum(one.numberless_rows for one in chosen)
            > sum(found.rows for one in chosen for found in one.found)
            >= _NO_COINCIDENCE
        ):
            why = f'Most results for "{name}" have no number that can be read, and would not count.'
            subject.choose("no numbers", why, (KEEP,), KEEP, name)
        for one in chosen:
            timed = sum(found.rows for found in one.found) - one.untimed_rows
            if self._binding(one).clock == "timestamp" and timed >= _NO_COINCIDENCE and not one.rows_with_hours:
                why = (
                    f'Every row of "{name}" in {one.binding} is at midnight. If these are dates, its skill needs '
                    "`clock: date`."
                )
                subject.choose("midnights", why, (KEEP,), KEEP, one.binding)
        counts_days = concept in find(find(part, DaysExposed), Concept)
        cells = CellReader(subject, self._grounding, concept, chosen).cells(uses, self._arms, counts_days)
        feeds = tuple(
            Feed(binding=one.binding, selector=selector, scale=one.scale, cells=read)
            for one, selector, read in zip(chosen, selectors, cells, strict=True)
        )
        scale = grounded.scale if grounded else None
        if scale:
            units = {limit.unit for limit in find(part, Limit)}
            factors = {unit: factor for unit, factor in scale.factors.items() if unit in units}
            zeros = {unit: zero for unit, zero in scale.zeros.items() if unit in units}
            scale = Scale(unit=scale.unit, factors=factors, zeros=zeros)
        return Supply(concept=concept, records=records, feeds=feeds, scale=scale)
