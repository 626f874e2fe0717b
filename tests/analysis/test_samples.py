"""The Book of OHDSI publishes these figures for Eunomia."""

import os
from pathlib import Path

import pytest

from vtharness import Study

DATA = os.environ.get("VTHARNESS_DATA")


@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the folder of public samples")
def test_gastrointestinal_bleeding_on_eunomia(tmp_path):
    protocol = Path(DATA).parent / "acceptance/cases/eunomia-gi-bleed/protocol.md"
    study = Study.run(protocol, source=Path(DATA) / "eunomia", out=tmp_path / "study", accept_defaults=True)
    rows = study.product("estimates").to_pylist()
    assert [(one["n_patients"], one["n_events"]) for one in rows if one["measure"] == "risk"] == [
        (1800, 355),
        (830, 124),
    ]
    (ratio,) = [one for one in rows if one["measure"] == "hazard_ratio"]
    assert (ratio["analysis"], round(ratio["estimate"], 5)) == ("crude", 1.34612)
