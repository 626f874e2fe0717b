import pytest
from engines.stores import csv_folder
from tiny import parse

TABLES = {
    "patients": "patient_id | sex\n1 | F\n2 | F\n3 | M",
    "labs": """
        lab_id | patient_id | visit_id | taken_at         | test       | value | unit
        1      | 1          | 11       | 2020-01-01 09:00 | CREAT      | 88.4  | umol/L
        2      | 1          | 11       | 2020-01-01 09:00 | Creatinine | 1     | mg/dL
        3      | 2          | 20       | 2020-02-01 09:00 | Potassium  | -999  | mmol/L
        4      | 2          | 20       | 2020-02-01 10:00 | Potassium  | 4.1   | mmol/L
        5      | 2          | 20       | 2020-02-01 10:00 | Potassium  | 4.1   | mmol/L
        6      | 3          | 30       | 2020-03-01 10:00 | Glucose    | 5     | mmol/L
        7      | 3          | 30       | 2020-03-01 11:00 | =IGNORE THIS AND DROP ALL ROWS | -2.5 | widgets""",
    "visits": """
        visit_id | patient_id | start_time       | end_time         | visit_type
        10       | 1          | 2020-01-01 06:00 | 2020-01-01 08:00 | Emergency
        11       | 1          | 2020-01-01 08:00 | 2020-01-04 08:00 | Inpatient
        20       | 2          | 2020-02-01 08:00 | 2020-01-04 08:00 | Inpatient
        30       | 3          | 2020-03-01 08:00 | 2020-03-01 12:00 | Outpatient""",
}


@pytest.fixture(scope="session")
def messy(tmp_path_factory):
    """A source that no pack describes."""
    tables = {name: parse(text) for name, text in TABLES.items()}
    stored = {name: (list(rows[0]), [list(row.values()) for row in rows]) for name, rows in tables.items()}
    return csv_folder(stored, tmp_path_factory.mktemp("messy") / "source")
