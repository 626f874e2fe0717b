"""A shipped pack without its typed facts, as a hospital that only writes prose would have it."""

import re
from pathlib import Path

from vtharness.knowledge.packs import shipped_packs


def stripped(pack: str, to: Path) -> Path:
    for skill in shipped_packs()[pack].glob("*/SKILL.md"):
        copy = to / skill.parent.name / skill.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        prose = re.sub(r"```yaml\n.*?```\n?", "", skill.read_text(encoding="utf-8"), flags=re.DOTALL)
        copy.write_text(prose, encoding="utf-8")
    return to
