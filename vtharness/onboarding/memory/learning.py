"""Proposes what a study teaches, sets it against what is known, and keeps what a person accepts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from vtharness.contracts.errors import InputError
from vtharness.knowledge import packs
from vtharness.knowledge.facts import ChoiceFacts, GroundingFacts, Policy
from vtharness.knowledge.lessons import ALL_LISTS, Lesson, Source
from vtharness.knowledge.lists import key_of
from vtharness.knowledge.writing import own_pack
from vtharness.onboarding.memory.gathering import Finding, Passed, gather
from vtharness.onboarding.memory.notebook import Notebook
from vtharness.onboarding.memory.prose import paragraph, statement
from vtharness.study.recalling import NAME_OF
from vtharness.study.study import Study

ALL = "all"


@dataclass(frozen=True)
class Conflict:
    text: str
    is_final: bool = False
    """It is with something that learning does not change."""


@dataclass(frozen=True)
class Proposal:
    id: str
    """Widening leaves it as it was."""
    lesson: Lesson
    may_widen: bool
    written: str
    status: Literal["new", "repeated", "known", "conflict"] = "new"
    """One that is repeated adds an origin to an entry, and one that is known adds nothing."""
    conflicts: tuple[Conflict, ...] = ()
    default: str | None = None
    """A skill's, if it is another. That is no conflict, since a default stands only until a person answers."""

    @property
    def trusts_all_lists(self) -> bool:
        """Whether, widened, it would speak for lists that nobody has seen."""
        return self.may_widen and self.lesson.form == "list"


