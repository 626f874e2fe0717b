"""The skill in which a site's own pack keeps the steps that `prepare` applied."""

from collections.abc import Sequence
from pathlib import Path

from vtharness.contracts.preparation import AnyStep
from vtharness.knowledge.facts import PreparationFacts
from vtharness.knowledge.packs import PREPARATION, Library, merged
from vtharness.knowledge.skills import Skill, read_skill
from vtharness.knowledge.writing import Passage, skill_text, write_skill

_DESCRIPTION = "Steps that studies read this site's tables through."
_PROSE = "`vtharness prepare` writes this file. The steps run in order, and the source is never changed."


def own_skill(pack: Path) -> Skill | None:
    """One that a person has added other sections to is theirs, and is not written over."""
    paths = sorted(pack.glob(f"{PREPARATION}*/SKILL.md"))
    skills = [(path.parent.name, read_skill(path)) for path in paths]
    own = [
        skill
        for folder, skill in skills
        if skill.name == folder and [(one.role, one.prose) for one in skill.sections] == [("Preparation", _PROSE)]
    ]
    return own[-1] if own else None


def own_steps(pack: Path) -> tuple[AnyStep, ...]:
    return merged(skill.sections, PreparationFacts).steps if (skill := own_skill(pack)) else ()


def save(pack: Path, steps: Sequence[AnyStep], library: Library) -> Path:
    taken = {skill.name for skill in library.skills}
    names = (PREPARATION, *(f"{PREPARATION}-{number}" for number in range(2, len(taken) + 2)))
    name = skill.name if (skill := own_skill(pack)) else next(one for one in names if one not in taken)
    passage = Passage(_PROSE, PreparationFacts(steps=tuple(steps)) if steps else None)
    before = [one.name for one in library.skills if one.name != name and merged(one.sections, PreparationFacts).steps]
    metadata = {"requires": ", ".join(before)} if before and steps else {}
    return write_skill(pack, name, skill_text(name, _DESCRIPTION, {"Preparation": [passage]}, metadata))
