"""Nothing that the primary estimate may rest on is settled along with the secondary parts."""

import pytest
from studies import document, with_analysis

from vtharness.knowledge.packs import load_library
from vtharness.reasoners.builtin.outline import outline
from vtharness.study.site import builtin_for

PRIMARY, UNREAD = "Primary outcome: death within 90 days", ("Secondary outcome: zest", "Secondary outcome: vim")


def covered(study):
    return {one.about: [each.about for each in one.covers] for one in study.questions()}


@pytest.mark.parametrize(
    ("item", "later", "part"),
    [
        (
            "Secondary outcome: death within 30 days.",
            "Follow-up for all outcomes is censored at stopping.",
            "follow_up",
        ),
        ("Secondary outcome: death within 30 days.", "All models are adjusted for age.", "analysis"),
        ("Secondary outcome: death within 30 days.", "Patients are censored at stopping.", "stray"),
        ("Primary outcome: death within 30 days.", "Patients are censored at stopping.", "follow_up"),
        ("Subgroups: by sex.", "All models are adjusted for the wibble index.", "analysis"),
    ],
)
def test_a_sentence_after_a_labelled_item_goes_by_its_own_words(item, later, part):
    language = builtin_for(load_library(()).sections("Interpretation")).language
    found = outline(f"{document()}\n## {'Analysis' if 'groups' in item else 'Outcomes'}\n- {item} {later}\n", language)
    assert {item, later} <= {one.text for one in found.passages}
    assert [one.part for one in found.passages if one.text == later] == [part]


def test_what_the_primary_shares_or_is_calibrated_by_is_not_secondary(site, tmp_path):
    outcomes = (
        "Secondary outcome: incident asthma (ICD-10 J45) within 90 days",
        "Primary outcome: incident liver disease (ICD-10 K70-K77) within 90 days",
        *UNREAD,
        "Negative control outcome: pep",
        "Negative control outcome: zip",
    )
    study = site.run(tmp_path / "study", with_analysis(outcomes, "Subgroups: by zing. Adjusted for age and wibble."))
    assert covered(study)["secondary"][-3:] == ["O3", "O4", "analysis1"]
    assert covered(study)["controls"] == ["O5", "O6"]
    study.answer({"secondary": "set them aside"})
    left = {(one.about, one.topic.partition(":")[0]) for one in study.questions()}
    assert {("O2", "history"), ("analysis2", "unread covariates"), ("controls", "controls")} <= left


def test_a_variant_that_is_set_aside_is_not_run_without_its_covariate(site, tmp_path):
    variants = "".join(
        f"- {name}: also adjust for {name} given in the 9 days after time zero\n" for name in ("Warfarin", "Heparin")
    )
    study = site.run(
        tmp_path / "study", f"{with_analysis((PRIMARY,), 'Adjusted for age.')}\n## Sensitivity analyses\n{variants}"
    )
    (asked,) = study.questions()
    assert [one.options for one in asked.covers] == [("set it aside",)] * 2
    study.answer({"secondary": "set them aside"})
    assert not study.contracts().variants


def test_names_that_match_no_row_are_one_question(site, tmp_path):
    absent = [f"{name} given in the 30 days before time zero" for name in ("Apixaban", "Edoxaban")]
    study = site.run(tmp_path / "study", document([], absent))
    assert covered(study) == {"absent": ["E1", "E2"]}
    assert not study.answer({"absent": "keep"}).questions


def test_unread_method_is_asked_once_and_only_when_the_design_is_read(site, tmp_path):
    text = with_analysis((PRIMARY,), "We gild lilies. We herd cats. We herd cats by arm. We gild either arm.")
    study = site.run(tmp_path / "study", text.replace("The first dose of either drug", "Whenever"))
    assert list(covered(study)) == ["time_zero"]
    study.answer({"time_zero": "The first dose of either drug"})
    assert covered(study) == {"method": ["analysis1", "analysis2", "analysis3", "analysis4"]}
