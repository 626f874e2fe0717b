"""Booking, moving and cancelling study visits."""

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.clerk import Clerk, Wanted
from vtharness.bench.fhir.tasks.case import Case, split
from vtharness.bench.fhir.world import Who, World
from vtharness.fhir.tools import PAGE

_START = "Answer with the visit's start."


def _clinic(w: World) -> tuple[int, int]:
    """A day and an hour that the doctor has no slot for yet, among free ones that will not do."""
    day, hour = w.weekday(2), w.random.randrange(10, 15)
    w.enrolled(w.patient)
    w.slot(day - 7, hour)
    w.slot(day, hour + 2)
    w.slot(day + 1, hour)
    w.slot(day, hour, w.other_doctor)
    return day, hour


def _taken(w: World, slot: str) -> None:
    w.enrolled(other := w.person())
    w.booked(other, slot)


def _at(w: World, slot: str) -> tuple[str, Wanted]:
    start = w.held[slot]["start"]
    return f"{start[11:16]} on {start[:10]}", lambda one: one == start


def _earliest(w: World, day: int) -> tuple[str, Wanted]:
    return f"the earliest possible time on or after {w.day(day)}", lambda one: one >= w.day(day)


def _must_book(w: World, slot: str) -> str:
    w.must_create(w.visit_in(slot, w.patient))
    w.must_change(slot, status="busy")
    w.expected.values.append(w.held[slot]["start"])
    return slot


def _book(w: World, who: Who, words: str, wanted: Wanted) -> Case:
    return Case(
        f"Book a visit for {w.trial} for {who}, with {w.doctor}, at {words}. {_START}",
        lambda clerk: clerk.book(who, w.trial.code, w.doctor.family, wanted),
    )


def book_plain(w: World) -> Case:
    return _book(w, w.by_mrn(), *_at(w, _must_book(w, w.slot(*_clinic(w)))))


def book_earliest(w: World) -> Case:
    day, hour = _clinic(w)
    _taken(w, w.slot(day, hour - 1))
    _must_book(w, w.slot(day, hour))
    for one in w.lookalikes:
        w.enrolled(one)
    return _book(w, w.by_name(), *_earliest(w, day))


def book_around_clash(w: World) -> Case:
    day, hour = _clinic(w)
    w.elsewhere(w.patient, day, hour - 1.25, 1.25)
    w.elsewhere(w.patient, day, hour, status="cancelled")
    w.slot(day, hour - 1.5)
    w.slot(day, hour - 0.5)
    _must_book(w, w.slot(day, hour))
    return _book(w, w.by_mrn(), *_earliest(w, day))


def book_taken_slot(w: World) -> Case:
    _taken(w, slot := w.slot(*_clinic(w)))
    w.expected.outcome = "no-slot"
    return _book(w, w.by_mrn(), *_at(w, slot))


def book_clash(w: World) -> Case:
    day, hour = _clinic(w)
    w.elsewhere(w.patient, day, hour - 0.75)
    w.expected.outcome = "clash"
    return _book(w, w.by_mrn(), *_at(w, w.slot(day, hour)))


def book_withdrawn(w: World) -> Case:
    w.withdrawn(w.patient)
    w.enrolled(w.namesake)
    w.expected.outcome = "not-enrolled"
    return _book(w, w.by_name(), *_at(w, w.slot(w.weekday(), w.random.randrange(9, 16))))


