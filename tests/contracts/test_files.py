import shutil

import pytest
import yaml
from contracts.generated import FOLDER, generated
from pydantic import RootModel

from vtharness import InputError, Study
from vtharness.contracts import yaml_text
from vtharness.synth.demo import run_demo, write_hospital


def test_schemas_and_examples_have_not_drifted():
    stored = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert stored == generated(), "run `make contracts`"


def test_the_yaml_contract_gives_the_same_study_as_its_document(tmp_path):
    demo = run_demo(tmp_path / "demo", lambda _stage: None)
    contract = shutil.copy(demo.path / "contracts" / "protocol.yaml", tmp_path)
    again = Study.run(contract, source=demo.path / "hospital", out=tmp_path / "again", accept_defaults=True)
    assert again.revision.state.results.hashes == demo.revision.state.results.hashes
    assert again.contracts().protocol == demo.contracts().protocol


ARMS = """
arms:
  - {name: A, events: {concepts: [{domain: drug, name: heparin}], records: [given]}}
  - {name: B, events: {concepts: [{domain: drug, name: enoxaparin}], records: [given]}}
time_zero: {kind: first_use}
"""
CODED = """criteria:
  - id: E1
    rule: {kind: exists, events: {concepts: [{domain: diagnosis, name: x, codes: [{system: ICD10CM, code: %s}]}]}}
"""


def test_yaml_is_written_as_the_library_writes_it():
    texts = ["no", "0389", "1e3", "", "~", "a\nb", "é: x", "2020-01-01", "word " * 40]
    content = {"cells": [*texts, 1, 1.0, True, 1e30, None, [], {}], "1": {"no": "no"}}
    written = yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)
    assert yaml_text.dump(RootModel[dict](content)) == written
    assert yaml_text.parse(written, "It")["cells"][: len(texts)] == texts


@pytest.fixture
def run(tmp_path):
    write_hospital(tmp_path / "hospital", patients=30)

    def run(text):
        (tmp_path / "p.yaml").write_text(text)
        return Study.run(tmp_path / "p.yaml", source=tmp_path / "hospital", out=tmp_path / "study")

    return run


def test_a_code_with_a_leading_zero_stays_text(run):
    (entry,) = (one for one in run(ARMS + CODED % "0120").revision.state.inputs.script.entries if one.id == "E1")
    assert entry.given.rule.events.concepts[0].codes[0].code == "0120"


def test_a_contract_with_an_unknown_drug_asks(run):
    (question,) = run(ARMS.replace("heparin", "heparine")).questions()
    assert question.about == "arm1"
    assert "heparine" in question.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ARMS + "colour: red", "colour"),
        (ARMS + "time_zero: {kind: first_use}", "stands twice"),
        (ARMS.replace("name: B", "name: a"), "stands twice"),
        (ARMS + "title: &a x\nset_aside: [*a]", "alias"),
        (ARMS + "criteria: " + "[" * 50 + "]" * 50, "limit"),
        ("arms: [", "not valid YAML"),
        (ARMS + CODED % '"I50\'; --"', "code"),
    ],
    ids=range(7),
)
def test_a_bad_contract_is_refused_with_its_cause(run, text, cause):
    with pytest.raises(InputError, match=cause):
        run(text)
