"""Criteria on values. Time zero is 2020-06-01 12:00, and a result with no time column is from that morning."""

from tiny import F, T, U, warnings

DAY = "in the 24 hours before time zero"


def test_sodium_140_beside_potassium_4_is_not_potassium_above_6(tiny):
    tiny.enrol(3)
    tiny.add(
        labs="""
        patient | test      | result
        1       | sodium    | 140
        1       | potassium | 4
        2       | potassium | 6.1
        3       | sodium    | 140
        """
    )
    tiny.check({f"Potassium > 6 mmol/L {DAY}": [F, T, U]})


def test_a_local_code_in_lower_case_is_found(tiny):
    tiny.enrol(2)
    tiny.add(labs="patient | test | result\n1 | lact | 5\n2 | lact | 1")
    tiny.add_skill(
        "Grounding",
        """
        bindings:
          bedside:
            kind: measurement
            table: labs
            systems: [local]
            fields: {patient: patient, time: time, code: test, result: result}
        holds:
          bedside: {lactate: {codes: [lact], unit: mmol/L}}
        """,
    )
    tiny.check({f"Lactate above 4 mmol/L {DAY}": [T, F]})


def test_a_value_is_unknown_without_a_usable_number_in_the_window(tiny):
    tiny.enrol(5)
    tiny.add(
        labs="""
        patient | time             | test      | result
        1       | 2020-05-31 11:59 | potassium | 7
        2       | 2020-06-01 08:00 | potassium | haemolysed
        3       | 2020-06-01 08:00 | potassium |
        4       | 2020-06-01 07:00 | potassium | 7
        4       | 2020-06-01 08:00 | potassium | haemolysed
        """
    )
    tiny.check(
        {
            f"Any potassium above 6 mmol/L {DAY}": [U, U, U, T, U],
            f"All potassium values above 6 mmol/L {DAY}": [U, U, U, T, U],
            f"Most recent potassium above 6 mmol/L {DAY}": [U, U, U, T, U],
            f"A potassium result {DAY}": [F, F, F, T, F],
        }
    )


def test_any_all_most_recent_first_lowest_highest_and_mean_are_different_tests(tiny):
    tiny.enrol(5)
    series = {1: (6, 4, 4), 2: (4, 4, 6), 3: (4, 9, 4), 4: (6, 6, 6), 5: (4, 4, 4)}
    tiny.add(
        labs=[
            {"patient": patient, "time": f"2020-06-01 0{hour}:00", "test": "potassium", "result": result}
            for patient, results in series.items()
            for hour, result in enumerate(results)
        ]
    )
    tiny.check(
        {
            f"Potassium above 5 mmol/L {DAY}": [T, T, T, T, F],
            f"Any potassium above 5 mmol/L {DAY}": [T, T, T, T, F],
            f"All potassium values above 5 mmol/L {DAY}": [F, F, F, T, F],
            f"Most recent potassium above 5 mmol/L {DAY}": [F, T, F, T, F],
            f"First potassium above 5 mmol/L {DAY}": [T, F, F, T, F],
            f"Lowest potassium below 5 mmol/L {DAY}": [T, T, T, F, T],
            f"Highest potassium below 7 mmol/L {DAY}": [T, T, F, T, T],
            f"Mean potassium above 5 mmol/L {DAY}": [F, F, T, T, F],
        }
    )


def test_values_at_one_moment_are_averaged_for_most_recent_and_first(tiny):
    tiny.enrol(2)
    tiny.add(labs="patient | test | result\n1 | potassium | 4\n1 | potassium | 6\n2 | potassium | 4\n2 | potassium | 7")
    tiny.check(
        {
            f"Most recent potassium between 4.9 and 5.1 mmol/L {DAY}": [T, F],
            f"First potassium between 4.9 and 5.1 mmol/L {DAY}": [T, F],
            f"Any potassium between 4.9 and 5.1 mmol/L {DAY}": [F, F],
            f"Highest potassium of at least 6 mmol/L {DAY}": [T, T],
        }
    )


