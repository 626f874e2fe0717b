import pytest

from vtharness import InputError, Study
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import load_library, merged, recognise, shipped_packs
from vtharness.knowledge.terminology import Terminology
from vtharness.synth.demo import write_hospital

HEAD = "---\nname: local\ndescription: A local procedure.\n---\n"
PROTOCOL = "Arms\n- A: heparin given\n- B: enoxaparin given\n\nTime zero: first dose of either drug\n"


def pack(folder, text):
    (folder / "pack/local").mkdir(parents=True)
    (folder / "pack/local/SKILL.md").write_text(text)
    return str(folder / "pack")


def facts(role, block):
    return f"{HEAD}## {role}\n```yaml\n{block}\n```\n"


def binding(field):
    fields = f'{{patient: person, time: "{field}"}}'
    return facts("Grounding", f"bindings: {{x: {{kind: death, table: people, fields: {fields}}}}}")


@pytest.mark.parametrize("name", shipped_packs())
def test_every_measurement_that_a_shipped_pack_holds_is_known_in_its_unit(name):
    library = load_library([name])
    terms = Terminology(library.sections("Interpretation"))
    site = merged(library.sections("Grounding"), GroundingFacts)
    assert len(terms.drugs) > 500
    for where, holdings in site.holds.items():
        for test, holding in holdings.items() if site.bindings[where].kind == "measurement" else ():
            assert test in terms.measurements
            assert not holding.unit or terms.factor(test, holding.unit)


def test_a_role_sees_only_its_own_sections(tmp_path):
    library = load_library([pack(tmp_path, HEAD + "## Cohort\nUse the MRN.\n## Endpoint\nDeath is late.\n")])
    assert [section.text for section in library.sections("Cohort")] == ["Use the MRN."]


def test_a_later_pack_overrides_one_fact_and_keeps_the_rest(tmp_path):
    later = pack(tmp_path, facts("Grounding", "holds: {labs: {creatinine: {codes: [0042]}}}"))
    labs = merged(load_library(["mimic-iv", later]).sections("Grounding"), GroundingFacts).holds["labs"]
    assert (labs["creatinine"].codes, labs["sodium"].codes) == (("0042",), ("50983",))


def test_a_pack_is_recognised_by_the_columns_that_mark_it():
    assert recognise(lambda table, column: (table, column) == ("person", "year_of_birth")) == "omop"
    with pytest.raises(InputError, match="No shipped skill pack"):
        recognise(lambda table, column: column == "subject_id")
    with pytest.raises(InputError, match="Choose one"):
        recognise(lambda table, column: True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("## Grounding\n", "must begin with `name:`"),
        (HEAD + "## Notes\n", "no section for a role"),
        (facts("Groundng", "bindings: {}"), "which is no role"),
        (facts("Grounding", "bindngs: {}"), "bindngs"),
        (facts("Grounding", "bindings: [unclosed"), "not valid YAML"),
        (facts("Grounding", "bindings: {x: {kind: death, table: people, fields: {patient: a}}}"), "the field time"),
        (facts("Grounding", "holds: {nowhere: {hospital: {}}}"), "nowhere"),
        (facts("Grounding", "dates: {zone: Mars/Olympus}"), "time zone"),
        (facts("Interpretation", "classes: {x: {members: [nothing]}}"), "nothing"),
        (binding("(SELECT 1)"), "a fragment may not"),
        (binding("secrets.password"), "does not join"),
    ],
    ids=range(11),
)
def test_a_bad_skill_is_refused_with_its_cause(tmp_path, text, cause):
    write_hospital(tmp_path / "hospital", patients=5)
    (tmp_path / "p.md").write_text(PROTOCOL)
    skills = ["demo-hospital", pack(tmp_path, text)]
    with pytest.raises(InputError, match=cause):
        Study.run(tmp_path / "p.md", source=tmp_path / "hospital", out=tmp_path / "study", skills=skills)
    assert not (tmp_path / "study").exists()
