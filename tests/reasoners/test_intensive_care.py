"""Wordings whose meaning rests on what an ICU charts with its time. Every row is invented."""

import pytest
from tiny import F, T, flags
from tiny_icu import Icu

PROPOFOL = 222168


@pytest.mark.slow
def test_receiving_a_drug_is_a_dose_that_runs_at_time_zero(engine, tmp_path):
    icu = Icu(engine, tmp_path)
    icu.enrol(3)
    icu.add(d_items=[{"itemid": PROPOFOL, "label": "Propofol"}])
    icu.infuse(1, -2, 2, PROPOFOL)
    icu.infuse(2, -4, -2, PROPOFOL)
    icu.infuse(3, 1, 2, PROPOFOL)
    study = icu.start(include=["Receiving propofol at time zero"], accept_defaults=True)
    (asked,) = study.questions()
    study.answer({asked.id: "a dose that is running at time zero"})
    assert list(flags(study).values()) == [[T, F, F]]
