"""Packs of skills, and what each role may see of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.lists import CodeList
from vtharness.contracts.preparation import AnyStep
from vtharness.knowledge.facts import GroundingFacts, PreparationFacts, Role
from vtharness.knowledge.lessons import LearnedFacts, Memory
from vtharness.knowledge.skills import LEARNED, Section, Skill, read_skill

F = TypeVar("F", bound=Contract)

BASE_PACK = "clinical"
PREPARATION = "preparation"


@dataclass(frozen=True)
class Library:
    packs: tuple[str, ...]
    skills: tuple[Skill, ...]
    lists: tuple[CodeList, ...] = ()
    """The study's own."""
    overlay: tuple[Section, ...] = ()
    """What those change in the terminology."""
    other_steps: tuple[AnyStep, ...] | None = None
    """To be tried in place of the skills' own preparation."""
    learned: tuple[Skill, ...] = ()
    """Apart from the other skills, so that no model is shown them and learning makes no decision stale."""

    @cached_property
    def memory(self) -> Memory:
        return Memory(merged([one for skill in self.learned for one in skill.sections], LearnedFacts).learned)

    def sections(self, role: Role) -> tuple[Section, ...]:
        sections = (*(section for skill in self.skills for section in skill.sections), *self.overlay)
        return tuple(section for section in sections if section.role == role)

    def listed(self, key: Literal["dictionaries", "withheld"]) -> frozenset[str]:
        return frozenset(name.casefold() for skill in self.skills for name in skill.metadata.listed(key))

    @property
    def patient(self) -> tuple[str, str] | None:
        """The table and column that identify a person, as the site declares them."""
        declared = [skill.metadata.patient for skill in self.skills if skill.metadata.patient]
        typed = merged(self.sections("Grounding"), GroundingFacts).bindings.values()
        persons = [f"{one.table}.{one.fields['patient']}" for one in typed if one.kind == "person" and not one.steps]
        table, _, column = (declared or persons or [""])[-1].casefold().rpartition(".")
        return (table, column) if table else None

    @property
    def steps(self) -> tuple[AnyStep, ...]:
        """Of preparation, in order. A later one takes the place of an earlier one of the same name."""
        if self.other_steps is not None:
            return self.other_steps
        return tuple({one.name: one for one in merged(self.sections("Preparation"), PreparationFacts).steps}.values())

    def hash(self, role: Role) -> str:
        return digest([skill.hash for skill in self.skills if any(section.role == role for section in skill.sections)])


def load_library(packs: Sequence[str]) -> Library:
    """`clinical` loads first. A later skill replaces an earlier one of the same name."""
    read = cache(_read_pack)
    names = list(dict.fromkeys([BASE_PACK, *(one for pack in packs for one in (*_bases(read(pack)), pack))]))
    skills: dict[str, Skill] = {}
    learned = []
    for skill in (skill for pack in names for skill in read(pack)):
        if skill.metadata.kind == LEARNED:
            learned.append(skill)
        else:
            _check_order(skill, skills)
            skills.pop(skill.name, None)
            skills[skill.name] = skill
    for skill in skills.values():
        if absent := [name for name in skill.metadata.listed("requires") if name not in skills]:
            raise InputError(f'The skill "{skill.name}" requires "{absent[0]}", which is in none of the packs.')
    return Library(tuple(Path(name).name for name in names), tuple(skills.values()), learned=tuple(learned))


def _check_order(skill: Skill, earlier: Mapping[str, Skill]) -> None:
    """Of a skill that `prepare` wrote, whose name nobody chose and whose steps were made for the rows as they came."""
    if not skill.name.startswith(PREPARATION):
        return
    if skill.name in earlier:
        raise InputError(
            f'Two packs have a skill "{skill.name}", and the steps of the later would replace those of the earlier. '
            "Name only one, or run `prepare` for the later again with the earlier before it in --skills."
        )
    if later := [name for name in skill.metadata.listed("requires") if name not in earlier]:
        raise InputError(f'The steps of "{skill.name}" follow those of "{later[0]}". Name that pack first in --skills.')


