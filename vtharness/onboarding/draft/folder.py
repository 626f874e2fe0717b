"""A drafted pack's folder: its record of answers, and skills that are never written over a person's edits."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from vtharness.contracts import yaml_text
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.questions import Answer
from vtharness.knowledge.writing import write_skill
from vtharness.onboarding.draft.chapter import Chapter
from vtharness.onboarding.draft.consulting import Proposals
from vtharness.onboarding.draft.decisions import Decision, Decisions, still_open

RECORD, QUESTIONS = "draft.yaml", "site-questions"
_PROPOSED = "SKILL.drafted.md"
_MINE, _DRAFTED = "keep my edits", "take the new draft"


class Record(Contract):
    source: str
    dictionary: str | None = None
    answers: dict[str, Answer] = Field(default_factory=dict)
    decisions: tuple[Decision, ...] = ()
    written: dict[str, str] = Field(default_factory=dict, description="The hash of each skill as it was last drafted")
    proposals: Proposals | None = None

    @property
    def open(self) -> list[Decision]:
        return still_open(self.decisions, self.answers)


def of_questions(record: Record) -> Chapter:
    """The skill by which studies know of open questions."""
    chapter = Chapter(QUESTIONS, "What the data could not settle when this pack was drafted.", {"kind": "reference"})
    chapter.say("Each draft writes this skill anew. Change it with `vtharness answer`, and not by hand.")
    for one in (one for one in record.decisions if one.is_settled(record.answers)):
        how = "By default" if record.answers[one.question.id].origin == "default" else "Answered"
        chapter.say(f"{one.question.topic.capitalize()}, {one.question.about}. {how}: {one.taken}.")
    for one in record.open:
        identity, has_default = one.question.id, bool(one.question.default)
        says = (
            f"The skill pack has the open question {identity}, so the cohort could be wrong. {one.question.text} "
            f"Answer it with `vtharness answer PACK {identity} TEXT` and run again, or go on with its guess: "
            f"{one.taken}."
        )
        chapter.caution(f"open question {identity}", says, kinds=one.kinds, asks=True, default=has_default)
    return chapter


def read_record(folder: Path) -> Record | None:
    path = folder / RECORD
    return yaml_text.load(path.read_text(encoding="utf-8-sig"), Record, str(path)) if path.is_file() else None


def write_record(folder: Path, record: Record) -> None:
    draft = folder / f"{RECORD}.new"
    draft.write_text(yaml_text.dump(record), encoding="utf-8", newline="\n")
    draft.replace(folder / RECORD)
    write_skill(folder, QUESTIONS, of_questions(record).text())


def check_folder(folder: Path, source: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the pack.")
    if (folder / "study.duckdb").exists():
        raise InputError(f"{folder} is a study. Name another folder for the pack.")
    if folder.is_relative_to(source):
        raise InputError(f"{folder} is inside the source, which is only read. Name a folder outside it.")


def write_skills(
    folder: Path, texts: Mapping[str, str], written: Mapping[str, str], decisions: Decisions
) -> dict[str, str]:
    """Gives the new hashes. A new draft of a skill that was edited or deleted is laid beside it, and asked about."""
    hashes = dict.fromkeys(texts, "") | dict(written)
    for name, text in texts.items():
        path, new = folder / name / "SKILL.md", digest(text)
        now = digest(path.read_text(encoding="utf-8-sig", errors="replace")) if path.exists() else None
        if (now or "") not in (new, hashes[name]) and new != hashes[name]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_name(_PROPOSED).write_text(text, encoding="utf-8", newline="\n")
            said = (
                f"{name}/SKILL.md was changed by hand, and the draft has changed too. The new draft is beside it, as "
                f"{_PROPOSED}. Copy over what you need and keep your edits, or take it, and yours is saved."
            )
            topic = f"edits {digest(hashes[name], new)[:6]}"
            answer = decisions.choose(topic, name, said, (_MINE, _DRAFTED), None)
            if not decisions.is_answered(topic, name):
                continue
            if answer == _DRAFTED and now:
                path.with_name(f"SKILL.edited-{now[:6]}.md").write_bytes(path.read_bytes())
            now = hashes[name] if answer == _DRAFTED else now
        if (now or "") == hashes[name] and now != new:
            write_skill(folder, name, text)
        path.with_name(_PROPOSED).unlink(missing_ok=True)
        hashes[name] = new
    return hashes
