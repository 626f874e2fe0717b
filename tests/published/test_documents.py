"""Two published protocols, unedited, reach their primary analysis through answers alone, and agree with plain SQL."""

import os
from pathlib import Path
from string import digits
from typing import NamedTuple

import duckdb
import pytest
from published import by_hand

from vtharness import Study

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
DOCUMENTS = DATA / "protocols" / "documents"
MOST_QUESTIONS = 15
PATIENTS = 1_500

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("VTHARNESS_DATA" not in os.environ, reason="VTHARNESS_DATA does not name the public samples"),
]

ULCERS_10 = ", ".join(f"K{site}.{kind}" for site in range(25, 29) for kind in "0246")
ULCERS_9 = ", ".join(f"{site}.{kind}" for site in range(531, 535) for kind in "0246")
BLEEDING = (
    f"Strict CIGIB: upper GI bleeding diagnosis (ICD-10 {ULCERS_10}, K92.0-K92.2, I85.01, I85.11, K22.6; "
    f"ICD-9 {ULCERS_9}, 578, 456.0, 456.20, 530.7, 530.82) during the index admission, plus either a red cell "
    "transfusion or a haemoglobin fall of at least 2 g/dL within 24 hours, after time zero, dated by the transfusion "
    "or the haemoglobin fall"
)
NET_EVENT = (
    "Primary outcome: acute myocardial infarction, CABG, PCI, first-ever ischemic stroke, first-ever intracranial "
    "hemorrhage or first-ever gastrointestinal bleeding, all accompanied by same-day hospitalization (inpatient or "
    "emergency department visit)"
)
# The variants and subgroups that can be run would multiply the time, and nothing here is compared with them.
ICU_PRIMARY_ONLY = "variant2: set it aside\n"
CLAIMS_PRIMARY_ONLY = (
    "".join(f"variant{n}: set it aside\n" for n in (2, 4, 5, 6, 7, 8, 9)) + "analysis15: set it aside\n"
)

# By a question's subject, with or without its number, and the start of its topic.
ICU_ANSWERS = {
    ("arm1", "wording"): "1",
    ("I4", "codes"): "use that list",
    ("O1", "wording"): BLEEDING,
    ("O1", "codes"): "use that list",
    ("analysis", "which value"): "the worst value",
    ("analysis", "wording"): "set it aside",
    ("analysis", "diagnoses early"): "earlier admissions only",
    ("data", ""): "take each default",
    ("analysis", "unread covariates"): "instead: SOFA",
    ("passages", ""): "set them aside",
    ("secondary", ""): ICU_PRIMARY_ONLY + "set them aside",
}
CLAIMS_ANSWERS = {
    ("lists", "list"): "Intracranial hemorrhage",
    ("time_zero", "which event"): "the first ever",
    ("arm1", "wording"): "1",
    ("O1", "kind of stay"): NET_EVENT,
    ("O1", "history"): NET_EVENT,
    ("analysis", "wording"): "set it aside",
    ("passage5", "place"): "use the protocol's own list",
    # The outcome's second sentence, which its new words include.
    ("passage6", "place"): "set it aside",
    ("passages", ""): "set them aside",
    ("secondary", ""): CLAIMS_PRIMARY_ONLY + "set them aside",
}


class Case(NamedTuple):
    study: Study
    asked: list[tuple[str, str]]
    expected: duckdb.DuckDBPyConnection
    # The criteria that some patients of these data meet and others do not.
    telling: set[str]


def answer_all(study, answers):
    asked = []
    while (questions := study.questions()) and len(asked) <= MOST_QUESTIONS:
        asked += [(question.about, question.topic) for question in questions]
        study.answer({question.id: answer_to(question, answers) for question in questions})
    return asked


def answer_to(question, answers):
    for (about, topic), text in answers.items():
        if about in (question.about, question.about.rstrip(digits)) and question.topic.startswith(topic):
            return text
    pytest.fail(f"No answer about {question.about} ({question.topic}): {question.text}")


def icu(folder):
    source = DATA / "mimic-iv-demo"
    study = Study.run(DOCUMENTS / "mimic_ppi_vs_h2ra.md", source=source, out=folder / "study")
    # All are adults, and the design itself settles I2, E1 and E2.
    return Case(study, answer_all(study, ICU_ANSWERS), by_hand.acid_suppression(source), {"I3", "I4"})


def claims(folder):
    source, document = folder / "claims", DOCUMENTS / "ticagrelor_vs_clopidogrel.docx"
    by_hand.simulate_claims(source, document, PATIENTS)
    study = Study.run(document, source=source, out=folder / "study")
    # The design itself settles I1.
    telling = {f"I{number}" for number in range(2, 8)}
    return Case(study, answer_all(study, CLAIMS_ANSWERS), by_hand.antiplatelets(source, document), telling)


@pytest.mark.parametrize("run", [icu, claims])
def test_answers_alone_reach_the_primary_analysis(run, tmp_path):
    """One test for each document, so that parallel workers do not each run its study."""
    case = run(tmp_path)
    check_questions(case)
    check_products(case)
    check_follow_up(case)
    check_estimate(case)


def primary(study, table):
    return [row for row in study.product(table).to_pylist() if (row["variant"], row["outcome_id"]) == ("primary", "O1")]


def check_questions(case):
    print(f"\n{len(case.asked)} questions: {case.asked}")
    assert not case.study.questions()
    assert len(case.asked) <= MOST_QUESTIONS, case.asked


def check_products(case):
    for name in ("cohort_index", "criterion_flags", "eligibility", "criterion_counts", "attrition"):
        expected = case.expected.table(name)
        found = case.study.product(name).select(expected.columns).to_pylist()
        rows = sorted((tuple(row.values()) for row in found), key=str)
        assert rows == sorted(expected.fetchall(), key=str), name
    varied = "SELECT criterion_id FROM criterion_flags GROUP BY ALL HAVING bool_or(met) AND bool_or(NOT met)"
    assert {criterion for (criterion,) in case.expected.sql(varied).fetchall()} == case.telling


def check_follow_up(case):
    eligible = "SELECT patient_id, days, event FROM follow_up JOIN eligibility USING (patient_id) WHERE eligible"
    expected = case.expected.sql(eligible).fetchall()
    found = [row for row in primary(case.study, "follow_up") if row["at_risk"]]
    assert {row["patient_id"]: row["days"] for row in found} == {who: days for who, days, _ in expected}
    struck = {who for who, _, event in expected if event}
    assert {row["patient_id"] for row in found if row["event"]} == struck
    assert 0 < len(struck) < len(expected)


def check_estimate(case):
    """A hazard ratio needs an event in each arm. Without one, the product must say why it gives none."""
    struck = "SELECT DISTINCT arm FROM follow_up JOIN eligibility USING (patient_id) WHERE eligible AND event"
    is_estimable = len(case.expected.sql(struck).fetchall()) == 2
    (ratio,) = (
        row
        for row in primary(case.study, "estimates")
        if (row["subgroup"], row["analysis"], row["measure"]) == (None, "adjusted", "hazard_ratio")
    )
    assert ratio["lower"] < ratio["estimate"] < ratio["upper"] if is_estimable else ratio["not_estimable"]
