import pytest
from studies import AGE, LIVER, PLATELETS, document, products

from vtharness.study.check import check

LISTS = "name,system,code\nsevere liver disease,ICD-10,K70-K77\nhypertension,ICD-10,I10\nheparins,ingredient,heparin\n"
NAMED = ("History of severe liver disease (see code list)", "History of hypertension")
SPELT = (LIVER, "History of hypertension (ICD-10 I10)")


def run(site, out, text, **options):
    return site.run(out, text, accept_defaults=True, **options)


def test_a_study_with_its_own_lists_equals_one_that_spells_them_out_and_outlives_the_file(site, tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text(LISTS)
    arms = ("Enoxaparin: a dose of enoxaparin is given", "Heparin: heparins given")
    text = document(exclusion=NAMED, arms=arms) + "\nThe code lists are in mine.csv.\n"
    study = run(site, tmp_path / "named", text, codes=file)
    assert products(study) == products(run(site, tmp_path / "spelt", document(exclusion=SPELT)))
    assert "- hypertension, from mine.csv: ICD-10 I10\n" in study.report()

    file.write_text(LISTS.replace("I10", "I10-I15") + "unused,ICD-10,A00\n")
    stale = study.status().stale
    assert "the list hypertension" in stale["reading of E2"]
    assert not any(name in node for node in stale for name in ("of E1", "of I1", "cohort"))

    file.unlink()
    assert not study.status().stale
    assert "does not exist" in study.status().unchecked[0]
    assert study.replay()
    assert study.revise("I1", "No history of hypertension").state.results
    assert run(site, study.path, text).revision.state.inputs.codes.lists


def test_the_terminologys_lists_are_shown_with_their_origin(site, tmp_path):
    named = ("Any statin given before time zero", "History of heart failure", "History of Charlson dementia")
    study = run(site, tmp_path / "study", document(exclusion=named))
    study.answer({one.id: one.options[0] for one in study.questions()})
    while asked := study.questions():
        study.answer({one.id: one.default for one in asked})
    report = " ".join(study.report().split())
    assert "statin, from vtharness's terminology, model-labelled: atorvastatin" in report
    assert "heart failure, from vtharness's terminology, model-labelled: ICD-10 I50" in report
    assert "Charlson dementia, from Quan 2005: ICD-10 F00" in report


def checked(folder, criteria, lists="", more=""):
    (folder / "protocol.md").write_text(document((AGE,), criteria) + more)
    (folder / "lists.csv").write_text(lists)
    return check(folder / "protocol.md", codes=[folder / "lists.csv"] * bool(lists))


def test_a_list_replaces_the_class_or_the_codes_of_a_known_name(tmp_path):
    lists = "name,system,code\nACE inhibitors,drug,ramipril\nplatelets,LOINC,26515-7\nheart failure,ICD-10,I50.2"
    found = checked(tmp_path, ("Any ACEi given before time zero", PLATELETS, "History of CHF"), lists)
    assert [(one.name, one.origin) for one in found.lists] == [
        ("ACE inhibitors", "lists.csv"),
        ("platelets", "lists.csv"),
        ("heart failure", "lists.csv"),
    ]
    assert found.lists[0].drugs == ("ramipril",)
    assert "LOINC 26515-7" in found.criteria[2].readback
    assert "(ICD-10 I50.2)" in found.criteria[3].readback


def test_a_name_is_found_as_a_plural_or_with_underscores_and_never_stands_for_death(tmp_path):
    lists = "name,system,code\nstroke,ICD-10,I63\nGI_bleed,SNOMED,74474003\nthinner,RxNorm,11289\ndeath,ICD-10,R99"
    said = ("Previous strokes", "History of GI_bleed", "Thinner given before time zero", "Death before time zero")
    _, *read, death = checked(tmp_path, said, lists).criteria
    assert all(code in one.readback for one, code in zip(read, ("I63", "74474003", "11289"), strict=True))
    assert death.status == "asks"


@pytest.mark.parametrize(
    "criterion",
    ["History of rebound hypertension", "History of hypertension (ICD-10 I15)", "Family history of hypertension"],
)
def test_other_words_or_other_codes_are_not_taken_for_the_list(tmp_path, criterion):
    assert checked(tmp_path, (criterion,), LISTS).criteria[1].status == "asks"
