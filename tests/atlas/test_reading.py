"""Concept sets as ATLAS exports them, and what an import names or refuses."""

import json

import pytest
from circe import AT_LEAST, definition, group, having, ids, item, number, window

from vtharness.contracts import code_words
from vtharness.contracts.errors import InputError
from vtharness.documents.code_lists import read_code_lists
from vtharness.documents.files import imported
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import load_library
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.study.check import check

BLEED = "OMOP 20; OMOP 25 without descendants with mapped concepts; except OMOP 22"
ITEMS = [item(20), item(22, excluded=True), item(25, descendants=False, mapped=True)]
EXPORT = """"Concept Set ID","Name","Concept ID","Concept Code","Concept Name","Domain","Exclude","Descendants","Mapped"
7,[Study] Bleed,20,920,Bleeding,Condition,false,true,false
7,[Study] Bleed,22,922,Newborn,Condition,true,true,false
7,[Study] Bleed,25,K92.2,Gut,Condition,false,false,true
"""
DRUG = {"DrugExposure": {"CodesetId": 0}}


def lists(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text if isinstance(text, str) else json.dumps(text))
    found = read_code_lists([folder], Names(load_library([])))
    return {one.name: code_words.codes(one.codes) for one in found}


@pytest.mark.parametrize(
    "files",
    [
        {"Bleed_json": {"items": ITEMS}},
        {"x_json": {"name": "Bleed", "expression": json.dumps({"items": ITEMS})}},
        {"x_json": [{"name": "Bleed", "expression": {"items": ITEMS}}]},
        {"x_json": definition({"Bleed": ITEMS}, [DRUG])},
        {
            "conceptSetExpression_csv": EXPORT,
            "includedConcepts_csv": "Concept Set ID,Name,Concept ID,Concept Name\n7,Bleed,21,Gut",
        },
        {"Bleed_csv": "conceptId;isExcluded;includeDescendants;includeMapped\n20;0;1;0\n22;1;1;0\n25;;;1"},
    ],
)
def test_every_export_of_a_set_gives_the_same_codes(files, tmp_path):
    assert lists(tmp_path, **files) == {"Bleed": BLEED}


