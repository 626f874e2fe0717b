import json

import pytest

from vtharness import InputError
from vtharness.contracts import design_words
from vtharness.contracts.outline import Script
from vtharness.contracts.study import Unread
from vtharness.documents.files import read_document
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.roles.interpret import interpret, script_of
from vtharness.roles.loop import Loop, Subject
from vtharness.study.check import check
from vtharness.study.workspace import Workspace

LIBRARY = load_library([])
TERMS = Terminology(LIBRARY.sections("Interpretation"))
REASONER = BuiltinReasoner(TERMS)

ARMS = "## Arms\n- Heparin: heparin given\n- Enoxaparin: enoxaparin given\n\n"
ZERO = "## Time zero\nThe first dose of either drug.\n\n"
AGE, LAB, DRUG = "Aged ≥ 18", "Creatinine > 150 µmol/L in the 2 days before time zero", "Prior warfarin order"
PLAIN = f"# Study\n\n{ARMS}{ZERO}## Inclusion criteria\n1. {AGE}\n\n## Exclusion criteria\n1. {LAB}\n2. {DRUG}\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "protocol.md"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with Workspace(tmp_path / "none") as memo:
            loop = Loop(REASONER, Selector(LIBRARY, "staged"), None, memo, {}, accept_defaults=True)
            subject, document = Subject(loop, "Interpretation", "protocol", ""), Unread(**vars(read_document(path)))
            return interpret(loop, script_of(subject, document, Script(), path.name), TERMS)

    return read


def asked(reading):
    return [question for subject in reading.subjects.values() for question in subject.questions]


def meaning(reading):
    assert not asked(reading)
    arms = [(arm.name.lower(), arm.events) for arm in reading.all_arms]
    return arms, design_words.time_zero(reading.time_zero), [(one.id, one.rule) for one in reading.criteria]


