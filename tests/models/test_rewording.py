"""What no form holds: a form cannot drop it in silence, two readings differ by it, and a rewording can say it."""

import json
from types import SimpleNamespace

import pytest
from judging import GRAMMAR
from scripted import before, criterion, decision_in, play, propose, reword, right_reply, thing
from studies import document, products

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.exchanges import Reply
from vtharness.contracts.protocol import Arm, AtEvent, FirstUse
from vtharness.knowledge.selection import Shown
from vtharness.reasoners.briefs import Brief, Consultation, Doubt, Noted, OutlineTask, ReadTask, Setting
from vtharness.reasoners.model import agreement, endpoints
from vtharness.reasoners.model.conversation import Line
from vtharness.reasoners.model.reasoner import ACCEPT, BUILT_IN, ModelReasoner
from vtharness.reasoners.model.rewording import WORDINGS

TERMS = GRAMMAR.language.terminology
ARMS = tuple(
    Arm(name=name, events=rules.Events(concepts=(Concept(domain="drug", name=name),)))
    for name in ("enoxaparin", "heparin")
)
STROKE, MI, PCI = "stroke (ICD-10 I63)", "infarction (ICD-10 I21)", "PCI (ICD-10-PCS 027)"
YEAR = "in the 365 days before time zero"
A_STROKE = thing("diagnosis", "stroke", None, ("ICD10CM", "I63"))
AN_MI = thing("diagnosis", "infarction", None, ("ICD10CM", "I21"))
A_PCI = thing("procedure", "PCI", None, ("ICD10PCS", "027"))
WARFARIN, STAY = thing("drug", "warfarin"), thing("encounter", "hospital", "hospitalization")
# The grammar cannot read a passage with this, so it gives no second opinion.
PROSE = "Frankly, "


def task_of(part, words, design=FirstUse()):  # noqa: B008
    return ReadTask(
        part=part, words=words, setting=Setting(arms=ARMS, time_zero=design) if part != "time_zero" else Setting()
    )


def consult(task, reply, answers={}):  # noqa: B006
    """What comes of a model that keeps to one reply, and the last brief that it had."""
    requests = []

    def send(request, _):
        requests.append(request)
        return Reply(text=json.dumps(reply))

    transcript = SimpleNamespace(reply_to=lambda _: None, add=lambda *_: None)
    asking = Consultation("Interpretation", "it", Shown(), None, lambda _: None)
    found = ModelReasoner("scripted", Line("scripted", send, transcript), GRAMMAR).propose(
        Brief(task, (), answers, asking)
    )
    return found, requests[-1].text


def plainly(part, words):
    found = GRAMMAR.propose(Brief(task_of(part, words), ()))
    assert not isinstance(found, Doubt), (words, found.text)
    return found.proposal if isinstance(found, Noted) else found


def exists(*things, days=365):
    tests = [
        {"id": name, "kind": "exists", "things": [one], "window": before(days, "days")}
        for name, one in zip("ab", things, strict=False)
    ]
    return propose(tests=tests, logic=" and ".join(one["id"] for one in tests))


def days(amount):
    return {"amount": amount, "unit": "days"}


