import re
import shutil
from pathlib import Path

from vtharness import Study
from vtharness.cli.main import main

STORED = Path(__file__).parents[1] / "formats/v1"


def test_a_study_is_stale_without_its_outcome_or_what_was_learned_about_it(tmp_path):
    pack, protocol = shutil.copytree(STORED / "onboarded/pack", tmp_path / "pack"), tmp_path / "protocol.md"
    text = (STORED / "protocol.md").read_text()
    protocol.write_text(text)
    study = Study.run(protocol, source=STORED / "hospital", skills=[pack], out=tmp_path / "study")
    assert not study.questions() and not study.status().stale

    protocol.write_text(text.partition("## Outcome")[0])
    assert study.status().stale["estimates of O1"] == "no longer in the study"

    protocol.write_text(text)
    (deaths,) = re.findall(r"(?m)^(m\w+): .*observation of deaths", (pack / "learned/SKILL.md").read_text())
    assert main(["skills", "forget", str(pack), deaths]) == 0
    assert study.status().stale == {"plan of O1": "it would be asked about"}
