"""What the first role has made of a protocol so far."""

from dataclasses import dataclass, field

from vtharness.contracts import design_words, endpoint_words, variant_words, words
from vtharness.contracts.lists import CodeList
from vtharness.contracts.outline import Script
from vtharness.contracts.protocol import Arm, Criterion, Design, Protocol, Variant
from vtharness.roles.endpoints import Endpoints
from vtharness.roles.loop import Subject


@dataclass
class Reading:
    """As much of the protocol as could be read."""

    script: Script
    subjects: dict[str, Subject] = field(default_factory=dict)
    arms: dict[str, tuple[Arm, ...]] = field(default_factory=dict)
    time_zero: Design | None = None
    criteria: list[Criterion] = field(default_factory=list)
    alternatives: dict[str, dict[tuple[str, str], Criterion]] = field(default_factory=dict)
    """For a criterion that waits on a choice of reading: each reading, by question id and option."""
    endpoints: Endpoints = field(default_factory=Endpoints)
    variants: dict[str, tuple[Variant, ...]] = field(default_factory=dict)
    """By entry."""
    set_aside: list[str] = field(default_factory=list)
    lists: dict[str, list[CodeList]] = field(default_factory=dict)
    """By entry: the lists that its reading uses."""
    own: dict[str, dict[str, str]] = field(default_factory=dict)
    """By entry: a hash of each of the study's own lists and definitions that it uses."""

    @property
    def all_arms(self) -> tuple[Arm, ...]:
        return tuple(arm for arms in self.arms.values() for arm in arms)

    @property
    def has_design(self) -> bool:
        return not any(
            subject.questions for name, subject in self.subjects.items() if name.startswith(("arm", "time_zero"))
        )

    @property
    def used_lists(self) -> tuple[CodeList, ...]:
        return tuple(dict.fromkeys(one for lists in self.lists.values() for one in lists))

    def protocol(self) -> Protocol:
        assert self.time_zero
        return Protocol(
            title=self.script.title,
            arms=self.all_arms,
            time_zero=self.time_zero,
            criteria=tuple(self.criteria),
            outcomes=tuple(self.endpoints.outcomes),
            analysis=self.endpoints.analysis,
            variants=tuple(one for variants in self.variants.values() for one in variants),
            set_aside=tuple(self.set_aside),
            replaced=self.script.replaced,
            not_carried=self.script.not_carried,
            background=self.script.background,
            places={
                entry.id: entry.place
                for entry in self.script.entries
                if entry.place and entry.id in {one.id for one in self.criteria}
            },
            notes=self._notes(),
            lists=self.used_lists,
        )

    def in_words(self) -> dict[str, dict[str, str]]:
        """By entry, then by the read-back's name for each part that it gives."""
        said = {
            name: {f"arm {one.name}": words.subject(one.events) for one in arms} for name, arms in self.arms.items()
        }
        if self.time_zero:
            said["time_zero"] = {"time_zero": design_words.time_zero(self.time_zero)}
        said |= {one.id: {one.id: words.rule(one.rule) + words.if_unknown(one.if_unknown)} for one in self.criteria}
        said |= {one.id: {one.id: endpoint_words.outcome(one)} for one in self.endpoints.outcomes}
        for name, analysis in self.endpoints.passages.items():
            if stated := endpoint_words.analysis(analysis):
                said.setdefault(name, {})["analysis"] = stated
        for name, variants in self.variants.items():
            said[name] = {f"variant {one.name}": variant_words.variant(one) for one in variants}
        return said

    def _notes(self) -> dict[str, tuple[str, ...]]:
        """An arm's stand under its name, since one passage may hold several arms."""
        notes = {name: tuple(subject.notes) for name, subject in self.subjects.items() if subject.notes}
        of_arms = {f"arm {arm.name}": notes[name] for name, arms in self.arms.items() if name in notes for arm in arms}
        return of_arms | {name: found for name, found in notes.items() if name not in self.arms}