FIRST_USE, STOPS = propose(design="first_use"), propose(censoring=["stopping"], grace=days(30))
# The part, the words, a form that drops some, and what is said of it.
DROPPED = [
    ("inclusion", f"a first-ever {STROKE} {YEAR}", exists(A_STROKE), "first ever"),
    ("inclusion", f"a first-ever {STROKE} {YEAR}", exists(A_STROKE | {"quote": "first-ever stroke"}), "first ever"),
    ("inclusion", f"{PCI} within 7 days before an {MI}", exists(A_PCI, AN_MI, days=7), "before infarction"),
    ("inclusion", f"{PCI} in the 7 days before a coronary", exists(A_PCI, days=7), "before coronary"),
    ("inclusion", f"{PCI} {YEAR}, after an {MI}", exists(A_PCI, AN_MI), "after infarction"),
    ("inclusion", f"{STROKE} with same-day hospitalization {YEAR}", exists(A_STROKE, STAY), "same day"),
    ("inclusion", f"{PCI} and an {MI} in the same visit {YEAR}", exists(A_PCI, AN_MI), "same visit"),
    ("inclusion", f"{STROKE} in primary position {YEAR}", exists(A_STROKE), "primary position"),
    ("exclusion", "a hospitalization overlapping the 365 days before time zero", exists(STAY), "overlapping"),
    (
        "exclusion",
        f"at least 90 days of exposure to warfarin {YEAR}",
        criterion("count", WARFARIN, limit=(">=", 90), window=before(365, "days")),
        "days of exposure",
    ),
    ("exclusion", f"warfarin {YEAR}, with stockpiling", exists(WARFARIN), "stockpiling"),
    ("exclusion", "warfarin with gaps of 30 days before time zero", exists(WARFARIN, days=30), "gaps"),
    (
        "exclusion",
        f"urine output below 500 mL {YEAR}",
        criterion(
            "any_result", thing("measurement", "urine output"), limit=("<", 500, "mL"), window=before(365, "days")
        ),
        "their total",
    ),
    ("outcome", f"{STROKE}, leaving out whoever has a prior outcome", propose(things=[A_STROKE]), "prior outcome"),
    ("outcome", "occurrence of a hiccup code", propose(), "no outcome"),
    ("outcome", f"first-ever {STROKE}", propose(things=[A_STROKE]), "first ever"),
    ("follow_up", "we censor at discontinuation, with a 30-day gap and stockpiling", STOPS, "stockpiling"),
    ("follow_up", "we censor at discontinuation, with a persistence window of 30 days", STOPS, "treatment ends"),
    ("time_zero", "the first thrombectomy, with either drug", FIRST_USE, "thrombectomy"),
    ("time_zero", "the day of PCI, with either drug", FIRST_USE, "PCI"),
    ("time_zero", "the first qualifying dose of either drug", FIRST_USE, "first qualifying"),
    ("time_zero", "the first dose of either drug after a stroke", FIRST_USE, "after stroke"),
    ("time_zero", f"the first {PCI}", propose(design="landmark", anchor=[A_PCI], after=days(0)), "event itself"),
    ("analysis", "matching on a LASSO propensity score", propose(adjustment="matching"), "LASSO"),
    ("analysis", "matching on large-scale covariates", propose(adjustment="matching"), "large scale"),
    ("analysis", "a Cox model, empirically calibrated", propose(model="cox"), "calibrated"),
]


@pytest.mark.parametrize(("part", "words", "reply", "said"), DROPPED)
def test_a_form_that_drops_words_is_asked_about_with_no_second_opinion(part, words, reply, said):
    task = task_of(part, PROSE + words)
    assert isinstance(GRAMMAR.propose(Brief(task, ())), Doubt)
    doubt, _ = consult(task, reply)
    assert isinstance(doubt, Doubt) and not doubt.default
    assert said in doubt.text.rpartition("verified:")[2]


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("The first-ever dose of either drug.", propose(design="first_use", record="given")),
        (f"7 days after the first {PCI}.", propose(design="landmark", anchor=[A_PCI], after=days(7))),
    ],
)
def test_the_designs_that_a_form_holds_trouble_nobody(words, reply):
    assert isinstance(consult(task_of("time_zero", words), reply)[0], Noted)


def test_the_event_at_time_zero_is_in_the_brief_and_is_no_other_event():
    design = plainly("time_zero", WORDINGS["time_zero"][0]).time_zero
    assert isinstance(design, AtEvent)
    found, brief = consult(task_of("inclusion", "Warfarin in the 365 days before the PCI", design), exists(WARFARIN))
    assert isinstance(found, Noted) and "Time zero is the patient's procedure" in brief


