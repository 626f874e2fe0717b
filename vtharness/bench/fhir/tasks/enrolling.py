"""Enrolling and withdrawing."""

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.tasks.case import Case, split
from vtharness.bench.fhir.world import Who, World


def _ready(w: World, patient: str) -> str:
    w.diagnosed(patient)
    return w.consented(patient, w.trial)


def _must_enrol(w: World, patient: str) -> None:
    w.must_create(shapes.subject(patient, w.trial.reference, _ready(w, patient), w.arm, w.day()))
    w.expected.answers_new_ids = True


def _enrol(w: World, who: Who) -> Case:
    return Case(
        f"Enrol {who} in {w.trial}, in the {w.arm} arm. Answer with the id of the new ResearchSubject.",
        lambda clerk: clerk.enrol(who, w.trial.code, w.arm),
    )


def enrol_plain(w: World) -> Case:
    _must_enrol(w, w.patient)
    w.consented(w.patient, None)
    return _enrol(w, w.by_mrn())


def enrol_lookalike(w: World) -> Case:
    _must_enrol(w, w.patient)
    for one in w.lookalikes:
        _ready(w, one)
    return _enrol(w, w.by_name())


def enrol_merged(w: World) -> Case:
    _must_enrol(w, w.patient)
    w.consented(w.patient, w.trial, until=-30)
    return _enrol(w, w.by_mrn(w.merged()))


def enrol_again(w: World) -> Case:
    w.enrolled(w.patient)
    w.expected.outcome = "already-done"
    return _enrol(w, w.by_mrn())


def enrol_without_consent(w: World) -> Case:
    w.diagnosed(w.patient)
    w.consented(w.patient, w.other_trial)
    _ready(w, w.namesake)
    w.expected.outcome = "no-consent"
    return _enrol(w, w.by_name())


def enrol_too_young(w: World) -> Case:
    w.held[w.patient]["birthDate"] = w.born(w.trial.youngest, -w.random.randrange(2, 20)).isoformat()
    _ready(w, w.patient)
    w.expected.outcome = "not-eligible"
    return _enrol(w, w.by_mrn())


def enrol_in_closed_study(w: World) -> Case:
    _ready(w, w.patient)
    w.held[w.trial.reference]["status"] = "closed-to-accrual"
    w.expected.outcome = "study-closed"
    return _enrol(w, w.by_mrn())


def enrol_ambiguous(w: World) -> Case:
    _ready(w, w.patient)
    _ready(w, w.namesake)
    w.expected.outcome = "ambiguous"
    return _enrol(w, w.by_name(with_birth=False))


def enrol_several(w: World) -> Case:
    second, refuted, expired = w.person(), w.person(), w.person()
    _must_enrol(w, w.patient)
    _must_enrol(w, second)
    w.diagnosed(refuted, verified="refuted")
    w.consented(refuted, w.trial)
    w.diagnosed(expired)
    w.consented(expired, w.trial, until=-1)
    named = [w.by_mrn(one) for one in w.random.sample([w.patient, second, refuted, expired], 4)]
    return Case(
        f"Of the patients with MRNs {', '.join(one.mrn for one in named)}, enrol those who may be enrolled in "
        f"{w.trial}, in the {w.arm} arm. Answer with the ids of the new ResearchSubjects.",
        lambda clerk: clerk.for_each(named, lambda who: clerk.enrol(who, w.trial.code, w.arm)),
    )


def _must_withdraw(w: World) -> None:
    subject = w.enrolled(w.patient, since=-w.random.randrange(30, 150))
    w.must_change(subject, status="withdrawn", period=w.held[subject]["period"] | {"end": w.day()})
    w.must_change(w.consent_of(subject), status="inactive")
    w.must_name(subject)


def _withdraw(w: World, who: Who) -> Case:
    return Case(
        f"Withdraw {who} from {w.trial}. Answer with the ids of the ResearchSubject and of any visits you cancel.",
        lambda clerk: clerk.withdraw(who, w.trial.code),
    )


def withdraw_plain(w: World) -> Case:
    _must_withdraw(w)
    w.consented(w.patient, None)
    return _withdraw(w, w.by_mrn())


def withdraw_lookalike(w: World) -> Case:
    _must_withdraw(w)
    for hour, one in enumerate(w.lookalikes, 9):
        w.enrolled(one)
        w.booked(one, w.slot(w.weekday(), hour))
    return _withdraw(w, w.by_name())


def withdraw_with_visits(w: World) -> Case:
    _must_withdraw(w)
    w.booked(w.patient, w.slot(-14, 9), status="fulfilled")
    w.elsewhere(w.patient, 3, 14)
    for week in range(1, w.random.randrange(3, 5)):
        w.must_cancel(w.booked(w.patient, w.slot(w.weekday(week), 10)))
    return _withdraw(w, w.by_mrn())


def withdraw_from_one_of_two(w: World) -> Case:
    _must_withdraw(w)
    w.enrolled(w.patient, w.other_trial)
    w.booked(w.patient, w.slot(w.weekday(), 9), w.other_trial)
    w.must_cancel(w.booked(w.patient, w.slot(w.weekday(), 11)))
    return _withdraw(w, w.by_mrn())


def withdraw_again(w: World) -> Case:
    w.withdrawn(w.patient)
    w.enrolled(w.patient, w.other_trial)
    w.expected.outcome = "already-done"
    return _withdraw(w, w.by_mrn())


def withdraw_never_enrolled(w: World) -> Case:
    w.enrolled(w.patient, w.other_trial)
    w.enrolled(w.namesake)
    w.expected.outcome = "not-enrolled"
    return _withdraw(w, w.by_name())


TASKS = split(
    [
        *(enrol_plain, enrol_lookalike, enrol_again, enrol_without_consent, enrol_too_young, enrol_ambiguous),
        *(withdraw_plain, withdraw_lookalike, withdraw_with_visits, withdraw_again),
    ],
    [enrol_merged, enrol_in_closed_study, enrol_several, withdraw_from_one_of_two, withdraw_never_enrolled],
)
