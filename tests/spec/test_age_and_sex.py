"""Criteria on age and sex."""

from tiny import F, T, U


def test_age_is_completed_years_at_time_zero(tiny):
    """Patient 1, born on 2002-12-31, is 17 on 2020-06-01. Patient 6 has no row."""
    tiny.enrol(6, at="2020-06-01 00:00")
    tiny.add(
        people="""
        patient | born       | sex
        1       | 2002-12-31 | female
        2       | 2002-06-02 | male
        3       | 2002-06-01 | F
        4       | 1954-06-02 | M
        5       |            |
        """
    )
    tiny.check(
        {
            "Aged 18 or older": [F, F, T, T, U, U],
            "Aged 17 or older": [T, T, T, T, U, U],
            "Age under 18 years": [T, T, F, F, U, U],
            "Age over 65 years": [F, F, F, F, U, U],
            "Aged 18 to 65 years": [F, F, T, T, U, U],
            "Female": [T, F, T, F, U, U],
            "Male": [F, T, F, T, U, U],
        }
    )


def test_a_29_february_birthday_falls_on_1_march_in_other_years(tiny):
    for patient, day in enumerate(("2022-02-28", "2022-03-01", "2024-02-28", "2024-02-29"), start=1):
        tiny.dose(patient, "heparin", f"{day} 12:00")
        tiny.add(people=[{"patient": patient, "born": "2004-02-29"}])
    tiny.check({"Aged 18 or older": [F, T, T, T], "Aged 20 or older": [F, F, F, T]})
