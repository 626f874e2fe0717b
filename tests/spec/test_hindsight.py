"""What reads past time zero, and what cannot be said or cannot define time zero."""

from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from vtharness.contracts.concepts import Concept
from vtharness.contracts.hindsight import reads_the_future, with_encounters_so_far
from vtharness.contracts.protocol import Landmark
from vtharness.contracts.rules import Count, DaysExposed, Era, Events, Exists, Near
from vtharness.contracts.time import ANY_TIME, BEFORE, Bound, Duration, Stay, Window
from vtharness.roles.anchoring import Anchoring

DRUG = Concept(domain="drug", name="warfarin")
ERA = Era(gap=Duration(amount=30, unit="days"))


def at(amount=None, unit="days", anchor="time_zero"):
    return Bound(anchor=anchor, offset=None if amount is None else Duration(amount=amount, unit=unit), inclusive=True)


def events(window=None, *near, **more):
    return Events(concepts=(DRUG,), window=window, near=near, **more)


def up_to(*offset, near=(), anchor="row"):
    return Near(events=events(Window(end=at(*offset, anchor=anchor)), *near))


SAME_STAY = Near(events=events(ANY_TIME), same_encounter=True)
# Whether each reads the future on timestamps, and on dates.
CASES = {
    "up to the row": (events(BEFORE, up_to()), False, False),
    "a week after the row": (events(BEFORE, up_to(7)), True, True),
    "the row's day": (events(BEFORE, up_to(0)), True, False),
    "the day of a row 6 hours back": (events(Window(end=at(-6, "hours")), up_to(0)), True, False),
    "the day after a row before time zero": (events(BEFORE, up_to(1)), True, False),
    "7 days after day -8": (events(Window(end=at(-8)), up_to(7)), False, False),
    "twice 5 days after day -8": (events(Window(end=at(-8)), up_to(5, near=[up_to(5)])), True, True),
    "up to a row in the future": (events(Window(end=at(7)), up_to(-30)), True, True),
    "the row's end": (events(BEFORE, up_to(anchor="row_end")), True, True),
    "an end that is past": (events(Window(end=at(), holds="end"), up_to(anchor="row_end")), False, False),
    "the same encounter": (events(BEFORE, SAME_STAY), True, True),
    "the same encounter so far": (with_encounters_so_far(events(BEFORE, SAME_STAY)), False, False),
    "an earlier encounter": (events(Window(end=at(), stay=Stay(relation="outside")), SAME_STAY), False, False),
    "an arm, by what follows": (events(None, up_to(1)), True, True),
    "an arm, by what came before": (events(None, up_to(-1), first_ever=True), False, False),
    "an era's start": (events(BEFORE, era=ERA), False, False),
    "an era that still runs": (events(BEFORE, era=ERA, ongoing=True), True, True),
    "an era in the year before": (events(Window(start=at(-365), end=at(), holds="any_part"), era=ERA), False, False),
    "an era in the week before": (events(Window(start=at(-7), end=at(), holds="any_part"), era=ERA), True, True),
    "an era's days": (DaysExposed(events=events(BEFORE, era=ERA)), True, True),
    "an era's days, long ago": (DaysExposed(events=events(Window(end=at(-31)), era=ERA)), False, False),
}


def test_a_rule_reads_the_future_if_any_part_of_it_can():
    found = {
        name: (rule, *(reads_the_future(rule, None, clock) for clock in ("timestamp", "date")))
        for name, (rule, *_) in CASES.items()
    }
    assert [name for name in CASES if found[name] != CASES[name]] == []


@pytest.mark.parametrize(("days", "is_late"), [(2, False), (3, True)])
def test_a_landmark_gives_its_event_that_much_room(days, is_late):
    design = Landmark(anchor=events(None, up_to(days)), after=Duration(amount=2, unit="days"))
    assert reads_the_future(design.anchor, design, "date") == is_late


@pytest.mark.parametrize(
    ("build", "problem"),
    [
        (lambda: Exists(events=up_to(7).events), "only where it says which"),
        (lambda: Near(events=events(BEFORE)), "around the row"),
        (lambda: Near(events=events(ANY_TIME, ongoing=True), same_encounter=True), "judged at time zero"),
        (lambda: Count(events=events(era=ERA), of="records"), "no record or code"),
        (lambda: DaysExposed(events=events(Window(holds="end"))), "any part"),
        (lambda: Window(end=at(), holds="throughout"), "two included bounds"),
        (lambda: Era(gap=Duration(amount=-1, unit="days")), "zero or longer"),
    ],
)
def test_what_has_no_meaning_cannot_be_built(build, problem):
    with pytest.raises(ValidationError, match=problem):
        build()


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (events(None, Near(events=events(BEFORE), same_encounter=True)), "placed by time zero or the index stay"),
        (events(None, up_to(near=[Near(events=events(ANY_TIME, other_arm=True), same_encounter=True)])), "other study"),
        (up_to(7).events, "only where it says which"),
    ],
)
def test_time_zero_cannot_rest_on_itself_nor_a_window_on_no_row(part, cause):
    anchoring = Anchoring(SimpleNamespace(block=lambda _, text: LookupError(text)), lambda _: [])
    anchoring.refuse_circles(events(None, up_to(7, near=[SAME_STAY])))
    with pytest.raises(LookupError, match=cause):
        anchoring.refuse_circles(part)
