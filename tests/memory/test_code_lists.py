import pytest
from studies import asked, document, edit, products

from vtharness.contracts.questions import Question
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import load_library
from vtharness.reasoners.builtin.uncoded import codes_given, with_answered_codes, with_uncoded

YEAR = "in the 365 days before time zero"


@pytest.fixture(scope="module")
def question():
    terms = Names(load_library([])).terms

    def question(words, *names):
        topic = f"codes for {', '.join(names)}"
        return with_uncoded(Question(id="q", about="E1", topic=topic, words=words, text=""), terms)

    return question


@pytest.mark.parametrize(
    ("words", "names", "expected"),
    [
        ("CVA within 7 days after pneumonia", ["stroke"], "CVA (X) within 7 days after pneumonia"),
        ("A prior heart attack or gout", ["myocardial infarction or its history"], "A prior heart attack (X) or gout"),
        ("Prior RRT or gout", ["dialysis", "status after dialysis"], "Prior RRT (X) or gout"),
        ("CVA after an ischemic stroke", ["stroke"], "CVA (X) after an ischemic stroke"),
        ("Stroke after an ischemic stroke", ["stroke"], None),
        ("Stroke after pneumonia", ["stroke", "pneumonia"], None),
    ],
)
def test_codes_go_after_the_name_that_lacks_them_or_nowhere(question, words, names, expected):
    assert with_answered_codes(question(words, *names), "X") == expected


def test_codes_are_a_names_only_if_each_name_got_its_own(question):
    both = question("CVA or HTN", "stroke", "hypertension")
    given = codes_given(both, "CVA (ICD-10 I63) or HTN (ICD-10 I10)")
    assert given == {"stroke": "ICD-10 I63", "hypertension": "ICD-10 I10"}
    assert not codes_given(both, "CVA or HTN (ICD-10 I63, I10)")
    assert not codes_given(both, "CVA (ICD-10 I63) or HTN (untreated)")


@pytest.mark.slow
def test_codes_leave_the_other_answers_on_their_passage(run):
    study = run("first", f"Cirrhosis or warfarin {YEAR}", f"Advanced liver disease {YEAR}")
    codes, record, graded = study.questions()
    study.answer({record.id: "ordered", codes.id: "ICD-10 K76", graded.id: "ICD-10 K76.0"})
    assert not asked(study) and "record: ordered (as answered)" in study.report()


@pytest.mark.slow
def test_a_list_that_was_taken_follows_the_studys_own_under_another_name(run):
    study = run("first", f"CVA {YEAR}", answers={"E1": "use that list"})
    study.revise("definition", "Cerebrovascular accident: ICD-10 K76")
    assert "a diagnosis of stroke (ICD-10 K76)" in study.report()


@pytest.mark.slow
def test_a_list_with_history_codes_confirms_the_list_without(run, learn):
    answers = {"E1": "use that list", "E2": "use the list without history codes", "E3": "use that list"}
    first = run("first", "Prior MI", "History of stroke", f"Venous thromboembolism {YEAR}", answers=answers)
    learn(first, "--accept", "all")
    later = (f"Heart attack {YEAR}", f"CVA {YEAR}", "Previous CVA", "History of venous thromboembolism")
    second = run("second", *later)
    assert [one for one in asked(second) if one[1].startswith("codes")] == [
        ("E4", "codes for venous thromboembolism or its history")
    ]
    assert "E3, codes for stroke or its history: use the list without history codes" in second.report()


@pytest.mark.slow
def test_the_sites_codes_reach_other_names_and_roles_but_no_history(own_site, run, learn, tmp_path):
    coded = f"HTN (ICD-10 I10) or CVA (ICD-10 K76) {YEAR}"
    first = run("first", f"HTN or CVA {YEAR}", answers={"E1": coded})
    learn(first, "--accept", "all")
    assert products(run("again", f"HTN or CVA {YEAR}")) == products(first)
    assert asked(run("narrow", f"Stroke {YEAR}")) == [("E1", "codes for stroke")]

    learn(first, "--accept", "all", "--widen", "all")
    outcome = "\n## Outcome\nStroke within 30 days.\n\n## Analysis\nAdjust for age and high blood pressure.\n"
    text = document(inclusion=(), exclusion=[f"Cerebrovascular accident {YEAR}"]) + outcome
    second = own_site.run(tmp_path / "second", text, threads=1, accept_defaults=True)
    flags = second.product("criterion_flags").to_pylist()
    assert [one["met"] for one in flags if one["patient_id"] == "X2"] == [True]
    assert "reads: stroke: ICD-10 K76" in second.report() and "reads: hypertension: ICD-10 I10" in second.report()
    assert [about for about, _ in asked(run("third", f"Stroke {YEAR}", "History of stroke"))] == ["E1", "E2"]
    second.revise("exclusion", "History of stroke")
    assert "stroke: ICD-10 K76" not in second.report()


