"""From nothing but a draft and a few answers, against SQL that was written without sight of the product."""

import os
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from onboarded import references

from vtharness import Study
from vtharness.knowledge.facts import FACTS
from vtharness.knowledge.packs import load_library, merged, recognise
from vtharness.onboarding.draft.pack import DraftedPack
from vtharness.sources import connect

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
SHIPPED = {"mimic-iii-demo": "mimic-iii", "synthea-csv": "synthea"}
# The site's analyst takes every other default.
ANSWERS = {"brand names": "count them"}

pytestmark = pytest.mark.skipif(not DATA.name, reason="VTHARNESS_DATA does not name the samples")


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    @cache
    def draft(sample):
        pack = DraftedPack.draft(DATA / sample, tmp_path_factory.mktemp("pack"))
        asked = pack.questions()
        pack.answer({one.id: "default" for one in asked})
        assert not pack.questions()
        return pack, len(asked)

    return draft


@pytest.mark.parametrize(("sample", "case"), [one for one in references.CASES if one[0] in SHIPPED])
def test_a_study_on_a_drafted_pack_matches_its_reference(drafted, sample, case, tmp_path):
    pack, answers = drafted(sample)
    protocol = references.HERE / sample / case / "protocol.md"
    study = Study.run(protocol, source=DATA / sample, skills=[str(pack.path)], out=tmp_path / "study")
    while asked := study.questions():
        given = {one.id: next((ANSWERS[t] for t in ANSWERS if one.topic.startswith(t)), "default") for one in asked}
        study.answer(given)
        answers += len(asked)
    assert answers <= 10
    for name, rows in references.products(sample, case, DATA).items():
        found = study.product(name).select(references.COLUMNS[name]).to_pylist()
        assert {tuple(row.values()) for row in found} == set(rows), name


@pytest.mark.parametrize("sample", SHIPPED)
def test_the_shipped_pack_has_the_facts_of_a_fresh_draft(drafted, sample):
    def facts(pack):
        library = load_library([pack])
        found = {role: vars(merged(library.sections(role), model)) for role, model in FACTS.items()}
        return found | {"Grounding": found["Grounding"] | {"recognised_by": ()}}

    assert facts(SHIPPED[sample]) == facts(str(drafted(sample)[0].path))


@pytest.mark.parametrize(("sample", "pack"), [*SHIPPED.items(), ("mimic-iv-demo", "mimic-iv")])
def test_a_sample_is_recognised_as_its_own_pack_alone(sample, pack):
    with closing(connect(DATA / sample)) as engine:
        assert recognise(lambda table, column: column in (engine.columns(table) or ())) == pack
