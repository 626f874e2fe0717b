"""Ten ATLAS definitions find on Eunomia the patients and dates that duckcdm, a port of Circe, finds."""

import json
import os
import re
from pathlib import Path

import circe
import pytest

from vtharness.study.study import Study

EUNOMIA = Path(os.environ.get("VTHARNESS_DATA", "")) / "eunomia"
DEFINITIONS = sorted((Path(__file__).parent / "definitions").glob("*.json"))

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not EUNOMIA.is_dir(), reason="VTHARNESS_DATA has no eunomia")]


@pytest.fixture(scope="module")
def database():
    return circe.load(EUNOMIA)


def in_completed_years(sql):
    """Takes one off Circe's difference of years where the birthday is still to come. Nothing else is changed."""
    early = r"CAST(STRFTIME(\1, '%m%d') AS INT) < P.month_of_birth * 100 + P.day_of_birth"
    return re.sub(r"YEAR\(CAST\((\w\.start_date) AS DATE\)\) - P\.year_of_birth", rf"\g<0> - CAST({early} AS INT)", sql)


@pytest.mark.parametrize("path", DEFINITIONS, ids=lambda path: path.stem)
def test_the_same_patients_enter_on_the_same_dates(path, database, tmp_path):
    expression = json.loads(path.read_text())
    study = Study.run(path, source=EUNOMIA, skills=["omop"], out=tmp_path / "study")
    assert not study.revision.questions
    found = circe.eligible(study)
    assert found == circe.entries(database, expression, in_completed_years)
    assert len(found) >= 20
    steps = study.revision.state.results.steps
    counts = [sum(step.remaining.values()) for step in steps]
    assert counts == sorted(set(counts), reverse=True), "each criterion removes someone"
    as_it_is = circe.entries(database, expression)
    print(path.stem, counts, len(as_it_is), len({one for one, _ in found.items() ^ as_it_is.items()}))
    assert (found != as_it_is) == ('"Age' in path.read_text())