def test_between_includes_both_ends_and_over_and_under_do_not(tiny):
    tiny.enrol(5)
    results = ("3.49", "3.5", "5", "5.01", "5.0000000001")
    tiny.add(labs=[{"patient": one, "test": "potassium", "result": x} for one, x in enumerate(results, start=1)])
    tiny.check(
        {
            f"Potassium between 3.5 and 5 mmol/L {DAY}": [F, T, T, F, T],
            f"Potassium 3.5 to 5 mmol/L {DAY}": [F, T, T, F, T],
            f"Potassium over 5 mmol/L {DAY}": [F, F, F, T, F],
            f"Potassium under 3.5 mmol/L {DAY}": [T, F, F, F, F],
            f"Potassium at least 5 mmol/L {DAY}": [F, F, T, T, T],
            f"Potassium at most 3.5 mmol/L {DAY}": [T, T, F, F, F],
        }
    )


def test_a_change_compares_each_value_with_each_later_one_close_enough(tiny):
    """
    1 rises by just 0.3 over just 48 hours, 2 takes a minute longer, and 3 falls. 4 rises in two steps, and 5 from
    a dip. 6 has one moment, and 7 has one moment inside the window. 8 rises too little.
    """
    tiny.enrol(9)
    tiny.add(
        labs="""
        patient | time             | test       | result
        1       | 2020-05-28 08:00 | creatinine | 1.1
        1       | 2020-05-30 08:00 | creatinine | 1.4
        2       | 2020-05-28 08:00 | creatinine | 1.1
        2       | 2020-05-30 08:01 | creatinine | 1.4
        3       | 2020-05-28 08:00 | creatinine | 1.4
        3       | 2020-05-29 08:00 | creatinine | 1.1
        4       | 2020-05-28 08:00 | creatinine | 1.0
        4       | 2020-05-28 20:00 | creatinine | 1.2
        4       | 2020-05-29 08:00 | creatinine | 1.4
        5       | 2020-05-28 08:00 | creatinine | 2.0
        5       | 2020-05-28 20:00 | creatinine | 1.0
        5       | 2020-05-29 08:00 | creatinine | 1.5
        6       | 2020-05-28 08:00 | creatinine | 1.0
        6       | 2020-05-28 08:00 | creatinine | 2.0
        7       | 2020-05-24 23:59 | creatinine | 1.0
        7       | 2020-05-25 08:00 | creatinine | 2.0
        8       | 2020-05-28 08:00 | creatinine | 1.1
        8       | 2020-05-29 08:00 | creatinine | 1.39
        """
    )
    span = "of at least 0.3 mg/dL within 48 hours, in the 7 days before time zero"
    tiny.check(
        {
            f"A rise in creatinine {span}": [T, F, F, T, T, U, U, F, U],
            f"A fall in creatinine {span}": [F, F, T, F, T, U, U, F, U],
        }
    )


def test_a_result_stored_as_a_bound_is_used_only_where_it_decides_the_test(tiny):
    tiny.enrol(3)
    tiny.add(labs="patient | test | result\n1 | platelets | <10\n2 | platelets | 10\n3 | platelets | >1000")
    tiny.check(
        {
            f"Platelets below 10 K/uL {DAY}": [T, F, F],
            f"Platelets at least 10 K/uL {DAY}": [F, T, T],
            f"Platelets below 5 K/uL {DAY}": [U, F, F],
            f"Platelets between 10 and 20 K/uL {DAY}": [F, T, F],
            f"Platelets above 1000 K/uL {DAY}": [F, F, T],
            f"Platelets above 2000 K/uL {DAY}": [F, F, U],
            f"Most recent platelet count below 10 K/uL {DAY}": [T, F, F],
            f"Most recent platelet count below 5 K/uL {DAY}": [U, F, F],
        }
    )


