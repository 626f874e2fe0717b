"""Criteria on events: counts, codes and drug names. They are never unknown."""

from tiny import F, T, flags


def test_a_count_is_of_distinct_moments_or_of_distinct_dates(tiny):
    tiny.enrol(5)
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-05-30 08:00 | warfarin
        2       | 2020-05-30 08:00 | warfarin 1 mg
        2       | 2020-05-30 08:00 | warfarin 5 mg
        3       | 2020-05-30 00:00 | warfarin
        3       | 2020-05-30 23:59 | warfarin
        4       | 2020-05-30 23:59 | warfarin
        4       | 2020-05-31 00:00 | warfarin
        """
    )
    tiny.check(
        {
            "At least 2 doses of warfarin given before time zero": [F, F, T, T, F],
            "Fewer than 2 doses of warfarin given before time zero": [T, T, F, F, T],
            "Warfarin given on at least 2 different days before time zero": [F, F, F, T, F],
        }
    )


def test_no_record_of_an_event_is_false_and_not_unknown(tiny):
    tiny.enrol(2)
    tiny.add(
        diagnoses="patient | code\n1 | I50",
        doses="patient\n1",
        procedures="patient | day | code\n1 | 2020-01-01 | 5A1D70Z",
        admissions="patient | stay | began | ended\n1 | 10 | 2020-01-01 00:00 | 2020-01-02 00:00",
        labs="patient | test | result\n1 | sodium | 140",
    )
    tiny.check(
        {
            "Heart failure (ICD-10 I50) before time zero": [T, F],
            "Warfarin given before time zero": [T, F],
            "Dialysis (ICD-10-PCS 5A1D) before time zero": [T, F],
            "A hospital admission before time zero": [T, F],
            "A sodium result before time zero": [T, F],
            "No heart failure (ICD-10 I50) before time zero": [F, T],
        }
    )


def test_icd_codes_are_prefixes_in_upper_case_without_dots_within_their_version(tiny):
    tiny.enrol(8)
    tiny.add(
        diagnoses="""
        patient | system  | code
        1       | ICD10CM | E88.1
        2       | ICD10CM | e8810
        3       | ICD10CM | E88
        4       | ICD10CM | E88.2
        5       | ICD9CM  | E881.0
        6       | ICD9CM  | 0389
        7       | ICD9CM  | 389
        8       | ICD9CM  | 1038
        """
    )
    tiny.check(
        {
            "A diagnosis of ICD-10 E88.1 before time zero": [T, T, F, F, F, F, F, F],
            "A diagnosis of ICD-10 E88 before time zero": [T, T, T, T, F, F, F, F],
            "A diagnosis of ICD-9 E881 before time zero": [F, F, F, F, T, F, F, F],
            "A diagnosis of ICD-9 038 before time zero": [F, F, F, F, F, T, F, F],
        }
    )


def test_a_range_of_codes_includes_both_ends(tiny):
    tiny.enrol(5)
    tiny.add(diagnoses="patient | code\n1 | K68.9\n2 | K70\n3 | K74.60\n4 | K77.9\n5 | K80.0")
    tiny.check({"History of liver disease (ICD-10 K70-K77)": [F, T, T, T, F]})


def test_drug_names_match_whole_words_in_any_case_and_any_form(tiny):
    tiny.enrol(7)
    tiny.add(
        doses="""
        patient | drug
        1       | EPINEPHrine 1 mg IV
        2       | Norepinephrine
        3       | Omeprazole oral suspension
        4       | Esomeprazole
        5       | Lisinopril-Hydrochlorothiazide
        6       | Nystatin
        7       | ezetimibe/simvastatin
        """
    )
    tiny.check(
        {
            "Epinephrine given before time zero": [T, F, F, F, F, F, F],
            "Norepinephrine given before time zero": [F, T, F, F, F, F, F],
            "Omeprazole given before time zero": [F, F, T, F, F, F, F],
            # A combination product counts for each ingredient.
            "Lisinopril given before time zero": [F, F, F, F, T, F, F],
            "Hydrochlorothiazide given before time zero": [F, F, F, F, T, F, F],
            # A class is its ingredients, and never a part of a word.
            "A proton pump inhibitor given before time zero": [F, F, T, T, F, F, F],
            "A statin given before time zero": [F, F, F, F, F, F, T],
        }
    )


def test_a_form_is_left_out_when_a_skill_names_it(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient | drug\n1 | Hydrocortisone cream\n2 | Hydrocortisone tablet")
    tiny.add_skill("Grounding", "not_drug_words: [cream]")
    tiny.check({"Hydrocortisone given before time zero": [F, T]})


def test_a_route_in_the_protocol_is_applied_or_asked_about(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient | drug\n1 | Vancomycin oral\n2 | Vancomycin intravenous")
    study = tiny.start(include=["Intravenous vancomycin given before time zero"])
    assert [one.about for one in study.questions()] == ["I1"] or flags(study) == {"I1": [F, T]}
