"""The read-back hides nothing of the analysis: changing any field of it changes the text."""

import re

import pytest
from spec.test_read_back import mutants
from tiny import protocol

from vtharness.report.readback import read_back

OUTCOMES = [
    "Primary outcome: death from day 2 to day 90, censored at discharge or at stopping with a 7-day grace period"
]
ANALYSIS = """
## Analysis
Cox model with Breslow ties and inverse probability of treatment weights. Per-protocol.
Adjusted for age and warfarin given in the 30 days before time zero. Subgroups by sex.
"""


@pytest.mark.parametrize("part", ["outcomes", "analysis"])
def test_changing_any_field_changes_the_read_back(tiny, part):
    tiny.enrol(2)
    whole = tiny.run(protocol(outcomes=OUTCOMES) + ANALYSIS).contracts()
    assert whole.analysis.covariates and whole.analysis.subgroups
    original, hidden, tried = read_back(whole), {}, 0
    for where, changed in mutants(getattr(whole.protocol, part), "protocol"):
        tried += 1
        stated = whole.protocol.model_copy(update={part: changed})
        if read_back(whole.model_copy(update={"protocol": stated})) == original:
            hidden.setdefault(re.search(r"(\w+\.\w+)(\[\d+\])?: ", where)[1], where)
    assert tried > 15
    assert not hidden, "\n".join(hidden.values())
