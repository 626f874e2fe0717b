"""Writes a skill into a site's own pack."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import Role
from vtharness.knowledge.packs import shipped_packs
from vtharness.knowledge.skills import read_skill


@dataclass(frozen=True)
class Passage:
    """A paragraph of a role's section, and the facts that it explains."""

    prose: str
    facts: Contract | None = None


def skill_text(
    name: str, description: str, sections: Mapping[Role, Sequence[Passage]], metadata: Mapping[str, str] = {}
) -> str:
    header = {"name": name, "description": description} | ({"metadata": dict(metadata)} if metadata else {})
    parts = [f"---\n{_yaml(header, False)}---"]
    for role, passages in sections.items():
        parts.append(f"## {role}")
        for passage in passages:
            # A site's names stand in the prose, and must not open a heading, a block or a tag.
            parts += [re.sub(r"^(?=[#~<=-]|```)", r"\\", " ".join(passage.prose.split()))] * bool(passage.prose)
            if passage.facts:
                block = _yaml(passage.facts.model_dump(mode="json", exclude_defaults=True), None)
                fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", block)))
                parts.append(f"{fence}yaml\n{block}{fence}")
    return "\n\n".join(parts) + "\n"


def own_pack(pack: str) -> Path:
    """The folder of a pack that may be written to. It need not exist yet."""
    folder = Path(pack).resolve()
    if pack in shipped_packs() or any(folder.is_relative_to(one.resolve()) for one in shipped_packs().values()):
        raise InputError(f'The pack "{pack}" ships with vtharness and is not changed. Name a folder of your own.')
    return folder


def write_skill(pack: Path, name: str, text: str) -> Path:
    """Replaces the skill in one step, and only with a text that loads."""
    path = pack / name / "SKILL.md"
    draft = path.with_suffix(".draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(text, encoding="utf-8", newline="\n")
    try:
        read_skill(draft)
        return draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _yaml(content: object, flow: bool | None) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120, default_flow_style=flow)
