"""The learned skill of one pack, as a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import Role
from vtharness.knowledge.lessons import LearnedFacts, Lesson
from vtharness.knowledge.packs import merged
from vtharness.knowledge.skills import LEARNED, read_skill
from vtharness.knowledge.writing import Passage, own_pack, skill_text, write_skill
from vtharness.onboarding.memory.prose import paragraph

_DESCRIPTION = "What earlier studies at this site settled. `vtharness skills learn` and `skills forget` rewrite it."


@dataclass(frozen=True)
class Notebook:
    pack: Path

    @property
    def file(self) -> Path:
        return self.pack / LEARNED / "SKILL.md"

    def read(self) -> list[Lesson]:
        if self.pack.exists() and not self.pack.is_dir():
            raise InputError(f"{self.pack} is a file. Name a folder for what is learned.")
        if not self.file.exists():
            return []
        skill = read_skill(self.file)
        if skill.metadata.kind != LEARNED:
            raise InputError(f"{self.file} is a skill of your own, and is not overwritten. Rename its folder.")
        return list(merged(skill.sections, LearnedFacts).learned)

    @contextmanager
    def editing(self) -> Iterator[list[Lesson]]:
        """Two people who learn at once take turns. An error leaves the skill as it was."""
        self.read()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_name(".lock")):
            lessons = self.read()
            yield lessons
            sections: dict[Role, list[Passage]] = {}
            for one in lessons:
                sections.setdefault(one.role, []).append(Passage(paragraph(one), LearnedFacts(learned=(one,))))
            # Studies may name this pack, so it keeps a skill.
            sections = sections or {"Interpretation": [Passage("Nothing is learned.")]}
            write_skill(self.pack, LEARNED, skill_text(LEARNED, _DESCRIPTION, sections, {"kind": LEARNED}))


def forget(pack: str, identities: Sequence[str] = (), study: str | None = None) -> list[Lesson]:
    """Takes out the lessons with these ids, and those that only `study` taught. Returns them."""
    notebook = Notebook(own_pack(pack))
    if not notebook.read():
        raise InputError(f"{pack} has learned nothing.")
    with notebook.editing() as lessons:
        if unknown := set(identities) - {one.id for one in lessons}:
            raise InputError(
                f'{pack} has no learned entry "{min(unknown)}". `vtharness skills forget {pack}` lists them.'
            )
        if study and all(origin.study != study for one in lessons for origin in one.origins):
            raise InputError(f'{pack} has learned nothing from a study named "{study}".')
        kept, forgotten = [], []
        for one in lessons:
            others = tuple(origin for origin in one.origins if origin.study != study)
            if one.id in identities or (one.origins and not others):
                forgotten.append(one)
            else:
                kept.append(one.model_copy(update={"origins": others}))
        lessons[:] = kept
    return forgotten