def test_a_cell_may_hold_an_exception(tmp_path):
    found = lists(tmp_path, x_csv='name,ICD-10\ninfarct,"I21, I22 except I21.A"')
    assert found == {"infarct": "ICD-10 I21, I22; except ICD-10 I21.A"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a_json": '{"items": ['}, "not valid JSON"),
        ({"a_json": {"codes": [1]}}, "no ATLAS concept set"),
        ({"a_json": {"items": [item(22, excluded=True)]}}, "includes no concept"),
        ({"a_json": {"items": [item(20) | {"exclude": True}]}}, "items.0.exclude"),
        ({"a_csv": EXPORT.replace("true,false\n", "perhaps,false\n")}, "Descendants is YES or NO"),
        ({"a_csv": EXPORT.replace(",20,", ",2.0E+1,")}, "whole number"),
        ({"a_csv": "concept id,descendants,keep\n20,yes,yes\n21,yes,no"}, "may choose among the rows"),
        ({"a_csv": "name,ICD-10\ninfarct,I21 except I50"}, "no code before it"),
    ],
)
def test_a_faulty_set_is_refused(files, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        lists(tmp_path, **files)


@pytest.mark.parametrize(
    ("text", "read", "rest"),
    [
        (BLEED, BLEED, ""),
        ("OMOP concept ids 20, 21 (without descendants)", "OMOP 20, 21 without descendants", ""),
        ("ICD-10 I21 (excluding I21.A); ICD-9 410", "ICD-10 I21; ICD-9 410; except ICD-10 I21.A", ""),
        (
            "ICD-10 I21, ICD-9 410, except ICD-10 I21.A and ICD-9 410.2",
            "ICD-10 I21; ICD-9 410; except ICD-10 I21.A; except ICD-9 410.2",
            "",
        ),
        ("ICD-10 I21 except ICD-10 I50", "ICD-10 I21", " except ICD-10 I50"),
        ("ICD-10 I21.4 except I21", "ICD-10 I21.4", " except I21"),
        ("ICD-10 I21 without descendants", "ICD-10 I21", " without descendants"),
        ("OMOP 20 except 22 or OMOP 31", "OMOP 20; except OMOP 22", " or OMOP 31"),
    ],
)
def test_codes_in_words_stop_where_they_could_mean_two_things(text, read, rest):
    codes, end = read_codes(text, 0)
    assert (code_words.codes(codes), text[end:]) == (read, rest)


def cohort(entry=DRUG, rule=None, **others):
    return definition({"Drug": [item(13)], "Empty": []}, [entry], {"Rule": group(rule)} if rule else {}, **others)


def saved(folder, content, name="cohort.json"):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder / name


RULE = "InclusionRules[0].expression.CriteriaList[0]"


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (cohort(Novel=1), "Novel"),
        (
            cohort({"DrugExposure": {"CodesetId": 0, "Refills": number("gt", 1)}}),
            "PrimaryCriteria.CriteriaList[0].DrugExposure.Refills",
        ),
        (cohort(limits=("All", "All", "Last")), "ExpressionLimit"),
        (cohort(CensorWindow={"StartDate": "2020-01-01"}), "CensorWindow.StartDate"),
        (cohort(EndStrategy={"DateOffset": {"Offset": -1}}), "EndStrategy.DateOffset.Offset"),
        (cohort(rule={"Race": ids(8527)}), "InclusionRules[0].expression.DemographicCriteriaList[0].Race"),
        (cohort(rule=having(AT_LEAST, 1, {"Specimen": {}})), f"{RULE}.Criteria.Specimen"),
        (cohort(rule=having(AT_LEAST, 1, {"DrugEra": {"CodesetId": 1}})), f"{RULE}.Criteria.DrugEra"),
        (
            cohort(rule=having(AT_LEAST, 1, {"DrugEra": {"AgeAtStart": number("gt", 1)}})),
            f"{RULE}.Criteria.DrugEra.AgeAtStart",
        ),
        (cohort(rule=having(AT_LEAST, 2, DRUG, distinct="VISIT_ID")), f"{RULE}.Occurrence"),
        (cohort(rule=having(AT_LEAST, 1, DRUG, -30, 0, EndWindow=window(0, 9))), RULE),
    ],
)
def test_what_could_change_the_cohort_is_named_with_its_place(content, place, tmp_path):
    omissions = imported([saved(tmp_path, content)]).not_carried
    assert [one.place for one in omissions if one.decisive] == [f"cohort.json, {place}"]


def test_only_that_stops_a_study_and_with_no_default(tmp_path):
    harmless = cohort(EndStrategy={"DateOffset": {"Offset": 7}}, Title="A title")
    wrapped = saved(tmp_path, {"id": 4, "name": "Users", "expression": json.dumps(harmless)})
    protocol = imported([wrapped])
    assert (protocol.title, [one.place for one in protocol.not_carried]) == ("Users", ["cohort.json, EndStrategy"])
    assert not check(wrapped).questions
    (asked,) = check(saved(tmp_path, harmless | {"Novel": 1})).questions
    assert "cohort.json, Novel" in asked.words and asked.default is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"PrimaryCriteria": {', "not valid JSON: .* line 1"),
        ({"items": []}, "no ATLAS cohort definition"),
        ({"PrimaryCriteria": []}, "PrimaryCriteria must be a JSON object"),
        (cohort({"DrugExposure": {"CodesetId": 9}}), "CodesetId is 9, and must be the id of one of the ConceptSets"),
        (cohort({"DrugExposure": {"First": "yes"}}), "First is yes, and must be true or false"),
        (cohort({"PayerPlanPeriod": {}}), "no entry event that can be carried over.*PayerPlanPeriod"),
        (cohort(rule={"Age": number("about", 40)}), "Op is about"),
        (cohort(rule={"OccurrenceStartDate": number("gt", "01/02/2020")}), "must be a date"),
    ],
)
def test_a_faulty_definition_is_refused(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        imported([saved(tmp_path, content)])