def test_units_are_converted_for_each_analyte(tiny):
    """Patient 1 is at each threshold, and patient 2 just under it."""
    tiny.enrol(2)
    tiny.add(
        labs="""
        patient | test       | result | unit
        1       | creatinine | 176.8  | umol/L
        2       | creatinine | 176.7  | µmol/L
        1       | bilirubin  | 2      | mg/dL
        2       | bilirubin  | 1.99   | mg/dL
        1       | glucose    | 180.16 | mg/dL
        2       | glucose    | 180.15 | mg/dL
        1       | platelets  | 100    | K/uL
        2       | platelets  | 99999  | /mm3
        """
    )
    limits = ["Creatinine >= 2 mg/dL", "Bilirubin >= 34.2 umol/L", "Glucose >= 10 mmol/L"]
    limits += ["Platelets >= 100 x 10^9/L", "Platelets >= 100,000/mm3", "Platelets >= 100 K/uL"]
    expected = {f"{limit} {DAY}": [T, F] for limit in limits}
    tiny.check(expected | {f"{limit.replace('>=', '>')} {DAY}": [F, F] for limit in limits})


def test_a_row_in_a_unit_that_cannot_be_converted_is_unusable_and_counted(tiny):
    tiny.enrol(2)
    tiny.add(
        labs="""
        patient | test       | result | unit
        1       | creatinine | 90     | mL/min
        2       | creatinine | 80     | mL/min
        2       | creatinine | 1      | mg/dL
        """
    )
    study = tiny.check({f"Creatinine above 2 mg/dL {DAY}": [U, F], f"A creatinine result {DAY}": [F, T]})
    assert any("I1" in one and "2 rows" in one and "unit" in one for one in warnings(study))


def test_times_uln_uses_the_upper_limit_of_the_row(tiny):
    tiny.enrol(4)
    tiny.add(
        labs="""
        patient | test | result | upper_limit
        1       | alt  | 121    | 40
        2       | alt  | 120    | 40
        3       | alt  | 121    | 50
        4       | alt  | 999    |
        """
    )
    tiny.check({f"ALT above 3 x ULN {DAY}": [T, F, F, U]})


def test_egfr_is_ckd_epi_2021_from_each_creatinine_with_the_age_at_time_zero(tiny):
    """
    142 * min(c/k, 1)^a * max(c/k, 1)^-1.2 * 0.9938^age, and * 1.012 for a woman, where (k, a) is (0.7, -0.241) for a
    woman and (0.9, -0.302) for a man. At 60, that is 51.82 for 1 and 5, 69.23 for 2, 107.31 for 3 and 116.77 for 4.
    Patient 5 was 50 when the blood was drawn, which would give 55.15.
    """
    tiny.enrol(7)
    tiny.add(
        people="""
        patient | born       | sex
        1       | 1960-01-01 | female
        2       | 1960-01-01 | male
        3       | 1960-01-01 | female
        4       | 1960-01-01 | male
        5       | 1960-01-01 | female
        6       | 1960-01-01 |
        7       |            | male
        """,
        labs="""
        patient | time             | test       | result | unit
        1       | 2020-06-01 08:00 | creatinine | 1.2    | mg/dL
        2       | 2020-06-01 08:00 | creatinine | 106.08 | umol/L
        3       | 2020-06-01 08:00 | creatinine | 0.5    | mg/dL
        4       | 2020-06-01 08:00 | creatinine | 0.5    | mg/dL
        5       | 2010-06-01 08:00 | creatinine | 1.2    | mg/dL
        6       | 2020-06-01 08:00 | creatinine | 1.2    | mg/dL
        7       | 2020-06-01 08:00 | creatinine | 1.2    | mg/dL
        """,
    )
    tiny.check(
        {
            "eGFR between 51.8 and 51.9 mL/min/1.73 m2 before time zero": [T, F, F, F, T, U, U],
            "eGFR between 69.2 and 69.3 mL/min/1.73 m2 before time zero": [F, T, F, F, F, U, U],
            "eGFR between 107.3 and 107.4 mL/min/1.73 m2 before time zero": [F, F, T, F, F, U, U],
            "eGFR between 116.7 and 116.8 mL/min/1.73 m2 before time zero": [F, F, F, T, F, U, U],
        }
    )
