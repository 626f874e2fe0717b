"""Concept sets and exceptions. Every row and concept id is invented, and time zero is 2020-06-01."""

import pytest
from tiny import F, Omop, T, flags, protocol

from vtharness.study.check import check

CONCEPTS = """
    concept_id | concept_name     | domain_id   | vocabulary_id | concept_code | standard_concept | invalid_reason
    14         | warfarin tablet  | Drug        | RxNorm        | 914          | S                |
    20         | Bleeding         | Condition   | SNOMED        | 920000       | S                |
    21         | Gut bleeding     | Condition   | SNOMED        | 921000       | S                |
    22         | Newborn bleeding | Condition   | SNOMED        | 922000       | S                |
    23         | Newborn melena   | Condition   | SNOMED        | 923000       | S                |
    24         | Retired bleeding | Condition   | SNOMED        | 924000       |                  | D
    25         | Gut bleeding     | Condition   | ICD10CM       | K92.2        |                  |
    26         | Melena           | Condition   | ICD10CM       | K92.1        |                  |
    31         | Stent            | Procedure   | SNOMED        | 931000       | S                |
    41         | Has a stent      | Observation | SNOMED        | 941000       | S                |
    """
HEADER = "| Concept Id | Concept Name | Domain | Excluded | Descendants | Mapped |\n|---|---|---|---|---|---|\n"
SCHEMA = Omop.schema | {
    "concept": Omop.schema["concept"] + " standard_concept invalid_reason",
    "concept_relationship": "concept_id_1 concept_id_2 relationship_id invalid_reason",
    "observation": "person_id observation_concept_id observation_date",
}


@pytest.fixture
def site(engine, tmp_path):
    """Patients 1 to 5 have the conditions 20 to 24, 6 has a stent put in, and 7 is seen to have one."""
    site = Omop(engine, tmp_path)
    site.schema = SCHEMA
    site.enrol(7)
    site.add(
        concept=CONCEPTS,
        concept_ancestor="ancestor_concept_id | descendant_concept_id\n13|14\n20|21\n20|22\n20|23\n20|24\n22|23",
        concept_relationship="concept_id_1 | concept_id_2 | relationship_id\n24 | 21 | Maps to\n23 | 21 | Is a",
        condition_occurrence="person_id | condition_concept_id | condition_source_concept_id\n"
        "1|20|26\n2|21|25\n3|22|\n4|23|\n5|24|",
        procedure_occurrence="person_id | procedure_concept_id | procedure_date\n6 | 31 | 2020-05-01",
        observation="person_id | observation_concept_id | observation_date\n7 | 41 | 2020-05-01",
        drug_exposure="person_id | drug_concept_id\n1 | 13\n2 | 14",
    )
    return site


def document(sets, abbreviations=(), **parts):
    tables = (
        f"{place}. {name}\n\n{HEADER}"
        + "".join(f"| {row[0]} | x | {' | '.join(row[1:])} |\n" for row in map(str.split, rows))
        for place, (name, rows) in enumerate(sets.items(), start=1)
    )
    defined = "\n## Abbreviations\n" + "".join(f"- {one}\n" for one in abbreviations) if abbreviations else ""
    return protocol(**parts) + defined + "\n## Appendix: concept sets\n\n" + "\n".join(tables)


def test_flags_in_words(site):
    study = site.check(
        {
            "Prior bleed (OMOP 20)": [T, T, T, T, F, F, F],
            "Prior bare bleed (OMOP 20, without descendants)": [T, F, F, F, F, F, F],
            "Prior major bleed (OMOP 20, 77 except 22)": [T, T, F, F, F, F, F],
            "Prior other bleed (OMOP 20; except OMOP 22 without descendants)": [T, T, F, T, F, F, F],
            "Prior gut bleed (OMOP 21 with mapped concepts)": [F, T, F, F, T, F, F],
            "Prior stenting (OMOP 31, 41)": [F, F, F, F, F, T, T],
            "Prior warfarin (OMOP 13, without descendants)": [T, F, F, F, F, F, F],
            "Prior billed bleed (ICD-10 K92 except K92.1)": [F, T, F, F, F, F, F],
        }
    )
    report = " ".join(study.report().split())
    assert "OMOP 20; except OMOP 22 without descendants" in report
    assert "lacks these concepts, which match nothing: 77" in report


