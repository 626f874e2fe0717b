from pathlib import Path

import pytest
from studies import document

import vtharness
from vtharness.contracts.base import rewrite
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Brief, Doubt, ReadTask
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner

HERE = Path(__file__).parent
REASONER = BuiltinReasoner(Terminology(load_library([]).sections("Interpretation")))


def lines(text):
    return [line.replace("\\n", "\n") for line in text.splitlines() if line and not line.startswith("#")]


def read(words):
    return REASONER.propose(Brief(ReadTask(part="inclusion", words=words), ()))


def meaning(words):
    reading = read(words)
    assert not isinstance(reading, Doubt), f"{words}: {reading.text}"
    reading = getattr(reading, "proposal", reading)
    return rewrite(reading, Concept, lambda one: one.model_copy(update={"name": one.name.lower()}))


BLOCKS = [block for text in (HERE / "wordings.txt").read_text("utf-8").split("\n\n") if (block := lines(text))]
MANUAL = (HERE.parents[1] / "docs/protocols.md").read_text("utf-8").partition("| Subject |")[2].partition("\n\n")[0]


@pytest.mark.parametrize(("plain", "other"), [(block[0], other) for block in BLOCKS for other in block[1:]])
def test_another_wording_has_the_same_meaning(plain, other):
    assert meaning(other) == meaning(plain)


def test_different_meanings_are_told_apart():
    assert len({meaning(block[0]) for block in BLOCKS}) == len(BLOCKS)


@pytest.mark.parametrize("line", lines((HERE / "must_ask.txt").read_text("utf-8")))
def test_unclear_wording_is_asked_about(line):
    words, _, expected = line.partition(" =>")
    doubt = read(words)
    assert isinstance(doubt, Doubt), doubt
    assert expected.strip() in doubt.text


def test_the_manuals_examples_are_understood(tmp_path):
    examples = MANUAL.split("`")[1::2]
    (tmp_path / "protocol.md").write_text(document([], examples), "utf-8")
    found = vtharness.check(tmp_path / "protocol.md").criteria
    assert [one.text for one in found if one.status != "read"] == []
    assert len({one.readback for one in found}) == len(examples) > 10
