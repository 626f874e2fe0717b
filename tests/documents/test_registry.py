import json

import pytest
from documents.saving import as_text, criteria, parts

from vtharness.documents.files import read_document

LISTS = "Inclusion Criteria:\n\n* HbA1c \\> 7%\n\nExclusion Criteria:\n\n* Any of:\n\n  * Men\n* Dialysis"
FOUND = [("inclusion", "HbA1c > 7%"), ("exclusion", "Any of:\n  - Men"), ("exclusion", "Dialysis")]


def record(text=LISTS, **fields):
    groups = [
        {"label": "Control", "type": "PLACEBO_COMPARATOR", "interventionNames": ["Drug: Saline"]},
        {"label": "Heparin", "type": "EXPERIMENTAL", "interventionNames": ["Drug: heparin", "Drug: Placebo tablet"]},
    ]
    return {
        "protocolSection": {
            "eligibilityModule": {"eligibilityCriteria": text, **fields},
            "armsInterventionsModule": {"armGroups": groups},
            "outcomesModule": {"primaryOutcomes": [{"measure": "Death", "timeFrame": "30 Days"}]},
        }
    }


@pytest.fixture
def saved(tmp_path):
    return lambda content: as_text(json.dumps(content), tmp_path / "record.json")


def test_a_record_gives_arms_outcomes_and_criteria_and_no_time_zero(saved):
    design = [
        ("arm", "Heparin: heparin"),
        ("arm", "Control: placebo"),
        ("outcome", "Primary outcome: Death within 30 days"),
    ]
    assert parts(saved({"studies": [record()]})) == design + FOUND


def test_other_json_is_the_contract(saved):
    assert read_document(saved({"title": "protocolSection", "arms": []})).is_contract


@pytest.mark.parametrize(
    "text",
    [
        "<p>Inclusion Criteria:</p><ul><li>HbA1c &gt; 7%</li></ul><p>Exclusion Criteria:</p><ul><li>Dialysis</li></ul>",
        "Inclusion Criteria: - HbA1c > 7% Exclusion Criteria: - Dialysis",
        "Key inclusion criteria\r\n\r\n1. HbA1c > 7%\r\n\r\nKEY EXCLUSION CRITERIA:\r\n\r\n1. Dialysis",
    ],
)
def test_the_registry_s_other_layouts(saved, text):
    assert criteria(saved(record(text))) == [FOUND[0], FOUND[2]]


@pytest.mark.parametrize(
    ("stated", "fields", "added"),
    [
        ("Dialysis", {"minimumAge": "50 Years"}, [("inclusion", "Aged 50 years or older")]),
        ("Age 50 to less than 85", {"minimumAge": "50 Years", "maximumAge": "84 Years"}, []),
        ("Age ≥ 18", {"minimumAge": "50 Years"}, [("stray", "Aged 50 years or older")]),
        ("Female", {"sex": "FEMALE"}, []),
        ("Women must use contraception", {"sex": "FEMALE"}, [("inclusion", "Women")]),
    ],
)
def test_the_age_and_sex_fields_count_once(saved, stated, fields, added):
    assert criteria(saved(record(f"Inclusion Criteria:\n\n* {stated}", **fields))) == [("inclusion", stated), *added]