def skills_by_pack(packs: Sequence[str]) -> dict[str, list[Skill]]:
    """The skills of each that no later one replaces."""
    library = load_library(packs)
    loaded = {skill.hash for skill in (*library.skills, *library.learned)}
    return {pack: [skill for skill in _read_pack(pack) if skill.hash in loaded] for pack in packs}


def _bases(skills: Sequence[Skill]) -> list[str]:
    """The shipped packs that these skills extend, and those that they extend in turn."""
    named = list(dict.fromkeys(skill.metadata.extends for skill in skills if skill.metadata.extends))
    if unknown := [pack for pack in named if pack not in shipped_packs()]:
        raise InputError(f'A skill extends "{unknown[0]}", which is no shipped pack.')
    return [one for pack in named for one in (*_bases(_read_pack(pack)), pack)]


def merged(sections: Sequence[Section], model: type[F]) -> F:
    """The sections' facts as one. Later entries replace earlier ones of the same key; lists add up."""
    facts: dict[str, Any] = {}
    for section in sections:
        for block in section.facts:
            for field in block.model_fields_set & set(model.model_fields):
                facts[field] = _merge(facts.get(field), getattr(block, field))
    return cast(F, model.model_construct(**facts))


def _merge(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict):
        return earlier | {key: _merge(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if isinstance(earlier, tuple) else later


def locate(pack: str) -> str:
    """A shipped pack's name as it is, and a folder as an absolute path."""
    if pack in shipped_packs():
        return pack
    if not Path(pack).is_dir():
        shipped = ", ".join(shipped_packs())
        raise InputError(f'There is no skill pack "{pack}". Name a folder of skills, or one of: {shipped}.')
    return str(Path(pack).resolve())


@cache
def shipped_packs() -> Mapping[str, Path]:
    root = Path(str(files("vtharness.skills")))
    return {folder.name: folder for folder in sorted(root.iterdir()) if any(folder.glob("*/SKILL.md"))}


def recognise(
    has_column: Callable[[str, str], bool],
    otherwise: str | None = None,
    has_value: Callable[[str, str, str], bool] = lambda *_: False,
) -> str:
    """The one shipped pack that describes a source. A pack is preferred to one that it extends."""

    def is_met(mark: str) -> bool:
        place, _, value = mark.partition(" = ")
        table, column = place.rsplit(".", 1)
        return has_column(table, column) and (not value or has_value(table, column, value))

    fitting = [pack for pack in shipped_packs().keys() - {BASE_PACK} if any(map(is_met, _marks(pack)))]
    if len(fitting) > 1:
        fitting = list(set(fitting) - {base for pack in fitting for base in _bases(_read_pack(pack))})
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(f"The source fits the packs {' and '.join(sorted(fitting))}. Choose one with --skills.")
    if otherwise:
        return otherwise
    raise InputError("No shipped skill pack describes this source's tables. Name the site's own pack with --skills.")


@cache
def _marks(pack: str) -> tuple[str, ...]:
    """Only the skills that name any are parsed."""
    paths = sorted(shipped_packs()[pack].rglob("SKILL.md"))
    skills = tuple(read_skill(path) for path in paths if b"recognised_by" in path.read_bytes())
    return merged(Library((), skills).sections("Grounding"), GroundingFacts).recognised_by


def _read_pack(pack: str) -> tuple[Skill, ...]:
    folder = shipped_packs().get(pack) or Path(locate(pack))
    # `prepare` measured its steps after all others.
    paths = sorted(folder.rglob("SKILL.md"), key=lambda path: (path.parent.name.startswith(PREPARATION), path))
    skills = tuple(map(read_skill, paths))
    if not skills:
        raise InputError(f"{folder} holds no skill. Each skill is a folder with a SKILL.md in it.")
    names = [skill.name for skill in skills]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f'{folder} has two skills named "{repeated[0]}". Rename one.')
    return skills
