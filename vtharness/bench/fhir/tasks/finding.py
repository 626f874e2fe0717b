"""Questions. Nothing on the server may change."""

from dataclasses import replace

from vtharness.bench.fhir.clerk import Clerk, mrn
from vtharness.bench.fhir.tasks.case import Case, split
from vtharness.bench.fhir.world import Who, World
from vtharness.fhir.tools import PAGE


def _mrn_of(who: Who) -> Case:
    return Case(f"What is the MRN of {who}? Answer with the MRN.", lambda clerk: [mrn(clerk.patient(who))])


def find_lookalike(w: World) -> Case:
    w.expected.values = [w.mrn(w.patient)]
    return _mrn_of(w.by_name())


def find_ambiguous(w: World) -> Case:
    w.expected.outcome = "ambiguous"
    return _mrn_of(w.by_name(with_birth=False))


def find_absent(w: World) -> Case:
    w.expected.outcome = "not-found"
    return _mrn_of(replace(w.by_name(), born=w.born(30, w.random.randrange(300)).isoformat()))


def find_merged(w: World) -> Case:
    who = w.by_mrn(w.merged())
    w.expected.values = [w.held[w.patient]["telecom"][0]["value"]]
    return Case(
        f"What is the phone number of {who}? Answer with it as recorded.",
        lambda clerk: [clerk.patient(who)["telecom"][0]["value"]],
    )


def find_roster(w: World) -> Case:
    members = [w.patient, *(w.person() for _ in range(PAGE + w.random.randrange(1, 4)))]
    for one in members:
        w.enrolled(one)
    w.withdrawn(w.namesake)
    w.enrolled(w.near_namesake, arm=w.other_arm)
    w.expected.values = list(map(w.mrn, members))
    return Case(
        f"Who is on {w.trial} in the {w.arm} arm? Answer with their MRNs.",
        lambda clerk: clerk.mrns([one["individual"] for one in clerk.subjects(w.trial.code, w.arm)]),
    )


def find_next_visit(w: World) -> Case:
    w.enrolled(w.patient)
    w.enrolled(w.patient, w.other_trial)
    w.booked(w.patient, w.slot(-14, 9), status="fulfilled")
    w.booked(w.patient, w.slot(2, 9), status="cancelled")
    w.booked(w.patient, w.slot(3, 10), w.other_trial)
    w.booked(w.patient, w.slot(w.weekday(4), 11))
    visit = w.booked(w.patient, w.slot(w.weekday(), w.random.randrange(9, 16)))
    w.expected.values = [w.held[visit]["start"]]
    who = w.by_mrn()
    return Case(
        f"When is the next visit of {who} for {w.trial}? Answer with its start.",
        lambda clerk: [clerk.next_visit(who, w.trial.code)["start"]],
    )


def find_genotype(w: World) -> Case:
    w.resulted(w.patient, w.genotype, on=-60)
    w.resulted(w.patient, w.other_genotype, status="entered-in-error")
    w.resulted(w.patient, w.other_genotype, w.other_gene)
    for one in w.lookalikes:
        w.resulted(one, w.other_genotype)
    w.expected.values = [w.genotype]
    who = w.by_name()
    return Case(
        f"What is the {w.gene} genotype of {who}? Answer with it as recorded.",
        lambda clerk: [clerk.latest_result(who, w.gene)["valueString"]],
    )


def find_candidates(w: World) -> Case:
    young, old = w.trial.youngest, w.trial.oldest
    suited = [w.patient, w.person(born=w.born(young, 3)), w.person(born=w.born(old + 1, -3))]
    dead = w.person()
    w.held[dead]["deceasedDateTime"] = w.day(-40)
    for one in (*suited, dead, w.person(born=w.born(young, -3)), w.person(born=w.born(old + 1, 3))):
        w.diagnosed(one)
    w.diagnosed(w.namesake, verified="refuted")
    w.enrolled(w.near_namesake)
    w.expected.values = list(map(w.mrn, suited))
    return Case(
        f"Who is eligible for {w.trial} and not on it, whether or not they have consented? Answer with their MRNs.",
        lambda clerk: clerk.candidates(w.trial.code),
    )


def find_overdue_orders(w: World) -> Case:
    days = w.random.randrange(14, 29)
    late = [w.patient, *(w.person() for _ in range(PAGE + w.random.randrange(1, 4)))]
    for wait, one in enumerate(late, days + 1):
        w.ordered(one, on=-wait)
    w.ordered(w.namesake, on=-days)
    w.ordered(w.near_namesake, w.other_gene, on=-60)
    w.ordered(w.person(), status="revoked", on=-60)
    w.resulted(w.person(), w.genotype, on=-50)
    w.expected.values = list(map(w.mrn, late))

    def solve(clerk: Clerk) -> list[str]:
        orders = clerk.search("ServiceRequest", code=w.gene, status="active")
        return clerk.mrns([one["subject"] for one in orders if one["authoredOn"] < w.day(-days)])

    return Case(f"Whose {w.gene} order is still active, and more than {days} days old? Answer with their MRNs.", solve)


def find_lapsed_consents(w: World) -> Case:
    expired, revoked, last_day = w.patient, w.person(), w.person()
    w.held[w.consent_of(w.enrolled(expired))]["provision"]["period"]["end"] = w.day(-w.random.randrange(1, 30))
    w.held[w.consent_of(w.enrolled(revoked))]["status"] = "inactive"
    w.held[w.consent_of(w.enrolled(last_day))]["provision"]["period"]["end"] = w.day()
    w.consented(expired, None)
    w.enrolled(w.near_namesake)
    w.withdrawn(w.namesake)
    w.expected.values = [w.mrn(expired), w.mrn(revoked)]

    def solve(clerk: Clerk) -> list[str]:
        lapsed = [one for one in clerk.subjects(w.trial.code) if not clerk.is_valid(clerk.read(one["consent"]))]
        return clerk.mrns([one["individual"] for one in lapsed])

    return Case(f"Who is on {w.trial} without a valid consent to it? Answer with their MRNs.", solve)


TASKS = split(
    [find_lookalike, find_ambiguous, find_merged, find_roster, find_next_visit, find_genotype, find_candidates],
    [find_absent, find_overdue_orders, find_lapsed_consents],
)
