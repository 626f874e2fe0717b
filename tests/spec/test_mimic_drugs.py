"""MIMIC-IV: doses and orders. Every row is invented."""

from tiny import F, T, cohort, flags, question

GIVEN = [
    *("Administered", "Delayed Administered", "Partial Administered", "Administered Bolus from IV Drip"),
    *("Administered in Other Location", "Started", "Delayed Started", "Started in Other Location", "Restarted"),
    *("Applied", "Applied in Other Location", "Removed Existing / Applied New"),
]
NOT_GIVEN = ["Not Given", "Not Started", "Not Applied", "Hold Dose", "Confirmed", "Flushed", "Stopped", None]
ITEMS = "itemid | label\n901 | Heparin Sodium\n902 | Warfarin"


def test_doses_given_are_the_union_of_emar_and_inputevents_by_subject(mimic):
    mimic.add(
        d_items=ITEMS,
        emar="""
        subject_id | hadm_id | charttime        | storetime        | medication
        1          |         | 2150-06-01 09:00 | 2150-06-01 11:00 | Enoxaparin Sodium
        3          | 30      | 2150-06-01 09:00 | 2150-06-01 09:00 | Enoxaparin Sodium
        4          | 41      | 2151-06-01 09:00 | 2151-06-01 09:00 | Heparin
        4          | 40      | 2150-06-01 09:00 | 2150-06-01 09:00 | Enoxaparin Sodium
        """,
        inputevents="""
        subject_id | hadm_id | itemid | starttime        | endtime
        2          | 20      | 901    | 2150-06-01 07:00 | 2150-06-02 07:00
        3          | 30      | 901    | 2150-06-01 08:59 | 2150-06-02 07:00
        """,
        prescriptions="subject_id | starttime | drug\n5 | 2150-06-01 07:00 | Heparin",
    )
    assert cohort(mimic.run()) == {
        1: ("Enoxaparin", "2150-06-01 09:00"),
        2: ("Heparin", "2150-06-01 07:00"),
        3: ("Heparin", "2150-06-01 08:59"),
        4: ("Enoxaparin", "2150-06-01 09:00"),
    }


def test_only_some_emar_events_are_doses(mimic):
    events = GIVEN + NOT_GIVEN
    mimic.enrol(len(events))
    mimic.add(emar=[{"subject_id": patient, "event_txt": event} for patient, event in enumerate(events, start=1)])
    mimic.check({"Warfarin given before time zero": [event in GIVEN for event in events]})


def test_orders_count_at_their_start_whatever_their_stop(mimic):
    mimic.enrol(5)
    mimic.add(
        prescriptions="""
        subject_id | starttime        | stoptime         | drug
        1          | 2020-05-30 08:00 | 2020-05-29 08:00 | Warfarin
        2          | 2020-05-30 08:00 |                  | Warfarin
        3          | 2020-01-01 08:00 | 2020-06-05 08:00 | Warfarin
        4          | 2020-06-01 12:00 | 2020-06-05 08:00 | Warfarin
        """,
        emar="subject_id\n5",
    )
    mimic.check({"Warfarin ordered in the 7 days before time zero": [T, T, F, F, F]})


def test_a_flush_or_a_local_preparation_is_no_systemic_drug_given_or_ordered(mimic):
    forms = ["Flush", "Lock", "Dwell", "Ophth", "Cream", "Ointment", "(CRRT)", "Blocked Line"]
    mimic.enrol(len(forms))
    for patient, form in enumerate(forms, start=1):
        name, at = f"Vancomycin {form}", "2020-06-01 08:00"
        mimic.add(
            emar=[{"subject_id": patient, "medication": name}],
            d_items=[{"itemid": patient, "label": name}],
            inputevents=[{"subject_id": patient, "itemid": patient, "starttime": at}],
            prescriptions=[{"subject_id": patient, "starttime": at, "drug": name}],
        )
    mimic.check({f"Vancomycin {verb} before time zero": [F] * 7 + [T] for verb in ("given", "ordered")})


def test_a_count_of_doses_defaults_to_different_days(mimic):
    """Patient 1's one dose stands in both tables."""
    mimic.enrol(2)
    mimic.add(
        d_items=ITEMS,
        emar="subject_id | charttime\n1 | 2020-05-30 08:00\n2 | 2020-05-30 08:00",
        inputevents="subject_id | itemid | starttime\n1 | 902 | 2020-05-30 08:03\n2 | 902 | 2020-05-31 08:00",
    )
    study = mimic.start(include=["At least 2 doses of warfarin given before time zero"], accept_defaults=True)
    assert [one.default for one in study.questions(answered=True)] == ["on different days"]
    assert flags(study) == {"I1": [F, T]}


def test_a_calendar_enrolment_period_is_a_question(mimic):
    mimic.enrol(2)
    study = mimic.start(time_zero="The first dose of either drug between 2020-01-01 and 2020-12-31.")
    assert question(study).about == "time_zero"
