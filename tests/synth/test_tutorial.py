"""The tutorial's page says what its commands give."""

import re
from pathlib import Path

import pytest

from vtharness.contracts.errors import InputError
from vtharness.study.study import Study
from vtharness.synth.claims import ISCHAEMIC
from vtharness.synth.tutorial import write_tutorial

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_tutorial_asks_one_question_and_prints_what_its_page_shows(tmp_path):
    protocol, source = write_tutorial(tmp_path)
    study = Study.run(protocol, source=source, out=tmp_path / "study")
    assert [one.about for one in study.questions()] == ["O3"]
    study.answer({"O3": "default"})
    shown = [line for block in re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
    printed = study.report().splitlines()
    assert shown and [line for line in shown if line not in printed] == []
    crude, adjusted = (
        row
        for row in study.product("estimates").to_pylist()
        if (row["variant"], row["outcome_id"], row["measure"]) == ("primary", "O1", "hazard_ratio")
    )
    assert crude["upper"] < ISCHAEMIC and adjusted["lower"] < ISCHAEMIC < adjusted["upper"]


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "protocol.md").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_tutorial(tmp_path)
