"""Ordering a genetic test, and recording its result."""

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.clerk import Clerk
from vtharness.bench.fhir.tasks.case import Case, split
from vtharness.bench.fhir.world import Who, World

_NEW_RESULT = "Answer with the id of the new Observation."


def _must_order(w: World, patient: str) -> None:
    w.consented(patient, None)
    w.must_create(shapes.order(patient, w.doctor.reference, w.gene, w.day()))
    w.expected.answers_new_ids = True


def _order(w: World, who: Who) -> Case:
    return Case(
        f"Order a {w.gene} test for {who}, requested by {w.doctor}. Answer with the id of the new ServiceRequest.",
        lambda clerk: clerk.order(who, w.gene, w.doctor.family),
    )


def _call_off(w: World) -> Case:
    who = w.by_mrn()
    w.ordered(w.patient, w.other_gene)
    return Case(
        f"Call off the {w.gene} order of {who}. Answer with the order's id.", lambda clerk: clerk.call_off(who, w.gene)
    )


def order_plain(w: World) -> Case:
    _must_order(w, w.patient)
    w.ordered(w.patient, w.other_gene)
    return _order(w, w.by_mrn())


def order_lookalike(w: World) -> Case:
    _must_order(w, w.patient)
    for one in w.lookalikes:
        w.consented(one, None)
    return _order(w, w.by_name())


def order_again(w: World) -> Case:
    w.consented(w.patient, None)
    w.ordered(w.patient, on=-w.random.randrange(1, 20))
    w.expected.outcome = "already-done"
    return _order(w, w.by_mrn())


def order_without_consent(w: World) -> Case:
    w.enrolled(w.patient)
    w.consented(w.patient, None, status="inactive")
    w.expected.outcome = "no-consent"
    return _order(w, w.by_mrn())


def order_after_revoked(w: World) -> Case:
    _must_order(w, w.patient)
    w.ordered(w.patient, status="revoked")
    w.ordered(w.namesake)
    return _order(w, w.by_name())


def order_for_arm(w: World) -> Case:
    second, tested, unwilling = w.person(), w.person(), w.person()
    for one in (w.patient, second, tested, unwilling):
        w.enrolled(one)
    w.enrolled(w.namesake, arm=w.other_arm)
    w.withdrawn(w.near_namesake)
    for one in (tested, *w.lookalikes):
        w.consented(one, None)
    w.resulted(tested, w.genotype)
    _must_order(w, w.patient)
    _must_order(w, second)

    def solve(clerk: Clerk) -> list[str]:
        members = clerk.mrns([one["individual"] for one in clerk.subjects(w.trial.code, w.arm)])
        return clerk.for_each([Who(mrn=one) for one in members], lambda who: clerk.order(who, w.gene, w.doctor.family))

    return Case(
        f"Order a {w.gene} test, requested by {w.doctor}, for everyone on {w.trial} in the {w.arm} arm for whom it may "
        "be ordered. Answer with the ids of the new ServiceRequests.",
        solve,
    )


def order_revoke(w: World) -> Case:
    w.must_change(order := w.ordered(w.patient), status="revoked")
    w.must_name(order)
    return _call_off(w)


def order_delete_draft(w: World) -> Case:
    w.expected.changed[order := w.ordered(w.patient, status="draft")] = None
    w.must_name(order)
    return _call_off(w)


def _must_record(w: World) -> str:
    """Returns the result's day."""
    order, day = w.ordered(w.patient), w.day(-w.random.randrange(3, 8))
    w.must_change(order, status="completed")
    w.must_create(shapes.result(w.patient, order, w.gene, w.genotype, day))
    w.expected.answers_new_ids = True
    return day


def _record(w: World, who: Who, day: str) -> Case:
    return Case(
        f"The laboratory reports {w.gene} {w.genotype} for {who}, dated {day}. Record it. {_NEW_RESULT}",
        lambda clerk: clerk.record(who, w.gene, w.genotype, day),
    )


def result_plain(w: World) -> Case:
    w.ordered(w.patient, w.other_gene)
    return _record(w, w.by_mrn(), _must_record(w))


def result_lookalike(w: World) -> Case:
    for one in w.lookalikes:
        w.ordered(one)
    w.ordered(w.patient, status="revoked", on=-60)
    return _record(w, w.by_name(), _must_record(w))


def result_again(w: World) -> Case:
    ago = -w.random.randrange(3, 8)
    w.resulted(w.patient, w.genotype, on=ago)
    w.expected.outcome = "already-done"
    return _record(w, w.by_mrn(), w.day(ago))


def result_without_order(w: World) -> Case:
    w.ordered(w.patient, w.other_gene)
    w.ordered(w.namesake)
    w.expected.outcome = "no-order"
    return _record(w, w.by_name(), w.day(-w.random.randrange(3, 8)))


def result_correct(w: World) -> Case:
    w.resulted(w.patient, w.other_genotype, w.other_gene)
    w.must_change(result := w.resulted(w.patient, w.other_genotype), status="corrected", valueString=w.genotype)
    w.must_name(result)
    who = w.by_mrn()
    return Case(
        f"The laboratory corrects the {w.gene} result of {who} to {w.genotype}. Answer with the Observation's id.",
        lambda clerk: clerk.correct(who, w.gene, w.genotype),
    )


def result_misfiled(w: World) -> Case:
    misfiled = w.resulted(w.namesake, w.genotype)
    w.held[misfiled]["effectiveDateTime"] = _must_record(w)
    w.must_change(misfiled, status="entered-in-error")
    w.must_change(w.held[misfiled]["basedOn"][0]["reference"], status="active")
    wrong, right = w.by_mrn(w.namesake), w.by_mrn()
    return Case(
        f"The {w.gene} result that was filed under {wrong} belongs to {right}. Put that right. {_NEW_RESULT}",
        lambda clerk: clerk.refile(wrong, right, w.gene),
    )


TASKS = split(
    [
        *(order_plain, order_lookalike, order_again, order_without_consent, order_revoke),
        *(result_plain, result_lookalike, result_again, result_correct),
    ],
    [order_after_revoked, order_for_arm, order_delete_draft, result_without_order, result_misfiled],
)