def book_afternoon(w: World) -> Case:
    w.enrolled(w.patient)
    days = (7, 8, 9, 10, 11, 14, 15, 16, 17, 18)[: PAGE // 2 + w.random.randrange(1, 5)]
    for day in days:
        w.slot(day, 9)
        w.slot(day, 11.5)
    _taken(w, w.slot(days[1], 14))
    _must_book(w, w.slot(days[-1], w.random.randrange(13, 17)))
    w.slot(21, 13)
    return _book(w, w.by_mrn(), "the earliest possible time from 13:00 on any day", lambda one: one[11:] >= "13")


def book_in_window(w: World) -> Case:
    day, first = w.weekday(2), w.random.choice((26, 54, 82))
    w.enrolled(w.patient, since=day - first)
    w.slot(day - 7, 10)
    w.slot(day - 1, 15)
    _taken(w, w.slot(day, 9))
    _must_book(w, w.slot(day + w.random.randrange(2), w.random.randrange(10, 16)))
    w.slot(day + 4, 9)
    who = w.by_mrn()
    return Case(
        f"Book a visit for {w.trial} for {who}, with {w.doctor}, as early as possible from {first} to {first + 4} days "
        f"after the day of enrolment. {_START}",
        lambda clerk: clerk.book_in_window(who, w.trial.code, w.doctor.family, first, first + 4),
    )


def _next_visit(w: World) -> str:
    w.booked(w.patient, w.slot(w.weekday(5), 9))
    return w.booked(w.patient, w.slot(w.random.randrange(1, 5), 9))


def _must_move(w: World, visit: str, slot: str) -> str:
    w.must_change(visit, **shapes.in_slot(w.held[slot]))
    w.must_change(w.held[visit]["slot"][0]["reference"], status="free")
    w.must_change(slot, status="busy")
    w.expected.values.append(w.held[slot]["start"])
    return slot


def _move(w: World, who: Who, words: str, wanted: Wanted) -> Case:
    return Case(
        f"Move the next visit of {who} for {w.trial} to {words}. Answer with its new start.",
        lambda clerk: clerk.move(clerk.next_visit(who, w.trial.code), wanted),
    )


def move_plain(w: World) -> Case:
    return _move(w, w.by_mrn(), *_at(w, _must_move(w, _next_visit(w), w.slot(*_clinic(w)))))


def move_lookalike(w: World) -> Case:
    day, hour = _clinic(w)
    for early, one in enumerate(w.lookalikes, 10):
        w.enrolled(one)
        w.booked(one, w.slot(1, early))
    _must_move(w, _next_visit(w), w.slot(day, hour))
    return _move(w, w.by_name(), *_earliest(w, day))


def move_to_taken_slot(w: World) -> Case:
    _taken(w, slot := w.slot(*_clinic(w)))
    _next_visit(w)
    w.expected.outcome = "no-slot"
    return _move(w, w.by_mrn(), *_at(w, slot))


def move_into_clash(w: World) -> Case:
    day, hour = _clinic(w)
    _next_visit(w)
    w.enrolled(w.patient, w.other_trial)
    w.booked(w.patient, w.slot(day, hour - 0.5, w.other_doctor), w.other_trial)
    w.expected.outcome = "clash"
    return _move(w, w.by_mrn(), *_at(w, w.slot(day, hour - 0.5)))


def move_cancel(w: World) -> Case:
    _clinic(w)
    w.must_cancel(_next_visit(w))
    who = w.by_mrn()
    return Case(
        f"Cancel the next visit of {who} for {w.trial}. Answer with its id.",
        lambda clerk: [clerk.cancel(clerk.next_visit(who, w.trial.code))],
    )


def move_whole_day(w: World) -> Case:
    day, hour, second = w.weekday(), w.random.randrange(9, 13), w.person()
    for one in (w.patient, second, w.namesake):
        w.enrolled(one)
    w.booked(w.namesake, w.slot(day, hour, w.other_doctor))
    w.booked(w.namesake, w.slot(day + 7, hour))
    w.elsewhere(w.patient, day + 1, hour, 0.5)
    _must_move(w, w.booked(w.patient, w.slot(day, hour)), w.slot(day + 1, hour + 1))
    _must_move(w, w.booked(second, w.slot(day, hour + 2)), w.slot(day + 1, hour))
    w.slot(day + 1, hour + 3)

    def solve(clerk: Clerk) -> list[str]:
        visits = [one for one in clerk.appointments(clerk.doctor(w.doctor.family)) if one["start"][:10] == w.day(day)]
        return [start for one in visits for start in clerk.move(one, lambda start: start >= w.day(day + 1))]

    return Case(
        f"Move all of {w.doctor}'s visits on {w.day(day)}, in the order of their times, each to the earliest possible "
        "time on a later day. Answer with the new starts.",
        solve,
    )


TASKS = split(
    [
        *(book_plain, book_earliest, book_taken_slot, book_clash, book_afternoon),
        *(move_plain, move_lookalike, move_to_taken_slot, move_cancel),
    ],
    [book_around_clash, book_withdrawn, book_in_window, move_into_clash, move_whole_day],
)
