"""Current use, routes, doses, the other study drug, coded results and types of admission."""

import pytest
from tiny import F, T, answer, cohort, flags, question, warnings

ORDERS = """
    patient | time             | ended
    1       | 2020-01-01 08:00 | 2020-06-01 12:00
    2       | 2020-01-01 08:00 | 2020-06-01 11:59
    3       | 2020-06-01 12:00 | 2020-06-09 08:00
    4       | 2020-06-01 12:01 | 2020-06-09 08:00
"""


def test_current_use_is_an_order_that_covers_time_zero(tiny):
    tiny.enrol(4)
    tiny.add(orders=ORDERS, doses="patient \n 2")
    tiny.check({"Current use of warfarin": [T, F, T, F]})


def test_an_order_with_no_end_is_asked_about(tiny):
    tiny.enrol(5)
    tiny.add(orders=ORDERS + "5 | 2020-01-01 08:00 |")
    study = tiny.start(include=["Current use of warfarin"])
    assert question(study).text.startswith('1 of 5 rows of "warfarin" have no end') and not question(study).default
    assert flags(answer(study, "count them"))["I1"] == [T, F, T, F, T]


def test_current_use_of_a_class_that_holds_a_study_drug_is_asked_about(tiny):
    tiny.enrol(4)
    tiny.add(orders=ORDERS)
    study = tiny.start(exclude=["Current use of an anticoagulant"], accept_defaults=True)
    assert question(study).text.startswith("It includes enoxaparin and heparin")


def test_where_no_order_has_an_end_current_use_becomes_a_window(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient | time \n 1 | 2020-05-28 08:00 \n 2 | 2020-05-01 08:00")
    tiny.drop("orders.ended")
    study = tiny.start(include=["Current use of warfarin"], accept_defaults=True)
    assert question(study).topic == "current use"
    assert flags(answer(study, "7 days"))["I1"] == [T, F]


def test_a_route_is_matched_by_its_spellings_and_includes_narrower_ones(tiny):
    tiny.enrol(3)
    tiny.add(doses="patient | route \n 1 | IV Push \n 2 | po \n 3 | SC")
    tiny.check(
        {
            "Intravenous warfarin given before time zero": [T, F, F],
            "Parenteral warfarin given before time zero": [T, F, T],
            "Oral warfarin given before time zero": [F, T, F],
        }
    )


def test_a_route_that_is_unknown_or_too_broad_is_asked_about(tiny):
    tiny.enrol(4)
    tiny.add(doses="patient | route \n 1 | IV \n 2 | parenteral \n 3 | CVL \n 4 | enteral")
    study = tiny.start(include=["Intravenous warfarin given before time zero"])
    assert question(study).text.endswith('"CVL", "parenteral".') and not question(study).open_to_agents
    assert flags(answer(study, "count them"))["I1"] == [T, T, T, F]


def test_a_site_with_no_route_or_dose_asks_with_no_default(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient \n 1")
    tiny.drop("doses.route", "doses.dose")
    for words in ("Intravenous warfarin given", "Warfarin given at a dose above 5 mg per dose"):
        study = tiny.start(include=[f"{words} before time zero"], accept_defaults=True)
        assert "lack that field for doses" in question(study).text


def test_arms_can_differ_by_route_alone(tiny):
    tiny.add(
        doses="""
        patient | time             | drug       | route
        1       | 2020-06-01 08:00 | furosemide | IV
        1       | 2020-06-02 08:00 | furosemide | PO
        2       | 2020-05-01 08:00 | furosemide | IM
        2       | 2020-06-01 08:00 | furosemide | PO
        """
    )
    study = tiny.run(arms=["Vein: intravenous furosemide given", "Mouth: oral furosemide given"])
    assert cohort(study) == {1: ("Vein", "2020-06-01 08:00"), 2: ("Mouth", "2020-06-01 08:00")}


DOSED = """
    patient | dose | unit | per_day
    1       | 0.01 | g    | 1
    2       | 5000 | mcg  | 2
    3       | 5    | mg   | 1
"""


def test_a_dose_is_converted_and_is_of_one_dose_or_of_a_day(tiny):
    tiny.enrol(3)
    tiny.add(orders=DOSED)
    tiny.check(
        {
            "Warfarin ordered at a dose of at least 10 mg per dose before time zero": [T, F, F],
            "Warfarin ordered at a dose of at least 10 mg daily before time zero": [T, T, F],
        }
    )
    study = tiny.start(include=["Warfarin ordered at a dose of at least 10 mg before time zero"])
    assert question(study).default is None
    assert flags(answer(study, "a day"))["I1"] == [T, T, F]


def test_a_dose_in_another_kind_of_unit_is_counted_and_asked_about(tiny):
    tiny.enrol(4)
    tiny.add(orders=DOSED + "4 | 20 | TAB | 1")
    study = tiny.start(include=["Warfarin ordered at a dose of at least 10 mg per dose before time zero"])
    assert question(study).text == '1 of 4 rows of "warfarin" have no dose in mg that can be read: "TAB".'
    assert flags(answer(study, "leave them out"))["I1"] == [T, F, F, F]


def test_the_other_study_drug_depends_on_the_patients_arm(tiny):
    tiny.enrol(4)
    tiny.add(orders="patient | drug \n 1 | heparin \n 2 | heparin \n 3 | enoxaparin \n 4 | enoxaparin")
    study = tiny.check({"The other study drug ordered before time zero": [T, F, F, T]})
    assert len(study.explain("1").criteria[0].parts[0].rows) == 1


def test_excluding_the_other_study_drug_at_time_zero_empties_no_arm(tiny):
    tiny.enrol(2)
    study = tiny.run(exclude=["The other study drug given on or before time zero"])
    assert not any("removes all" in one for one in warnings(study))


def test_a_coded_result_is_matched_by_its_whole_cell(tiny):
    tiny.enrol(4)
    results = ["POS", "Not detected", "Detected."]
    tiny.add(labs=[{"patient": n, "test": "pregnancy", "result": one} for n, one in enumerate(results, start=1)])
    tiny.check(
        {
            "Positive pregnancy test before time zero": [T, F, T, F],
            "Negative pregnancy test before time zero": [F, T, F, F],
        }
    )


@pytest.mark.parametrize("words", ["Pregnancy test above 5", "Positive creatinine"])
def test_a_number_for_a_coded_test_or_a_code_for_a_number_is_a_question(tiny, words):
    tiny.enrol(2)
    study = tiny.start(include=[f"{words} before time zero"], accept_defaults=True)
    assert question(study).about == "I1"


def test_the_type_of_the_index_admission_or_of_any(tiny):
    tiny.enrol(2)
    tiny.add(
        admissions="""
        patient | stay | began            | ended            | type
        1       | a    | 2020-05-30 08:00 | 2020-06-02 08:00 | Elective
        2       | b    | 2020-05-30 08:00 | 2020-06-02 08:00 | EW EMER.
        2       | c    | 2020-01-01 08:00 | 2020-01-02 08:00 | planned
        """
    )
    study = tiny.check(
        {
            "The index admission is elective": [T, F],
            "An elective hospital admission before time zero": [T, T],
            "An unplanned hospital admission before time zero": [F, T],
        }
    )
    assert not any("immortal" in one for one in warnings(study))