def test_an_exception_to_icd_prefixes(tiny):
    tiny.enrol(3)
    tiny.add(diagnoses="patient | code\n1 | I21.4\n2 | I21.A1\n3 | I21.A1\n3 | I22.0")
    tiny.check({"Prior infarct (ICD-10 I21, I22 except I21.A)": [T, F, T], "Prior type 2 (ICD-10 I21.A)": [F, T, T]})


def test_a_document_names_its_sets_in_many_ways_and_a_similar_name_is_asked_about_once(site):
    sets = {
        "Gastrointestinal bleeding": ["20 Condition NO YES NO", "22 Condition YES YES NO"],
        "Intracranial hemorrhage": ["22 Condition NO NO NO"],
        "[STUDY] Percutaneous coronary intervention": ["31 Procedure NO YES NO", "41 Observation NO YES NO"],
        "Warfarin": ["14 Drug NO NO NO"],
    }
    expected = {
        "Prior GI bleeding": [T, T, F, F, F, F, F],
        "Prior gastrointestinal haemorrhage": [T, T, F, F, F, F, F],
        "Prior PCI": [F, F, F, F, F, T, T],
        "Prior percutaneous coronary intervention (PCI)": [F, F, F, F, F, T, T],
        "At least 1 occurrences of a procedure occurrence of Percutaneous coronary intervention where event starts "
        "between all days Before and 0 days After index start date": [F, F, F, F, F, T, F],
        "Prior [STUDY] Percutaneous coronary intervention": [F, F, F, F, F, T, T],
        "Prior warfarin": [F, T, F, F, F, F, F],
        "Prior hemorrhagic stroke": [F, F, T, F, F, F, F],
        "No prior hemorrhagic stroke": [T, T, F, T, T, T, T],
    }
    abbreviations = ("GI: gastrointestinal", "PCI: percutaneous coronary intervention")
    study = site.start(document(sets, abbreviations, include=expected), accept_defaults=True)
    (asked,) = study.revision.questions
    assert (asked.words, asked.options[0], asked.default) == ("hemorrhagic stroke", "Intracranial hemorrhage", None)
    study.answer({asked.id: "Intracranial hemorrhage"})
    assert list(flags(study).values()) == list(expected.values())


def test_only_a_tag_that_a_set_was_written_with_is_passed_over(tmp_path):
    said = ("[STUDY] Stroke", "[No] Stroke", "[inpatient only] Stroke")
    text = document(
        {"[STUDY] Stroke": ["22 Condition NO NO NO"]}, (), include=[f"{one} before time zero" for one in said]
    )
    (tmp_path / "p.md").write_text(text)
    found = check(tmp_path / "p.md", skills=["omop"])
    assert [one.about for one in found.questions] == ["I2", "I3"]


def test_concepts_that_are_not_standard_are_sought_among_source_concepts_only_by_an_answer(site):
    study = site.start(include=["Prior billed bleed (OMOP 25)"])
    (asked,) = study.revision.questions
    assert "not standard at this site (25). 1 row" in asked.text and asked.default is None
    study.answer({asked.id: "source concepts too"})
    assert flags(study) == {"I1": [F, T, F, F, F, F, F]}


@pytest.mark.slow
def test_negative_controls_that_match_nothing_raise_no_question(site):
    site.drop("observation")
    site.add(observation_period="person_id | observation_period_start_date\n1 | 2020-01-01")
    controls = (
        "| Concept ID | Concept Name |\n|---|---|\n| 21 | Gut trouble |\n| 41 | Stent status |\n| 78 | Bunion |\n"
    )
    text = protocol(outcomes=["Primary outcome: bleed (OMOP 20) within 90 days"])
    study = site.start(f"{text}\n### Negative controls\n\n{controls}", accept_defaults=True)
    state = study.revision.state
    assert [one.role for one in state.contracts.protocol.outcomes] == ["primary", *["negative_control"] * 3]
    assert not [one for one in state.answered if one.question.about in ("O2", "O3", "O4")]