class Learning:
    def __init__(self, study: Study, to: str | None = None, widen: Collection[str] = ()) -> None:
        """`widen` names the proposals that are to be the site's rule."""
        inputs = study.revision.state.inputs
        self._packs = inputs.packs
        self._library = packs.load_library(self._packs)
        self.notebook = Notebook(own_pack(to) if to else _folder_for(self._packs))
        if self.notebook.pack.is_relative_to(inputs.source):
            raise InputError(f"{self.notebook.pack} is inside the source, which is only read. Name a folder with --to.")
        found = gather(study, self._library)
        self.passed = list(dict.fromkeys(one for one in found if isinstance(one, Passed)))
        self._findings = [one for one in found if isinstance(one, Finding)]
        wide = {one.lesson.id: one.lesson for one in self._findings if one.may_widen}
        # To trust every list is never a side effect of `all`.
        self.widened = self._named(widen, [identity for identity, one in wide.items() if one.form != "list"])
        if narrow := self.widened - wide.keys():
            raise InputError(f"{min(narrow)} is no convention that a whole site could follow, and is not widened.")

    @property
    def packs(self) -> list[str]:
        """For later studies."""
        return list(dict.fromkeys([*self._packs, str(self.notebook.pack)]))

    def proposals(self) -> list[Proposal]:
        return self._against(self.notebook.read())

    def accept(self, chosen: Collection[str], by: str, replacing: Collection[str] = ()) -> list[Proposal]:
        """Writes all of them or none, and returns them. One with a conflict is taken only if it is in `replacing`."""
        if ALL in replacing:
            raise InputError("Each conflict is settled by itself. Name the proposal that is to stand.")
        if not self._taken(self.notebook.read(), chosen, replacing):
            return []
        with self.notebook.editing() as lessons:
            taken = self._taken(lessons, chosen, replacing)
            for proposal in taken:
                new = proposal.lesson
                origins = tuple(one.model_copy(update={"accepted_by": by}) for one in new.origins)
                lessons[:] = [one for one in lessons if not one.contradicts(new)]
                _add(lessons, new.model_copy(update={"origins": origins}))
        return taken

    def _named(self, identities: Collection[str], everything: Sequence[str]) -> set[str]:
        if unknown := set(identities) - {ALL, *(one.lesson.id for one in self._findings)}:
            raise InputError(f'There is no proposal "{min(unknown)}". Without options, `skills learn` lists them.')
        return (set(identities) - {ALL}) | set(everything if ALL in identities else ())

    def _taken(self, known: Sequence[Lesson], chosen: Collection[str], replacing: Collection[str]) -> list[Proposal]:
        proposals = self._against(known)
        named = self._named([*chosen, *replacing], [one.id for one in proposals if not one.conflicts])
        taken = [one for one in proposals if one.id in named and one.status != "known"]
        for one in taken:
            if final := [each for each in one.conflicts if each.is_final]:
                raise InputError(f"{one.id} cannot be learned. {final[0].text} Nothing was written.")
            if one.conflicts and one.id not in replacing:
                raise InputError(
                    f"{one.id} has a conflict. {one.conflicts[0].text} To let it stand, use --replace {one.id}. "
                    "Nothing was written."
                )
            if rivals := [other.id for other in taken if other.lesson.contradicts(one.lesson)]:
                raise InputError(f"{one.id} and {rivals[0]} contradict each other. Take one. Nothing was written.")
        return taken

    def _against(self, known: Sequence[Lesson]) -> list[Proposal]:
        proposals: dict[str, Proposal] = {}
        for finding in self._findings:
            lesson, identity = finding.lesson, finding.lesson.id
            lesson = _widened(lesson) if identity in self.widened else lesson
            if same := proposals.get(identity):
                lesson = _with_origins(same.lesson, lesson.origins)
            may_widen = finding.may_widen and identity not in self.widened
            default = self._policy(lesson).default
            default = None if default == lesson.answer else default
            proposals[identity] = Proposal(identity, lesson, may_widen, finding.written, default=default)
        found = []
        for one in proposals.values():
            conflicts = self._conflicts(one.lesson, known, list(proposals.values()))
            was = next((each for each in known if each.id == one.lesson.id), None)
            # Also where it was accepted in its widened form.
            forms = (one.lesson.id, _widened(one.lesson).id) if one.may_widen else (one.lesson.id,)
            if any(each.id in forms and _with_origins(each, one.lesson.origins) == each for each in known):
                found.append(replace(one, status="known"))
            elif conflicts:
                found.append(replace(one, status="conflict", conflicts=conflicts))
            else:
                found.append(replace(one, status="repeated" if was else "new"))
        return found

    def _conflicts(self, lesson: Lesson, known: Sequence[Lesson], others: Sequence[Proposal]) -> tuple[Conflict, ...]:
        found = [Conflict(f"The site has learned {paragraph(one)}") for one in known if one.contradicts(lesson)]
        found += [
            Conflict(f"Another pack has learned {paragraph(one)} Forget that first.", is_final=True)
            for one in self._library.memory.lessons
            if one.contradicts(lesson) and self._is_elsewhere(one)
        ]
        found += [
            Conflict(f"This study also gives {one.id}: {statement(one.lesson)}")
            for one in others
            if one.lesson.contradicts(lesson)
        ]
        return (*found, *self._with_the_packs(lesson))

    def _is_elsewhere(self, lesson: Lesson) -> bool:
        others = [pack for pack in self._packs if Path(pack) != self.notebook.pack]
        return any(lesson in Notebook(Path(pack)).read() for pack in others if pack not in packs.shipped_packs())

    def _with_the_packs(self, lesson: Lesson) -> list[Conflict]:
        if lesson.form == "definition" and not lesson.asked:
            holds = packs.merged(self._library.sections("Grounding"), GroundingFacts).holds
            return [
                Conflict(f'A skill finds "{name}" in {binding} as {", ".join(one.codes + one.names) or "every row"}.')
                for binding, held in holds.items()
                for name, one in held.items()
                if key_of(name) == lesson.topic.removeprefix(NAME_OF)
            ]
        if (settled := self._policy(lesson).use) not in (None, lesson.answer):
            return [Conflict(f'A skill settles it as "{settled}". Edit that skill.', is_final=True)]
        return []

    def _policy(self, lesson: Lesson) -> Policy:
        choices = packs.merged(self._library.sections(lesson.role), ChoiceFacts).choices
        return choices.get(lesson.topic) or choices.get(lesson.topic.partition(" of ")[0]) or Policy()


def _folder_for(named: Sequence[str]) -> Path:
    """The study's last pack of the user's own, else a new one to lay over the shipped packs."""
    own = [pack for pack in named if pack not in packs.shipped_packs()]
    return own_pack(own[-1] if own else f"{named[-1]}-learned")


def _widened(lesson: Lesson) -> Lesson:
    topic = ALL_LISTS if lesson.form == "list" else lesson.topic
    reach = {"scope": "concept"} if lesson.form == "codes" else {"scope": "site", "is_widened": True, "topic": topic}
    return lesson.model_copy(update={**reach, **dict.fromkeys(("part", "words", "asked", "quoted"), "")})


def _with_origins(lesson: Lesson, origins: Sequence[Source]) -> Lesson:
    def bare(one: Source) -> Source:
        return one.model_copy(update={"accepted_by": ""})

    new = tuple(one for one in origins if bare(one) not in map(bare, lesson.origins))
    return lesson.model_copy(update={"origins": lesson.origins + new})


def _add(lessons: list[Lesson], new: Lesson) -> None:
    places = [place for place, one in enumerate(lessons) if one.id == new.id]
    if places:
        lessons[places[0]] = _with_origins(lessons[places[0]], new.origins)
    else:
        lessons.append(new)