@pytest.mark.slow
def test_codes_for_a_name_too_long_to_define_go_into_its_passage(run, learn):
    name = "pseudopseudohypoparathyroidism pneumonoultramicroscopicsilicovolcanoconiosis"
    learn(run("first", f"{name} {YEAR}", answers={"E1": "ICD-10 K76"}), "--accept", "all")
    assert products(run("second", f"{name} in the 30 days before time zero"))


@pytest.mark.slow
def test_codes_for_a_history_reach_no_recent_event(run, learn):
    learn(run("first", "Prior CVA", answers={"E1": "ICD-10 K76, Z86.73"}), "--accept", "all", "--widen", "all")
    assert "E1 reads: History of stroke (ICD-10 K76, Z86.73)" in run("second", "History of stroke").report()
    assert len(asked(run("third", "History of stroke", f"Stroke {YEAR}"))) == 2


@pytest.mark.slow
def test_a_study_that_took_a_list_never_moves_to_its_replacement(run, learn):
    own = run("own", "History of hypertension", answers={"E1": "ICD-10 I10"})
    learn(run("first", "History of hypertension", answers={"E1": "use that list"}), "--accept", "all")
    assert products(run("follower", f"Hypertension {YEAR}"))
    (rival,) = learn(own)["proposals"]
    learn(own, "--replace", rival["id"], "--widen", "all")
    assert asked(run("follower", f"Hypertension {YEAR}")) == [("E1", "codes for hypertension")]


@pytest.mark.slow
def test_a_site_takes_every_offered_list_only_by_a_rule_of_its_own(run, learn):
    first, later = run("first", "History of cirrhosis", answers={"E1": "use that list"}), f"Hypertension {YEAR}"
    own = run("own", "History of hypertension", answers={"E1": "ICD-10 I10"})
    (proposal,) = learn(first, "--accept", "all", "--widen", "all")["proposals"]
    assert asked(run("before", later)) == [("E1", "codes for hypertension")]

    learn(first, "--accept", proposal["id"], "--widen", proposal["id"])
    second = run("second", later)
    assert products(second) and "use that list, by the site's rule and unchecked" in second.report()
    learn(own, "--accept", "all")
    assert not second.status().stale and asked(run("third", later)) == [("E1", "codes for hypertension")]


@pytest.mark.slow
def test_a_table_without_ends_is_asked_about_once_and_after_the_codes(own_site, run, learn):
    (own_site.source / "operations.csv").write_text(
        "person,time,code\nX2,2021-03-01 10:00:00,5A1D70Z\nX1,2021-03-01 10:00:00,5A1935Z\n"
    )
    fields = "{patient: person, time: time, code: code}"
    binding = (
        f"operations: {{kind: procedure, table: operations, clock: timestamp, systems: [ICD10PCS], fields: {fields}}}"
    )
    edit(own_site.skill, "bindings:\n", f"bindings:\n  {binding}\n")
    first = run("first", "Dialysis in the 30 days before time zero")
    assert asked(first) == [("E1", "codes for dialysis")]
    first.answer({"E1": "use that list"})
    assert asked(first) == [("E1", "no ends in operations")]
    first.answer({"E1": "1"})
    learn(first, "--accept", "all")
    later = ("Invasive ventilation in the 7 days before time zero", "Mechanically ventilated at time zero")
    second = run("second", *later, answers={"E1": "use that list"})
    assert asked(second) == [("E2", "no end of invasive mechanical ventilation")]
