import pytest
from scripted import before, criterion, decision_in, in_prose, play, right_reply, thing
from studies import AGE, PLATELETS, document, products

from vtharness.study.check import check

FAILURE = "History of heart failure"
SPELT = "History of heart failure (ICD-10 I50, I11.0; ICD-9 428)"
LAYOUTS = [
    "## Definitions\n- Heart failure: ICD-10 I50, I11.0; ICD-9 428\n- Frailty: as the doctor thinks",
    "Code lists:\nHeart failure (HF) is defined as any of the following:\n- ICD-10: I50.x, I11.0\n- ICD-9: 428",
    "Heart failure is defined as a diagnosis of ICD-10 I50 or I11.0, or ICD-9 428.",
    "## Appendix 1. Code lists\n| Condition | ICD-10 | ICD-9 |\n|--|--|--|\n| Heart failure | I50, I11.0 | 428 |",
    "## Annex: diagnosis codes\n### Heart failure\n| Code | System | Description |\n|--|--|--|\n| I50 | ICD-10 | a |\n"
    "| I11.0 | ICD-10 | b |\n| 428 | ICD-9 | c |",
    "## Definitions\n- Heart failure: pump failure or strain\n- Pump failure: ICD-10 I50, I11.0\n- Strain: ICD-9 428",
]


@pytest.fixture
def checked(tmp_path):
    def checked(criteria, more="", **parts):
        (tmp_path / "p.md").write_text(f"{document((AGE,), criteria, **parts)}\n{more}\n")
        return check(tmp_path / "p.md")

    return checked


def meaning(found):
    assert not found.questions
    return [one.readback.lower() for one in found.criteria]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_defined_name_reads_as_its_codes_would(checked, layout):
    assert meaning(checked((FAILURE,), layout)) == meaning(checked((SPELT,)))


def test_a_definition_may_be_a_test_or_name_an_arms_drugs(checked):
    more = "## Definitions\n- Low count: platelet count below 150 x 10^9/L\n- Newer agents: Lovenox or dalteparin"
    arms = ("New: newer agents given", "Heparin: heparin given")
    found = checked(("Low count in the 48 hours before time zero",), more, arms=arms)
    assert meaning(found) == meaning(checked((PLATELETS,)))
    assert [(one.name, one.drugs) for one in found.lists] == [("Newer agents", ("enoxaparin", "dalteparin"))]


@pytest.mark.parametrize(
    ("criterion", "definitions", "about", "said"),
    [
        ("History of zest", "Zest: quite a lot of vim", "E1", "It uses definition1"),
        ("Acute zest before time zero", "Zest: creatinine > 2 mg/dL", "E1", "here it has more words"),
        (FAILURE, "Heart failure: ICD-10 I50\n- Heart failure: ICD-10 I42", "definition2", "defined otherwise"),
        (SPELT, "Heart failure: ICD-10 I42", "E1", "other codes"),
        (PLATELETS, "Study drugs: warfarin or heparin", "definition1", "this lists others"),
        (PLATELETS, "New user: no use in the prior 365 days", "passage1", "has no effect"),
        ("Prior prophylaxis", "Prophylaxis: aspirin and warfarin", "E1", "any of them or all"),
        ("Prior triple therapy", "Triple therapy: aspirin, clopidogrel, warfarin", "E1", "any of them or all"),
        ("Prior zest", "Zest: vim or heparin\n- Vim: aspirin, warfarin", "E1", "any of them or all"),
        ("Prior sepsis", "Sepsis: vim and zest\n- Vim: ICD-10 A41\n- Zest: ICD-10 N17", "E1", "any of them or all"),
        ("Prior zest", "Zest: two of ICD-10 A41, ICD-10 N17, ICD-10 I50", "E1", "several of its codes"),
        ("Prior zest", "Zest: ICD-10 I63\n- Except: ICD-10 I63.6", "passage1", "reads like a rule"),
    ],
)
def test_a_definition_that_is_unclear_or_contradicted_is_a_question(checked, criterion, definitions, about, said):
    (question,) = checked((criterion,), f"## Definitions\n- {definitions}").questions
    assert (question.about, said in question.text) == (about, True)


