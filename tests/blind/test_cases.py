import os
from pathlib import Path

import pytest
from blind.verdicts import verdict

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/*/reference.sql"))
# "We exclude children with ..." may or may not test age, and the grammar has no "Day 0 is ...".
ASKS = {"set2/eunomia-childhood-antibiotics", "set5/mimic-cardiac-orals"}


def name(case):
    return f"{case.parent.name}/{case.name}"


@pytest.mark.skipif(not os.environ.get("VTHARNESS_DATA"), reason="VTHARNESS_DATA does not name the public samples")
@pytest.mark.parametrize("case", CASES, ids=name)
def test_a_protocol_written_blind_gives_its_reference_cohort(case):
    word, details = verdict(case)
    assert word == ("asked" if name(case) in ASKS else "exact"), details