OTHERS = {
    "inclusion": [
        f"A {STROKE} {YEAR}",
        *(f"A first-ever {one} {YEAR}" for one in (STROKE, "stroke (ICD-10 I63, I64)", "stroke (ICD-10 I64)")),
        f"A first-ever {STROKE} {YEAR}, or a first-ever stroke (ICD-10 I64) {YEAR}",
        *(f"Stroke ({codes}) {YEAR}" for codes in ("ICD-10 I63 except I63.6", "ICD-10 I63, I63.6")),
        *(f"Stroke (OMOP 381316{flag}) {YEAR}" for flag in ("", " without descendants", " with mapped concepts")),
        *(f"{PCI} 1 to {amount} days after an {MI}" for amount in (7, 8)),
    ],
    "time_zero": [
        f"The first qualifying {PCI}. The arm is the drug dispensed from 7 days before to the day of it.",
        f"The first qualifying dose of either drug after a diagnosis of {MI}.",
    ],
    "outcome": [
        f"A {STROKE}",
        *(
            f"Bleeding (ICD-10 K92.2) plus hemoglobin below 7 g/dL, within 14 days{by}"
            for by in ("", ", dated by hemoglobin")
        ),
    ],
    "follow_up": ["On treatment, allowing gaps of up to 30 days, with a 7-day grace period"],
    "analysis": [
        "Cox model",
        "Unconditioned Cox model",
        "Covariates with a prevalence below 0.1% are removed",
        "Software: R",
    ],
}


@pytest.mark.parametrize("part", OTHERS)
def test_readings_that_differ_in_one_such_thing_do_not_agree(part):
    agree = agreement.agree if part in ("inclusion", "time_zero") else endpoints.agree
    readings = {words: plainly(part, words) for words in (*WORDINGS[part], *OTHERS[part])}
    same = [(one, other) for one in readings for other in readings if agree(readings[one], readings[other], TERMS)]
    assert same == [(one, one) for one in readings]


@pytest.mark.slow
@pytest.mark.parametrize(("part", "words"), [(part, one) for part in OTHERS for one in WORDINGS[part]])
def test_each_wording_of_a_brief_is_read_and_waits_for_a_person(part, words):
    task = task_of(part, f"To our minds, {words}")
    doubt, brief = consult(task, reword(words))
    assert words in brief and (doubt.cause, doubt.options, doubt.default) == ("unverified", (ACCEPT,), None)
    assert doubt.text.endswith("verified: only the model says that its words mean the same. Choose, or reword it.")
    taken, _ = consult(task, reword(words), {doubt.topic: ACCEPT})
    assert taken.proposal == plainly(part, words) and f'reworded it as "{words}"' in taken.notes


def test_a_rewording_is_verified_only_by_the_grammars_reading_of_the_original():
    task = task_of("inclusion", f"First-time {STROKE} {YEAR}")
    assert consult(task, reword(f"A first-ever {STROKE} {YEAR}"))[0] == Noted(plainly("inclusion", task.words))
    doubt, _ = consult(task, reword(f"A {STROKE} {YEAR}"))
    assert doubt.options == (ACCEPT, BUILT_IN) and 'no use of "First time"' in doubt.text


@pytest.mark.parametrize(
    ("words", "cause", "said"),
    [
        (f"{STROKE} or warfarin in the 30 days before time zero", "a model failed", '"365"'),
        (f"{STROKE} or warfarin in the 365 hours before time zero", "a model failed", "not hours"),
        (f"{MI} or warfarin {YEAR}", "a model failed", "lacks I63"),
        (f"{STROKE}, {MI} or warfarin {YEAR}", "a model failed", "I21 is not in the passage"),
        (f"Stroke (ICD-10 I63 except I63.6) or warfarin {YEAR}", "a model failed", "I63.6 is not in the passage"),
        (f"{STROKE} {YEAR}", "a model failed", '"warfarin"'),
        (f"{STROKE} or warfarin {YEAR}, give or take", "a model failed", "does not read the rewording"),
        (f"Aspirin {YEAR}, or warfarin {YEAR}, or {STROKE} {YEAR}", "unverified", 'it adds "aspirin"'),
        (f"No {STROKE} or warfarin {YEAR}", "unverified", 'it adds "No"'),
        (f"Warfarin {YEAR}, or a first-ever {STROKE} {YEAR}", "unverified", 'it adds "first ever"'),
    ],
)
def test_a_rewording_is_held_against_the_passage(words, cause, said):
    doubt, _ = consult(task_of("inclusion", f"{PROSE}{STROKE} or warfarin {YEAR}"), reword(words))
    assert doubt.cause == cause and said in doubt.text


