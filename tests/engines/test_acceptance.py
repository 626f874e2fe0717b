"""The acceptance cases that are kept beside the public samples, on each engine."""

import csv
import os
from collections import Counter
from pathlib import Path

import pytest
from tiny import assert_the_report_counts_the_products, rows

from vtharness.study.study import Study

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
CASES = sorted((DATA.parent / "acceptance" / "cases").glob("*")) if DATA.name else []
SITES = {"mimic": ("mimic-iv-demo", "mimic-iv"), "eunomia": ("eunomia", "omop")}
PRODUCTS = ("cohort_index", "criterion_flags", "eligibility", "criterion_counts", "attrition")

pytestmark = pytest.mark.skipif(not CASES, reason="VTHARNESS_DATA does not name the public samples")


def as_text(found):
    return Counter(tuple("" if cell is None else str(cell).lower() for cell in row) for row in found)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_all_five_products_are_exact(case, sample, tmp_path):
    name, pack = SITES[case.name.partition("-")[0]]
    protocol = next(case.glob("protocol.*"))
    study = Study.run(protocol, source=sample(name), skills=[pack], out=tmp_path / "study", accept_defaults=True)
    for product in PRODUCTS:
        header, *expected = csv.reader((case / "expected" / f"{product}.csv").read_text("utf-8").splitlines())
        assert as_text(rows(study, product, " ".join(header))) == as_text(expected), product
    assert_the_report_counts_the_products(study)
