"""The read-back hides nothing: changing any field of the protocol or of a plan changes its text."""

import re
from datetime import date, timedelta
from functools import cache
from random import Random
from typing import Literal, get_args, get_origin

import pytest
from pydantic import ValidationError
from reference import site
from reference.generate import Generator
from tiny import Tiny

from vtharness.contracts import rules, words
from vtharness.contracts.base import Contract, find
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.time import Bound, Duration, Stay, Window
from vtharness.report.readback import read_back

INCLUDE = [
    "Aged 18 to 80 years",
    "If female, then in hospital at time zero",
    "At least 365 days of prior observation",
    "Most recent creatinine below 200 umol/L in the 48 hours before time zero. Patients without a value are excluded.",
    "Written informed consent",
    "Hospital length of stay of at least 48 hours so far",
    "Frailty score of at least 2",
    "In the Heparin arm, at least 5 days of warfarin ordered in the 30 days before time zero, allowing gaps of 7 days",
]
EXCLUDE = [
    "At least 2 of the following:\n  - Male\n  - Potassium above 6 mmol/L from day -3 to day -1\n  - Aged over 70",
    "A rise in creatinine of at least 0.3 mg/dL within 48 hours, in the 7 days before time zero",
    "At least 2 doses of warfarin given before time zero and no aspirin ordered before time zero",
    "Liver disease (ICD-10 K70-K77) during the index admission or warfarin in the 7 days before time zero",
    "Oral warfarin ordered at a dose above 5 mg daily before time zero",
    "A hospital stay of more than 72 hours in the 365 days before time zero",
]
SCORE = """
scores:
  Frailty:
    items: {old: {points: 1, age: 65}, very old: {points: 2, age: 80, displaces: old}, female: {points: 1, sex: female}}
"""
DESIGNS = {
    "first use": "The first dose of either drug between 2020-01-01 and 2020-12-31, "
    "after a washout of 30 days and with at least 60 days of prior observation.",
    "landmark": "24 hours after the first ICU admission.",
}
WEEK = Duration(amount=7, unit="days")
DEATHS = rules.Events(concepts=(DEATH,), window=Window())
# What to try in a field that is empty.
SPARES = (
    *("mg/dL", "Z99", date(2020, 6, 1), WEEK, -WEEK, Bound(inclusive=True), Stay(relation="outside")),
    *(Window(end=Bound(inclusive=True)), {"first": date(2020, 6, 1)}, {"value": 1, "inclusive": True}),
    *({"value": 999, "inclusive": True}, ("given",), ("A passage",)),
    *(rules.Era(gap=WEEK), (rules.Near(events=DEATHS, same_encounter=True),)),
)
# The parts of a plan that say where its rows come from, which are neither rules, policies nor choices.
SOURCES = {"supplies", "persons", "periods", "traits", "analysis"}


@pytest.fixture
def contracts(engine, tmp_path_factory):
    return lambda design: studied(engine, tmp_path_factory.mktemp, design)


@cache
def studied(engine, new_folder, design):
    tiny = Tiny(engine, new_folder("read_back"))
    tiny.add_skill("Interpretation", SCORE)
    tiny.enrol(2)
    criteria = {"include": INCLUDE, "exclude": EXCLUDE}
    study = tiny.start(time_zero=DESIGNS[design], accept_defaults=True, **(criteria if design == "first use" else {}))
    assert not study.questions()
    found = study.contracts()
    if design == "landmark":
        return found
    passages = {"set_aside": ("An aside.",), "background": ("Rationale",)}
    return found.model_copy(update={"protocol": found.protocol.model_copy(update=passages)})


def literals(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [option for part in get_args(annotation) for option in literals(part)]


def others(value, annotation):
    """Other values that a leaf might hold."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, dict):
        return [value | {"I1": ("took a code from its own knowledge",)}]
    if value is None or value == ():
        return [*literals(annotation), *SPARES]
    if isinstance(value, int | float):
        return [value + 1, value - 1]
    if isinstance(value, date):
        return [value + timedelta(days=1)]
    return [option for option in literals(annotation) if option != value] or [value + "9"]


def mutants(node, path, annotation=None):
    """(path, `node` with that one field changed), wherever the result is still a valid contract.

    A plan's `id` and `text` are passed over, because they only repeat the protocol's.
    """
    if isinstance(node, Contract):
        for name, field in type(node).model_fields.items():
            is_copy = name in ("id", "text") and not path.startswith("protocol")
            if name in SOURCES or name == "kind" or is_copy:
                continue
            place = f"{path}/{type(node).__name__}.{name}"
            for where, changed in mutants(getattr(node, name), place, field.annotation):
                try:
                    yield where, type(node).model_validate({**dict(node), name: changed})
                except ValidationError:
                    continue
    elif isinstance(node, tuple) and node:
        for place, item in enumerate(node):
            for where, changed in mutants(item, f"{path}[{place}]", annotation):
                yield where, (*node[:place], changed, *node[place + 1 :])
    else:
        for value in others(node, annotation):
            yield f"{path}: {node!r} -> {value!r}", value


def test_the_protocol_here_uses_every_kind_of_node(contracts):
    truths, values = (get_args(get_args(union)[0]) for union in (rules.Truth, rules.Value))
    protocol = contracts("first use").protocol
    assert [kind for kind in (*truths, *values, rules.Unrecordable, Stay) if not find(protocol, kind)] == []


def test_random_events_that_differ_in_any_field_differ_in_words():
    generator = Generator(Random(0), "timestamp")
    drawn = [generator._in_context(generator._windowed([concept]), depth=2) for concept in site.DRUGS * 4]
    assert any(near.events.near for near in find(drawn, rules.Near))
    said = {}
    for events in (one for original in drawn for one in (original, *dict(mutants(original, "protocol")).values())):
        assert said.setdefault(words.events(events), events) == events
    assert len(said) > 500


@pytest.mark.parametrize(
    ("design", "part"),
    [
        *(("first use", part) for part in ("protocol", "cohort", "eligibility")),
        *(("landmark", part) for part in ("protocol", "cohort")),
    ],
)
def test_changing_any_field_changes_the_read_back(contracts, design, part):
    whole = contracts(design)
    original, hidden, tried = read_back(whole), {}, 0
    for where, changed in mutants(getattr(whole, part), part):
        tried += 1
        if read_back(whole.model_copy(update={part: changed})) == original:
            hidden.setdefault(re.search(r"(\w+\.\w+)(\[\d+\])?: ", where)[1], where)
    assert tried > 20
    assert not hidden, "\n".join(hidden.values())