LAYOUTS = {
    "windows": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "ansi": PLAIN.replace("≥", ">=").encode("cp1252"),
    "labels": f"**Comparator:** enoxaparin given\n\n**Exposure:** heparin given\n\n**Index date:** first dose\n\n"
    f"**Include**\n* {AGE}\n\n**Exclude**\n* {LAB}\n* {DRUG}",
    "columns": f"STUDY\n\nTreatments    Heparin: heparin given\n              Enoxaparin: enoxaparin given\n"
    f"Time zero     First dose of either drug\nInclusion     a. {AGE}\nExclusion     a. {LAB}\n              b. {DRUG}",
    "prose": "We compare patients given heparin with those given enoxaparin. Time zero is the first dose of either "
    f"drug. Patients must be {AGE}. We exclude anyone with {LAB}. Those with a {DRUG} are excluded too.",
    "one table": "| Component | Specification |\n|--|--|\n| Strategies | Heparin: heparin given<br>Enoxaparin: "
    f"enoxaparin given |\n| Time zero | First dose |\n| Inclusion | {AGE} |\n| Exclusion | {LAB}<br>{DRUG} |",
    "sides in headers": f"{ARMS}{ZERO}## Eligibility\n| No. | Inclusion criterion |\n|--|--|\n| 1 | {AGE} |\n\n"
    f"| No. | Reason for exclusion |\n|--|--|\n| 1 | {LAB} |\n| 2 | {DRUG} |",
    "must not have": f"{ARMS}{ZERO}## Eligibility\n### Must have\n- {AGE}\n### Must not have\n- {LAB}\n- {DRUG}",
    "none of these": f"{ARMS}{ZERO}## Eligibility\n### Patients must meet all of these\n- {AGE}\n"
    f"### Patients must meet none of these\n- {LAB}\n- {DRUG}",
    "an empty section": f"{PLAIN}\n## Additional exclusion criteria\nNone.",
    "other sections": f"# Study\n## Background\nEarlier audits left out patients over 80.\n\n{PLAIN[8:]}\n"
    "<!-- 3. Women -->\n## Sensitivity analyses\n### Exclusion criteria\n- Women",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_protocol(read, layout):
    assert meaning(read(LAYOUTS[layout])) == meaning(read(PLAIN))


@pytest.mark.parametrize(
    "section",
    [
        f"## Exlusion criteria\n- {DRUG}",
        f"## Exclusion criteria (heparin arm only)\n- {DRUG}",
        f"## Exclusion criteria (all must apply)\n- {DRUG}\n- {LAB}",
        f"## Inclusion criteria (any one of)\n- {DRUG}\n- {LAB}",
        f"## Inclusion criteria\n- {DRUG}, or\n- {LAB}",
        f"## Inclusion criteria\nPatients must meet criterion 1 or 2:\n1. {DRUG}\n2. {LAB}",
        f"## Exclusion criteria\n### Permitted medications\n- {DRUG}",
        f"## Eligibility\n### Women\n- {LAB}",
        f"## Exclusion criteria\n{DRUG}; {LAB}",
        f"## Exclusion criteria\nPatients must have:\n- {DRUG}",
        "## Prohibited medications\n- Warfarin",
        "## Missing data\nPatients without a value are excluded.",
        f"## Eligibility\n| Inclusion | Exclusion | Window |\n|--|--|--|\n| {AGE} | Warfarin | 30 days |",
    ],
)
def test_criteria_whose_side_or_reach_is_unclear_are_asked_about(read, section):
    assert asked(read(ARMS + ZERO + section))


@pytest.mark.parametrize(
    "time_zero",
    [
        "",
        "The second dose of either drug.",
        "The first intravenous dose of either drug.",
        "The first dose of warfarin.",
        "The first dose of either drug after ICU admission.",
        "The first order for either drug.",
        "The first dose of either drug. Patients who receive both are excluded.",
        "The first dose of either drug, with 365 days of prior observation.",
        "The first dose of either drug between 01/02/2010 and 03/04/2012.",
        "24 hours after the first ICU stay ends.",
        "24 hours after each ICU admission.",
        "Within 24 hours after the first ICU admission.",
        "24 hours after the first ICU admission. Patients who were discharged are excluded.",
        "24 hours after the first ICU admission. Treatment is assessed in the first 6 hours.",
    ],
)
def test_a_time_zero_that_no_design_matches_is_asked_about(read, time_zero):
    assert {question.about for question in asked(read(f"{ARMS}## Time zero\n{time_zero}"))} == {"time_zero"}


@pytest.mark.parametrize(
    ("arm", "cause"),
    [
        ("Control: placebo", "placebo"),
        ("Other: enoxaprin", 'Did you mean "enoxaparin"'),
        ("Dual: aspirin and clopidogrel", "one treatment"),
        ("Again: heparin or warfarin", "same treatment"),
        ("High-dose statin: atorvastatin", "dose or route"),
        ("Warfarin: at least 2 doses of warfarin", "one event"),
    ],
)
def test_an_arm_that_records_cannot_show_is_asked_about(read, arm, cause):
    (question,) = asked(read(f"## Arms\n- Heparin: heparin given\n- {arm}\n\n{ZERO}"))
    assert question.about == "arm2"
    assert cause in question.text


@pytest.mark.parametrize(
    ("criteria", "what"),
    [
        (f"- {AGE}\n" * 501, "criteria"),
        ("".join(f"{'  ' * level}- any of:\n" for level in range(14)), "list nesting"),
        ("- " + "(" * 13 + AGE + ")" * 13, "brackets"),
        ("- " + "warfarin or " * 130 + "aspirin", "words in the sentence"),
        ("x" * 1_000_001, "bytes"),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(read, criteria, what):
    with pytest.raises(InputError, match=f"Too many .*{what}"):
        read(f"{ARMS}{ZERO}## Inclusion criteria\n{criteria}")


def _dosed(**limit):
    return {"dose": {"test": [{side: {"value": 5, "unit": "mg", "inclusive": own} for side, own in limit.items()}]}}


def _by(route):
    return {"labels": [{"field": "route", "any_of": [route]}]}


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        (_dosed(upper=False), _dosed(lower=True), False),
        (_dosed(upper=True), _dosed(lower=True), True),
        (_by("oral"), _by("intravenous"), False),
        (_by("oral"), {}, True),
    ],
)
def test_arms_of_one_drug_must_differ_in_dose_or_route(tmp_path, one, other, overlap):
    drug = {"concepts": [{"domain": "drug", "name": "morphine"}]}
    arms = [{"name": name, "events": drug | more} for name, more in (("A", one), ("B", other))]
    (tmp_path / "p.json").write_text(json.dumps({"arms": arms, "time_zero": {"kind": "first_use"}}))
    assert any("same treatment" in question.text for question in check(tmp_path / "p.json").questions) == overlap


@pytest.mark.parametrize(
    ("sentence", "count"),
    [
        ("We compare enoxaparin and dalteparin with heparin.", 0),
        ("We compare enoxaparin with dalteparin and heparin.", 0),
        ("We compare enoxaparin with aspirin versus heparin.", 0),
        ("We compare enoxaparin with aspirin to heparin.", 0),
        ("Enoxaparin and dalteparin are compared with heparin.", 0),
        ("We compare enoxaparin or dalteparin with heparin.", 2),
        ("We compare enoxaparin, dalteparin and heparin.", 3),
        ("Enoxaparin versus dalteparin versus heparin", 3),
    ],
)
def test_drugs_that_may_be_one_arm_or_several_are_asked_about(tmp_path, sentence, count):
    (tmp_path / "p.md").write_text(f"# A study\n\n## Arms\n{sentence}\n\n{ZERO}")
    found = check(tmp_path / "p.md")
    assert len(found.arms) == count
    assert ["several could make one" in one.text for one in found.questions] == [True] * (not count)
