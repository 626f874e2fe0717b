"""Tables that store the patient's id in different types."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tiny import Tiny, flags

from vtharness.contracts.errors import InputError

HIGH = ["Creatinine above 1.5 mg/dL in the 7 days before time zero"]
AS_INTEGERS = """
bindings:
  labs:
    kind: measurement
    table: labs
    systems: [local]
    fields: {patient: CAST(patient AS BIGINT), time: time, code: test, result: result, unit: unit}
"""


def with_text_ids_in_labs(tables, folder):
    folder.mkdir()
    for name, (columns, rows) in tables.items():
        cells = {
            one: pa.array([row[place] and str(row[place]) for row in rows], pa.string())
            for place, one in enumerate(columns)
        }
        if name != "labs" and "patient" in cells:
            cells["patient"] = cells["patient"].cast(pa.int64())
        pq.write_table(pa.table(cells), folder / f"{name}.parquet")
    return folder


def test_two_spellings_of_one_id_never_count_a_patient_twice(tmp_path):
    site = Tiny(with_text_ids_in_labs, tmp_path)
    site.enrol(2)
    results = [("1", 1), ("01", 2), ("2", 1)]
    site.add(labs=[{"patient": who, "test": "CREATININE", "result": value, "unit": "mg/dL"} for who, value in results])
    with pytest.raises(InputError, match=r"Two spellings of one patient's id.* labs"):
        site.run(include=HIGH)
    site.add_skill("Grounding", AS_INTEGERS)
    assert flags(site.run(include=HIGH)) == {"I1": [True, False]}