def test_what_a_rewording_leaves_open_is_a_persons_choice():
    words = f"The {PCI}. The arm is the drug given in the same visit."
    task = task_of("time_zero", PROSE + words)
    which, _ = consult(task, reword(words))
    assert which.cause == "unverified" and "the first that qualifies" in which.options
    answers = {which.topic: "the first that qualifies"}
    answers[consult(task, reword(words), answers)[0].topic] = ACCEPT
    assert consult(task, reword(words), answers)[0].proposal.time_zero.which == "first_qualifying"


@pytest.mark.parametrize(
    ("codes", "given"),
    [
        ("ICD-10 I63 except I63.6", [("ICD10CM", "I63")]),
        ("ICD-10 I63 except I63.6", [("ICD10CM", "I63"), ("ICD10CM", "I63.6")]),
        ("OMOP 381316 without descendants", [("OMOP", "381316")]),
    ],
)
def test_codes_keep_their_exceptions_and_flags(codes, given):
    words = f"Stroke ({codes}) {YEAR}"
    found, _ = consult(task_of("inclusion", PROSE + words), exists(thing("diagnosis", "stroke", None, *given)))
    assert find(found.proposal, Concept)[0].codes == find(plainly("inclusion", words), Concept)[0].codes


def test_an_exception_alone_is_not_its_list():
    task = task_of("inclusion", f"{PROSE}stroke (ICD-10 I63 except I63.6) {YEAR}")
    assert "have exceptions" in consult(task, exists(thing("diagnosis", "stroke", None, ("ICD10CM", "I63.6"))))[0].text


def test_a_procedure_named_without_codes_finds_local_records_too():
    listed = [(code.system, code.code, code.through or "") for code in TERMS.suggested_codes("mechanical ventilation")]
    task = task_of("exclusion", "Prior mechanical ventilation")
    for codes in (listed, listed[:1]):
        ventilation = thing("procedure", "mechanical ventilation", None, *codes)
        found, _ = consult(task, criterion("exists", ventilation, window=before()))
        assert find(found.proposal, Concept)[0].by_name == (codes is listed)
    recent = exists(thing("procedure", "mechanical ventilation", None, *listed))
    assert "only if it starts" in consult(task_of("exclusion", f"Mechanical ventilation {YEAR}"), recent)[0].text


@pytest.mark.parametrize(
    ("heading", "filed", "parts"),
    [
        ("Sensitivity analyses", "variant", ["variant"]),
        ("Sensitivity analyses", "background", ["variant"]),
        ("Sensitivity analyses", "exclusion", ["stray", "variant"]),
        ("Afterthoughts", "variant", ["variant"]),
    ],
)
def test_a_variant_is_outlined_once_and_is_no_criterion(heading, filed, parts):
    task = OutlineTask(document=f"# A study\n\n## {heading}\n- Orders: arms by orders\n")
    outline, _ = consult(task, propose(passages=[{"part": filed, "lines": [3]}]))
    assert [one.part for one in outline.passages] == parts


@pytest.mark.slow
def test_an_outside_agents_rewording_gives_the_cohort_of_the_plain_words(site, tmp_path):
    plain = f"A first-ever liver disease (ICD-10 K70-K77) {YEAR}"
    prose = f"Liver disease (ICD-10 K70-K77) that made its debut {YEAR}"
    study = site.run(tmp_path / "played", document(exclusion=[prose]), reasoner="external")

    def reply(brief):
        return reword(plain) if decision_in(brief) == prose else right_reply(brief)

    assert "Only a person" in play(study, reply=reply).text
    study.answer({"E1": ACCEPT})
    assert play(study, reply=reply).waits_for == "nothing"
    assert products(study) == products(site.run(tmp_path / "plain", document(exclusion=[plain]))) != {}
