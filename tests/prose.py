"""A shipped pack without its typed facts, as a hospital that only writes prose would have it."""

import re
import sys
from pathlib import Path

from vtharness.knowledge.packs import shipped_packs


def stripped(pack: str, to: Path) -> Path:
    for skill in shipped_packs()[pack].glob("*/SKILL.md"):
        copy = to / skill.parent.name / skill.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(re.sub(r"```yaml\n.*?```\n?", "", skill.read_text(), flags=re.DOTALL))
    return to


if __name__ == "__main__":
    stripped(sys.argv[1], Path(sys.argv[2]))