@pytest.mark.parametrize(
    "defined",
    [
        "Statins: atorvastatin, simvastatin",
        "Zest: any of atorvastatin and simvastatin",
        "Zest: including atorvastatin, simvastatin",
        "Zest: atorvastatin, or simvastatin",
    ],
)
def test_names_are_alternatives_where_the_words_or_their_class_say_so(checked, defined):
    found = checked((f"Prior {defined.partition(':')[0]}",), f"## Definitions\n- {defined}")
    assert not found.questions and [one.drugs for one in found.lists] == [("atorvastatin", "simvastatin")]


@pytest.mark.parametrize(
    ("defined", "count"),
    [
        ("all of aspirin, clopidogrel, warfarin", 3),
        ("both vim and pep\n- Vim: ICD-10 A41\n- Pep: ICD-10 N17", 2),
        ("all of the following:\n  - ICD-10 A41, A40\n  - ICD-10 N17", 2),
    ],
)
def test_all_of_some_names_or_codes_needs_each(checked, defined, count):
    *_, said = meaning(checked(("Zest before time zero",), f"## Definitions\n- Zest: {defined}"))
    assert said.count("] and [") == count - 1 and "] or [" not in said


def test_a_bracket_that_narrows_a_name_is_no_abbreviation(checked):
    assert checked(("Prior zest",), "## Definitions\n- Zest (inpatient): ICD-10 I63").questions


def test_editing_a_definition_redoes_only_its_users(site, study, tmp_path):
    text = document(exclusion=(PLATELETS, "History of liver disease")) + "\n## Definitions\nLiver disease: ICD-10 I10\n"
    defined = site.run(tmp_path / "study", text)
    redone = defined.revise("definition1", "Liver disease: ICD-10 K70-K77").redone
    assert "flags of E2" in redone and not {"flags of E1", "flags of I1", "base cohort"} & set(redone)
    assert products(defined) == products(study)


@pytest.mark.slow
def test_a_model_is_shown_the_start_of_a_long_list_and_the_study_uses_all_of_it(site, study, tmp_path):
    unused = [f"A{number}" for number in range(10, 40)]
    (tmp_path / "liver disease.csv").write_text("\n".join(["icd10", *unused, "K70-K77"]))
    named = "History of liver disease"

    def reply(brief):
        if decision_in(brief) != named:
            return right_reply(brief)
        assert "A10" in brief and "A39" not in brief.partition("## Terms")[0]
        shown = [("ICD10CM", code) for code in unused[:12]]
        return criterion("exists", thing("diagnosis", "liver disease", None, *shown), window=before())

    text = document(exclusion=(PLATELETS, named))
    played = site.run(tmp_path / "study", text, reasoner="external", codes=tmp_path / "liver disease.csv")
    play(played, reply=reply)
    assert products(played) == products(study)


@pytest.mark.slow
def test_a_changed_list_of_drugs_reaches_a_models_grounding(tmp_path):
    site, named, file = in_prose(tmp_path / "site"), "Thinners given before time zero", tmp_path / "thinners.csv"

    def reply(brief):
        said = criterion("exists", thing("drug", "thinners", "Thinners"), window=before(), record="given")
        return said if decision_in(brief) == named else right_reply(brief)

    met = []
    for drug in ("dabigatran", "warfarin"):
        file.write_text(f"ingredient\n{drug}")
        text = document(exclusion=(named,))
        played = site.run(tmp_path / "study", text, reasoner="external", codes=file, accept_defaults=True)
        play(played, reply=reply)
        met += [row[2] for row in products(played)["criterion_flags"] if row[:2] == ("X2", "E1")]
    assert met == [False, True]
